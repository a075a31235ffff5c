import type { PilotFinding, PricedSize } from "../../analysis/compare/pilot.js";
import { metricNoun, sizeText } from "../../analysis/stats/effect-wording.js";
import { SCOPE_NAMES } from "../../analysis/stats/scope.js";
import { dollars, duration, listed, percent, plural, quantity, whole } from "../../lib/text/wording.js";
import { barChart } from "../charts/bars.js";
import { INK } from "../charts/theme.js";
import { finishReport, type Report, type ReportContext, withoutEmptyColumns } from "../report.js";

export function pilotReport(finding: PilotFinding, context: ReportContext): Report {
  const { planned, recommended, metric, target, power, pilotTasks } = finding;
  const row = (name: string, size: PricedSize): string[] => [
    name,
    ...[size.tasks, size.repeats, size.trials].map(whole),
    size.detectable === null ? "nothing" : sizeText(size.detectable, metric),
    quantity(size.tokens),
    dollars(size.costUsd),
    duration(size.seconds),
  ];
  const goal = `a change of ${sizeText(target, metric)} in ${metricNoun(metric)} on ${SCOPE_NAMES[finding.scope]}`;
  const advice = recommended
    ? `to detect ${goal}, run ${plural(recommended.tasks, "task")} × ${plural(recommended.repeats, "repeat")} for ${price(recommended)}`
    : `no practical size would detect ${goal}`;
  const shortfall = (recommended?.tasks ?? 0) - planned.tasks;
  const sizes = [{ label: "Planned", ...planned }, ...(recommended ? [{ label: "Recommended", ...recommended }] : [])];
  const chart = barChart(
    { name: "sizes", title: "What each size detects, and what it takes", subtitle: "Each panel has its own scale." },
    sizes.map(({ label }) => ({ label, colour: INK })),
    [
      {
        title: "Smallest change detected",
        values: sizes.map((size) => size.detectable),
        format: (size) => sizeText(size, metric),
      },
      { title: "Trials", values: sizes.map((size) => size.trials), format: whole },
      planned.costUsd
        ? { title: "Cost", values: sizes.map((size) => size.costUsd), format: dollars }
        : { title: "Tokens bought", values: sizes.map((size) => size.tokens), format: quantity },
    ],
  );
  return finishReport(
    {
      title: `Pilot: ${listed(finding.treatments)} against ${finding.control}`,
      answer: `The full plan would take ${price(planned)}; ${advice}.`,
      summary: withoutEmptyColumns({
        headers: ["Size", "Tasks", "Repeats", "Trials", "Detects", "Tokens bought", "Cost", "Trial time"],
        rows: sizes.map((size) => row(size.label, size)),
      }),
      notes: [
        `Estimated from ${plural(pilotTasks, "task")}, for an ${percent(power, 0)} chance of detection. ${finding.assumption}`,
        ...(shortfall > 0
          ? [
              `That is ${plural(shortfall, "more task")} than the plan has. Repeats cannot make up for them, because the effect varies between tasks.`,
            ]
          : []),
      ],
      blocks: chart,
      method: [
        "The pilot shows how much the effect varies between tasks and between repeats. A few tasks often show too little of that, so a usual spread is mixed in.",
        `A size detects a change if its 95% interval would exclude zero in ${percent(power, 0)} of such runs.`,
        "Tokens, cost and time are the pilot's, scaled up. Trial time is the sum over trials, before dividing by the concurrency.",
      ],
    },
    context,
  );
}

function price({ costUsd, tokens, trials }: PricedSize): string {
  if (costUsd) return `about ${dollars(costUsd)}`;
  return tokens === null ? plural(trials, "trial") : `about ${quantity(tokens)} tokens`;
}
