import type { Attribution } from "../../analysis/ablation/attribution.js";
import { type ArmNames, pairTasks, siblingsOf, type TaskPair } from "../../analysis/compare/pairs.js";
import { type GateFinding, suspectTasks } from "../../analysis/gate/gate.js";
import { COST, direction, type Metric, PASSED, resolveMetric, SECONDS, TOKENS } from "../../analysis/metric.js";
import type { Diagnosis } from "../../analysis/patterns/diagnosis.js";
import type { TrialRow } from "../../analysis/rows.js";
import type { TransferFinding } from "../../analysis/transfer/transfer.js";
import { groupBy, knownMean } from "../../lib/collections.js";
import { capitalised, dollars, duration, quantity } from "../../lib/text/wording.js";
import { switchOf } from "./choices.js";
import type { Lead, LeadGroup } from "./pages.js";
import type { RunView } from "./run-view.js";

const MAX_LEADS = 24;

/** A task in two arms. `gain` is positive where the second did better. */
interface Move {
  pair: Pick<TaskPair, "task" | "control" | "treatment">;
  gain: number;
  acted: boolean;
  lead: Lead;
}

export function leadGroup(title: string, leads: readonly Lead[]): LeadGroup[] {
  const more = Math.max(0, leads.length - MAX_LEADS);
  return leads.length === 0 ? [] : [{ title, leads: leads.slice(0, MAX_LEADS), more }];
}

function levelOf(rows: readonly TrialRow[], metric: Metric): string {
  const graded = rows.filter(({ passed }) => passed !== null);
  if (metric === PASSED) return `${graded.filter(({ passed }) => passed).length}/${graded.length}`;
  const mean = knownMean(rows, metric.read);
  if (metric.scale === "absolute") return (mean ?? 0).toFixed(2);
  return (metric === COST ? dollars : metric === SECONDS ? duration : quantity)(mean);
}

const haveParted = ([a, b]: [TrialRow, TrialRow]): boolean => a.path !== null && b.path !== null && a.path !== b.path;

/** Of a task's repeats, the lead opens the two trials that show its move best. */
function moveOf(subject: RunView, pair: Move["pair"], metric: Metric, suffix = ""): Move[] {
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
  const siblings = siblingsOf(pair).sort((a, b) => gap(b) - gap(a) || Number(haveParted(b)) - Number(haveParted(a)));
  const shows = siblings[0] && (gain === 0 || gap(siblings[0]) > 0);
  const [first, second] = (shows && siblings[0]) || [ranked(pair.control, -1)[0], ranked(pair.treatment, 1)[0]];
  if (!first || !second) return [];
  // Dollars and durations carry their unit.
  const unit = metric === COST || metric === SECONDS ? "" : ` ${metric.name.replaceAll("_", " ")}`;
  const lead: Lead = {
    label: pair.task,
    detail: `${levelOf(pair.control, metric)} → ${levelOf(pair.treatment, metric)}${unit}${suffix}`,
    tone: gain > 0 ? "good" : gain < 0 ? "bad" : "neutral",
    to: { view: "trial", run: subject.run.name, trial: subject.trialOf(first), beside: subject.trialOf(second) },
  };
  return [{ pair, gain, acted: siblings.some(haveParted), lead }];
}

const largestFirst = (moves: Move[]): Move[] => moves.sort((a, b) => Math.abs(b.gain) - Math.abs(a.gain));
const leadsOf = (moves: readonly Move[]): Lead[] => moves.map(({ lead }) => lead);
const telling = (moves: Move[]): Lead[] =>
  leadsOf(largestFirst(moves).filter(({ gain, acted }) => gain !== 0 || acted));

function movesOf(subject: RunView, pairs: readonly TaskPair[], metric: Metric): Move[] {
  return largestFirst(pairs.flatMap((pair) => moveOf(subject, pair, metric)));
}

