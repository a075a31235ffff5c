import { InputError } from "../../lib/errors.js";
import { direction, kindOf, type MetricKind, resolveMetric } from "../metric.js";
import type { TrialRow } from "../rows.js";
import type { Estimate } from "../stats/effect.js";
import { type Boundary, boundaryWarnings, zOf } from "../stats/looks.js";
import { type ArmTasks, armTasksOf, meanOverTasks, sharedEffect } from "./arm-tasks.js";
import { type Leaderboard, rankArmTasks, type Standing } from "./leaderboard.js";

/** The difference between two arms of a ranking. */
export interface Gap {
  higher: string;
  lower: string;
  /** The higher arm against the lower, on the tasks that they share. Null if there are none. */
  effect: Estimate | null;
  /** Missing trials do not stand in the way of a verdict. */
  trusted: boolean;
  /** The plain interval excludes zero in the higher arm's favour, under both counts of the missing trials. */
  standsAlone: boolean;
  /** It also survives Holm's correction over all pairs. */
  real: boolean;
}

/**
 * The finding of `leaderboard`. A standing's `harness` is the arm's label, which names the model too where there are
 * several.
 */
export interface Ranking extends Leaderboard {
  metric: MetricKind;
  /** Between each arm and the next. */
  neighbours: Gap[];
  /** Between the first arm and each other. */
  fromLeader: Gap[];
  pairs: number;
  /** The pairs of arms that can be told apart. */
  realPairs: number;
  /** Arms with no value of the metric. */
  unranked: string[];
  /** Arms with so many missing trials that they have no rank. `incomplete` has their figures. */
  withheld: string[];
  warnings: string[];
}

/** Ranks every harness on every model, and says which of the gaps between them are more than luck. */
export function judgeGaps(allRows: readonly TrialRow[], options: { metric?: string } & Boundary = {}): Ranking {
  const oneModel = allRows.every((row) => row.model === allRows[0]?.model);
  const rows = oneModel ? allRows : allRows.map((row) => ({ ...row, harness: `${row.harness} on ${row.model}` }));
  const metric = resolveMetric(rows, options.metric);
  const z = zOf(options);
  const { unfinished = false } = options;
  const arms = new Map(armTasksOf(rows, metric).map((arm) => [arm.harness, arm]));
  const board = rankArmTasks([...arms.values()], metric, z, unfinished);
  const [only, another] = [...board.standings, ...board.incomplete];
  if (!another) {
    throw new InputError(
      `A leaderboard needs two arms with graded trials, and these results have ${only ? `only ${only.harness}` : "none"}. Name more results with --from.`,
    );
  }
  const gap = (higher: Standing, lower: Standing): Gap => {
    const above = arms.get(higher.harness) as ArmTasks;
    const below = arms.get(lower.harness) as ArmTasks;
    const isAhead = (found: Estimate | null): boolean =>
      found !== null && (direction(metric) > 0 ? found.low > 0 : found.high < 0);
    const effect = sharedEffect(below.first, above.first, metric, z);
    const trusted = !unfinished && isAhead(effect) === isAhead(sharedEffect(below.second, above.second, metric, z));
    const standsAlone = trusted && isAhead(effect);
    const real = standsAlone && !higher.tiedWith.includes(lower.harness);
    return { higher: higher.harness, lower: lower.harness, effect, trusted, standsAlone, real };
  };
  const [leader = null, ...rest] = board.standings;
  const count = board.standings.length;
  const pairs = (count * (count - 1)) / 2;
  return {
    ...board,
    metric: kindOf(metric),
    neighbours: rest.map((lower, at) => gap(board.standings[at] ?? lower, lower)),
    fromLeader: leader ? rest.map((lower) => gap(leader, lower)) : [],
    withheld: board.incomplete.map(({ harness }) => harness),
    warnings: boundaryWarnings(options),
    pairs,
    realPairs: pairs - board.standings.reduce((sum, each) => sum + each.tiedWith.length, 0) / 2,
    unranked: [...arms.values()].filter((arm) => meanOverTasks(arm.first) === null).map((arm) => arm.harness),
  };
}
