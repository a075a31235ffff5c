import { describe, expect, it } from "vitest";
import { MAX_CALLS_AT_ONCE } from "../../../harness/gateway/gateway.js";
import { textParts } from "../../../harness/loop/messages.js";
import { PROTOCOL_NAMES } from "../../../harness/models/protocols/registry.js";
import type { RawReply, TurnReply } from "../../support/protocols.js";
import { sharedSandbox } from "../sandboxes/sandboxes.js";
import { CALL, gatewayOn, KEY, latch, requestIn } from "./rig.js";

const sandbox = sharedSandbox("host");
const never = new Promise(() => {});

describe.each(PROTOCOL_NAMES)("in %s", (protocol) => {
  it.each([true, false])("a conversation is recorded and metered as it was served (stream: %s)", async (stream) => {
    const { gateway, endpoint, meter, events, replies, ask } = await gatewayOn(
      await sandbox(),
      ({ toolResults }) => (toolResults.length ? { text: "Done ✓" } : { text: "Look.", reasoning: "Hm.", call: CALL }),
      { profile: { prices: { input: 1, cacheRead: 2, cacheWrite: 3, output: 4 } } },
    );
    await ask(requestIn(protocol, stream));
    await ask(requestIn(protocol, stream, { id: replies[0]?.message.toolCalls[0]?.id ?? "", text: "a.py" }));
    const call = { name: CALL.name, arguments: JSON.stringify(CALL.arguments) };
    const first = { content: textParts("Look."), reasoning: { text: "Hm." }, toolCalls: [call] };
    expect(events).toMatchObject([
      { kind: "message", message: { role: "system", content: textParts("Be brief.") } },
      { kind: "message", message: { role: "user", content: textParts("Fix it.") } },
      { kind: "model_call", completion: { message: first, truncated: false } },
      { kind: "tool_call", call, result: { text: "a.py" } },
      { kind: "model_call", completion: { message: { toolCalls: [] } } },
    ]);
    const { input, cacheRead, cacheWrite, output } = endpoint.served;
    expect(meter.read().usage).toEqual(endpoint.served);
    expect(meter.read().costUsd).toBeCloseTo((input + 2 * cacheRead + 3 * cacheWrite + 4 * output) / 1e6, 12);
    expect([gateway.lastText(), gateway.fault()]).toEqual(["Done ✓", null]);

    const { model, headers } = endpoint.turns[0] ?? {};
    const header = {
      chat: "authorization",
      responses: "authorization",
      messages: "x-api-key",
      gemini: "x-goog-api-key",
    };
    expect(model).toBe("arm-model");
    expect(Object.keys(headers ?? {}).filter((name) => headers?.[name]?.includes(KEY))).toEqual([header[protocol]]);
    expect(JSON.stringify(endpoint.turns)).not.toContain(gateway.token);
  });
});

describe("a stream", () => {
  it("passes as it comes, and is counted in full although its client leaves", async () => {
    const rest = latch();
    const pause = { after: 2, until: rest.opened };
    const { gateway, endpoint, meter, send } = await gatewayOn(await sandbox(), () => ({ text: "onetwo", pause }));
    const reader = (await send(requestIn("chat", true))).body?.getReader();
    expect(Buffer.from((await reader?.read())?.value ?? []).toString()).toContain("data: ");
    await reader?.cancel();
    const closed = gateway.close();
    rest.open();
    await closed;
    expect([meter.read().usage, gateway.lastText()]).toEqual([endpoint.served, "onetwo"]);
  });

  it.each([
    ["messages", 4, { cacheRead: 11, cacheWrite: 7, output: 1 }],
    ["chat", 2, null],
  ] as const)("in %s that is left and never ends is counted as far as it is known", async (protocol, after, usage) => {
    const script = () => ({ text: "onetwo", pause: { after, until: never } });
    const { gateway, replies, send } = await gatewayOn(await sandbox(), script, { lingerMs: 100 });
    await (await send(requestIn(protocol, true))).body?.cancel();
    await gateway.close();
    expect(replies).toMatchObject([{ truncated: true, usage, message: { content: textParts("one") } }]);
    expect(gateway.fault()).toBeNull();
  });

  it("is recorded before the request that acts on it, however late it ends", async () => {
    const end = latch();
    const { events, send, ask } = await gatewayOn(await sandbox(), ({ toolResults }) =>
      toolResults.length ? { text: "Done" } : { call: CALL, pause: { after: 5, until: end.opened } },
    );
    let text = "";
    for await (const bytes of (await send(requestIn("chat", true))).body ?? []) {
      text += Buffer.from(bytes);
      if (text.includes('"finish_reason":"tool_calls"')) break;
    }
    const next = ask(requestIn("chat", true, { id: "call_1", text: "a.py" }));
    await ask({ path: "/v1/models" });
    end.open();
    await next;
    expect(events.slice(2).map(({ kind }) => kind)).toEqual(["model_call", "tool_call", "model_call"]);
  });

  it("shows its usage only to a client that asked", async () => {
    const { meter, endpoint, ask } = await gatewayOn(await sandbox(), () => ({ text: "Hi" }));
    const { path, body } = requestIn("chat", true);
    expect((await ask({ path, body })).text).not.toContain("prompt_tokens");
    const asked = { ...body, stream_options: { include_usage: true } };
    expect((await ask({ path, body: asked })).text).toContain("prompt_tokens");
    expect(meter.read().usage).toEqual(endpoint.served);
  });

  it("that the endpoint cuts is cut for the client too, and is a fault", async () => {
    const until = Promise.reject(new Error("cut"));
    until.catch(() => {});
    const { gateway, replies, ask } = await gatewayOn(await sandbox(), () => ({
      text: "onetwo",
      pause: { after: 2, until },
    }));
    await expect(ask(requestIn("chat", true))).rejects.toThrow();
    expect([gateway.fault()?.fault, replies]).toEqual(["endpoint", []]);
  });
});