/** One treatment's tasks by how they moved. Of several treatments, each gets one group. */
export function compareLeads(
  subject: RunView,
  rows: readonly TrialRow[],
  comparisons: readonly (ArmNames & { metric: { name: string } })[],
): LeadGroup[] {
  return comparisons.flatMap((names) => {
    const own = rows.filter(({ harness }) => harness === names.control || harness === names.treatment);
    const metric = resolveMetric(own, names.metric.name);
    const moves = movesOf(subject, pairTasks(own, names).pairs, metric);
    if (comparisons.length > 1) return leadGroup(`${names.treatment} against ${names.control}`, telling(moves));
    const where = (holds: (move: Move) => boolean): Lead[] => leadsOf(moves.filter(holds));
    return [
      ...leadGroup(
        `Worse with ${names.treatment}`,
        where(({ gain }) => gain < 0),
      ),
      ...leadGroup(
        `Better with ${names.treatment}`,
        where(({ gain }) => gain > 0),
      ),
      ...leadGroup(
        "The change acted, with the same outcome",
        where(({ gain, acted }) => gain === 0 && acted),
      ),
    ];
  });
}

export function gateLeads(
  subject: RunView,
  rows: readonly TrialRow[],
  finding: GateFinding,
  rerun: RunView | null,
): LeadGroup[] {
  const { pairs } = pairTasks(rows, finding);
  const metric = resolveMetric(rows, finding.metric.name);
  const suspects = new Set(suspectTasks(rows, finding));
  const isSuspect = ({ task }: TaskPair): boolean => suspects.has(task);
  const worstFirst = (some: TaskPair[], by: Metric): Lead[] =>
    leadsOf(
      movesOf(subject, some, by)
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
    const cost = rows.some(({ costUsd }) => costUsd) ? COST : TOKENS;
    const by = check === "cost" ? cost : check === "latency" ? SECONDS : metric;
    return leadGroup(`${name}: ${result}`, worstFirst(pairs.filter(among), by));
  });
  const again = rerun
    ? pairTasks(
        rerun.rows.filter(({ model }) => model === finding.model),
        finding,
      ).pairs
    : [];
  return [
    ...leadGroup("Suspects: passed before, fail now", worstFirst(pairs.filter(isSuspect), PASSED)),
    ...leadGroup("Suspects, run again", rerun ? leadsOf(movesOf(rerun, again.filter(isSuspect), PASSED)) : []),
    ...groups,
  ];
}

/** For each component and task, the two subsets that differ in it alone and moved the most. */
export function attributionLeads(subject: RunView, rows: readonly TrialRow[], finding: Attribution): LeadGroup[] {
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
          ? moveOf(subject, { task, control, treatment }, metric, `, added to ${control[0]?.harness}`)
          : [];
      });
      return largestFirst(moves.sort((a, b) => Number(b.acted) - Number(a.acted))).slice(0, 1);
    });
    return leadGroup(name, telling(best));
  });
}

export function transferLeads(subject: RunView, finding: TransferFinding): LeadGroup[] {
  const metric = resolveMetric(
    subject.rows.filter(({ harness }) => harness === finding.control || harness === finding.treatment),
    finding.metric.name,
  );
  return finding.models.flatMap(({ model, source }) => {
    const { pairs } = pairTasks(
      subject.rows.filter((row) => row.model === model),
      finding,
    );
    const moves = movesOf(subject, pairs, metric);
    const moved = telling(moves);
    return leadGroup(source ? `${model} (source)` : model, moved.length > 0 ? moved : leadsOf(moves));
  });
}

/** A step of a trial, beside a sibling that ended otherwise if there is one. */
export function stepLead(
  subject: RunView,
  { trial, step, excerpt }: { trial: string; step: number; excerpt: string },
): Lead[] {
  const row = subject.rowOf(trial);
  if (!row) return [];
  const siblings = subject.siblingsOf(row).filter((other) => subject.run.traced.has(subject.trialOf(other)));
  const sibling = siblings.find(({ passed }) => passed !== row.passed) ?? siblings[0];
  const beside = sibling ? { beside: subject.trialOf(sibling) } : {};
  return [
    {
      label: `${row.task}, ${subject.armOf(row).label}, step ${step}`,
      detail: excerpt,
      tone: row.passed === false ? "bad" : "neutral",
      to: { view: "trial", run: subject.run.name, trial, step: String(step), ...beside },
    },
  ];
}

export function patternLeads(subject: RunView, { patterns }: Diagnosis): LeadGroup[] {
  return patterns.flatMap(({ name, evidence }) =>
    leadGroup(
      name,
      evidence.flatMap((one) => stepLead(subject, one)),
    ),
  );
}
