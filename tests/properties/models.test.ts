import { Readable } from "node:stream";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { multiplex } from "../../harness/gateway/multiplex.js";
import { FRAME, HEADER_BYTES } from "../../harness/gateway/relay.js";
import { tokenise } from "../../harness/models/builtin/tokens.js";
import { PROTOCOLS } from "../../harness/models/protocols/registry.js";
import { untagging } from "../../harness/models/replies/deltas.js";
import { emptyDraft, messageFrom } from "../../harness/models/replies/draft.js";
import { readLooseJson } from "../../harness/models/replies/loose-json.js";
import { parseTextCalls, renderTextCall } from "../../harness/models/replies/text-calls.js";
import { resolveModel } from "../../harness/models/resolve.js";
import { errorIn, eventsOf } from "../../harness/models/transport/server-events.js";
import { readAnswer } from "../../harness/workflow/roles/answer-schema.js";
import { LIMITS } from "../../lib/input/limits.js";
import { isTooDeep, isTooDeepJson } from "../../lib/input/nesting.js";
import { parseShell } from "../../lib/text/shell-syntax.js";
import { cuts, cutUp, forAll, forAllAsync, json, soup, unlessRefused } from "./check.js";

const JSON_PIECES = [..."{}[]\"':,\\", '"a"', "'b'", "True", "None", "null", "-1.5e3", "\\u00e9", '{"a":', "__proto__"];
const TAGS = ["<tool_call>", "</tool_call>", "[TOOL_CALLS]", "<function=bash>", "</function>", "<parameter=command>"];
const MORE_TAGS = ["</parameter>", "```json", "```", "<tool_result>", '{"name": "bash", "arguments": '];
const TOOLS = [{ name: "bash", description: "", parameters: { properties: { command: { type: "array" } } } }];
const prose = soup([".", "Done", "'"], 6);

describe("JSON that a model wrote", () => {
  it("is read as JSON.parse reads it, wherever it lies in the text", () => {
    forAll(fc.tuple(prose, json, fc.nat(2), soup(JSON_PIECES)), ([before, value, indent, after]) => {
      const written = JSON.stringify([value], null, indent);
      const end = before.length + written.length;
      expect(readLooseJson(before + written + after, before.length)).toEqual({ value: [value], end });
    });
  });

  it("is never completed when it was cut short", () => {
    forAll(fc.tuple(json, fc.nat()), ([value, place]) => {
      const written = JSON.stringify({ value });
      expect(readLooseJson(written.slice(0, place % written.length), 0)).toBeNull();
    });
  });

  it("may have single quotes, bare keys, raw line breaks and trailing commas", () => {
    forAll(soup([..."\"'\\{},:\t"]), (text) => {
      const written = `{text: '${text.replace(/['\\]/g, "\\$&")}', list: [True, None,],}`;
      expect(readLooseJson(written, 0)?.value).toEqual({ text, list: [true, null] });
    });
  });

  it("has the same depth as text and as a value", () => {
    const depthOf = (value) =>
      value && typeof value === "object" ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;
    forAll(fc.tuple(json, soup(JSON_PIECES), fc.nat(5)), ([value, text, spare]) => {
      const around = LIMITS.nesting - spare;
      const written = "[".repeat(around) + JSON.stringify([text, value]) + "]".repeat(around);
      const expected = 1 + depthOf(value) > spare;
      expect([isTooDeepJson(written), isTooDeep(JSON.parse(written))]).toEqual([expected, expected]);
    });
  });

  it("gives the last answer that fits its shape, or else a problem", () => {
    const question = { schema: z.object({ answer: z.string() }) } as Parameters<typeof readAnswer>[1];
    forAll(fc.tuple(prose, soup(JSON_PIECES)), ([words, answer]) => {
      const reply = `${words}{"answer": "example"}${words}\n\`\`\`json\n${JSON.stringify({ answer })}\n\`\`\`{"other": 1}`;
      expect(readAnswer(reply, question)).toEqual({ value: { answer } });
      expect(readAnswer(answer, question)).toEqual({ problems: [expect.any(String)] });
    });
  });
});

