import type { ArmSummary, PassRate } from "../../analysis/arms.js";
import { inNaturalOrder } from "../../lib/collections.js";
import { dollars, duration, percent, plural, quantity, UNKNOWN, whole } from "../../lib/text/wording.js";
import { barChart } from "../charts/bars.js";
import { MAX_CHART_ROWS } from "../charts/frame.js";
import { gridChart } from "../charts/grid.js";
import { intervalChart } from "../charts/intervals.js";
import { type Block, paragraph, table } from "../report.js";

export interface Arm extends ArmSummary {
  label: string;
  colour: string;
  /** Too many of its trials are ungraded or were never run for its rate to stand beside the others. */
  incomplete: boolean;
}

export function rateRange(passRate: PassRate | null): string {
  return passRate ? `${percent(passRate.low, 0)} to ${percent(passRate.high, 0)}` : UNKNOWN;
}

export function passRateMethod(arms: Arm[]): string[] {
  return [
    "An arm is a harness on a model. Its pass rate is the mean over tasks, after averaging each task's repeats. The 95% interval treats the tasks as a sample of similar ones.",
    arms.length > 1
      ? "Intervals that overlap do not show that two arms are alike: a comparison matches them task by task, which is sharper."
      : "",
    arms.some((arm) => (arm.k ?? 0) > 1) ? "pass@k is the chance that any of k trials passes, pass^k that all do." : "",
    arms.some((arm) => arm.falseClaims !== null) ? "A false claim is a failed trial that the agent called done." : "",
  ];
}

export function passRateBlocks(arms: Arm[]): Block[] {
  const estimates = arms.flatMap(({ label, colour, passRate, incomplete }) =>
    passRate
      ? {
          label,
          colour,
          ...passRate,
          value: passRate.rate,
          text: `${percent(passRate.rate)}  (${rateRange(passRate)})`,
          ...(incomplete && { open: true, remark: "incomplete" }),
        }
      : [],
  );
  if (estimates.length === 0) return [];
  const repeated = (arm: Arm, text: string): string => ((arm.k ?? 0) > 1 ? text : UNKNOWN);
  return [
    ...intervalChart({ name: "pass-rate", title: "Pass rate", subtitle: "With 95% intervals over tasks." }, estimates, {
      scale: "rate",
      title: "Tasks passed",
    }),
    ...table(
      ["Arm", "Tasks", "Trials", "Ungraded", "Pass rate", "95% interval", "k", "pass@k", "pass^k", "False claims"],
      arms.map((arm) => [
        arm.label,
        ...[arm.tasks, arm.trials, arm.ungraded].map(whole),
        percent(arm.passRate?.rate ?? null),
        rateRange(arm.passRate),
        ...[String(arm.k), percent(arm.passAtK), percent(arm.passAllK)].map((text) => repeated(arm, text)),
        arm.falseClaims === null ? UNKNOWN : whole(arm.falseClaims),
      ]),
    ),
  ];
}

function atLeast(arm: Arm, total: "tokens" | "costUsd"): string {
  return arm[total] !== null && arm.recorded[total] < arm.trials - arm.ungraded ? "≥ " : "";
}

export function resourceBlocks(arms: Arm[]): Block[] {
  const known = arms.filter(
    (arm) => (arm.meanTokens ?? arm.meanCostUsd ?? arm.meanSeconds ?? arm.meanToolCalls) !== null,
  );
  const left =
    known.length < arms.length
      ? ` Left out, with too little recorded: ${plural(arms.length - known.length, "arm")}.`
      : "";
  const bars = barChart(
    { name: "resources", title: "What a trial uses", subtitle: `Means over graded trials.${left}` },
    known,
    [
      { title: "Tokens", values: known.map((arm) => arm.meanTokens), format: quantity },
      { title: "Cost", values: known.map((arm) => arm.meanCostUsd), format: dollars },
      { title: "Time", values: known.map((arm) => arm.meanSeconds), format: duration },
      { title: "Tool calls", values: known.map((arm) => arm.meanToolCalls), format: quantity },
    ],
  );
  if (bars.length === 0) return [];
  const shared = arms.some((arm) => arm.tokensBought !== null && arm.tokensBought !== arm.tokens);
  const bought = shared ? " Tokens bought leave out the replies that a trial took from a sibling at no charge." : "";
  return [
    ...bars,
    paragraph(
      `A mean is shown where at least nine in ten graded trials recorded the quantity. A total that some did not record is a lower bound.${bought}`,
    ),
    ...table(
      [
        "Arm",
        "Tokens/trial",
        "Cost/trial",
        "Time/trial",
        "Tool calls/trial",
        "Cost/solved task",
        "Total tokens",
        "Tokens bought",
        "Total cost",
      ],
      arms.map((arm) => [
        arm.label,
        quantity(arm.meanTokens),
        dollars(arm.meanCostUsd),
        duration(arm.meanSeconds),
        quantity(arm.meanToolCalls),
        dollars(arm.costPerSolvedUsd),
        atLeast(arm, "tokens") + quantity(arm.tokens),
        quantity(shared ? arm.tokensBought : null),
        atLeast(arm, "costUsd") + dollars(arm.costUsd),
      ]),
    ),
  ];
}

export function categoryBlocks(allArms: Arm[]): Block[] {
  const arms = allArms.slice(0, MAX_CHART_ROWS);
  const sizes = new Map<string, number>();
  for (const { category, tasks } of arms.flatMap((arm) => arm.categories)) {
    sizes.set(category, Math.max(tasks, sizes.get(category) ?? 0));
  }
  const largest = [...sizes].sort(([a, sizeA], [b, sizeB]) => sizeB - sizeA || inNaturalOrder(a, b)).slice(0, 30);
  const results = largest.flatMap(([category], row) =>
    arms.flatMap((arm, column) => {
      const result = arm.categories.find((each) => each.category === category);
      return result?.passRate ? { ...result, ...result.passRate, arm: arm.label, row, column } : [];
    }),
  );
  const cut = sizes.size > largest.length ? ` The ${largest.length} largest of ${whole(sizes.size)} categories.` : "";
  const grid = gridChart(
    { name: "categories", title: "Pass rate by category", subtitle: `The number of tasks is in brackets.${cut}` },
    {
      rows: largest.map(([category, tasks]) => `${category} (${whole(tasks)})`),
      columns: arms.map((arm) => arm.label),
      cells: results.map(({ row, column, rate }) => ({ row, column, shade: rate, text: percent(rate, 0) })),
      key: ["0%", "50%", "100%"],
    },
  );
  const lines = results.map((each) => [
    each.category,
    each.arm,
    whole(each.tasks),
    percent(each.rate),
    rateRange(each),
  ]);
  return [...grid, ...table(["Category", "Arm", "Tasks", "Pass rate", "95% interval"], lines)];
}
