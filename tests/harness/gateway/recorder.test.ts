import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { createRecorder } from "../../../harness/gateway/recorder.js";
import type { EventBody } from "../../../harness/loop/events.js";
import { textOf } from "../../../harness/loop/messages.js";
import type { Body } from "../../../harness/models/protocols/protocol.js";
import { PROTOCOL_NAMES, PROTOCOLS, type ProtocolName } from "../../../harness/models/protocols/registry.js";
import { emptyDraft } from "../../../harness/models/replies/draft.js";
import { eventsOf } from "../../../harness/models/transport/server-events.js";

/** `step` takes a request, and a reply that runs each command, under the given id. */
function recording(protocol: ProtocolName) {
  const events: EventBody[] = [];
  const recorder = createRecorder((event) => events.push(event));
  return {
    events,
    step(body: Body, commands: [id: string, command: string][] = [], responseId?: string) {
      const calls = commands.map(([id, command], index) => ({ index, id, name: "shell", arguments: command }));
      recorder.take(PROTOCOLS[protocol].readRequest(body), body)({ ...emptyDraft(), calls, responseId });
    },
    told: () =>
      events.map((event) => {
        if (event.kind === "tool_call") return `${event.call.arguments} > ${event.result.text}`;
        return event.kind === "message" && textOf(event.message);
      }),
  };
}

const user = (content: unknown) => ({ role: "user", content });
const ran = (id: string, content: string) => [
  { role: "assistant", tool_calls: [{ id, function: { name: "shell" } }] },
  { role: "tool", tool_call_id: id, content },
];

describe("the recorder", () => {
  it("tells each thing once, through a retry, a side conversation and a compaction", () => {
    const { step, told } = recording("chat");
    const second = { messages: [user("task"), ...ran("a", "one")] };
    step({ messages: [user("task")] }, [["a", "ls"]]);
    step({ messages: [user("name it"), user("task")] });
    step(second);
    step(second, [["b", "pwd"]]);
    step({ messages: [...second.messages, ...ran("b", "two"), user("sum up")] });
    step({ messages: [user("task"), user("summary"), ...ran("b", "[cleared]")] }, [["c", "id"]]);
    step({ messages: [user("task"), user("summary"), ...ran("b", "[cleared]"), ...ran("c", "three")] });
    expect(told()).toEqual(["task", "name it", "ls > one", "pwd > two", "sum up", "summary", "id > three"]);
  });

  it("tells a message that is said again, and only the new part of one that grew", () => {
    const { step, told } = recording("messages");
    const blocks = (...texts: string[]) => user(texts.map((text) => ({ type: "text", text })));
    step({ messages: [user("go on")] });
    step({ messages: [blocks("go on", "reminder"), { role: "assistant", content: "ok" }, user("go on")] });
    expect(told()).toEqual(["go on", "reminder", "go on"]);
  });

  it.each([
    ["a server reuses its ids", ["0", "0"], ["0", "0"]],
    ["the CLI makes its own ids", ["", ""], ["x", "y"]],
  ])("pairs results with calls when %s", (_, [first = "", second = ""], [one = "", two = ""]) => {
    const { step, told } = recording("chat");
    step({ messages: [] }, [[first, "ls"]]);
    step({ messages: ran(one, "one") }, [[second, "pwd"]]);
    step({ messages: ran(one, "one") });
    step({ messages: [...ran(one, "one"), ...ran(two, "two")] });
    expect(told()).toEqual(["ls > one", "pwd > two"]);
  });

  it("pairs Gemini's results by name and order, and marks an error", () => {
    const { step, told, events } = recording("gemini");
    const parts = [{ output: "one" }, { error: "two" }].map((response) => ({
      functionResponse: { name: "shell", response },
    }));
    step({ contents: [] }, [
      ["", "ls"],
      ["", "pwd"],
    ]);
    step({
      contents: [
        { role: "model", parts: [] },
        { role: "user", parts },
      ],
    });
    expect(told()).toEqual(["ls > one", "pwd > two"]);
    expect(events[1]).toMatchObject({ result: { error: "tool" } });
  });

  it("follows a chain of responses whose requests hold only what is new", () => {
    const { step, told } = recording("responses");
    const instructions = "rules";
    const output = { type: "function_call_output", call_id: "a", output: "one" };
    step({ instructions, input: "go on" }, [["a", "ls"]], "r1");
    step({ instructions, previous_response_id: "r1", input: [output] }, [], "r2");
    step({ instructions, previous_response_id: "r2", input: "go on" });
    step({ instructions, previous_response_id: "r2", input: "go on" });
    step({ instructions, input: [user("go on"), output, user("go on")] });
    expect(told()).toEqual(["rules", "go on", "ls > one", "go on"]);
  });

  it("keeps the images of a result", () => {
    const { step, events } = recording("messages");
    const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } };
    step({ messages: [] }, [["a", "look"]]);
    step({ messages: [user([{ type: "tool_result", tool_use_id: "a", content: [image] }])] });
    expect(events).toMatchObject([{ result: { images: [{ mediaType: "image/png", base64: "AAAA" }] } }]);
  });
});

