import { compareArms } from "../../../analysis/compare/compare.js";
import { MAX_UNGRADED } from "../../../analysis/compare/completeness.js";
import { pairTasks, sampleOf } from "../../../analysis/compare/pairs.js";
import { judgeGate, suspectTasks } from "../../../analysis/gate/gate.js";
import { gatePolicySchema } from "../../../analysis/gate/policy.js";
import { PASSED } from "../../../analysis/metric.js";
import type { TrialRow } from "../../../analysis/rows.js";
import { lookSizes } from "../../../analysis/stats/looks.js";
import { observedSpread } from "../../../analysis/stats/power.js";
import { shouldStopCompare, shouldStopGate } from "../../../analysis/stats/stopping.js";
import { countOf, groupBy, knownMean } from "../../../lib/collections.js";
import { type Random, seededRandom, shuffled } from "../../../lib/random.js";
import { ARMS, averageOver, trial } from "./trials.js";

/** One harness on one model: each task's trials. */
export type Submission = TrialRow[][];

export interface Scenario {
  tasks: number;
  /** Taken off the treatment's pass rate by failing passed trials at random. */
  drop: number;
  /** For each submission. */
  draws: number;
}

const REPEATS = 2;
const policy = gatePolicySchema.parse({});

/** Those with enough trials of every task in the table to make two arms, and few enough ungraded ones for a verdict. */
export function completeSubmissions(rows: readonly TrialRow[]): Submission[] {
  const taskCount = groupBy(rows, (row) => row.task).size;
  return [...groupBy(rows, (row) => JSON.stringify([row.harness, row.model])).values()]
    .filter((trials) => countOf(trials, (row) => row.passed === null) / trials.length <= MAX_UNGRADED)
    .map((trials) => [...groupBy(trials, (row) => row.task).values()])
    .filter((tasks) => tasks.length === taskCount && tasks.every((trials) => trials.length >= 2 * REPEATS));
}

export function fixedSizeRates(submissions: Submission[], scenario: Scenario) {
  return overSplits(submissions, scenario, (tasks, rerunOf) => {
    const rows = tasks.flat();
    const { verdict } = compareArms(rows, ARMS);
    const { decision } = judgeGate(rows, { ...ARMS, policy });
    const afterRerun = judgeGate(rows, { ...ARMS, policy, rerun: rerunOf(suspectTasks(rows, ARMS)) }).decision;
    return {
      better: verdict === "better",
      worse: verdict === "worse",
      accept: decision === "accept",
      warn: decision === "warn",
      reject: decision === "reject",
      rejectAfterRerun: afterRerun === "reject",
    };
  });
}

export function stopEarlyRates(submissions: Submission[], scenario: Scenario) {
  return overSplits(submissions, scenario, (tasks) => {
    const compare = untilStop(tasks, (rows, look) => compareArms(rows, { ...ARMS, look }), shouldStopCompare);
    const gate = untilStop(tasks, (rows, look) => judgeGate(rows, { ...ARMS, policy, look }), shouldStopGate);
    return {
      better: compare.finding.verdict === "better",
      worse: compare.finding.verdict === "worse",
      compareTrials: compare.share,
      accept: gate.finding.decision === "accept",
      reject: gate.finding.decision === "reject",
      gateTrials: gate.share,
    };
  });
}

/** The mean spread over every two submissions that share a model: the source of the planning assumption. */
export function spreadBetweenSubmissions(submissions: Submission[]): {
  pairs: number;
  between: number;
  within: number;
} {
  const relabelled = (submission: Submission, harness: string): TrialRow[] =>
    submission.flat().map((row) => ({ ...row, harness }));
  const spreads = [...groupBy(submissions, (submission) => submission[0]?.[0]?.model ?? null).values()].flatMap(
    (ofModel) =>
      ofModel.flatMap((control, at) =>
        ofModel.slice(at + 1).map((treatment) => {
          const { pairs } = pairTasks(
            relabelled(control, ARMS.control).concat(relabelled(treatment, ARMS.treatment)),
            ARMS,
          );
          return observedSpread(sampleOf(pairs, PASSED), PASSED);
        }),
      ),
  );
  const average = (part: "between" | "within"): number => knownMean(spreads, (spread) => spread[part]) ?? Number.NaN;
  return { pairs: spreads.length, between: average("between"), within: average("within") };
}

function untilStop<Finding>(
  tasks: TrialRow[][],
  analyse: (rows: TrialRow[], look: number) => Finding,
  shouldStop: (finding: Finding) => boolean,
  look = 1,
): { finding: Finding; share: number } {
  const size = lookSizes(tasks.length)[look - 1] ?? tasks.length;
  const finding = analyse(tasks.slice(0, size).flat(), look);
  return shouldStop(finding)
    ? { finding, share: size / tasks.length }
    : untilStop(tasks, analyse, shouldStop, look + 1);
}

/** Deals each task's real repeats into two arms at random, so that nothing differs but the planted drop. */
function overSplits<Name extends string>(
  submissions: Submission[],
  { tasks, drop, draws }: Scenario,
  judge: (tasks: TrialRow[][], rerunOf: (suspects: string[]) => TrialRow[]) => Record<Name, boolean | number>,
): Record<Name, number> {
  const random = seededRandom("splits", tasks, drop);
  const able = submissions.filter((submission) => overallRate(submission) >= drop);
  return averageOver(able.length * draws, (at) => {
    const submission = able[at % able.length] ?? [];
    const failure = drop / overallRate(submission) || 0;
    const survives = (): boolean => random() >= failure;
    const chosen = shuffled(submission, random).slice(0, tasks);
    const dealt = chosen.map((trials) => deal(shuffled(trials, random).slice(0, 2 * REPEATS), survives));
    const rerunOf = (suspects: string[]): TrialRow[] =>
      chosen
        .filter((trials) => suspects.includes(trials[0]?.task ?? ""))
        .flatMap((trials) => deal(freshTrials(trials, random), survives));
    return judge(dealt, rerunOf);
  });
}

function deal(trials: TrialRow[], survives: () => boolean): TrialRow[] {
  return trials.map((row, at) => ({
    ...row,
    repeat: Math.floor(at / 2) + 1,
    harness: at % 2 ? ARMS.treatment : ARMS.control,
    passed: row.passed && (at % 2 === 0 || survives()),
  }));
}

/** A submission has too few repeats left for a real rerun, so one is simulated at the task's own pass rate. */
function freshTrials(trials: TrialRow[], random: Random): TrialRow[] {
  return Array.from({ length: 2 * policy.rerunRepeats }, () =>
    trial({ task: trials[0]?.task, passed: random() < passRate(trials) }),
  );
}

function passRate(trials: TrialRow[]): number {
  return knownMean(trials, PASSED.read) ?? 0;
}

function overallRate(submission: Submission): number {
  return knownMean(submission, (trials) => knownMean(trials, PASSED.read)) ?? 0;
}
