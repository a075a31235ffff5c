/** Runs whose trials are drawn and not bought. All else, from the allocation to the verdict, is the product's code. */

import { mean } from "simple-statistics";
import { type Comparison, compareArms } from "../../../analysis/compare/compare.js";
import { type GateFinding, judgeGate } from "../../../analysis/gate/gate.js";
import { PASSED } from "../../../analysis/metric.js";
import type { TrialRow } from "../../../analysis/rows.js";
import { type Allocation, allocateRepeats, PILOT_REPEATS } from "../../../analysis/stats/allocation.js";
import type { Scope } from "../../../analysis/stats/scope.js";
import { shouldStopCompare, shouldStopGate } from "../../../analysis/stats/stopping.js";
import { tasksToRerun } from "../../../experiments/questions/gate-rerun.js";
import { analyseInLooks } from "../../../experiments/questions/looks.js";
import { boundaryOf, type Trials } from "../../../experiments/questions/study.js";
import { markOutgrown, withAnswer } from "../../../experiments/results/extensions.js";
import type { Evidence } from "../../../experiments/results/run-notes.js";
import { countOf } from "../../../lib/collections.js";
import type { Random } from "../../../lib/random.js";
import type { EarlierAnswer } from "../../../store/journal/records.js";
import { ARMS, trial } from "./trials.js";

/** A task's true chance of passing in each arm, and the real trials that lend it their tokens, cost and category. */
export interface TrueTask {
  control: number;
  treatment: number;
  real: readonly TrialRow[];
}

export interface Conditions {
  /** The share of trials that stay ungraded. */
  outages?: number;
  /** The share of sibling pairs that have the same luck, as forked trials do until the change acts. */
  shared?: number;
}

/** In place of a real arm's chance, the posterior's. This prior gives the noise between repeats that the real results have. */
const PRIOR = 0.2;
const URN_DRAWS = 200;

/** A draw from the beta posterior of a task's pass rate, by Pólya's urn. */
export function drawChance(trials: readonly TrialRow[], random: Random): number {
  let passes = countOf(trials, (row) => row.passed === true) + PRIOR;
  let total = countOf(trials, (row) => row.passed !== null) + 2 * PRIOR;
  for (let draw = 0; draw < URN_DRAWS; draw++, total++) if (random() < passes / total) passes++;
  return passes / total;
}

export function trueEffect(tasks: readonly TrueTask[]): number {
  return mean(tasks.map(({ control, treatment }) => treatment - control));
}

export function drawSiblings(
  task: TrueTask,
  name: string,
  repeat: number,
  { outages = 0, shared = 0 }: Conditions,
  random: Random,
): TrialRow[] {
  const commonLuck = random() < shared ? random() : null;
  return (["control", "treatment"] as const).map((arm) => {
    const { tokens, costUsd, category } = task.real[Math.floor(random() * task.real.length)] ?? {};
    const passed = (commonLuck ?? random()) < task[arm];
    return trial({
      task: name,
      harness: ARMS[arm],
      repeat,
      passed: random() < outages ? null : passed,
      path: shared > 0 ? arm : null,
      ...(task.real.length > 0 && { tokens, costUsd, category }),
    });
  });
}

export interface SimulatedRun {
  /** A question about the run with this many repeats, which buys the trials that the run lacks. */
  compare(repeats: number | "auto", scope: Scope, stopEarly?: boolean): Promise<Comparison>;
  gate(repeats: number | "auto", stopEarly?: boolean): Promise<GateFinding>;
  addTasks(more: readonly TrueTask[]): void;
  /** Every trial that was bought. */
  held(): TrialRow[];
}

export function simulatedRun(first: readonly TrueTask[], conditions: Conditions, random: Random): SimulatedRun {
  const tasks = new Map<string, { truth: TrueTask; siblings: TrialRow[][] }>();
  const addTasks = (more: readonly TrueTask[]): void => {
    for (const truth of more) tasks.set(`task-${tasks.size}`, { truth, siblings: [] });
  };
  addTasks(first);
  const held = (): TrialRow[] => [...tasks.values()].flatMap(({ siblings }) => siblings.flat());
  let answers: EarlierAnswer[] = [];

  const rowsOf = (allocation: Allocation): TrialRow[] =>
    [...tasks].flatMap(([name, { truth, siblings }]) => {
      const count = allocation.get(name) ?? 0;
      while (siblings.length < count) siblings.push(drawSiblings(truth, name, siblings.length + 1, conditions, random));
      return siblings.slice(0, count).flat();
    });

  async function ask<Finding>(
    repeats: number | "auto",
    stopEarly: boolean | undefined,
    analyse: (evidence: Evidence) => Finding,
    shouldStop: (finding: Finding) => boolean,
  ): Promise<Finding> {
    const names = [...tasks.keys()];
    const equal = (some: string[]): Allocation =>
      new Map(some.map((name) => [name, repeats === "auto" ? PILOT_REPEATS : repeats]));
    const trials: Trials = {
      tasks: names,
      async evidence(part) {
        const rows = rowsOf(part?.repeats ?? equal(names.slice(0, part?.tasks)));
        if (answers.length > 0) answers = markOutgrown(answers, held());
        return { rows, notes: { look: part?.look, information: part?.information, answers }, unfinished: null };
      },
    };
    if (repeats === "auto")
      trials.allocate = async () => ({ allocation: allocateRepeats(names, rowsOf(equal(names)), PASSED) });
    const finding = await analyseInLooks(trials, stopEarly, analyse, shouldStop);
    answers = withAnswer(answers, held(), Object.values(ARMS));
    return finding as Finding;
  }

  return {
    addTasks,
    held,
    compare: (repeats, scope, stopEarly) =>
      ask(
        repeats,
        stopEarly,
        (evidence) => compareArms(evidence.rows, { ...ARMS, ...boundaryOf(evidence), scope }),
        shouldStopCompare,
      ),
    async gate(repeats, stopEarly) {
      let last: Evidence = { rows: [], notes: {}, unfinished: null };
      const judged = (evidence: Evidence, rerun?: TrialRow[]): GateFinding => {
        last = evidence;
        return judgeGate(evidence.rows, { ...ARMS, ...boundaryOf(evidence), rerun });
      };
      const finding = await ask(repeats, stopEarly, judged, shouldStopGate);
      const rerun = tasksToRerun(last.rows, finding).flatMap((name) => {
        const { truth } = tasks.get(name) as { truth: TrueTask };
        return Array.from({ length: finding.policy.rerunRepeats }, (_, at) =>
          drawSiblings(truth, name, at + 1, conditions, random),
        ).flat();
      });
      return rerun.length > 0 ? judged(last, rerun) : finding;
    },
  };
}
