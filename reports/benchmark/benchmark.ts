import { summariseArms } from "../../analysis/arms.js";
import type { ComparisonSet } from "../../analysis/compare/compare-several.js";
import { isTooMany } from "../../analysis/compare/completeness.js";
import { armTasksOf } from "../../analysis/leaderboard/arm-tasks.js";
import { PASSED } from "../../analysis/metric.js";
import type { TrialRow } from "../../analysis/rows.js";
import { dollars, duration, listed, percent, plural, quantity, UNKNOWN, whole } from "../../lib/text/wording.js";
import { armColours } from "../charts/theme.js";
import { verdictParts } from "../compare/compare.js";
import { finishReport, type Report, type ReportContext, section, withoutEmptyColumns } from "../report.js";
import { pairing, UNGRADED, verdicts } from "../sections/method.js";
import { failedWithErrorSection, taskGridSection, ungradedSection } from "../sections/trials.js";
import { onModel } from "../text.js";
import { type Arm, categoryBlocks, passRateBlocks, passRateMethod, rateRange, resourceBlocks } from "./sections.js";

/** What each arm scored and used. Only a paired comparison says which is better, so given one, its verdict follows. */
export function benchmarkReport(
  rows: readonly TrialRow[],
  context: ReportContext,
  comparison: ComparisonSet | null = null,
): Report {
  const summaries = summariseArms(rows);
  const models = [...new Set(summaries.map((arm) => arm.model))];
  const labelOf = ({ harness, model }: { harness: string; model: string }): string =>
    models.length > 1 ? `${harness} on ${model}` : harness;
  const colourOf = armColours(context.arms ?? summaries);
  const verdict = comparison && verdictParts(comparison, colourOf);
  const labelled = models.length > 1 ? rows.map((row) => ({ ...row, harness: labelOf(row) })) : rows;
  const missingShares = new Map(armTasksOf(labelled, PASSED).map((arm) => [arm.harness, arm.missingShare]));
  const arms = summaries
    .map((arm) => ({
      ...arm,
      label: labelOf(arm),
      colour: colourOf(arm.harness, arm.model),
      incomplete: isTooMany(missingShares.get(labelOf(arm)) ?? 0),
    }))
    .sort((a, b) => Number(a.incomplete) - Number(b.incomplete) || (b.passRate?.rate ?? -1) - (a.passRate?.rate ?? -1));
  const summary = withoutEmptyColumns({
    headers: ["Arm", "Passed", "Pass rate", "95% interval", "Ungraded", "Tokens/trial", "Cost/trial", "Time/trial"],
    rows: arms.map((arm) => [
      arm.label,
      `${whole(arm.passed)}/${whole(arm.trials - arm.ungraded)}`,
      percent(arm.passRate?.rate ?? null),
      rateRange(arm.passRate),
      arm.ungraded ? whole(arm.ungraded) : UNKNOWN,
      quantity(arm.meanTokens),
      dollars(arm.meanCostUsd),
      duration(arm.meanSeconds),
    ]),
  });
  const blocks = [
    ...section("Pass rate", passRateBlocks(arms)),
    ...(verdict?.blocks ?? []),
    ...section("Tokens, cost and time", resourceBlocks(arms)),
    ...section("Categories", categoryBlocks(arms)),
    ...taskGridSection(
      rows,
      arms.map((arm) => arm.label),
      labelOf,
    ),
    ...failedWithErrorSection(rows, labelOf),
    ...ungradedSection(rows, labelOf),
  ];
  const on = models.length === 1 ? onModel(models[0] ?? "") : ` on ${plural(models.length, "model")}`;
  const title = `Benchmark: ${plural(new Set(arms.map((arm) => arm.harness)).size, "harness", "harnesses")}${on}`;
  const notes = [...notesFor(arms), ...(verdict?.notes ?? [])];
  const method = [
    ...passRateMethod(arms),
    ...(comparison ? [pairing(comparison.metric), verdicts(comparison)] : []),
    UNGRADED,
  ];
  return finishReport(
    { method, title, answer: answerFor(arms), verdict: verdict?.answer, summary, notes, blocks },
    context,
  );
}

function answerFor(arms: Arm[]): string {
  const [best, second] = arms;
  if (!best?.passRate) return "No trial was graded, so there is no pass rate.";
  const score = (arm: Arm): string => {
    const ungraded =
      arm.incomplete && arm.ungraded > 0
        ? ` with ${whole(arm.ungraded)} of ${plural(arm.trials, "trial")} ungraded`
        : "";
    return `${percent(arm.passRate?.rate ?? null)} of ${plural(arm.tasks, "task")}${ungraded}`;
  };
  const range = `95% interval ${rateRange(best.passRate)}`;
  if (!second?.passRate) return `${best.label} passed ${score(best)} (${range}).`;
  if (arms.length === 2) return `${best.label} passed ${score(best)}, and ${second.label} ${score(second)}.`;
  const complete = arms.filter((arm) => !arm.incomplete).length;
  if (complete === 0) return `None of the ${whole(arms.length)} arms has enough of its trials graded to be ranked.`;
  return `The highest pass rate among ${plural(complete, complete < arms.length ? "ranked arm" : "arm")} is that of ${best.label}: ${score(best)} (${range}).`;
}

function notesFor(arms: Arm[]): string[] {
  const ungraded = arms.reduce((total, arm) => total + arm.ungraded, 0);
  const trials = arms.reduce((total, arm) => total + arm.trials, 0);
  const unrated = arms.filter((arm) => !arm.passRate).map((arm) => arm.label);
  const notes: string[] = [];
  if (ungraded) notes.push(`Ungraded, and left out of every rate: ${whole(ungraded)} of ${plural(trials, "trial")}.`);
  if (unrated.length > 0 && unrated.length < arms.length) notes.push(`No trial of ${listed(unrated)} was graded.`);
  const incomplete = arms.filter((arm) => arm.incomplete && arm.passRate).map((arm) => arm.label);
  if (incomplete.length > 0 && arms.length > 1)
    notes.push(
      `Listed last and not ranked, with over a tenth of their trials ungraded or never run: ${listed(incomplete)}.`,
    );
  notes.push(
    ...unrecordedNotes(arms, "Cost", "costUsd", "meanCostUsd"),
    ...unrecordedNotes(arms, "Token use", "tokens", "meanTokens"),
  );
  if (new Set(arms.filter((arm) => arm.passRate).map((arm) => arm.tasks)).size > 1) {
    notes.push("The arms were not graded on the same tasks, so their rates are not directly comparable.");
  }
  return notes;
}

function unrecordedNotes(
  arms: Arm[],
  noun: string,
  total: "costUsd" | "tokens",
  mean: "meanCostUsd" | "meanTokens",
): string[] {
  const partial = arms
    .filter((arm) => arm[mean] === null && arm.recorded[total] > 0)
    .map((arm) => `${arm.label} (${whole(arm.recorded[total])} of ${whole(arm.trials - arm.ungraded)})`);
  return partial.length > 0
    ? [`${noun} is not shown where too few graded trials recorded it: ${listed(partial)}.`]
    : [];
}
