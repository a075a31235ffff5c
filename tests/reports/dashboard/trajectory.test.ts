import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { forkStep } from "../../../experiments/run/forking.js";
import { textParts } from "../../../harness/loop/messages.js";
import { align } from "../../../reports/dashboard/trajectory/align.js";
import { differences } from "../../../reports/dashboard/trajectory/differences.js";
import { explain } from "../../../reports/dashboard/trajectory/explain.js";
import { rowsBeside } from "../../../reports/dashboard/trajectory/rows.js";
import { finishEvent, messageEvent, replyEvent } from "../../../store/formats/trajectory.js";
import { called, checked, PNG, pageOf, ran, said, told } from "./trajectory-trials.js";

const sentence = (a, b) => explain(a, b, align(a, b));
const entriesOf = (events, trimming = {}) => pageOf("a", [said(""), ...events], { trimming }).steps[1].entries.slice(1);

describe("a trial's page", () => {
  it("shows commands, edits and other arguments as a person would write them", () => {
    const calls = entriesOf([
      called("terminal", { timeout: 5, command: "ls\npwd" }),
      called("Edit", { file_path: "a.py", new_string: "2", old_string: "1" }),
      called("str_replace_editor", { command: "view", path: "b.py" }),
      ...['{"command": "ls', "null", `{"a":${"[".repeat(9000)}${"]".repeat(9000)}}`].map((json) => called("x", json)),
    ]).filter(({ kind }) => kind === "call");
    expect(calls.slice(0, 5).map(({ subject, passages }) => [subject, ...passages.map(Object.values)])).toEqual([
      [undefined, ["command", "ls\npwd"], ["output", "timeout: 5"]],
      ["a.py", ["removed", "1"], ["added", "2"]],
      ["b.py", ["output", "command: view"]],
      [undefined, ["output", '{"command": "ls']],
      [undefined, ["output", "null"]],
    ]);
    expect(calls[5].passages[0].text).toContain("[[[");
  });

  it("puts a check after its call, says how each went, and keeps a call that got no result", () => {
    const reply = replyEvent([], [{ id: "lost", name: "terminal", arguments: "{}" }], { reasoning: "Hm." });
    const events = [reply, checked("lint", false), ran("x", "", 2), ran("y", "", null), finishEvent("done", true)];
    const { entries, patterns } = pageOf("a", events).steps[1];
    expect(entries.map(({ kind, note }) => [kind, note].join(" ").trim())).toEqual([
      ...["thinking", "call no result", "call", "result exit 2", "check failed"],
      ...["call", "result timed out", "finish claims success"],
    ]);
    expect(patterns.map(({ name }) => name)).toContain("false-claim");
  });

  it("drops escapes, shows what would hide or reorder text, and leaves markup as it is", () => {
    const [, { passages }] = entriesOf([ran("x", "\x1b[31m<b>red</b>\x1b[0m\r\n\0\u202egnp.exe\ud800 👩‍💻")]);
    expect(passages[0].text).toBe("<b>red</b>\n␀⟨U+202E⟩gnp.exe\ufffd 👩‍💻");
  });

  it("redacts before it cuts, and digests what it cut", () => {
    const trimming = { characters: 20, redact: (text: string) => text.replace("hunter2hunter2", "[secret]") };
    const [a, b] = ["a", "b"].map(
      (middle) =>
        entriesOf([ran("x", `hunter2\x1b[1mhunter2 ${middle.padEnd(60, ".").padStart(99, ".")}`)], trimming)[1],
    );
    expect(a.passages[0].text).toBe("[secret] .\n[... 88 characters cut ...]\n..........");
    expect(b.passages).toEqual(a.passages);
    expect(b.digest).not.toBe(a.digest);
  });

  it("keeps only raster images, whatever their label says", () => {
    const svg = Buffer.from("<svg onload='alert(1)'/>").toString("base64");
    const images = [PNG, svg].map((base64) => ({ type: "image", mediaType: "image/svg+xml", base64 }));
    const shown = (trimming) => entriesOf([called("view_image", {}, { text: "", images })], trimming)[1].images;
    expect(shown({})).toEqual([`data:image/png;base64,${PNG}`, null]);
    expect(shown({ images: false })).toEqual([null, null]);
  });
});

