import type { Comparison } from "../../analysis/compare/compare.js";
import type { ComparisonSet } from "../../analysis/compare/compare-several.js";
import type { Verdict } from "../../analysis/stats/effect.js";
import {
  deltaText,
  effectText,
  levelText,
  metricNoun,
  rangeText,
  sizeText,
} from "../../analysis/stats/effect-wording.js";
import { inScope, SCOPE_NAMES, type Scope } from "../../analysis/stats/scope.js";
import type { WithHistory } from "../../experiments/across-runs/read-arms.js";
import { groupBy } from "../../lib/collections.js";
import { capitalised, listed, plural, times, UNKNOWN, whole } from "../../lib/text/wording.js";
import { type ArmColour, armColours, INK } from "../charts/theme.js";
import { leaderboardSection } from "../leaderboard/leaderboard.js";
import {
  type Block,
  finishReport,
  MAX_SUMMARY_ROWS,
  type Report,
  type ReportContext,
  section,
  type Table,
  table,
  withoutEmptyColumns,
} from "../report.js";
import { activityText, effectChart, forkingSection, tokenUseText, verdictText, WITHHELD } from "../sections/effects.js";
import { historySections, markProvisional } from "../sections/history.js";
import { correction, pairing, scopes, UNGRADED, verdicts } from "../sections/method.js";
import { onSimilarText, otherScope, otherScopeCell, theseTasks } from "../sections/scopes.js";
import { onModel } from "../text.js";
import { detailSections, outcomeTable, pCell, priceAnswer, settlementAdvice } from "./sections.js";
import { answerWithUsage, usageNotes } from "./usage.js";

/** More treatments than this get a row each, and no sections of their own. */
const MAX_DETAILED = 4;
/** Each treatment can bring warnings of its own, and those of 75 would bury the answer. */
const MAX_WARNINGS = 8;

function firstWarnings({ warnings }: Comparison): string[] {
  const more = warnings.length - MAX_WARNINGS;
  return more > 0
    ? [...warnings.slice(0, MAX_WARNINGS), `The report lists ${plural(more, "more warning")}.`]
    : warnings;
}

function furtherWarnings({ warnings }: Comparison): Block[] {
  const items = warnings.slice(MAX_WARNINGS);
  return section("Further warnings", items.length > 0 ? [{ kind: "list", items }] : []);
}

/** The headline has two answers. Where they differ, a reader must know which one the rest of the report follows. */
function scopeNote({ scope, onTheseTasks, onSimilarTasks }: Comparison): string {
  if (onTheseTasks.verdict === onSimilarTasks.verdict) return "";
  return `The table and the verdict are about ${SCOPE_NAMES[scope]}. --scope ${otherScope(scope)} changes that.`;
}

export function compareReport(finding: (Comparison | ComparisonSet) & WithHistory, context: ReportContext): Report {
  const { comparisons, noiseFloor, leaderboard } =
    "comparisons" in finding ? finding : { comparisons: [finding], noiseFloor: null, leaderboard: null };
  const { control, treatment, model, metric } = finding;
  const isSingle = comparisons.length === 1;
  const harnesses = [control, ...comparisons.map((each) => each.treatment)];
  const colourOf = armColours(context.arms ?? harnesses.map((harness) => ({ harness, model })));
  const overview = overviewChart(finding, comparisons, noiseFloor, colourOf);
  const several = treatmentTable(comparisons);
  const blocks: Block[] = [
    ...historySections(finding.history),
    ...(isSingle
      ? []
      : section("Treatments", [
          ...overview,
          ...(comparisons.length > MAX_SUMMARY_ROWS ? table(several.headers, several.rows) : []),
        ])),
    ...(leaderboard ? leaderboardSection(leaderboard, metric, colourOf) : []),
    ...(comparisons.length > MAX_DETAILED ? [] : comparisons).flatMap((each, at) =>
      detailSections(each, colourOf(each.treatment), isSingle ? null : at + 1),
    ),
    ...(noiseFloor && isSingle ? section("Noise floor", overview) : []),
    ...forkingBlocks(finding, comparisons),
    ...furtherWarnings(finding),
  ];
  const notes = [
    ...usageNotes(comparisons),
    scopeNote(finding),
    ...firstWarnings(finding),
    isSingle ? settlementAdvice(finding) : "",
    noiseFloor ? noiseText(noiseFloor) : "",
  ];
  const treatments = isSingle ? treatment : plural(comparisons.length, "treatment");
  const isOneModel = comparisons.every((each) => each.treatmentModel === model);
  const verdictAnswer = isSingle
    ? comparisonAnswer(finding) + priceAnswer(finding)
    : answerForSeveral(comparisons, control);
  return finishReport(
    {
      title: `Comparison: ${treatments} against ${control}${isOneModel ? onModel(model) : ""}`,
      answer: markProvisional(answerWithUsage(verdictAnswer, comparisons), comparisons),
      summary: isSingle ? outcomeTable(finding) : several,
      notes: notes.filter(Boolean),
      blocks,
      method: [
        pairing(metric),
        scopes(finding),
        verdicts(finding),
        isSingle ? "" : correction("treatments"),
        "p comes from a sign-flip test over tasks, and decides nothing. Tokens, cost and time are compared as ratios of means.",
        UNGRADED,
      ],
    },
    context,
  );
}

