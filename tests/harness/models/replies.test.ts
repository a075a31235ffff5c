import fc from "fast-check";
import { expect, test } from "vitest";
import { textOf } from "../../../harness/loop/messages.js";
import { delta, result, served, user } from "./served.js";

const fragment = (index: number | undefined, id?: string, name?: string, json?: string) =>
  delta({ tool_calls: [{ index, id, function: { name, arguments: json } }] });
const stop = delta({}, "stop");

test("interleaved fragments are joined by index, and a call with no arguments gets an empty object", async () => {
  const stream = [
    fragment(0, "a", "read_file", '{"pa'),
    fragment(1, "b", "run_tests"),
    fragment(0, undefined, "read_file", 'th":'),
    fragment(0, undefined, undefined, '"x"}'),
    stop,
  ];
  const { reply } = await served(() => ({ stream }));
  expect((await reply()).message.toolCalls).toEqual([
    { id: "a", name: "read_file", arguments: '{"path":"x"}' },
    { id: "b", name: "run_tests", arguments: "{}" },
  ]);
});

test.each([
  [undefined, "a", "b"],
  [undefined, "", ""],
  [0, "a", "b"],
  [0, "", ""],
])("whole calls with index %s and ids '%s', '%s' stay apart", async (index, first, second) => {
  const stream = [fragment(index, first, "f", '{"n":1}'), fragment(index, second, "f", '{"n":2}'), stop];
  const { reply } = await served(() => ({ stream }));
  expect((await reply()).message.toolCalls.map((call) => call.arguments)).toEqual(['{"n":1}', '{"n":2}']);
});

test("missing and repeated ids are replaced by ones that are new to the history, and the same every time", async () => {
  const { reply } = await served(() => ({ calls: [null, "x", "x"].map((id) => ({ id, name: "f", arguments: {} })) }));
  const first = (await reply()).message;
  const second = (await reply({ messages: [user("hi"), first] })).message;
  expect((await reply()).message).toEqual(first);
  expect(new Set([...first.toolCalls, ...second.toolCalls].map((call) => call.id)).size).toBe(5);
});

test("a reply that hit its cap is marked, and malformed arguments reach the loop as written", async () => {
  const { reply } = await served(() => ({ calls: [{ name: "f", arguments: '{"a": "cu' }], finishReason: "length" }));
  expect(await reply()).toMatchObject({ truncated: true, message: { toolCalls: [{ arguments: '{"a": "cu' }] } });
});

test("the reply is the same wherever the bytes are split", async () => {
  const bytes = Buffer.from(
    `: ping\r\n\r\ndata: ${JSON.stringify(delta({ content: "naïve 🙂" }, "stop"))}\r\n\r\ndata: [DONE]\r\n\r\n`,
  );
  let cut = 0;
  const { reply } = await served(() => ({ stream: [bytes.subarray(0, cut), bytes.subarray(cut)], gapMs: 1 }));
  const property = fc.asyncProperty(fc.integer({ min: 1, max: bytes.length - 1 }), async (at) => {
    cut = at;
    expect(textOf((await reply()).message)).toBe("naïve 🙂");
  });
  await fc.assert(property, { seed: 1, numRuns: 30, examples: [[bytes.indexOf("🙂") + 2]] });
});

test("a server that ignores `stream` is understood", async () => {
  const message = { content: "hi", tool_calls: [{ id: "a", function: { name: "f", arguments: { n: 1 } } }] };
  const { reply } = await served(() => ({ status: 200, body: { choices: [{ message }] } }));
  expect((await reply()).message).toMatchObject({ content: [{ text: "hi" }], toolCalls: [{ arguments: '{"n":1}' }] });
});

test.each([
  [
    "reasoning_content",
    [{ reasoning_content: "h" }, { reasoning_content: "m" }, { content: "yes" }],
    { reasoning_content: "hm", content: "yes" },
  ],
  ["reasoning", [{ reasoning: "hm" }, { content: "yes" }], { reasoning: "hm", content: "yes" }],
  ["inline", [{ content: "<thi" }, { content: "nk>hm</think>\nyes" }], { content: "<think>hm</think>\n\nyes" }],
  ["inline", [{ content: "hm\n</think>\n\nyes" }], { content: "<think>hm\n</think>\n\nyes" }],
])("reasoning in %s is kept apart from the text, and replayed the same way", async (field, deltas, replayed) => {
  const { endpoint, reply } = await served(() => ({ stream: [...deltas.map((fields) => delta(fields)), stop] }));
  const { message } = await reply();
  await reply({ messages: [message] });
  expect(message).toMatchObject({ content: [{ text: "yes" }], reasoning: { field } });
  expect(endpoint.requests[1]?.messages).toEqual([{ role: "assistant", ...replayed }]);
});

test("reasoning is not sent back to a server that refuses it", async () => {
  const { endpoint, reply } = await served(() => ({ text: "yes", reasoning: "hm" }), {
    profile: { quirks: { refusesReasoning: true } },
  });
  await reply({ messages: [(await reply()).message] });
  expect(endpoint.requests[1]?.messages).toEqual([{ role: "assistant", content: "yes" }]);
});