describe("tool calls in text", () => {
  const anything = soup([...TAGS, ...MORE_TAGS, ...JSON_PIECES]);

  it("come back as they were rendered, even if their arguments hold tags", () => {
    forAll(fc.tuple(prose, fc.array(anything, { maxLength: 3 })), ([words, commands]) => {
      const calls = commands.map((command) => ({ name: "bash", arguments: JSON.stringify({ command }) }));
      expect(parseTextCalls([words, ...calls.map(renderTextCall)].join("\n"), TOOLS)).toEqual({
        prose: words.trim(),
        calls,
      });
    });
  });

  it("leave a reply whole if none is found in it", () => {
    forAll(
      anything,
      (text) => {
        const read = parseTextCalls(text, TOOLS);
        if (read.calls.length === 0) expect(read.prose).toBe(text.trim());
        else expect(read.prose.length).toBeLessThan(text.trim().length);
      },
      500,
    );
  });
});

describe("a streamed reply", () => {
  it("shows the thinking and the text that are stored, however it is cut", () => {
    const inner = soup(["<", "</", "think", ">", "</thin"]).filter((text) => !text.includes("</think>"));
    forAll(fc.tuple(inner, soup(["<think>", "</think>"]), cuts), ([thinking, text, places]) => {
      const shown = { thinking: "", text: "", call: "" };
      const pieces = untagging((delta) => {
        shown[delta.kind] += delta.text;
      });
      const draft = emptyDraft();
      for (const content of cutUp(`\n<think>${thinking}</think>${text}`, places)) {
        PROTOCOLS.chat.readReply(draft, {}, pieces.add)({ choices: [{ delta: { content } }] });
      }
      pieces.end();
      expect(shown).toEqual({ thinking, text: text.trimStart(), call: "" });
      expect(messageFrom(draft, []).reasoning?.text).toBe(thinking);
    });
  });

  it("gives the same events, however its bytes are cut", async () => {
    const stream = fc.tuple(fc.array(fc.tuple(json, prose), { maxLength: 4 }), fc.constantFrom("\n", "\r\n"), cuts);
    await forAllAsync(stream, async ([events, end, places]) => {
      const text = events.map((event) => `event: x${end}data: ${JSON.stringify(event)}${end}${end}`).join("");
      const headers = new Headers({ "content-type": "text/event-stream" });
      const body = Readable.from(cutUp(Buffer.from(text), places));
      const pieces = await Readable.from(eventsOf({ status: 200, headers, body } as never)).toArray();
      expect(pieces.map((piece) => piece.json)).toEqual(events);
      expect(pieces.map((piece) => piece.raw).join("")).toBe(text);
    });
  });
});