/** The short form, for a report that is mainly about something else. */
export function verdictParts(finding: ComparisonSet, colourOf: ArmColour): Pick<Report, "answer" | "notes" | "blocks"> {
  const { comparisons, control, noiseFloor } = finding;
  const isSingle = comparisons.length === 1;
  const { headers, rows } = isSingle ? outcomeTable(finding) : treatmentTable(comparisons);
  return {
    answer: answerWithUsage(isSingle ? comparisonAnswer(finding) : answerForSeveral(comparisons, control), comparisons),
    notes: [...usageNotes(comparisons), ...firstWarnings(finding), isSingle ? settlementAdvice(finding) : ""].filter(
      Boolean,
    ),
    blocks: [
      ...section("Comparison", [...overviewChart(finding, comparisons, noiseFloor, colourOf), ...table(headers, rows)]),
      ...forkingBlocks(finding, comparisons),
      ...furtherWarnings(finding),
    ],
  };
}

function overviewChart(
  first: Comparison,
  comparisons: Comparison[],
  noiseFloor: Comparison | null,
  colourOf: ArmColour,
): Block[] {
  const rows = comparisons.map((each) => ({ ...each.effect, label: each.treatment, colour: colourOf(each.treatment) }));
  const noise = noiseFloor
    ? [{ ...noiseFloor.effect, label: `${first.control} again`, colour: INK, remark: "noise floor" }]
    : [];
  return effectChart({ name: "treatments", title: `Effect against ${first.control}` }, [...rows, ...noise], first);
}

function forkingBlocks({ forking }: Comparison, comparisons: Comparison[]): Block[] {
  return forkingSection([
    forking ? tokenUseText(forking) : "",
    ...comparisons.map((each) =>
      each.forking
        ? `The change in ${each.treatment} altered what the model saw in ${activityText(each.forking)}.`
        : "",
    ),
  ]);
}

function claimOf({ control, treatment, margin, metric }: Comparison, verdict: Verdict, where: string): string {
  if (verdict === "inconclusive") return `It is inconclusive whether ${treatment} differs from ${control}${where}`;
  if (verdict === "equivalent")
    return `${treatment} is equivalent to ${control}${where}, within ${sizeText(margin, metric)}`;
  return `${treatment} is ${verdict} than ${control}${where}`;
}

/** Both answers, the narrower one first. A run that stopped before it had tried every task has only the wider one. */
function comparisonAnswer(comparison: Comparison): string {
  const { control, treatment, onTheseTasks, onSimilarTasks, metric, tasks, partial } = comparison;
  const { verdict, withheld } = onTheseTasks;
  const change = `${metricNoun(metric)} ${deltaText(onTheseTasks.delta, metric)}`;
  const range = rangeText(onTheseTasks, metric);
  const where = partial ? "" : ` on ${theseTasks(tasks)}`;
  const figures = `${change}${partial ? ` on ${plural(tasks, "task")}` : ""} (95% interval ${range})`;
  // With one repeat, the interval on these tasks counts every difference as luck, and can be the wider of the two.
  if (verdict === "inconclusive" && onSimilarTasks.verdict !== "inconclusive") {
    const claim = claimOf(comparison, onSimilarTasks.verdict, " on similar tasks");
    const wider = `${change} on ${plural(tasks, "task")} (95% interval ${rangeText(onSimilarTasks, metric)})`;
    return `${claim}: ${wider}. The test on these tasks alone is not decided (${range}).`;
  }
  if (withheld)
    return `It is inconclusive whether ${treatment} differs from ${control}${where}, as ${WITHHELD[withheld]}. The graded trials give ${figures}.`;
  const claim = claimOf(comparison, verdict, where);
  return partial ? `${claim}: ${figures}.` : `${claim}: ${figures}. ${onSimilarText(comparison, metric)}`;
}

function answerForSeveral(comparisons: Comparison[], control: string): string {
  const verdictsIn = (scope: Scope): string => {
    const groups = groupBy(comparisons, (each) => inScope(each, scope).verdict);
    const order: Verdict[] = ["better", "worse", "equivalent", "inconclusive"];
    const parts = order.flatMap((verdict) => {
      const names = groups.get(verdict)?.map((each) => each.treatment);
      return names
        ? `${names.length > 3 ? plural(names.length, "arm") : listed(names)} ${names.length > 1 ? "are" : "is"} ${verdict}`
        : [];
    });
    return parts.join("; ");
  };
  const these = verdictsIn("these-tasks");
  const similar = verdictsIn("similar-tasks");
  if (these === similar) return `Against ${control}, on these tasks and on similar ones, ${these}.`;
  return `Against ${control} on these tasks, ${these}. On similar tasks, ${similar}.`;
}

function treatmentTable(comparisons: Comparison[]): Table {
  const [first] = comparisons;
  return withoutEmptyColumns({
    headers: [
      "Treatment",
      "Tasks",
      capitalised(first ? metricNoun(first.metric) : ""),
      "Change (95% interval)",
      "p",
      "Verdict",
      `On ${SCOPE_NAMES[otherScope(first?.scope ?? "similar-tasks")]}`,
      "Tokens",
      "Cost",
    ],
    rows: comparisons.map(({ treatment, tasks, effect, metric, scope, onTheseTasks, onSimilarTasks, tokens, cost }) => [
      treatment,
      whole(tasks),
      levelText(effect.treatment, metric),
      effectText(effect, metric),
      pCell(effect.p, { scope }),
      verdictText(effect),
      otherScopeCell({ onTheseTasks, onSimilarTasks }, scope, metric),
      ...[tokens, cost].map((found) => (found && !found.unrecordedShare ? times(found.ratio) : UNKNOWN)),
    ]),
  });
}

function noiseText({ control, effect, metric, moved, tasks }: Comparison): string {
  const changed = `${whole(moved.up + moved.down)} of ${plural(tasks, "task")} moved`;
  return `Noise floor: a second, unshared run of ${control} differs from the first by ${effectText(effect, metric)}, and ${changed} with nothing changed.`;
}