describe("the trial's account", () => {
  it("holds every one of many calls made together, a few at a time", async () => {
    const full = latch();
    let [waiting, most] = [0, 0];
    const { meter, endpoint, ask } = await gatewayOn(await sandbox(), async () => {
      most = Math.max(most, ++waiting);
      if (waiting === MAX_CALLS_AT_ONCE) full.open();
      await full.opened;
      waiting--;
      return { text: "Hi" };
    });
    await Promise.all(
      PROTOCOL_NAMES.flatMap((protocol) => Array.from({ length: 5 }, () => ask(requestIn(protocol, true)))),
    );
    expect(meter.read()).toMatchObject({ steps: 20, usage: endpoint.served });
    expect(most).toBe(MAX_CALLS_AT_ONCE);
  });

  it("refuses all calls once admit has thrown, and keeps the results that came with the first", async () => {
    const limit = new Error("step limit");
    let calls = 0;
    const admit = () => {
      if (++calls === 2) throw limit;
    };
    const { gateway, endpoint, events, ask } = await gatewayOn(await sandbox(), () => ({ call: CALL }), { admit });
    const next = requestIn("chat", true, { id: "call_1", text: "a.py" });
    const answers = [await ask(requestIn("chat", true)), await ask(next), await ask(next)];
    expect(answers.map(({ status }) => status)).toEqual([200, 400, 400]);
    expect(await gateway.refused).toBe(limit);
    expect([endpoint.turns.length, events.at(-1)?.kind, gateway.fault()]).toEqual([1, "tool_call", null]);
  });

  it("tells an outage and an overflow from their mending, whatever a side call does", async () => {
    const script: (TurnReply | RawReply)[] = [
      { status: 529, body: { error: { message: "Overloaded" } }, headers: { "retry-after": "3" } },
      { text: "A title" },
      { status: 400, body: { error: { message: "prompt is too long" } } },
      { text: "Done" },
      { status: 500 },
    ];
    const { gateway, events, meter, ask } = await gatewayOn(await sandbox(), () => script.shift() ?? {});
    const main = requestIn("messages", true);
    const side = { ...main, body: { ...main.body, tools: [] } };
    const state = () => [gateway.fault()?.message, gateway.stopReason() === "context_overflow", gateway.lastText()];
    expect((await ask(main)).headers.get("retry-after")).toBe("3");
    await ask(side);
    expect(state()).toEqual([expect.stringContaining("HTTP 529: Overloaded"), false, ""]);
    expect((await ask(main)).text).toContain("prompt is too long");
    expect(state()).toEqual([undefined, true, ""]);
    expect(events.at(-1)).toMatchObject({ completion: { kind: "overflow" } });
    await ask(main);
    await ask(side);
    expect(state()).toEqual([undefined, false, "Done"]);
    expect([meter.read().steps, events.filter(({ kind }) => kind === "message").length]).toEqual([2, 2]);
  });

  it.each([
    ["is a fault if the client waited long", { lingerMs: 1, timeoutMs: 0 }, "endpoint"],
    ["is no fault if it was only in flight", { lingerMs: 1 }, undefined],
    ["is cut off by the signal", null, undefined],
  ])("a call that the endpoint never answers is no step, and %s", async (_, waits, fault) => {
    const [arrived, control] = [latch(), new AbortController()];
    const script = () => new Promise<never>(() => arrived.open());
    const options = waits ?? { signal: control.signal, lingerMs: 600_000 };
    const { gateway, replies, ask } = await gatewayOn(await sandbox(), script, options);
    const asked = ask(requestIn("chat", true), { signal: control.signal }).catch(() => {});
    await arrived.opened;
    control.abort();
    await Promise.all([asked, gateway.close()]);
    expect([gateway.fault()?.fault, replies]).toEqual([fault, []]);
  });
});
