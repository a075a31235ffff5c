import fc from "fast-check";
import { expect, test } from "vitest";
import { type Message, textOf, textParts } from "../../../harness/loop/messages.js";
import { textProtocol } from "../../../harness/middleware/text-protocol.js";
import type { ModelRequest } from "../../../harness/models/model.js";
import { parseTextCalls, renderTextCall } from "../../../harness/models/replies/text-calls.js";
import { result, served, user } from "./served.js";

const properties = { command: { type: "string" }, seconds: { type: "number" } };
const tools = [{ name: "terminal", description: "Runs a command.", parameters: { type: "object", properties } }];
const ls = '{"name": "terminal", "arguments": {"command": "ls"}}';
const tagged = (body: string): string => `<tool_call>\n${body}\n</tool_call>`;
const argumentsIn = (text: string): unknown[] =>
  parseTextCalls(text, tools).calls.map((call) => JSON.parse(call.arguments));

async function throughProtocol(text: string) {
  const { endpoint, complete } = await served(() => ({ text }));
  const protocol = textProtocol();
  const sent: ModelRequest[] = [];
  async function ask(request: ModelRequest) {
    const completion = await protocol.model(request, (inner) => {
      sent.push(inner);
      return complete(inner);
    });
    if (completion.kind !== "reply") throw new Error(completion.detail);
    return completion.message;
  }
  return { endpoint, sent, ask };
}

