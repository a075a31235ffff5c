import type { Comparison, ResourceRatio } from "../../analysis/compare/compare.js";
import type { Price } from "../../analysis/compare/cost-per-solved.js";
import { COST, type MetricKind, PASSED, SECONDS, TOKENS, TOOL_CALLS } from "../../analysis/metric.js";
import type { Effect } from "../../analysis/stats/effect.js";
import { deltaText, effectText, levelText, metricNoun, rangeText } from "../../analysis/stats/effect-wording.js";
import type { Interval } from "../../analysis/stats/interval.js";
import { inScope, SCOPE_NAMES, SCOPES } from "../../analysis/stats/scope.js";
import { capitalised, dollars, plural, pValue, times, UNKNOWN, whole } from "../../lib/text/wording.js";
import { intervalChart } from "../charts/intervals.js";
import { type Block, paragraph, section, type Table, table, withoutEmptyColumns } from "../report.js";
import { effectCells, effectChart } from "../sections/effects.js";
import { correction } from "../sections/method.js";
import { adviceText, equivalenceGoal, settlementText, theseTasks } from "../sections/scopes.js";

const MAX_PLOTTED_GROUPS = 30;

/** A smaller category's interval spans most of the axis, and would squeeze the ones that say something. */
const MIN_PLOTTED_TASKS = 5;

/** The p-value tests across tasks, so beside an interval on these tasks it would seem to contradict the verdict. */
export function pCell(p: number, { scope }: Pick<Comparison, "scope">): string {
  return scope === "these-tasks" ? "" : pValue(p);
}

export function outcomeTable(comparison: Comparison): Table {
  const { control, treatment, metric, effect, passRate } = comparison;
  const outcomes = [
    { kind: metric, found: effect },
    { kind: PASSED, found: passRate },
  ].filter(({ kind }, at) => at > 0 || (kind.scale === "absolute" && kind.name !== PASSED.name));
  const levels = (kind: MetricKind, found: { control: number; treatment: number }): string[] => [
    capitalised(metricNoun(kind)),
    levelText(found.control, kind),
    levelText(found.treatment, kind),
  ];
  return withoutEmptyColumns({
    headers: ["Per trial", control, treatment, "Change", `95% interval, ${SCOPE_NAMES[comparison.scope]}`, "p"],
    rows: [
      ...outcomes.map(({ kind, found }) => [
        ...levels(kind, found),
        deltaText(found.delta, kind),
        rangeText(found, kind),
        pCell(found.p, comparison),
      ]),
      ...resourcesOf(comparison).map(({ kind, found }) => [
        ...levels(kind, found),
        times(found.ratio),
        ratioRange(found),
        kind.name === metric.name ? pCell(effect.p, comparison) : "",
      ]),
      ...priceRows(comparison),
    ],
  });
}

function priceRows({ costPerSolved }: Comparison): string[][] {
  if (!costPerSolved) return [];
  const { control, treatment, ratio } = costPerSolved;
  const prices = [control, treatment].map((price) => dollars(price?.value ?? null));
  return [
    ["Cost per solved task", ...prices, ...(ratio ? [times(ratio.value), ratioRange(ratio)] : [UNKNOWN, UNKNOWN]), ""],
  ];
}

/** Arms on different models differ in price, so the pass rate alone does not say which to choose. */
export function priceAnswer({ control, treatment, model, treatmentModel, costPerSolved }: Comparison): string {
  if (model === treatmentModel || !costPerSolved?.ratio) return "";
  const price = (found: Price | null): string =>
    found ? `${dollars(found.value)} (${dollars(found.low)} to ${dollars(found.high)})` : UNKNOWN;
  return ` A solved task costs ${price(costPerSolved.treatment)} with ${treatment}, and ${price(costPerSolved.control)} with ${control}.`;
}

/** What would settle each answer that is still open. */
export function settlementAdvice(comparison: Comparison): string {
  const goal = equivalenceGoal(comparison.margin, comparison.metric);
  const scopes = comparison.partial ? [comparison.scope] : SCOPES;
  return adviceText(
    scopes.flatMap((scope) => {
      const { toSettle } = inScope(comparison, scope);
      return toSettle ? settlementText(toSettle, scope, goal) : [];
    }),
  );
}

