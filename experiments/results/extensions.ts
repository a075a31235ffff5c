/**
 * Adding trials to a run until its verdict turns would give many false verdicts. So a run records the size of each
 * answer, and once it has outgrown one, later answers about the same arms are held to a stricter level.
 */

import { labelWithModel } from "../../analysis/compare/arm-labels.js";
import type { TrialRow } from "../../analysis/rows.js";
import type { EarlierAnswer, RunNotes } from "../../store/journal/records.js";

type Cell = Pick<TrialRow, "harness" | "model" | "task" | "repeat">;

/** How many repeats of tasks these harnesses have between them. A further harness or model does not change it. */
export function sizeOf(trials: readonly Cell[], harnesses: readonly string[]): number {
  const wanted = new Set(harnesses);
  const own = trials.filter((trial) => wanted.has(trial.harness) || wanted.has(labelWithModel(trial)));
  return new Set(own.map(({ task, repeat }) => `${repeat} ${task}`)).size;
}

/** The earlier answers, each marked by whether the run, with these trials, has grown beyond it. */
export function markOutgrown(answers: readonly EarlierAnswer[], trials: readonly Cell[]): EarlierAnswer[] {
  return answers.map((answer) => ({
    ...answer,
    outgrown: answer.outgrown || sizeOf(trials, answer.harnesses) > answer.size,
  }));
}

/** The earlier answers, and one about these harnesses at the run's present size. */
export function withAnswer(
  answers: readonly EarlierAnswer[],
  trials: readonly Cell[],
  harnesses: readonly string[],
): EarlierAnswer[] {
  const size = sizeOf(trials, harnesses);
  const isKnown = answers.some(
    (answer) => answer.size === size && harnesses.every((harness) => answer.harnesses.includes(harness)),
  );
  return isKnown || size === 0 ? [...answers] : [...answers, { harnesses: [...harnesses], size, outgrown: false }];
}

/** How many times the run has grown since it gave an answer about two of these harnesses, or about any. */
export function extensionsOf({ answers = [] }: RunNotes, harnesses?: readonly string[]): number {
  const isAsked = (harness: string): boolean =>
    harnesses?.some((label) => label === harness || label.startsWith(`${harness}@`)) ?? true;
  const isRelated = (answer: EarlierAnswer): boolean => answer.harnesses.filter(isAsked).length >= 2;
  return new Set(answers.filter((answer) => answer.outgrown && isRelated(answer)).map(({ size }) => size)).size;
}
