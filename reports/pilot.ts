import { metricNoun, sizeText } from "../analysis/effect-wording.js";
import type { PilotFinding, PricedSize } from "../analysis/pilot.js";
import { dollars, duration, listed, percent, plural, quantity, whole } from "../analysis/wording.js";
import { finishReport, type Report, type ReportContext, withoutEmptyColumns } from "./report.js";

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
  const goal = `a change of ${sizeText(target, metric)} in ${metricNoun(metric)}`;
  const advice = recommended
    ? `to detect ${goal}, run ${plural(recommended.tasks, "task")} × ${plural(recommended.repeats, "repeat")} for ${price(recommended)}`
    : `no practical size would detect ${goal}`;
  const shortfall = (recommended?.tasks ?? 0) - planned.tasks;
  return finishReport(
    {
      title: `Pilot of ${listed(finding.treatments)} against ${finding.control}`,
      answer: `The full plan would take ${price(planned)}; ${advice}.`,
      summary: withoutEmptyColumns({
        headers: ["Size", "Tasks", "Repeats", "Trials", "Detects", "Tokens bought", "Cost", "Trial time"],
        rows: [row("Planned", planned), ...(recommended ? [row("Recommended", recommended)] : [])],
      }),
      notes: [
        `Estimated from ${plural(pilotTasks, "task")}, for an ${percent(power, 0)} chance of detection. ${finding.assumption}`,
        ...(shortfall > 0
          ? [
              `That is ${plural(shortfall, "more task")} than the plan has. Repeats cannot make up for them, because the effect varies between tasks.`,
            ]
          : []),
      ],
      blocks: [],
    },
    context,
  );
}

function price({ costUsd, tokens, trials }: PricedSize): string {
  if (costUsd) return `about ${dollars(costUsd)}`;
  return tokens === null ? plural(trials, "trial") : `about ${quantity(tokens)} tokens`;
}
