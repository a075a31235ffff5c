import type { Attribution } from "../../analysis/ablation/attribution.js";
import { type ArmNames, pairTasks, siblingsOf, type TaskPair } from "../../analysis/compare/pairs.js";
import { costMetric } from "../../analysis/gate/checks.js";
import { type GateFinding, suspectTasks } from "../../analysis/gate/gate.js";
import { COST, direction, type Metric, PASSED, resolveMetric, SECONDS } from "../../analysis/metric.js";
import type { Diagnosis } from "../../analysis/patterns/diagnosis.js";
import type { TrialRow } from "../../analysis/rows.js";
import type { TransferFinding } from "../../analysis/transfer/transfer.js";
import { groupBy, inNaturalOrder, knownMean } from "../../lib/collections.js";
import { capitalised, dollars, duration, quantity } from "../../lib/text/wording.js";
import { switchOf } from "./choices.js";
import type { DrillDownGroup, DrillDownLink } from "./pages.js";
import type { RunView } from "./run-view.js";

const MAX_LINKS = 24;

/** A task in two arms. `gain` is positive where the second did better. */
interface Move {
  pair: Pick<TaskPair, "task" | "control" | "treatment">;
  gain: number;
  acted: boolean;
  link: DrillDownLink;
}

export function linkGroup(title: string, links: readonly DrillDownLink[]): DrillDownGroup[] {
  const more = Math.max(0, links.length - MAX_LINKS);
  return links.length === 0 ? [] : [{ title, leads: links.slice(0, MAX_LINKS), more }];
}

function levelOf(rows: readonly TrialRow[], metric: Metric): string {
  const graded = rows.filter(({ passed }) => passed !== null);
  if (metric === PASSED) return `${graded.filter(({ passed }) => passed).length}/${graded.length}`;
  const mean = knownMean(rows, metric.read);
  if (metric.scale === "absolute") return (mean ?? 0).toFixed(2);
  if (metric === COST) return dollars(mean);
  return metric === SECONDS ? duration(mean) : quantity(mean);
}

function toneOf(gain: number): DrillDownLink["tone"] {
  if (gain > 0) return "good";
  return gain < 0 ? "bad" : "neutral";
}

const haveDiverged = ([a, b]: [TrialRow, TrialRow]): boolean => a.path !== null && b.path !== null && a.path !== b.path;

/** How a task moved between two arms. Its link opens the two trials, of all repeats, that show the move best. */
function moveOf(runView: RunView, pair: Move["pair"], metric: Metric, suffix = ""): Move[] {
  const before = knownMean(pair.control, metric.read);
  const after = knownMean(pair.treatment, metric.read);
  if (before === null || after === null) return [];
  const gain = Math.abs(after - before) < 1e-9 ? 0 : direction(metric) * (after - before);
  const gap = ([a, b]: [TrialRow, TrialRow]): number =>
    Math.sign(gain) * direction(metric) * ((metric.read(b) ?? after) - (metric.read(a) ?? before));
  const ranked = (rows: TrialRow[], sign: number): TrialRow[] =>
    rows
      .filter((row) => metric.read(row) !== null)
      .sort((a, b) => sign * Math.sign(gain) * direction(metric) * (Number(metric.read(b)) - Number(metric.read(a))));
  const siblings = siblingsOf(pair).sort(
    (a, b) => gap(b) - gap(a) || Number(haveDiverged(b)) - Number(haveDiverged(a)),
  );
  const shows = siblings[0] && (gain === 0 || gap(siblings[0]) > 0);
  const [first, second] = (shows && siblings[0]) || [ranked(pair.control, -1)[0], ranked(pair.treatment, 1)[0]];
  if (!first || !second) return [];
  // Dollars and durations carry their unit.
  const unit = metric === COST || metric === SECONDS ? "" : ` ${metric.name.replaceAll("_", " ")}`;
  const link: DrillDownLink = {
    label: pair.task,
    detail: `${levelOf(pair.control, metric)} → ${levelOf(pair.treatment, metric)}${unit}${suffix}`,
    tone: toneOf(gain),
    to: { view: "trial", run: runView.run.name, trial: runView.trialOf(first), beside: runView.trialOf(second) },
  };
  return [{ pair, gain, acted: siblings.some(haveDiverged), link }];
}

const largestFirst = (moves: Move[]): Move[] =>
  moves.sort((a, b) => Math.abs(b.gain) - Math.abs(a.gain) || inNaturalOrder(a.pair.task, b.pair.task));
const linksOf = (moves: readonly Move[]): DrillDownLink[] => moves.map((move) => move.link);
const informativeLinks = (moves: Move[]): DrillDownLink[] =>
  linksOf(largestFirst(moves).filter(({ gain, acted }) => gain !== 0 || acted));

function movesOf(runView: RunView, pairs: readonly TaskPair[], metric: Metric): Move[] {
  return largestFirst(pairs.flatMap((pair) => moveOf(runView, pair, metric)));
}

const labelsOf = ({ control, treatment }: ArmNames): string[] => [control, treatment];

/** One treatment's tasks by how they moved. Of several treatments, each gets one group. */
export function compareLinks(
  runView: RunView,
  allRows: readonly TrialRow[],
  comparisons: readonly (ArmNames & { metric: { name: string } })[],
): DrillDownGroup[] {
  const rows = runView.labelled(allRows, comparisons.flatMap(labelsOf));
  return comparisons.flatMap((names) => {
    const own = rows.filter(({ harness }) => harness === names.control || harness === names.treatment);
    const metric = resolveMetric(own, names.metric.name);
    const moves = movesOf(runView, pairTasks(own, names).pairs, metric);
    if (comparisons.length > 1)
      return linkGroup(`${names.treatment} against ${names.control}`, informativeLinks(moves));
    const where = (holds: (move: Move) => boolean): DrillDownLink[] => linksOf(moves.filter(holds));
    return [
      ...linkGroup(
        `Worse with ${names.treatment}`,
        where(({ gain }) => gain < 0),
      ),
      ...linkGroup(
        `Better with ${names.treatment}`,
        where(({ gain }) => gain > 0),
      ),
      ...linkGroup(
        "The model saw a difference, with the same outcome",
        where(({ gain, acted }) => gain === 0 && acted),
      ),
    ];
  });
}

