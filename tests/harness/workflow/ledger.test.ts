import fc from "fast-check";
import { expect, it } from "vitest";
import { makeItem } from "../../../harness/workflow/items/item.js";
import { type Closed, NO_PROGRESS } from "../../../harness/workflow/items/progress.js";
import { ledgerMemory } from "../../../harness/workflow/memory/ledger.js";

function closedItem(n: number, more: Partial<Closed> = {}, title = `Title ${n}`): Closed {
  const item = makeItem({ id: `T${n}`, title, objective: "", scope: [`Scope ${n}`] });
  return { item, outcome: "accepted", attempts: 1, report: "", remarks: [], advice: null, files: [], ...more };
}

const ledger = (closed: Closed[], earlier: Closed[] = [], settings = {}): string =>
  ledgerMemory.make(ledgerMemory.settings.parse(settings))({ ...NO_PROGRESS, closed }, earlier);

it("keeps the project's items apart from the run's, and holds no handoff", () => {
  const handoff = { report: "The report", advice: "The advice" };
  const latest = closedItem(1, {
    ...handoff,
    outcome: "compromise",
    attempts: 4,
    remarks: ["No icon"],
    files: ["a.css"],
  });
  expect(ledger([latest], [closedItem(7, handoff)]).split("\n")).toEqual([
    "The project's ledger, of earlier runs: 1 accepted.",
    "- T7: Title 7 (1 attempt)",
    "  Scope: Scope 7",
    "",
    "This run's ledger: 1 accepted with a compromise.",
    "- T1: Title 1 [accepted with a compromise] (4 attempts)",
    "  Scope: Scope 1",
    "  Files: a.css",
    "  Remarks: No icon",
  ]);
  expect(ledger([])).toBe("");
});

it("folds older items into titles, and the oldest into a count", () => {
  const text = ledger(Array.from({ length: 500 }, (_, n) => closedItem(n + 1)));
  expect(text).toMatch(/^This run's ledger: 500 accepted\.\n- \d+ older, not listed\n- T\d+: Title \d+\n/);
  expect(text).toMatch(/- T500: Title 500 \(1 attempt\)\n {2}Scope: Scope 500$/);
});

it("turns a ledger off at size 0, and refuses a size too small to say anything", () => {
  expect(ledger([closedItem(1)], [closedItem(2)], { projectCharacters: 0 })).not.toContain("T2");
  expect(() => ledger([], [], { runCharacters: 50 })).toThrow(/400/);
});

it("stays within its size, names the latest item, and accounts for every other", () => {
  const text = fc
    .tuple(fc.string({ unit: fc.constantFrom("a", " ", "\n", "😀", "\n- T") }), fc.nat(200))
    .map(([piece, times]) => piece.repeat(times));
  const outcome = fc.constantFrom("accepted", "compromise", "failed" as const);
  const kinds = fc.array(fc.record({ text, outcome }), { minLength: 1, maxLength: 4 });
  const size = fc.integer({ min: 400, max: 6000 });
  const property = fc.property(kinds, fc.integer({ min: 1, max: 1500 }), size, size, (some, count, run, project) => {
    const closed = Array.from({ length: count }, (_, n) => {
      const { text, outcome } = some[n % some.length] as (typeof some)[number];
      return closedItem(n + 1, { outcome, files: [text], remarks: [text] }, text);
    });
    const own = ledger(closed, [], { runCharacters: run });
    const both = ledger(closed, closed, { runCharacters: run, projectCharacters: project });
    expect(own.length).toBeLessThanOrEqual(run);
    expect(both.length).toBeLessThanOrEqual(run + project);
    expect(both.isWellFormed()).toBe(true);
    expect(own).toContain(`\n- T${count}:`);
    const older = Number(/^- (\d+) older/m.exec(own)?.[1] ?? 0);
    expect(older + (own.match(/^- T\d+:/gm)?.length ?? 0)).toBe(count);
  });
  fc.assert(property, { seed: 7, numRuns: 60 });
});
