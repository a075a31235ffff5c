import { IncomingMessage, ServerResponse } from "node:http";
import { Socket } from "node:net";
import { describe, expect, it, onTestFinished } from "vitest";
import { readBody } from "../../../harness/gateway/requests.js";
import { LIMITS } from "../../../lib/input/limits.js";
import { type RawReply, startProtocolEndpoint } from "../../support/protocols.js";
import { sharedSandbox } from "../sandboxes/sandboxes.js";
import { gatewayOn, KEY, requestIn } from "./rig.js";

const sandbox = sharedSandbox("host");
const hello = () => ({ text: "Hi" });
const chat = requestIn("chat", false);

describe("the gateway", () => {
  it("takes the trial's token wherever a protocol puts it, and no other", async () => {
    const { gateway, endpoint, ask } = await gatewayOn(await sandbox(), hello);
    const statuses = async (token: string) => {
      const places = ["x-api-key", "x-goog-api-key", "api-key"].map((name) => ({ [name]: token }));
      const answers = [...places, { authorization: `Bearer ${token}` }].map((headers) => ask(chat, { headers }));
      answers.push(ask({ ...chat, path: `${chat.path}?key=${token}` }, { headers: {} }));
      return (await Promise.all(answers)).map(({ status }) => status);
    };
    expect(await statuses("another")).toEqual(Array(5).fill(401));
    expect(endpoint.turns).toEqual([]);
    expect(await statuses(gateway.token)).toEqual(Array(5).fill(200));
    expect(JSON.stringify(endpoint.turns)).not.toContain(gateway.token);
  });

  it("answers by itself to other paths, bad bodies and lists of models", async () => {
    const { gateway, endpoint, ask } = await gatewayOn(await sandbox(), hello);
    for (const path of ["/v1/files", "/v1/embeddings", "/v1/messages/batches", "/v1beta/models/m:embedContent"]) {
      expect((await ask({ path, body: {} })).text).toContain("serves model calls only");
    }
    expect((await ask({ path: "/v1/responses/resp_1" })).status).toBe(404);
    for (const body of ["{", "[]", "null"]) expect((await ask(chat, { body })).status).toBe(400);
    expect(JSON.parse((await ask({ path: "/v1/models" })).text).data).toMatchObject([{ id: "arm-model" }]);
    expect(JSON.parse((await ask({ path: "/v1beta/models" })).text).models).toMatchObject([
      { name: "models/arm-model" },
    ]);
    expect([endpoint.turns, gateway.fault()]).toEqual([[], null]);
  });

  it("refuses a request that is too large", async () => {
    const request = new IncomingMessage(new Socket());
    const response = new ServerResponse(request);
    for (const chunk of [Buffer.alloc(LIMITS.requestBytes + 1), null]) request.push(chunk);
    expect([await readBody(request, response), response.statusCode]).toEqual([null, 413]);
  });

  it("passes on a count of tokens for the arm's model, as no step", async () => {
    const { endpoint, events, ask } = await gatewayOn(await sandbox(), hello);
    expect((await ask({ path: "/v1/messages/count_tokens", body: { model: "other" } })).text).toContain("input_tokens");
    const body = { generateContentRequest: { model: "models/other" } };
    expect((await ask({ path: "/v1beta/models/other:countTokens", body })).text).toContain("totalTokens");
    expect(endpoint.counts.map(({ model }) => model)).toEqual(["arm-model", "arm-model"]);
    expect(JSON.stringify(endpoint.counts)).not.toContain("other");
    expect(events).toEqual([]);
  });

  it("drops what could choose another model or account, and applies the profile", async () => {
    const quirks = { maxTokensField: "max_completion_tokens", bearerOnly: true } as const;
    const profile = { quirks, temperature: 0.5, maxOutputTokens: 50, extraBody: { top_k: 3 } };
    const { gateway, endpoint, ask } = await gatewayOn(await sandbox(), hello, { profile });
    const headers = { "x-api-key": gateway.token, "openai-project": "other", "anthropic-beta": "new" };
    await ask({ ...chat, body: { messages: [], models: ["other"], background: true, max_tokens: 90 } }, { headers });
    await ask(requestIn("messages", false), { headers });
    const [first, second] = endpoint.turns;
    expect(first?.body).toEqual({
      model: "arm-model",
      messages: [],
      max_completion_tokens: 50,
      temperature: 0.5,
      top_k: 3,
    });
    expect(first?.headers).not.toHaveProperty("openai-project");
    expect(second?.body).toHaveProperty("top_k", 3);
    expect(second).toMatchObject({
      path: "/v1/messages?beta=true",
      headers: { "anthropic-beta": "new", authorization: `Bearer ${KEY}` },
    });
  });

  it("keeps an echoed key from the sandbox and from its own faults", async () => {
    const escaped = `{"error":{"message":"bad ${KEY.replace("/", "\\/")}"}}`;
    const script: RawReply[] = [
      { status: 500, body: escaped, headers: { "x-request-id": KEY, "x-echo": KEY } },
      { status: 400, body: `<p>${encodeURIComponent(KEY)}</p>` },
      { status: 200, body: `event: error\ndata: ${escaped}\n\n`, headers: { "content-type": "text/event-stream" } },
      { status: 200, body: { choices: [{ message: { content: KEY } }] } },
    ];
    const { gateway, endpoint, events, ask } = await gatewayOn(
      await sandbox(),
      () => script[endpoint.turns.length - 1] ?? {},
    );
    for (const _ of script) {
      const { text, headers } = await ask(chat);
      expect(text).toContain("[key]");
      expect(JSON.stringify([text, [...headers], gateway.fault()?.message, events])).not.toContain("0123456789");
    }
  });

  it.each([
    [401, `Incorrect API key provided: ${KEY.slice(0, 7)}***cdef`, "refused the key"],
    [429, "insufficient_quota", "has no quota left"],
  ])("stops the trial when the account gives a %s", async (status, message, words) => {
    const { gateway, endpoint, ask } = await gatewayOn(await sandbox(), () => ({
      status,
      body: { error: { message } },
    }));
    expect((await ask(chat)).text).not.toContain("cdef");
    expect(await gateway.refused).toMatchObject({ fault: "account", message: expect.stringContaining(words) });
    await ask(chat);
    expect(endpoint.turns).toHaveLength(1);
  });

  it("follows no redirect, and lets the client follow none", async () => {
    const elsewhere = await startProtocolEndpoint(hello);
    onTestFinished(() => elsewhere.close());
    const headers = { location: `${elsewhere.url}/chat/completions` };
    const { gateway, ask } = await gatewayOn(await sandbox(), () => ({ status: 307, headers }));
    expect([(await ask(chat)).status, elsewhere.turns]).toEqual([400, []]);
    expect(gateway.fault()?.message).toContain("moved to");
  });

  it("names the CLI's protocol when the endpoint lacks it", async () => {
    const { gateway, ask } = await gatewayOn(await sandbox(), hello, { only: ["chat"] });
    expect((await ask(requestIn("responses", true))).text).toContain("speaks OpenAI's Responses API");
    expect(gateway.fault()?.message).toContain("speaks OpenAI's Responses API");
  });

  it("names the components whose text no request held", async () => {
    const expected = {
      wrapped: 'Run "make"\n\tin C:\\new, é.',
      quoted: 'a "b"\r\nc é',
      absent: "Use tabs.",
      empty: " ",
    };
    const { gateway, ask } = await gatewayOn(await sandbox(), hello, { expected });
    expect(gateway.unseen()).toEqual(["wrapped", "quoted", "absent"]);
    const texts = ['<rules>\n  Run "make" in\n  C:\\new, é.\n</rules>', '{"file":"a \\"b\\"\\r\\nc \\u00e9"}'];
    await ask({ ...chat, body: { messages: texts.map((content) => ({ role: "user", content })) } });
    expect(gateway.unseen()).toEqual(["absent"]);
  });
});
