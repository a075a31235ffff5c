import { InputError, suggest } from "../lib/errors.js";
import type { TrialRow } from "./rows.js";

export interface MetricKind {
  name: string;
  /**
   * `absolute`: an outcome from 0 to 1, higher is better, and an effect is treatment minus control.
   * `relative`: something spent, lower is better, and an effect is the ratio minus 1, so that -0.2 is 20% less.
   */
  scale: "absolute" | "relative";
}

export interface Metric extends MetricKind {
  /** Null for an ungraded trial, and where the value is unknown. */
  read: (row: TrialRow) => number | null;
}

function metric(name: string, scale: MetricKind["scale"], read: Metric["read"]): Metric {
  return { name, scale, read: (row) => (row.passed === null ? null : read(row)) };
}

export const PASSED = metric("passed", "absolute", (row) => Number(row.passed));
export const TOKENS = metric("tokens", "relative", (row) => row.tokens);
export const COST = metric("cost_usd", "relative", (row) => row.costUsd);
export const SECONDS = metric("seconds", "relative", (row) => row.seconds);
export const TOOL_CALLS = metric("tool_calls", "relative", (row) => row.toolCalls);
const BUILT_IN = [PASSED, metric("reward", "absolute", (row) => row.reward), TOKENS, COST, SECONDS, TOOL_CALLS];

/** A metric whose name starts so is a model's score, also once it has been exported and read back. */
export const JUDGE_PREFIX = "judge.";

/** The metric of this name, in any letter case, once every value of it is known to be usable. */
export function resolveMetric(rows: readonly TrialRow[], name = "passed"): Metric {
  const found = BUILT_IN.find((each) => folded(each.name) === folded(name)) ?? extraMetric(rows, name);
  if (found === PASSED) return found;
  let known = false;
  for (const row of rows) {
    const value = found.read(row);
    if (value === null) continue;
    known = true;
    if (found.scale === "relative" && !(value >= 0)) throw badValue(found.name, value, row, "It cannot be negative.");
    if (found.scale === "absolute" && !(value >= 0 && value <= 1)) {
      const fix =
        "Rescale it to run from 0 (worst) to 1 (best). For something spent, use tokens, cost_usd, seconds or tool_calls.";
      throw badValue(found.name, value, row, `The intervals hold only for outcomes from 0 to 1. ${fix}`);
    }
  }
  if (!known)
    throw new InputError(`No graded trial has a value for the metric "${found.name}". Choose another metric.`);
  return found;
}

/** Whether the metric of this name is something that a trial spends. */
export function isSpent(name = "passed"): boolean {
  return BUILT_IN.some((each) => each.scale === "relative" && folded(each.name) === folded(name));
}

export function kindOf({ name, scale }: MetricKind): MetricKind {
  return { name, scale };
}

/** 1 where a positive effect is good, -1 where it is bad. */
export function direction({ scale }: MetricKind): 1 | -1 {
  return scale === "absolute" ? 1 : -1;
}

function extraMetric(rows: readonly TrialRow[], name: string): Metric {
  const headers = new Set<string>();
  for (const row of rows) for (const header in row.extra) headers.add(header);
  const spelt = (wanted: string): string | undefined => [...headers].find((one) => folded(one) === folded(wanted));
  const column = headers.has(name) ? name : (spelt(name) ?? spelt(JUDGE_PREFIX + name));
  if (column === undefined) {
    throw new InputError(
      `There is no metric "${name}". ${suggest(name, [...BUILT_IN.map((each) => each.name), ...headers])}`,
    );
  }
  return metric(column, "absolute", (row) => {
    const value = row.extra[column] ?? null;
    if (typeof value === "string") throw badValue(column, `"${value}"`, row, "A metric must be a number.");
    return value;
  });
}

/** A column's name without the letter case and separators in which people's spellings differ. */
export function folded(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, "");
}

function badValue(name: string, value: number | string, row: TrialRow, fix: string): InputError {
  return new InputError(`The metric "${name}" is ${value} for "${row.harness}" on the task "${row.task}". ${fix}`);
}