describe("two trials", () => {
  /** What each request adds: a message, something that no event shows, or neither. */
  const additions = fc.array(fc.constantFrom("", "", "", "", "message", "unseen", "check"), {
    minLength: 1,
    maxLength: 6,
  });

  it("part where their requests do, among any siblings, even if every reply reads the same", () => {
    const property = fc.property(fc.array(additions, { minLength: 2, maxLength: 4 }), (arms) => {
      const bought = new Map<string, number>();
      const trials = arms.map((added) => {
        const requests = added.map((_, at) =>
          added
            .slice(0, at + 1)
            .join()
            .replaceAll("check", ""),
        );
        const events = requests.flatMap((request, at) => {
          const shared = bought.has(request);
          if (!shared) bought.set(request, bought.size);
          const before = { message: [told("More.")], check: [checked("silent", true)] }[added[at]] ?? [];
          return [...before, said("Same.", { shared, durationMs: bought.get(request) })];
        });
        return { requests, events: [told("Task."), ...events] };
      });
      const [a, b] = trials.slice(-2).map((trial, at) => {
        const others = trials.filter((other) => other !== trial).map(({ requests }) => requests);
        const row = { path: trial.requests.join("|") };
        return pageOf("ab"[at], trial.events, { row, forkStep: forkStep(trial.requests, others) });
      });
      const alignment = align(a, b);
      expect(alignment.fork?.step ?? null).toBe(forkStep(trials.at(-2).requests, [trials.at(-1).requests]));
      expect(align(b, a)).toEqual(alignment);
      const rows = rowsBeside(a, b, alignment);
      for (const [side, page] of [a, b].entries()) {
        const shown = rows.flatMap(({ kind, cells }) => {
          const cell = cells[kind === "single" ? 0 : side];
          return cell?.entries.filter((entry) => (cell.onlyIn?.get(entry) ?? side) === side) ?? [];
        });
        const digests = (entries) => entries.map(({ digest }) => digest).sort();
        expect(digests(shown)).toEqual(digests(page.steps.flatMap(({ entries }) => entries)));
      }
    });
    fc.assert(property, { seed: 8, numRuns: 200 });
  });

  it("that were not forked part at content, and not at timings or roles", () => {
    const events = (seconds: string, role: string, last: string) =>
      [
        told("Task."),
        said("Test.", { durationMs: Number(seconds) }),
        ran("pytest", `3 passed in ${seconds}s`),
        said(last),
      ].map((event) => ({ ...event, role }));
    const a = pageOf("a", events("0.04", "agent", "Done."));
    expect(align(a, pageOf("b", events("0.19", "implementer", "Done."))).fork).toBeNull();
    expect(sentence(a, pageOf("b", events("0.04", "agent", "Finished.")))).toMatch(/^At step 2, .* not forked/);
    expect(sentence(a, pageOf("b", events("0.04", "agent", "Done."), { row: { passed: true } }))).toMatch(
      /outcomes differ/,
    );
    const reading = (trial, text) => pageOf(trial, [said(""), called("read_file", { path: "x" }, { text }), said("")]);
    expect(align(reading("a", "wait 30s"), reading("b", "wait 60s")).fork).toEqual({ step: 2, cause: "input" });
  });

  it("keep, in a shared step, a pattern that only one of them has", () => {
    const start = [said(""), called("write_file", { path: "a.py", content: "1" }), said("Done.")];
    const a = pageOf("a", [
      ...start,
      told("Test it."),
      said(""),
      ran("pytest", "1 passed"),
      finishEvent("done", false),
    ]);
    const b = pageOf("b", [...start, finishEvent("done", false)]);
    const [shared] = rowsBeside(a, b, align(a, b))[0].cells;
    expect(shared.patterns.map((one) => [one.name, shared.onlyIn.get(one)])).toEqual([["untested-edit", 1]]);
  });

  it("have no alignment if one has no events, and part at once if one has no step", () => {
    const a = pageOf("a", [messageEvent("system", textParts("Work.")), said("Done.")]);
    expect(align(a, pageOf("b", []))).toBeNull();
    expect(sentence(a, pageOf("b", [messageEvent("system", textParts("Work."))]))).toBe(
      "Before the first step, the record of b ends, and a went on.",
    );
  });

  it("have differences that lose no text, and agree on what is unchanged", () => {
    const text = fc.array(fc.constantFrom("a", "b", " ", "\n", "é"), { minLength: 1 }).map((parts) => parts.join(""));
    const joined = (spans) => spans.map((span) => span.text).join("");
    const property = fc.property(text, text, (left, right) => {
      const sides = differences(left, right);
      expect(sides.map(joined)).toEqual([`${left}\n`, `${right}\n`]);
      const [a, b] = sides.map((spans) => joined(spans.filter(({ change }) => change === "none")));
      expect([a, a === `${left}\n` && b === `${right}\n`]).toEqual([b, left === right]);
    });
    fc.assert(property, { seed: 8 });
  });
});
