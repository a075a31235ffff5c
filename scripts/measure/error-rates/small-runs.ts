/** The error rates, power and price of runs on 10 to 30 tasks, modelled on real submissions. */

import { mean, sum } from "simple-statistics";
import { type Comparison, compareArms } from "../../../analysis/compare/compare.js";
import { MAX_UNGRADED } from "../../../analysis/compare/completeness.js";
import { meanRepeatsFor } from "../../../analysis/stats/allocation.js";
import { forecastCompare } from "../../../analysis/stats/planning.js";
import { inScope, type Scope } from "../../../analysis/stats/scope.js";
import { knownMean, knownSum } from "../../../lib/collections.js";
import { type Random, seededRandom } from "../../../lib/random.js";
import { type Conditions, drawChance, drawSiblings, simulatedRun, type TrueTask, trueEffect } from "./simulated-run.js";
import type { Submission } from "./splits.js";
import { ARMS, averageOverRuns, covers } from "./trials.js";

/** How the treatment differs: by a drop that is spread over the tasks, or by being another real harness on the same model. */
export type Change = number | "real pair";

export interface Scenario extends Conditions {
  tasks: number;
  change: Change;
  draws: number;
  /** Take each task's observed pass rate for its true one, which replays its real outcomes with replacement. */
  replay?: boolean;
}

const pick = <Item>(items: readonly Item[], random: Random): Item => items[Math.floor(random() * items.length)] as Item;
const nameOf = (trials: Submission[number]): string | undefined => trials[0]?.task;
const modelOf = (submission: Submission): string | undefined => submission[0]?.[0]?.model;

/** Every task of a random submission, with its true chances in both arms. */
function drawPopulation(submissions: Submission[], { change, replay }: Scenario, random: Random): TrueTask[] {
  const chanceOf = (trials: Submission[number]): number =>
    replay
      ? (knownMean(trials, ({ passed }) => (passed === null ? null : Number(passed))) ?? 0)
      : drawChance(trials, random);
  for (;;) {
    const submission = pick(submissions, random);
    const rivals = submissions.filter((other) => other !== submission && modelOf(other) === modelOf(submission));
    if (change === "real pair" && rivals.length === 0) continue;
    const rival = new Map(change === "real pair" ? pick(rivals, random).map((trials) => [nameOf(trials), trials]) : []);
    return submission.map((trials) => {
      const control = chanceOf(trials);
      const other = rival.get(nameOf(trials));
      const real = trials.filter(({ passed }) => passed !== null);
      return { control, treatment: other ? chanceOf(other) : control, real };
    });
  }
}

/** Tasks drawn with replacement from a population, and the true effect on them and on the population. */
function drawTasks(submissions: Submission[], scenario: Scenario, random: Random) {
  const drop = scenario.change === "real pair" ? 0 : scenario.change;
  for (;;) {
    const population = drawPopulation(submissions, scenario, random);
    const chosen = Array.from({ length: scenario.tasks }, () => pick(population, random));
    const rate = mean(chosen.map(({ control }) => control));
    if (rate < drop) continue;
    const dropped = (task: TrueTask): TrueTask => ({
      ...task,
      treatment: task.treatment * (1 - (drop && drop / rate)),
    });
    const tasks = chosen.map(dropped);
    return { tasks, onThese: trueEffect(tasks), onSimilar: trueEffect(population.map(dropped)) };
  }
}

function overRuns<Name extends string>(
  submissions: Submission[],
  scenario: Scenario,
  measure: (drawn: ReturnType<typeof drawTasks>, random: Random) => Promise<Record<Name, boolean | number>>,
): Promise<Record<Name, number>> {
  const random = seededRandom("small-runs", JSON.stringify(scenario));
  return averageOverRuns(scenario.draws, () => measure(drawTasks(submissions, scenario, random), random));
}

const differs = ({ verdict }: Pick<Comparison, "verdict">): boolean => verdict === "better" || verdict === "worse";

/** `compare --repeats auto`: how often each answer says better or worse, and how often its interval holds the truth. */
export function autoCompareRates(submissions: Submission[], scenario: Scenario, scope: Scope) {
  return overRuns(submissions, scenario, async ({ tasks, onThese, onSimilar }, random) => {
    const found = await simulatedRun(tasks, scenario, random).compare("auto", scope);
    return {
      differsOnThese: differs(found.onTheseTasks),
      differsOnSimilar: differs(found.onSimilarTasks),
      coversThese: covers(found.onTheseTasks, onThese),
      coversSimilar: covers(found.onSimilarTasks, onSimilar),
    };
  });
}

/** `gate --repeats auto` under the default policy, with every check and the rerun. */
export function autoGateRates(submissions: Submission[], scenario: Scenario) {
  return overRuns(submissions, scenario, async ({ tasks }, random) => {
    const { decision } = await simulatedRun(tasks, scenario, random).gate("auto");
    return { accept: decision === "accept", reject: decision === "reject" };
  });
}