describe("the gateway", () => {
  const key = fc.constantFrom(
    ...`type index delta content content_block message messages role text usage choices tool_calls function name id input
    output item response candidates parts contents functionCall functionResponse args arguments usageMetadata system
    partial_json thinking output_index error call_id reasoning_details summary`.split(/\s+/),
  );
  const word = fc.constantFrom(
    ...`message message_start message_delta content_block_start content_block_delta tool_use tool_result text thinking user
    assistant model tool function_call function_call_output response.completed response.output_item.done reasoning
    response.output_text.delta error __proto__ constructor`.split(/\s+/),
  );
  const { body } = fc.letrec((tie) => ({
    body: fc.dictionary(key, tie("value"), { minKeys: 2, maxKeys: 8, size: "max" }),
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(word, fc.constantFrom(null, 0, -1, 2 ** 32, true)),
      tie("body"),
      fc.array(tie("body"), { maxLength: 2 }),
    ),
  }));

  it("reads any JSON as a request or a reply in each protocol, and at worst says that it is none", () => {
    forAll(
      fc.array(fc.tuple(word, body), { maxLength: 3 }),
      (bodies) => {
        const events = bodies.map(([type, rest]) => ({ ...(rest as object), type }));
        for (const protocol of Object.values(PROTOCOLS)) {
          const draft = emptyDraft();
          const read = protocol.readReply(draft, {});
          for (const event of events) {
            try {
              read(event);
            } catch (error) {
              expect(String(error)).toContain("not a chat completion");
            }
            errorIn(event);
            for (const { kind } of protocol.readRequest(event))
              expect(["system", "user", "assistant", "result"]).toContain(kind);
          }
          for (const call of messageFrom(draft, []).toolCalls) expect(call.id).not.toBe("");
        }
      },
      60,
    );
  });

  function frame(kind: number, id: number, bytes = Buffer.alloc(0)): Buffer {
    const header = Buffer.alloc(HEADER_BYTES, kind);
    header.writeUInt32BE(id, 1);
    header.writeUInt32BE(bytes.length, 5);
    return Buffer.concat([header, bytes]);
  }

  function relay(chunks: Buffer[]): { received: string[]; closed: boolean } {
    const connections: Readable[] = [];
    let closed = false;
    const start = (onBytes) => {
      for (const chunk of chunks) if (!closed) onBytes(chunk);
    };
    const close = () => {
      closed = true;
    };
    multiplex({ start, close, write() {}, backlog: () => 0, ended: new Promise(() => {}) }, (one) =>
      connections.push(one),
    );
    return { received: connections.map((one) => String(one.read() ?? "")), closed };
  }

  it("gives each connection its own bytes, however frames are cut, and closes on a frame of no known kind", () => {
    const sends = fc.array(fc.tuple(fc.nat(2), prose));
    forAll(fc.tuple(sends, cuts, fc.boolean()), ([sent, places, isBroken]) => {
      const ids = [0, 1, 2];
      const data = sent.map(([id, text]) => frame(FRAME.data, id, Buffer.from(text)));
      const frames = [...ids.map((id) => frame(FRAME.open, id)), ...data, ...(isBroken ? [frame(99, 0)] : [])];
      const received = ids.map((id) => sent.flatMap(([to, text]) => (to === id ? [text] : [])).join(""));
      expect(relay(cutUp(Buffer.concat(frames), places))).toEqual({ received, closed: isBroken });
    });
  });
});

it("shell words come back through each kind of quoting, and a here-document is never taken for commands", () => {
  const text = soup([..."'\"\\$`;&|<>()#", "<<EOF", "$("], 6);
  const quotings = [
    (word: string) => `'${word.replaceAll("'", "'\\''")}'`,
    (word: string) => `"${word.replace(/["\\$`]/g, "\\$&")}"`,
  ];
  const command = fc.array(fc.tuple(text, fc.constantFrom(...quotings)), { minLength: 1, maxLength: 3 });
  forAll(
    fc.tuple(fc.array(command, { maxLength: 3 }), fc.constantFrom(";", "&&", "|", "\n"), text),
    ([commands, between, input]) => {
      const typed = commands.map((words) => words.map(([word, quote]) => quote(word)).join(" "));
      const read = parseShell(`cat <<'END'\n${input}\nEND\n${typed.join(between)}`);
      expect(read.map(({ words }) => words)).toEqual([
        ["cat"],
        ...commands.map((words) => words.map(([word]) => word)),
      ]);
      expect(read[0].input).toBe(`${input}\n`);
    },
  );
});

it("builtin's tokens lie in order where they say, on the line that they say, and brackets pair both ways", () => {
  const code = soup([..."'\"`\\/*#()[]{}.=\r", "$", "//", "/*", "*/", '"""', "if", "0x1f"], 30);
  forAll(fc.tuple(code, fc.constantFrom("javascript", "python")), ([text, language]) => {
    const tokens = tokenise(text, language);
    const misplaced = tokens.filter(
      (token, at) =>
        token.text !== text.slice(token.start, token.end) ||
        token.start < (tokens[at - 1]?.end ?? 0) ||
        token.line !== text.slice(0, token.start).split("\n").length ||
        (token.partner !== undefined && tokens[token.partner].partner !== at),
    );
    expect(misplaced).toEqual([]);
  });
});

it("any model name gives a source of that name, or an InputError", () => {
  const name = soup(["own/", "builtin", "/", ":", "-", "*", "(", "__proto__", "constructor", "toString"], 4);
  const profiles = { own: { baseUrl: "http://127.0.0.1:1/v1", models: { "a*": {} } } };
  forAll(name, (typed) => {
    const source = unlessRefused(() => resolveModel(typed, { profiles, retries: 0, env: {} }));
    if (source || /^own\/./s.test(typed)) expect(source?.name).toBe(typed);
  });
});