export function gateLinks(
  runView: RunView,
  allRows: readonly TrialRow[],
  finding: GateFinding,
  rerun: RunView | null,
): DrillDownGroup[] {
  const rows = runView.labelled(allRows, labelsOf(finding));
  const { pairs } = pairTasks(rows, finding);
  const metric = resolveMetric(rows, finding.metric.name);
  const suspects = new Set(suspectTasks(rows, finding));
  const isSuspect = ({ task }: TaskPair): boolean => suspects.has(task);
  const worstFirst = (some: TaskPair[], by: Metric): DrillDownLink[] =>
    linksOf(
      movesOf(runView, some, by)
        .filter(({ gain }) => gain !== 0)
        .sort((a, b) => a.gain - b.gain),
    );
  const order = ["fail", "unclear", "pass"];
  const checks = finding.findings.toSorted((a, b) => order.indexOf(a.result) - order.indexOf(b.result));
  const groups = checks.flatMap(({ check, category, result }) => {
    if (check === "previouslyPassing") return [];
    const name = category === null ? capitalised(check) : `Category ${category}`;
    const among = (pair: TaskPair): boolean =>
      check === "holdout" ? pair.holdout : check !== "category" || pair.category === category;
    let by = metric;
    if (check === "cost") by = costMetric(pairs, finding.z);
    else if (check === "latency") by = SECONDS;
    return linkGroup(`${name}: ${result}`, worstFirst(pairs.filter(among), by));
  });
  const models = new Set(rows.map(({ model }) => model));
  const fresh = rerun?.labelled(rerun.rows, labelsOf(finding)).filter(({ model }) => models.has(model));
  const again = pairTasks(fresh ?? [], finding).pairs;
  return [
    ...linkGroup("Suspects: passed before, fail now", worstFirst(pairs.filter(isSuspect), PASSED)),
    ...linkGroup("Suspects, run again", rerun ? linksOf(movesOf(rerun, again.filter(isSuspect), PASSED)) : []),
    ...groups,
  ];
}

/** For each component and task, the two subsets that differ in it alone and moved the most. */
export function attributionLinks(runView: RunView, rows: readonly TrialRow[], finding: Attribution): DrillDownGroup[] {
  const metric = resolveMetric(rows, finding.metric.name);
  const names = finding.components.map(({ name }) => name);
  const keyOf = (row: TrialRow): string | null => {
    const switches = names.map((name) => switchOf(row, name));
    return switches.includes(undefined) ? null : switches.map(Number).join("");
  };
  const tasks = Array.from(
    groupBy(rows, ({ task }) => task),
    ([task, own]) => ({ task, subsets: groupBy(own, keyOf) }),
  );
  return names.flatMap((name, at) => {
    const best = tasks.flatMap(({ task, subsets }) => {
      const moves = [...subsets].flatMap(([key, control]) => {
        const treatment = key[at] === "0" && subsets.get(`${key.slice(0, at)}1${key.slice(at + 1)}`);
        return treatment
          ? moveOf(runView, { task, control, treatment }, metric, `, added to ${control[0]?.harness}`)
          : [];
      });
      return largestFirst(moves.sort((a, b) => Number(b.acted) - Number(a.acted))).slice(0, 1);
    });
    return linkGroup(name, informativeLinks(best));
  });
}

export function transferLinks(runView: RunView, finding: TransferFinding): DrillDownGroup[] {
  const metric = resolveMetric(
    runView.rows.filter(({ harness }) => harness === finding.control || harness === finding.treatment),
    finding.metric.name,
  );
  return finding.models.flatMap(({ model, source }) => {
    const { pairs } = pairTasks(
      runView.rows.filter((row) => row.model === model),
      finding,
    );
    const moves = movesOf(runView, pairs, metric);
    const moved = informativeLinks(moves);
    return linkGroup(source ? `${model} (source)` : model, moved.length > 0 ? moved : linksOf(moves));
  });
}

/** A step of a trial, beside a sibling that ended otherwise if there is one. */
export function stepLink(
  runView: RunView,
  { trial, step, excerpt }: { trial: string; step: number; excerpt: string },
): DrillDownLink[] {
  const row = runView.rowOf(trial);
  if (!row) return [];
  const siblings = runView.siblingsOf(row).filter((other) => runView.run.traced.has(runView.trialOf(other)));
  const sibling = siblings.find(({ passed }) => passed !== row.passed) ?? siblings[0];
  const beside = sibling ? { beside: runView.trialOf(sibling) } : {};
  return [
    {
      label: `${row.task}, ${runView.armOf(row).label}, step ${step}`,
      detail: excerpt,
      tone: row.passed === false ? "bad" : "neutral",
      to: { view: "trial", run: runView.run.name, trial, step: String(step), ...beside },
    },
  ];
}

export function patternLinks(runView: RunView, { patterns }: Diagnosis): DrillDownGroup[] {
  return patterns.flatMap(({ name, evidence }) =>
    linkGroup(
      name,
      evidence.flatMap((one) => stepLink(runView, one)),
    ),
  );
}