/** A user who starts with `first` repeats and adds more, up to seven times, until the verdict on these tasks turns. */
export function extendedRates(submissions: Submission[], scenario: Scenario, first: number | "auto") {
  const step = meanRepeatsFor(scenario.tasks);
  const sizes = [first, ...[1, 1.5, 2, 2.5, 3, 3.5, 4].map((times) => Math.round(times * step) + 1)];
  return overRuns(submissions, scenario, async ({ tasks }, random) => {
    const run = simulatedRun(tasks, scenario, random);
    for (const repeats of sizes) if (differs(await run.compare(repeats, "these-tasks"))) return { differs: true };
    return { differs: false };
  });
}

/**
 * `--control-from` with an unchanged harness, where the endpoint has since lost the scenario's `change`. It gives the
 * rate of false verdicts in each scope, and on these tasks without the allowance for drift.
 */
export function storedControlRates(submissions: Submission[], scenario: Scenario, repeats: number) {
  return overRuns(submissions, scenario, async ({ tasks }, random) => {
    const rows = tasks.flatMap((task, at) =>
      Array.from({ length: repeats }, (_, repeat) => drawSiblings(task, `task-${at}`, repeat + 1, {}, random)).flat(),
    );
    const origin = { source: "earlier", hasEveryRepeat: true };
    const found = compareArms(
      rows.map((row) => (row.harness === ARMS.control ? { ...row, origin } : row)),
      ARMS,
    );
    return {
      onThese: differs(found.onTheseTasks),
      onSimilar: differs(found.onSimilarTasks),
      withoutAllowance: differs(compareArms(rows, ARMS).onTheseTasks),
    };
  });
}

/** How often a drop is found, and the tokens that the run buys, in units of its average trial. */
export function powerAndPrice(submissions: Submission[], scenario: Scenario, repeats: number | "auto", scope: Scope) {
  return overRuns(submissions, scenario, async ({ tasks }, random) => {
    const run = simulatedRun(tasks, scenario, random);
    const { verdict } = await run.compare(repeats, scope);
    const averageTrial = mean(tasks.map(({ real }) => knownMean(real, (row) => row.tokens) ?? 0));
    return { power: verdict === "worse", trials: (knownSum(run.held(), (row) => row.tokens) ?? 0) / averageTrial };
  });
}

/** How often a drop of the size that `--dry-run` promises to find four times in five is found. */
export async function forecastRate(
  submissions: Submission[],
  { tasks, draws }: Pick<Scenario, "tasks" | "draws">,
  repeats: number,
  scope: Scope,
): Promise<number> {
  const change = forecastCompare({ tasks, repeats, scope }).detectable ?? Number.NaN;
  const rates = await overRuns(submissions, { tasks, draws, change }, async (drawn, random) => ({
    found: (await simulatedRun(drawn.tasks, {}, random).compare(repeats, scope)).verdict === "worse",
  }));
  return rates.found;
}

/** Advice beyond this many trials an arm is not followed. */
const MAX_ADVISED = 1500;

/**
 * How often following the advice of an inconclusive comparison gives a verdict. The advice takes the true effect to be
 * near the one seen, so `asAssumed` counts only the runs in which the two are within 3 points.
 */
export async function adviceRates(submissions: Submission[], scenario: Scenario, repeats: number, scope: Scope) {
  const totals = await overRuns(submissions, scenario, async (_, random) => {
    for (;;) {
      const population = drawPopulation(submissions, scenario, random);
      const drawn = (count: number): TrueTask[] => Array.from({ length: count }, () => pick(population, random));
      const tasks = drawn(scenario.tasks);
      const run = simulatedRun(tasks, scenario, random);
      const { toSettle, delta } = inScope(await run.compare(repeats, scope), scope);
      const moreTasks = toSettle?.moreTasks ?? 0;
      const advised = moreTasks > 0 ? repeats : toSettle?.repeats;
      if (!advised || advised * (scenario.tasks + moreTasks) > MAX_ADVISED) continue;
      run.addTasks(drawn(moreTasks));
      const settled = (await run.compare(advised, scope)).verdict !== "inconclusive";
      const isAssumed = Math.abs(delta - trueEffect(scope === "these-tasks" ? tasks : population)) <= 0.03;
      return { settled, assumed: isAssumed, settledAsAssumed: isAssumed && settled };
    }
  });
  return { always: totals.settled, asAssumed: totals.settledAsAssumed / totals.assumed };
}

/** How often the interval for the ratio of tokens on these tasks holds 1, where both arms draw from the same real trials. */
export function tokenCoverage(submissions: Submission[], scenario: Scenario, repeats: number | "auto") {
  return overRuns(submissions, scenario, async ({ tasks }, random) => {
    const { tokens } = await simulatedRun(tasks, scenario, random).compare(repeats, "these-tasks");
    return { covered: covers(tokens, 1) };
  });
}

/** The submissions that recorded tokens for enough trials that an allocation can use them. */
export function withTokens(submissions: Submission[]): Submission[] {
  const recorded = (submission: Submission): number =>
    sum(submission.flat().map(({ tokens }) => Number(Boolean(tokens)))) / submission.flat().length;
  return submissions.filter((submission) => recorded(submission) >= 1 - MAX_UNGRADED);
}