describe("reading replies", () => {
  function read(protocol: ProtocolName, ...events: unknown[]) {
    const draft = emptyDraft();
    events.forEach(PROTOCOLS[protocol].readReply(draft, {}));
    return { ...draft, usage: draft.usage?.tokens ?? null, cost: draft.usage?.costUsd };
  }

  it("takes Anthropic's counts as running totals, and adds a compaction by the server", () => {
    const start = { type: "message_start", message: { usage: { input_tokens: 5, cache_read_input_tokens: 90 } } };
    const iterations = [
      { type: "compaction", input_tokens: 100, output_tokens: 20 },
      { type: "message", input_tokens: 5, output_tokens: 8 },
    ];
    const end = { delta: { stop_reason: "max_tokens" }, usage: { input_tokens: null, output_tokens: 8, iterations } };
    expect(read("messages", start, { usage: { output_tokens: 3 } }, end)).toMatchObject({
      finishReason: "max_tokens",
      usage: { input: 105, cacheRead: 90, cacheWrite: 0, output: 28 },
    });
  });

  it("takes a response's cache writes, stated cost and free-text calls", () => {
    const usage = {
      input_tokens: 50,
      input_tokens_details: { cached_tokens: 20, cache_write_tokens: 10 },
      output_tokens: 4,
      cost: 0.5,
    };
    const item = { type: "custom_tool_call", call_id: "a", name: "apply_patch", input: "*** Begin" };
    const end = { type: "response.incomplete", response: { id: "r", output: [], usage } };
    expect(read("responses", { type: "response.output_item.done", item }, end)).toMatchObject({
      calls: [{ name: "apply_patch", arguments: '{"input":"*** Begin"}' }],
      finishReason: "incomplete",
      usage: { input: 20, cacheRead: 20, cacheWrite: 10, output: 4 },
      cost: 0.5,
    });
  });

  it.each(PROTOCOL_NAMES)("passes over what is not %s", (protocol) => {
    const keys = ["messages", "input", "contents", "content", "parts", "role", "type", "usage", "response", "delta"];
    const { node } = fc.letrec((tie) => ({
      node: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom(null, 1, "user", "tool_use", "x_output"),
        fc.array(tie("node"), { maxLength: 2 }),
        fc.dictionary(fc.constantFrom(...keys), tie("node"), { maxKeys: 4 }),
      ),
    }));
    const property = fc.property(fc.dictionary(fc.constantFrom(...keys), node), (body) => {
      expect(() => recording(protocol).step(body)).not.toThrow();
      expect(read(protocol, body).usage).toBeNull();
    });
    fc.assert(property, { seed: 1, numRuns: 50 });
  });

  async function split(chunks: Buffer[]) {
    const headers = new Headers({ "content-type": "text/event-stream" });
    const body = (async function* () {
      yield* chunks;
    })();
    const pieces = [];
    for await (const piece of eventsOf({ status: 200, headers, body })) pieces.push(piece);
    return pieces;
  }

  it("finds the same events wherever a stream's chunks break, and loses no byte", async () => {
    const bytes = Buffer.from(': ping\n\nevent: a\r\ndata: "é😀"\r\n\r\ndata: [1,\ndata: 2]\n\ndata: 3');
    for (let size = 1; size <= bytes.length; size++) {
      const starts = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) => at * size);
      const pieces = await split(starts.map((start) => bytes.subarray(start, start + size)));
      expect(pieces.map(({ json }) => json)).toEqual([undefined, "é😀", [1, 2], 3]);
      expect(pieces.map(({ raw }) => raw).join("")).toBe(bytes.toString());
    }
  });
});