test("tools are described in the system message, and calls and results travel as alternating plain turns", async () => {
  const { endpoint, sent, ask } = await throughProtocol(`Looking.\n${tagged(ls)}\n${tagged(ls)}`);
  const start: Message[] = [{ role: "system", content: textParts("Rules.") }, user("task")];
  const first = await ask({ messages: start, tools });
  const messages = [...start, first, ...first.toolCalls.map(({ id }) => result(id, "a.js")), user("Hurry.")];
  const second = await ask({ messages, tools });
  await ask({ messages: [...messages], tools: [...tools] });

  const call = tagged('{"name": "terminal", "arguments": {"command":"ls"}}');
  const output = '<tool_result name="terminal">\na.js\n</tool_result>';
  expect(textOf(first)).toBe("Looking.");
  expect(new Set([...first.toolCalls, ...second.toolCalls].map(({ id }) => id)).size).toBe(4);
  expect(endpoint.requests[1]).not.toHaveProperty("tools");
  expect(endpoint.requests[1]?.messages).toEqual([
    { role: "system", content: expect.stringMatching(/^Rules\..*## terminal\nRuns a command\..*<tool_call>/s) },
    { role: "user", content: "task" },
    { role: "assistant", content: `Looking.\n\n${call}\n\n${call}` },
    { role: "user", content: `${output}\n\n${output}\n\nHurry.` },
  ]);
  expect(sent[2]?.messages.map((message, at) => message === sent[1]?.messages[at])).toEqual([true, true, true, true]);
});

test("a request with no tools has its history rendered, and its reply left alone", async () => {
  const { endpoint, ask } = await throughProtocol(tagged(ls));
  const first = await ask({ messages: [user("task")], tools });
  const summary = await ask({ messages: [user("task"), first, result("a", "a.js")], tools: [] });
  expect(endpoint.requests[1]?.messages.map(({ role, tool_calls }) => tool_calls ?? role)).toEqual([
    "user",
    "assistant",
    "user",
  ]);
  expect(summary).toMatchObject({ content: [{ text: tagged(ls) }], toolCalls: [] });
});

test.each([
  tagged(ls),
  `<tool_call>${ls}`,
  `${ls}\n</tool_call>`,
  tagged(`${ls}}`),
  tagged(`\`\`\`json\n${ls}\n\`\`\``),
  `\`\`\`json\n${ls}\n\`\`\``,
  ls,
  `[TOOL_CALLS][${ls}]`,
  tagged("{'name': 'terminal', arguments: {'command': 'ls',},}"),
  tagged('{"tool": "terminal", "parameters": {"command": "ls"}}'),
  tagged('{"name": "terminal", "command": "ls"}'),
  tagged('{"function": {"name": "terminal", "arguments": "{\\"command\\":\\"ls\\"}"}}'),
  tagged("<function=terminal>\n<parameter=command>\nls\n</parameter>\n</function>"),
  '<function=terminal>{"command":"ls"}</function>',
  `${tagged(ls)}\n<tool_result>invented</tool_result>\n${tagged(ls)}`,
])("this is one call: %j", (text) => {
  expect(parseTextCalls(`Next:\n${text}`, tools)).toEqual({
    prose: "Next:",
    calls: [{ name: "terminal", arguments: '{"command":"ls"}' }],
  });
});

test("raw line breaks, unknown escapes and Python's constants keep their meaning", () => {
  const text = tagged('{"name": "terminal", "arguments": {"command": "grep \\d\nTrue,}", "quiet": True}}');
  expect(argumentsIn(text)).toEqual([{ command: "grep \\d\nTrue,}", quiet: true }]);
});

test("a value between parameter tags takes its type from the tool's schema", () => {
  const text = "<function=terminal><parameter=command>5</parameter><parameter=seconds>5</parameter></function>";
  expect(argumentsIn(text)).toEqual([{ command: "5", seconds: 5 }]);
});

test.each(["All done.", '```json\n{"name": "my-package"}\n```', "I need no `<tool_call>` now.", "[1, 2]\n{ return; }"])(
  "this is no call: %j",
  (text) => {
    expect(parseTextCalls(text, tools)).toEqual({ prose: text, calls: [] });
  },
);

test.each([
  [tagged('{"name": "terminal", "arguments": {"command": "echo "hi""}}'), "terminal"],
  ['<tool_call>{"name": "terminal", "arguments": {"command": "rm -r build', "terminal"],
  ['```json\n{"name": "terminal", "arguments": {"command": ls -l}}\n```', "terminal"],
  [tagged('{"command": "ls"}'), "tool_call"],
])("%j is a call whose arguments do not parse", (text, name) => {
  const { calls } = parseTextCalls(text, tools);
  expect(calls).toMatchObject([{ name }]);
  expect(() => JSON.parse(calls[0]?.arguments ?? "{}")).toThrow(SyntaxError);
  expect(parseTextCalls(calls.map(renderTextCall).join(), tools).calls).toEqual(calls);
});

test("a call that a malformed one quotes is not run, and the next real one is", () => {
  const broken = tagged(`{"name": "terminal", "arguments": {"command": "echo <tool_call>${ls}</tool_call>"}}`);
  const { prose, calls } = parseTextCalls(`${broken}\n${tagged(ls)}`, tools);
  expect(prose).toBe("");
  expect(calls.map(renderTextCall)).toEqual([broken, tagged('{"name": "terminal", "arguments": {"command":"ls"}}')]);
  expect(() => JSON.parse(calls[0]?.arguments ?? "{}")).toThrow(/after property value/);
});

test.each([
  [`${tagged(ls)}\n${tagged(ls)}\n<tool_call>{"name": "termi`, 1, false],
  [`${tagged(ls)}\n${tagged(ls.replace("ls", "pwd"))}\n<tool_call>{"name": "termi`, 2, false],
  [`${tagged(ls)}\nAnd so on, and so`, 1, false],
  ['<tool_call>{"name": "terminal", "arguments": {"command": "rm -r build', 1, true],
])(
  "of a reply that was cut off, the calls before a broken or repeated one stand: %j",
  async (text, count, truncated) => {
    const { complete } = await served(() => ({ text, finishReason: "length" }));
    const completion = await textProtocol().model({ messages: [user("task")], tools }, (inner) => complete(inner));
    expect(completion).toMatchObject({ truncated, message: { toolCalls: { length: count } } });
  },
);

test("any calls survive being rendered and parsed, even when their text looks like the protocol", () => {
  const piece = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom(tagged(ls), "\n<tool_result>", "```", "\\", "'", "}"),
  );
  const property = fc.property(fc.array(fc.tuple(fc.array(piece), fc.jsonValue())), (drawn) => {
    const calls = drawn.map(([pieces, more]) => ({
      name: "terminal",
      arguments: JSON.stringify({ command: pieces.join(""), more }),
    }));
    expect(parseTextCalls(calls.map(renderTextCall).join("\n"), tools)).toEqual({ prose: "", calls });
  });
  fc.assert(property, { seed: 1 });
});
