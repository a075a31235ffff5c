import { expect, test } from "vitest";
import { type Message, textParts } from "../../../harness/loop/messages.js";
import { apiError, result, served, signal, user } from "./served.js";

const ok = () => ({ text: "ok" });
const image = { type: "image", mediaType: "image/png", base64: "AAAA" } as const;
const imageUrl = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } };
const calling = (...calls: [string, string, string][]): Message => ({
  role: "assistant",
  content: [],
  toolCalls: calls.map(([id, name, json]) => ({ id, name, arguments: json })),
});

test("a request streams, asks for usage, and holds no seed or other setting that nobody chose", async () => {
  const { endpoint, reply } = await served(ok);
  const tool = { name: "terminal", description: "Runs.", parameters: { type: "object" } };
  await reply({ messages: [user("hi"), calling(["a", "terminal", "{}"]), result("a", "done")], tools: [tool] });
  expect(endpoint.requests[0]).toEqual({
    headers: expect.anything(),
    model: "m",
    stream: true,
    stream_options: { include_usage: true },
    tools: [{ type: "function", function: tool }],
    messages: [
      { role: "user", content: "hi" },
      {
        role: "assistant",
        content: null,
        tool_calls: [{ id: "a", type: "function", function: { name: "terminal", arguments: "{}" } }],
      },
      { role: "tool", tool_call_id: "a", content: "done" },
    ],
  });
});

test("a request can lower the model's output cap, and cannot raise it", async () => {
  const { endpoint, reply } = await served(ok, {
    profile: { maxOutputTokens: 100, temperature: 0, extraBody: { top_k: 5 } },
  });
  await reply({ maxOutputTokens: 10 });
  await reply({ maxOutputTokens: 1000 });
  expect(endpoint.requests).toMatchObject([{ max_tokens: 10, temperature: 0, top_k: 5 }, { max_tokens: 100 }]);
});

test("quirks rename the output cap and leave out what a server refuses", async () => {
  const quirks = { refusesTemperature: true, refusesStreamOptions: true };
  const { endpoint, reply } = await served(ok, { name: "openai/m", profile: { temperature: 1, quirks } });
  await reply({ maxOutputTokens: 10 });
  expect(Object.keys(endpoint.requests[0] ?? {}).sort()).toEqual([
    "headers",
    "max_completion_tokens",
    "messages",
    "model",
    "stream",
  ]);
});

test("images go as data URLs, and a tool's image follows the last of its reply's results", async () => {
  const { endpoint, reply } = await served(ok);
  await reply({
    messages: [
      { role: "user", content: [...textParts("see"), image] },
      calling(["a", "shot", "{}"], ["b", "terminal", "{}"]),
      { role: "tool", callId: "a", name: "shot", content: [...textParts("taken"), image] },
      result("b", "done"),
    ],
  });
  expect(endpoint.requests[0]?.messages).toMatchObject([
    { content: [{ type: "text", text: "see" }, imageUrl] },
    { role: "assistant" },
    { role: "tool", content: "taken" },
    { role: "tool", content: "done" },
    { role: "user", content: [imageUrl] },
  ]);
});

test("what a server would refuse in a history is mended on the way out", async () => {
  const { endpoint, reply } = await served(ok);
  await reply({
    messages: [user("half \ud83d"), calling(), calling(["a", "read file", '{"path": '], ["b", "", "[1]"])],
  });
  expect(endpoint.requests[0]?.messages).toMatchObject([
    { content: "half \ufffd" },
    { content: "(no reply)" },
    {
      tool_calls: [
        { function: { name: "read_file", arguments: "{}" } },
        { function: { name: "unnamed", arguments: "{}" } },
      ],
    },
  ]);
});

test.each([
  [
    "openrouter/anthropic/claude",
    [
      [true, true],
      [true, false, false, true],
    ],
  ],
  [
    "openrouter/openai/gpt",
    [
      [false, false],
      [false, false, false, false],
    ],
  ],
])("%s marks for caching the first and newest messages only if it must ask", async (name, expected) => {
  const { endpoint, reply } = await served(ok, { name });
  const messages: Message[] = [{ role: "system", content: textParts("rules") }, user("task")];
  await reply({ messages });
  await reply({ messages: [...messages, calling(["a", "terminal", "{}"]), result("a", "done")] });
  const marked = (message: object) => JSON.stringify(message).includes('"cache_control":{"type":"ephemeral"}');
  expect(endpoint.requests.map((request) => request.messages.map(marked))).toEqual(expected);
});

test("the probe has the run's own settings, and a request without tools none of the fields that need them", async () => {
  const extraBody = { parallel_tool_calls: false, thinking: { budget_tokens: 2000 }, top_k: 5 };
  const { endpoint, source, reply } = await served(ok, { profile: { extraBody, maxOutputTokens: 3000 } });
  await source.probe(signal, { tools: true });
  await reply();
  expect(endpoint.probes[0]).toMatchObject({ ...extraBody, max_tokens: 3000 });
  expect(Object.keys(endpoint.requests[0] ?? {}).filter((key) => key in extraBody)).toEqual(["thinking", "top_k"]);
});

test("a server that wants the cap under its newer name gets it there from then on, with no retry spent", async () => {
  const message = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'.";
  const { endpoint, source, reply } = await served((request) => (request.max_tokens ? apiError(400, message) : ok()));
  const settings = structuredClone(source.settings);
  await reply({ maxOutputTokens: 10 });
  await reply({ maxOutputTokens: 20 });
  expect(endpoint.requests.map((request) => request.max_completion_tokens)).toEqual([undefined, 10, 20]);
  expect(source.settings).toEqual(settings);
});
