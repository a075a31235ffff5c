import { labelArms } from "../../analysis/compare/arm-labels.js";
import type { SourceTrial } from "../../experiments/results/trajectories.js";
import { groupBy } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { listed } from "../../lib/text/wording.js";
import { align } from "../dashboard/trajectory/align.js";
import { explain, namesOf } from "../dashboard/trajectory/explain.js";
import type { TrialPage } from "../dashboard/trajectory/page.js";
import { type Cell, rowsBeside, rowsUnaligned } from "../dashboard/trajectory/rows.js";
import type { Step } from "../dashboard/trajectory/steps.js";

export interface SideBySide {
  /** What set the two apart. Null if either has no trajectory. */
  explanation: string | null;
  /** A row has one step while the two share it, and then one for each, which is null once that trial has ended. */
  rows: { number: number; steps: (Step | null)[] }[];
}

type Pair = [SourceTrial, SourceTrial];

function isSplit([a, b]: Pair): boolean {
  return a.row.passed !== null && b.row.passed !== null && a.row.passed !== b.row.passed;
}

/** Two of these trials to see side by side, preferring a pass and a failure. Of two arms, both come from one repeat. */
export function choosePair(trials: readonly SourceTrial[]): Pair {
  const [first, second] = trials;
  if (!first || !second) throw new InputError("--side-by-side needs two trials, and fewer are selected.");
  if (trials.length === 2) return [first, second];
  if (trials.some(({ row }) => row.task !== first.row.task))
    throw new InputError("--side-by-side shows two trials. Name a task, or give --trial twice.");
  const arms = [...new Set(labelArms(trials.map(({ row }) => row)))];
  if (arms.length > 2) throw new InputError(`--side-by-side shows two arms. Give --arm twice, from ${listed(arms)}.`);
  const pairs =
    arms.length === 1
      ? trials.slice(1).map((other): Pair => [first, other])
      : [...groupBy(trials, ({ row }) => String(row.repeat)).values()].filter((own): own is Pair => own.length === 2);
  const pair = pairs.find(isSplit) ?? pairs[0];
  if (!pair) throw new InputError("No repeat has ended in both arms. Give --trial twice.");
  return pair;
}

/** In a shared step, a check or a pattern that only one trial has is marked with that trial's name. */
function markedStep({ onlyIn, continued: _continued, ...step }: Cell, names: readonly string[]): Step {
  function marked(item: object, text: string): string {
    const side = onlyIn?.get(item);
    return side === undefined ? text : `${text}, only in ${names[side]}`;
  }
  return {
    ...step,
    entries: step.entries.map((entry) => (entry.note ? { ...entry, note: marked(entry, entry.note) } : entry)),
    patterns: step.patterns.map((pattern) => ({ ...pattern, name: marked(pattern, pattern.name) })),
  };
}

export function sideBySide(a: TrialPage, b: TrialPage): SideBySide {
  const alignment = align(a, b);
  const rows = alignment ? rowsBeside(a, b, alignment) : rowsUnaligned(a, b);
  return {
    explanation: alignment && explain(a, b, alignment),
    rows: rows.map(({ number, cells }) => ({
      number,
      steps: cells.map((cell) => (cell ? markedStep(cell, namesOf(a, b)) : null)),
    })),
  };
}
