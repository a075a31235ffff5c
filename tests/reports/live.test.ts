import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { textParts } from "../../harness/loop/messages.js";
import { makeItem } from "../../harness/workflow/items/item.js";
import { openLiveView } from "../../scripts/cli/live.js";
import type { WorkEvent } from "../../work/events.js";

const role = "worker";
const item = makeItem({ id: "S1", title: "Add the parser", objective: "" });
const delta = (kind, text = ""): WorkEvent => ({ kind: "delta", role, delta: { kind, text } });
const event = (body): WorkEvent => ({ kind: "event", event: { role, durationMs: Number.NaN, ...body } });
const reply = (text: string, more = {}, truncated = false) => {
  const message = { role: "assistant", content: textParts(text), toolCalls: [], ...more };
  return event({ kind: "model_call", completion: { kind: "reply", message, truncated } });
};
const call = { id: "1", name: "terminal", arguments: '{"command":"npm test"}' };

function shown(events: WorkEvent[], options = {}): string {
  let output = "";
  const view = openLiveView((text) => (output += text), { colour: false, columns: 80, ...options });
  events.forEach(view.show);
  view.close();
  return output;
}

describe("the live view", () => {
  it("tells a step from its turn to its commit, and says nothing twice", () => {
    const closed = { item, outcome: "compromise", attempts: 2, files: ["a"], remarks: ["No docs."] };
    expect(
      shown([
        { kind: "turn", role, model: "small", item, attempt: 2 },
        ...[delta("thinking", "Hm, te"), delta("thinking", "sts."), delta("text", "Running")],
        { kind: "heartbeat", role, seconds: 75, health: { ok: false, detail: "loading" } },
        ...[delta("text", " them."), delta("call", call.arguments), reply("Running them.", { toolCalls: [call] })],
        event({ kind: "tool_call", call, result: { text: "1 failed", process: { exitCode: 1 } }, durationMs: 3000 }),
        reply("Not streamed.", { reasoning: { text: "Nor this." } }),
        event({ kind: "check", name: "evidence", passed: true, output: "" }),
        { kind: "commit", commit: "0123456789", subject: "Add the parser" },
        { kind: "closed", closed } as WorkEvent,
      ]),
    ).toBe(`
== worker (small), S1, attempt 2: Add the parser
worker      ~ Hm, tests.
worker      | Running
worker      . waiting 1 min 15 s; endpoint NOT OK: loading
worker      |  them.
worker      > terminal npm test
worker      < terminal failed (3 s)
worker      | 1 failed
worker      ~ Nor this.
worker      | Not streamed.
worker      * PASS evidence
harness     * commit 0123456 Add the parser
harness     * S1 accepted with a compromise (2 attempts, 1 file): Add the pars…
harness     | No docs.
`);
  });

  it("voids a restarted reply, and shows the one that replaces it", () => {
    expect(shown([delta("text", "Half"), delta("restart"), reply("Whole")])).toMatch(/Half\n.*void\.\n.*Whole\n$/);
  });

  it("shows a call that no reply announced, with its path first, and none from a cut reply", () => {
    const write = { ...call, arguments: JSON.stringify({ content: "x".repeat(500), path: "a.ts" }) };
    expect(shown([event({ kind: "tool_call", call: write, result: { text: "" } })])).toContain('path="a.ts" content');
    expect(shown([reply("", { toolCalls: [call] }, true)])).toBe(
      "worker      * The reply was cut off at its output cap.\n",
    );
  });

  it("caps each reply and result, says what was cut, and shows that a long stream still moves", () => {
    const long = shown([...Array(1020).fill(delta("thinking", "123456789\n")), delta("text", "End"), reply("End")]);
    expect(long.match(/123456789/g)).toHaveLength(20);
    expect(long.match(/still thinking/g)).toHaveLength(3);
    expect(long).toMatch(/\| End\n.*10,000 characters of thinking cut/);
    const text = Array.from({ length: 100 }, (_, line) => `line ${line}`).join("\n");
    expect(shown([event({ kind: "tool_call", call, result: { text } })])).toMatch(
      /line 3\n.*92 lines cut.*\n.*line 96/,
    );
  });

  it("wraps a finding between words", () => {
    const check = event({ kind: "check", name: "reviewer", passed: false, output: "The menu is cut off on a phone." });
    expect(shown([check], { columns: 36 })).toContain("| The menu is cut off\nworker      | on a phone.\n");
  });

  it("colours by role, and dims thinking", () => {
    const output = shown([delta("thinking", "hm"), { ...delta("text", "no"), role: "reviewer" } as WorkEvent], {
      colour: true,
    });
    expect(output).toBe("\x1b[36mworker      ~\x1b[0m \x1b[2mhm\x1b[0m\n\x1b[33mreviewer    |\x1b[0m no\n");
  });

  it("drops an escape and keeps a character, when either is split between deltas", () => {
    const pieces = "a\x1b[31mb😀".split("").map((unit) => delta("text", unit));
    expect(shown(pieces)).toBe("worker      | ab😀\n");
  });

  it("lets no control character, overlong row or unmarked row through", () => {
    const nasty = ["\x1b", "[2J", "]0;x", "\x07", "\x9b", "\r", "\n", "\b", "\u202e", "\u2028", "\ud83d", "\t", " "];
    const text = fc.string({ unit: fc.constantFrom(...nasty, "word", "x".repeat(50), " ".repeat(50)), maxLength: 12 });
    const property = fc.property(fc.array(text), text, (pieces, one) => {
      const output = shown(
        [
          { kind: "turn", role, model: one, item: { id: one, title: one }, attempt: 1 },
          ...[...pieces.map((piece) => delta("text", piece)), reply(""), reply(one)],
          event({ kind: "tool_call", call: { id: "", name: one, arguments: one }, result: { text: one } }),
          event({ kind: "check", name: one, passed: false, output: one }),
          { kind: "heartbeat", role, seconds: 1, health: { ok: true, detail: one } },
        ],
        { columns: 50 },
      );
      expect(output.isWellFormed()).toBe(true);
      expect(output).not.toMatch(/(?!\n)[\p{Cc}\p{Zl}\p{Bidi_Control}]|.{50}/u);
      expect(
        output
          .split("\n")
          .slice(2, -1)
          .filter((row) => !/^worker {6}[|<>*.] /.test(row)),
      ).toEqual([]);
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });
});
