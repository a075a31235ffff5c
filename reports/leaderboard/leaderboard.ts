import type { IncompleteArm, Leaderboard, Standing } from "../../analysis/leaderboard/leaderboard.js";
import type { MetricKind } from "../../analysis/metric.js";
import { levelText, metricNoun } from "../../analysis/stats/effect-wording.js";
import { capitalised, dollars, percent, plural, quantity, whole } from "../../lib/text/wording.js";
import { paretoChart } from "../charts/pareto.js";
import type { ArmColour } from "../charts/theme.js";
import { type Block, paragraph, section, table } from "../report.js";

const WITH_FAILURES = "Missing as failures";

export function leaderboardSection(
  { standings, costUnit, omitted, incomplete }: Leaderboard,
  metric: MetricKind,
  colourOf: ArmColour,
): Block[] {
  const rankOf = new Map(standings.map(({ harness, rank }) => [harness, rank]));
  const ties = ({ tiedWith }: Standing): string => rankRanges(tiedWith.flatMap((harness) => rankOf.get(harness) ?? []));
  const guide = [
    "Every two arms are compared on the tasks that they share, with Holm's correction over all pairs. The order of arms that cannot be told apart may be luck.",
    new Set(standings.map((each) => each.tasks)).size > 1
      ? "The arms were graded on different tasks, which can affect the order."
      : "",
    omitted > 0 ? `Not shown: ${plural(omitted, "lower arm")}.` : "",
  ];
  const hasMissing = standings.some((each) => each.value !== each.valueWithFailures);
  const points = standings.flatMap(({ harness, rank, cost, passRate, onParetoFront }) =>
    cost === null || !passRate
      ? []
      : { label: harness, rank, cost, rate: passRate.rate, onFront: onParetoFront, colour: colourOf(harness) },
  );
  const caption = {
    name: "pareto",
    title: `Pass rate against ${costUnit === "usd" ? "cost" : "tokens"}`,
    subtitle: [
      "Solid points are the Pareto front: by the estimates, no arm is both better and cheaper.",
      points.length > 20 ? "Numbers are ranks." : "",
      points.length < standings.length
        ? `Left out, with too little of it recorded: ${plural(standings.length - points.length, "arm")}.`
        : "",
    ]
      .filter(Boolean)
      .join(" "),
  };
  return section("Leaderboard", [
    paragraph(guide.filter(Boolean).join(" ")),
    ...table(
      [
        "Rank",
        "Harness",
        "Tasks",
        capitalised(metricNoun(metric)),
        "95% interval",
        ...(hasMissing ? [WITH_FAILURES] : []),
        "Cannot be told from ranks",
        costUnit === "usd" ? "Cost/trial" : "Tokens/trial",
        "Pareto front",
      ],
      standings.map((each) => [
        String(each.rank),
        each.harness,
        whole(each.tasks),
        levelText(each.value, metric),
        metric.name === "passed" && each.passRate
          ? `${percent(each.passRate.low, 0)} to ${percent(each.passRate.high, 0)}`
          : "",
        ...(hasMissing ? [levelText(each.valueWithFailures, metric)] : []),
        ties(each) || "none",
        costUnit === "usd" ? dollars(each.cost) : quantity(each.cost),
        each.onParetoFront ? "yes" : "",
      ]),
    ),
    ...(costUnit ? paretoChart(caption, points, costUnit) : []),
    ...incompleteBlocks(incomplete, metric),
  ]);
}

function incompleteBlocks(arms: readonly IncompleteArm[], metric: MetricKind): Block[] {
  if (arms.length === 0) return [];
  return [
    paragraph("These arms have no rank, because over a tenth of their trials are ungraded, unmeasured or never run."),
    ...table(
      [
        "Not ranked",
        "Trials with no result",
        "Tasks never tried",
        `${capitalised(metricNoun(metric))} of the rest`,
        WITH_FAILURES,
      ],
      arms.map((arm) => [
        arm.harness,
        `${whole(arm.ungraded)} of ${whole(arm.trials)}`,
        whole(arm.untriedTasks),
        levelText(arm.value, metric),
        levelText(arm.valueWithFailures, metric),
      ]),
    ),
  ];
}

/** Such as "1–3, 5". */
function rankRanges(ranks: number[]): string {
  const runs: number[][] = [];
  for (const rank of ranks.toSorted((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run?.at(-1) === rank - 1) run.push(rank);
    else runs.push([rank]);
  }
  return runs.map((run) => (run.length > 1 ? `${run[0]}–${run.at(-1)}` : String(run[0]))).join(", ");
}
