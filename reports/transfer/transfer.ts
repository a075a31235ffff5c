import { direction } from "../../analysis/metric.js";
import { effectText, levelText, metricNoun, sizeText } from "../../analysis/stats/effect-wording.js";
import { SCOPE_NAMES } from "../../analysis/stats/scope.js";
import type { TransferFinding } from "../../analysis/transfer/transfer.js";
import { capitalised, listed, plural, whole } from "../../lib/text/wording.js";
import { MAX_CHART_ROWS } from "../charts/frame.js";
import { gridChart } from "../charts/grid.js";
import { armColours } from "../charts/theme.js";
import {
  type Block,
  finishReport,
  MAX_SUMMARY_ROWS,
  paragraph,
  type Report,
  type ReportContext,
  section,
  table,
} from "../report.js";
import {
  activityText,
  effectCells,
  effectChart,
  forkingSection,
  tokenUseText,
  verdictText,
  WITHHELD,
} from "../sections/effects.js";
import { correction, pairing, scopes, UNGRADED, verdicts } from "../sections/method.js";
import { otherScope, otherScopeCell } from "../sections/scopes.js";

export function transferReport(finding: TransferFinding, context: ReportContext): Report {
  const { control, treatment, metric, scope, unseen, sourceMinusUnseen } = finding;
  const models = finding.models.map((each) => ({
    ...each,
    label: each.source ? `${each.model} (source)` : each.model,
  }));
  const pooled = unseen && models.length > 2 ? [{ ...unseen, label: "Unseen models, pooled" }] : [];
  const gap = sourceMinusUnseen
    ? `The effect on the source differs from that on the unseen models by ${effectText(sourceMinusUnseen, metric)}, over ${plural(sourceMinusUnseen.tasks, "task")}.`
    : "";
  const rows = [
    ...models.map((each) => [...effectCells(each, metric), otherScopeCell(each, scope, metric)]),
    ...pooled.map((each) => [each.label, whole(each.tasks), "", "", effectText(each, metric), verdictText(each), ""]),
  ];
  const headers = [
    "Model",
    "Tasks",
    control,
    treatment,
    "Change (95% interval)",
    "Verdict",
    `On ${SCOPE_NAMES[otherScope(scope)]}`,
  ];
  const arms = context.arms ?? [control, treatment].map((harness) => ({ harness, model: finding.sourceModel }));
  const colour = armColours(arms)(treatment);
  const blocks = [
    ...section("Effect on each model", [
      ...effectChart(
        { name: "models", title: `${treatment} against ${control}` },
        [...models, ...pooled].map((each) => ({ ...each, colour })),
        finding,
      ),
      ...(rows.length > MAX_SUMMARY_ROWS ? table(headers, rows) : []),
      ...(gap ? [paragraph(gap)] : []),
    ]),
    ...section(
      "Models and harnesses",
      heatMap(
        finding,
        models.map((each) => each.label),
      ),
    ),
    ...forkingSection(
      models.map(({ model, forking }) =>
        forking
          ? `On ${model} the change altered what the model saw in ${activityText(forking)}. ${tokenUseText(forking)}`
          : "",
      ),
    ),
  ];
  return finishReport(
    {
      title: `Sweep: ${treatment} against ${control} on ${plural(models.length, "model")}`,
      answer: `${finding.classification}: ${scope === "these-tasks" ? "on these tasks only, " : ""}${meaningOf(finding)}.`,
      summary: { headers, rows },
      notes: finding.warnings,
      blocks,
      method: [
        `The change was tuned on ${finding.sourceModel}, the source, and every other model is unseen. The two harnesses are compared on each model apart.`,
        pairing(metric),
        scopes(finding),
        verdicts(finding),
        correction("models"),
        UNGRADED,
      ],
    },
    context,
  );
}

function meaningOf({
  classification,
  models,
  treatment,
  control,
  sourceModel,
  margin,
  metric,
  withheld,
}: TransferFinding): string {
  if (withheld) return `no class can be given to ${treatment}, as ${WITHHELD[withheld]}`;
  const others = models.filter((each) => !each.source);
  const unseen = others.length > 1 ? `the ${others.length} unseen models pooled` : (others[0]?.model ?? "");
  switch (classification) {
    case "NEGATIVE_TRANSFER":
      return `${treatment} is worse than ${control} on ${listed(
        others.filter((each) => each.verdict === "worse").map((each) => each.model),
        3,
      )}, which it was not tuned on`;
    case "GENERAL":
    case "HOLDS_ON_THESE_TASKS":
      return `${treatment} is better than ${control} on ${sourceModel}, and on ${unseen} too`;
    case "MODEL_SPECIFIC":
      return `${treatment} is better than ${control} on ${sourceModel}, and gains less on ${unseen}`;
    case "NO_EFFECT":
      return `${treatment} is within ${sizeText(margin, metric)} of ${control} on every model`;
    case "INCONCLUSIVE":
      return models[0]?.verdict === "better"
        ? `${treatment} is better than ${control} on ${sourceModel}, but the trials do not show whether that carries over`
        : `${treatment} is not shown to be better than ${control} on ${sourceModel}, nor worse on an unseen model`;
  }
}

/** Shades span the values in the map: on a scale from 0 to 100% a gain of ten points could hardly be seen. */
function heatMap({ models, control, treatment, metric }: TransferFinding, labels: string[]): Block[] {
  const values = models.slice(0, MAX_CHART_ROWS).map((each) => [each.control, each.treatment]);
  const least = Math.min(...values.flat());
  const most = Math.max(...values.flat());
  const [worst, best] = direction(metric) > 0 ? [least, most] : [most, least];
  const cells = values.flatMap((pair, row) =>
    pair.map((value, column) => ({
      row,
      column,
      shade: least === most ? 0.5 : (value - worst) / (best - worst),
      text: levelText(value, metric),
    })),
  );
  return gridChart(
    {
      name: "matrix",
      title: `${capitalised(metricNoun(metric))} by model and harness`,
      subtitle: "On the tasks that both harnesses ran with that model.",
    },
    {
      rows: labels.slice(0, MAX_CHART_ROWS),
      columns: [control, treatment],
      cells,
      key: [levelText(worst, metric), levelText((worst + best) / 2, metric), levelText(best, metric)],
    },
  );
}