/** `number` tells one treatment's headings and files from another's. */
export function detailSections(comparison: Comparison, colour: string, number: number | null): Block[] {
  const { control, treatment } = comparison;
  const name = (base: string): string => (number === null ? base : `${base}-${number}`);
  const heading = (text: string): string => (number === null ? text : `${text}: ${treatment}`);
  const settlement = number === null ? "" : settlementAdvice(comparison);
  const ratios = resourcesOf(comparison).map(({ kind, found }) => ({
    ...found,
    label: `${capitalised(metricNoun(kind))}${found.tasks === comparison.tasks ? "" : ` (${plural(found.tasks, "task")})`}`,
    value: found.ratio,
    colour,
    open: found.low <= 1 && found.high >= 1,
    text: `${times(found.ratio)} (${ratioRange(found)})`,
  }));
  const ratioCaption = {
    name: name("resources"),
    title: `What ${treatment} uses, relative to ${control}`,
    subtitle: `95% intervals, on ${SCOPE_NAMES[comparison.scope]}. A solid point's interval excludes 1×.`,
  };
  return [
    ...section(heading("Effect"), [
      ...effectBlocks(comparison, colour, name("effect")),
      ...(settlement ? [paragraph(settlement)] : []),
    ]),
    ...section(
      heading("Tokens, cost and time"),
      intervalChart(ratioCaption, ratios, { scale: "ratio", title: "Ratio of means, lower is cheaper" }),
    ),
    ...section(heading("Tasks that moved most"), movedBlocks(comparison)),
    ...section(heading("Ungraded trials"), ungradedBlocks(comparison)),
  ];
}

function resourcesOf({ tokens, cost, latency, toolCalls }: Comparison): { kind: MetricKind; found: ResourceRatio }[] {
  const all = [
    [TOKENS, tokens],
    [COST, cost],
    [SECONDS, latency],
    [TOOL_CALLS, toolCalls],
  ] as const;
  return all.flatMap(([kind, found]) => (found ? { kind, found } : []));
}

function ratioRange({ low, high }: Interval): string {
  return `${times(low)} to ${times(high)}`;
}

function effectBlocks(comparison: Comparison, colour: string, name: string): Block[] {
  const { control, treatment, metric, effect, holdout, categories } = comparison;
  const groups: (Effect & { label: string })[] = [
    { ...effect, label: "All tasks" },
    ...(holdout ? [{ ...holdout, label: "Holdout" }] : []),
    ...categories.toSorted((a, b) => b.tasks - a.tasks).map((each) => ({ ...each, label: each.category })),
  ];
  const answers = [
    { ...comparison.onTheseTasks, label: `On ${theseTasks(comparison.tasks)}`, colour },
    { ...comparison.onSimilarTasks, label: "On similar tasks", colour },
  ];
  const title = `${treatment} against ${control}`;
  const chart = effectChart({ name, title }, answers, { metric, margin: comparison.margin });
  if (groups.length === 1) return chart;
  const plotted = groups
    .filter((each, at) => at === 0 || each.tasks >= MIN_PLOTTED_TASKS)
    .slice(0, MAX_PLOTTED_GROUPS)
    .map((each) => ({ ...each, label: `${each.label} (${whole(each.tasks)})`, colour }));
  const byGroup = effectChart({ name: `${name}-groups`, title: `${title}, by group` }, plotted, comparison);
  const legend = "The chart has the number of tasks in brackets, and leaves out the smallest groups. ";
  return [
    ...chart,
    ...(plotted.length > 1 ? byGroup : []),
    paragraph(`${plotted.length > 1 ? legend : ""}${correction("groups")}`),
    ...table(
      ["Group", "Tasks", control, treatment, "Change (95% interval)", "Verdict"],
      groups.map((each) => effectCells(each, metric)),
    ),
  ];
}

function movedBlocks({ control, treatment, metric, moved, tasks }: Comparison): Block[] {
  const counts = `${capitalised(metricNoun(metric))} rose on ${whole(moved.up)} and fell on ${whole(moved.down)} of ${plural(tasks, "task")}.`;
  return [
    paragraph(
      moved.largest.length === 0
        ? "No task moved."
        : `${counts} Single tasks also move by luck, so these are places to read, not findings.`,
    ),
    ...table(
      ["Task", control, treatment],
      moved.largest.map((each) => [each.task, levelText(each.control, metric), levelText(each.treatment, metric)]),
    ),
  ];
}

function ungradedBlocks({ ungraded, effect, metric, treatment }: Comparison): Block[] {
  const { countedFor, countedAgainst, asFailures } = ungraded;
  if (!asFailures) return [];
  const ways = [
    ["Left out", effect],
    [metric.scale === "absolute" ? "Counted as failures" : "Counted at the most that their task cost", asFailures],
    [`Counted for ${treatment}`, countedFor],
    [`Counted against ${treatment}`, countedAgainst],
  ] as const;
  return table(
    [
      ungraded.share > 0 ? plural(ungraded.control + ungraded.treatment, "ungraded trial") : "Tasks that one arm lacks",
      "Tasks",
      "Change (95% interval)",
    ],
    ways.flatMap(([way, found]) => (found ? [[way, whole(found.tasks), effectText(found, metric)]] : [])),
  );
}
