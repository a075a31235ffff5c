import { dollars, duration, listed, plural, quantity } from "../../../lib/text/wording.js";
import { harmlessDiff } from "../../../reports/dashboard/trajectory/harmless.js";
import { ERROR_LINE, outcomeOf, type ShownTrial, WHOLE_TEXT } from "../../../reports/trials/shown-trial.js";
import type { Line } from "./columns.js";
import { excerpt, gapLine, heading, joined, line, linesOf } from "./lines.js";

/** How many lines are shown of each kind of text. */
const MAX_LINES = { tests: 40, message: 6, grader: 40, diff: 200 };
const OUTCOME_TONES = { passed: "good", failed: "bad", ungraded: "warning" } as const;

function outcomeLines(trial: ShownTrial): Line[] {
  const { arm, task, repeat, reward, tokens, costUsd, seconds, passed, claimed, why } = trial;
  const outcome = outcomeOf(trial);
  const facts = [
    `Trial ${trial.trial}`,
    reward !== null && reward !== Number(passed) && `reward ${reward}`,
    tokens !== null && `${quantity(tokens)} tokens`,
    costUsd && dollars(costUsd),
    seconds !== null && duration(seconds),
    claimed && passed === false && "claimed success",
  ];
  return [
    line(0, "plain", ""),
    line(0, OUTCOME_TONES[outcome], `== ${arm} on ${task}, repeat ${repeat}: ${outcome}`),
    ...(why ? [line(2, "plain", why)] : []),
    line(2, "dim", joined(facts)),
    ...trial.cuts.map(({ reason }) => line(2, "warning", reason)),
    ...Object.entries(trial.scores).map(([metric, { score, reason }]) =>
      line(2, "plain", `${metric} ${score.toFixed(2)} (model-labelled): ${reason}`),
    ),
  ];
}

function failedTestLines({ tests }: ShownTrial, full: boolean): Line[] {
  const failed = tests.filter(({ status }) => status === "failed");
  const lines = failed.flatMap(({ name, message }) => [
    line(2, "bad", name),
    ...(message ? excerpt(linesOf(message, 4, "plain"), MAX_LINES.message, full) : []),
  ]);
  return failed.length === 0 ? [] : [...heading("Failed tests"), ...excerpt(lines, MAX_LINES.tests, full)];
}

function graderLines({ graderOutput, passed }: ShownTrial, full: boolean): Line[] {
  if (!graderOutput?.trim() || (passed && !full)) return [];
  const lines = linesOf(graderOutput, 2, "plain");
  // A long output is shown from just before its first error, which may lie far from both ends.
  const start = full || lines.length <= MAX_LINES.grader ? 0 : lines.findIndex(({ text }) => ERROR_LINE.test(text)) - 3;
  const shown = excerpt(lines.slice(Math.max(0, start)), MAX_LINES.grader, full);
  return [...heading("Grader's output"), ...(start > 0 ? [gapLine(2, start)] : []), ...shown];
}

function diffTone(text: string): Line["tone"] {
  if (text.startsWith("diff ")) return "bold";
  if (text.startsWith("@@")) return "dim";
  if (text.startsWith("+")) return "good";
  return text.startsWith("-") ? "bad" : "plain";
}

function diffLines({ diff, files, artifacts }: ShownTrial, full: boolean): Line[] {
  if (diff === null) return [...heading("Diff"), line(2, "dim", "None was stored.")];
  const visible = harmlessDiff(diff, WHOLE_TEXT);
  const lines = linesOf(visible, 2, "plain").map(({ text }) => line(2, diffTone(text), text));
  const paths = artifacts.filter(({ kind }) => kind !== "directory").map(({ path }) => path);
  return [
    ...heading(files.length === 0 ? "Diff" : `Diff of ${plural(files.length, "file")}`),
    ...(diff === "" && files.length === 0
      ? [line(2, "dim", "No file changed.")]
      : excerpt(lines, MAX_LINES.diff, full)),
    ...(paths.length > 0 ? [line(2, "dim", `Artifacts: ${listed(paths, full ? paths.length : undefined)}`)] : []),
  ];
}

/** The outcome and why, the failed tests, the grader's output and the diff. Each is a list, which may be empty. */
export function evidenceSections(trial: ShownTrial, full: boolean): Line[][] {
  return [outcomeLines(trial), failedTestLines(trial, full), graderLines(trial, full), diffLines(trial, full)];
}