test("thought signatures and signed reasoning return with their message, even after storage as JSON", async () => {
  const extra = { google: { thought_signature: "sig" } };
  const stream = [
    delta({ reasoning_details: [{ type: "reasoning.text", index: 0, text: "h", signature: null }] }),
    delta({ reasoning_details: [{ type: "reasoning.text", index: 0, text: "m", signature: "s" }] }),
    delta({ tool_calls: [{ id: "a", function: { name: "f", arguments: "{}" }, extra_content: extra }] }, "stop"),
  ];
  const { endpoint, reply } = await served(() => ({ stream }));
  await reply({ messages: [JSON.parse(JSON.stringify((await reply()).message)), result("a", "done")] });
  expect(endpoint.requests[1]?.messages[0]).toMatchObject({
    reasoning_details: [{ type: "reasoning.text", index: 0, text: "hm", signature: "s" }],
    tool_calls: [{ id: "a", extra_content: extra }],
  });
});

const counts = { prompt_tokens: 100, completion_tokens: 20 };

test.each([
  [
    "cache inside the prompt count",
    { prompt_tokens_details: { cached_tokens: 60, cache_write_tokens: 10 } },
    {},
    [30, 60, 10, 20],
  ],
  [
    "cache beside it",
    { cache_read_input_tokens: 60, cache_creation_input_tokens: 10 },
    { promptExcludesCache: true },
    [100, 60, 10, 20],
  ],
  [
    "reads inside it and writes beside it",
    { cache_read_input_tokens: 90, cache_creation_input_tokens: 40 },
    {},
    [10, 90, 40, 20],
  ],
  [
    "writes that only the total shows to be beside it",
    { cache_read_input_tokens: 60, cache_creation_input_tokens: 10, total_tokens: 130 },
    {},
    [40, 60, 10, 20],
  ],
  ["cache at the top level", { cached_tokens: 60 }, {}, [40, 60, 0, 20]],
  [
    "a zero beside the provider's own count",
    { prompt_tokens_details: { cached_tokens: 0 }, prompt_cache_hit_tokens: 60 },
    {},
    [40, 60, 0, 20],
  ],
  ["more cache than prompt", { cache_read_input_tokens: 600 }, {}, [100, 600, 0, 20]],
  [
    "reasoning inside the completion count",
    { total_tokens: 120, completion_tokens_details: { reasoning_tokens: 15 } },
    {},
    [100, 0, 0, 20],
  ],
  ["reasoning only in the total", { total_tokens: 170 }, {}, [100, 0, 0, 70]],
])(
  "no token is counted twice or lost with %s",
  async (_case, usage, quirks, [input, cacheRead, cacheWrite, output]) => {
    const { reply } = await served(() => ({ usage: { ...counts, ...usage } }), { profile: { quirks } });
    expect((await reply()).usage).toEqual({ input, cacheRead, cacheWrite, output });
  },
);

test.each([null, { prompt_tokens: 0, completion_tokens: 0 }, { prompt_tokens: "many" }])(
  "usage of %j is unknown, and so is its cost",
  async (usage) => {
    const { reply } = await served(() => ({ usage }), { profile: { prices: { input: 1, output: 1 } } });
    expect(await reply()).toMatchObject({ usage: null, costUsd: null });
  },
);

test("a later chunk with no counts loses neither the counts nor the cost", async () => {
  const usages = [counts, { cost: 0.5 }, { prompt_tokens: 0, completion_tokens: 0 }];
  const { reply } = await served(() => ({ stream: [stop, ...usages.map((usage) => ({ choices: [], usage }))] }));
  expect(await reply()).toMatchObject({ usage: { input: 100, output: 20 }, costUsd: 0.5 });
});

test("a stream with the wrong content type is read, though it opens with a comment", async () => {
  const body = `: ping\n\ndata: ${JSON.stringify(delta({ content: "hi" }, "stop"))}\n\n`;
  const { reply } = await served(() => ({ status: 200, body, headers: { "content-type": "text/plain" } }));
  expect(textOf((await reply()).message)).toBe("hi");
});

test("cost is the provider's, else from the user's prices, else null", async () => {
  const usage = { ...counts, prompt_tokens_details: { cached_tokens: 60, cache_write_tokens: 10 } };
  const byok = { ...usage, is_byok: true, cost_details: { upstream_inference_cost: 2 } };
  const replies = [{ usage, cost: 0 }, { usage: byok, cost: 0.5 }, { usage }];
  const priced = await served((_request, call) => replies[call] ?? {}, {
    profile: { prices: { input: 2, output: 10, cacheRead: 0.5 } },
  });
  expect((await priced.reply()).costUsd).toBe(0);
  expect((await priced.reply()).costUsd).toBe(2.5);
  expect((await priced.reply()).costUsd).toBeCloseTo((60 + 30 + 20 + 200) / 1e6, 12);
  expect((await (await served(() => ({ usage }))).reply()).costUsd).toBeNull();
});
