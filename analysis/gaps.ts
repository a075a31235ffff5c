import { InputError } from "../harness/errors.js";
import { MOST_UNGRADED } from "./completeness.js";
import { type Estimate, estimateEffect } from "./effect.js";
import { countOf, groupBy, knownMean } from "./group.js";
import { type Leaderboard, rankArms, type Standing } from "./leaderboard.js";
import { zOf } from "./looks.js";
import { direction, kindOf, type MetricKind, resolveMetric } from "./metric.js";
import type { TrialRow } from "./rows.js";

export interface Gap {
  higher: string;
  lower: string;
  /** The higher arm against the lower, on the tasks that they share. Null if there are none. */
  effect: Estimate | null;
  /** Neither arm has too many ungraded trials for a verdict. */
  trusted: boolean;
  /** The plain interval excludes zero in the higher arm's favour. */
  standsAlone: boolean;
  /** It also survives Holm's correction over all pairs. */
  real: boolean;
}

/** Here a standing's `harness` is the arm's label, which names the model too where there are several. */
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
  /** Ranked arms with so many ungraded trials that they are told apart from none. */
  withheld: string[];
}

/** Ranks every harness on every model, and says which of the gaps between them are more than luck. */
export function judgeGaps(allRows: readonly TrialRow[], options: { metric?: string } = {}): Ranking {
  const oneModel = allRows.every((row) => row.model === allRows[0]?.model);
  const rows = oneModel ? allRows : allRows.map((row) => ({ ...row, harness: `${row.harness} on ${row.model}` }));
  const [metric, z] = [resolveMetric(rows, options.metric), zOf({})];
  const board = rankArms(rows, metric, z);
  const [leader, ...rest] = board.standings;
  if (!leader || rest.length === 0) {
    throw new InputError(
      `A leaderboard needs two arms with graded trials, and these results have ${leader ? `only ${leader.harness}` : "none"}. Name more results with --from.`,
    );
  }
  const meansOf = (trials: TrialRow[]): Map<string, number> =>
    new Map(
      [...groupBy(trials, (row) => row.task)].flatMap(([task, ofTask]) => {
        const mean = knownMean(ofTask, metric.read);
        return mean === null ? [] : [[task, mean]];
      }),
    );
  const arms = groupBy(rows, (row) => row.harness);
  const withheld = board.standings.flatMap(({ harness }) => {
    const trials = arms.get(harness) ?? [];
    return countOf(trials, (row) => metric.read(row) === null) / trials.length > MOST_UNGRADED ? harness : [];
  });
  const means = new Map([...arms].map(([arm, trials]) => [arm, meansOf(trials)]));
  const gap = (higher: Standing, lower: Standing): Gap => {
    const shared = { control: [] as number[], treatment: [] as number[] };
    for (const [task, own] of means.get(higher.harness) ?? []) {
      const other = means.get(lower.harness)?.get(task);
      if (other === undefined) continue;
      shared.control.push(other);
      shared.treatment.push(own);
    }
    const effect = estimateEffect(shared, metric, z);
    const trusted = !withheld.includes(higher.harness) && !withheld.includes(lower.harness);
    const standsAlone = trusted && effect !== null && (direction(metric) > 0 ? effect.low > 0 : effect.high < 0);
    const real = standsAlone && !higher.tiedWith.includes(lower.harness);
    return { higher: higher.harness, lower: lower.harness, effect, trusted, standsAlone, real };
  };
  const count = board.standings.length;
  const pairs = (count * (count - 1)) / 2;
  return {
    ...board,
    metric: kindOf(metric),
    neighbours: rest.map((lower, at) => gap(board.standings[at] ?? leader, lower)),
    fromLeader: rest.map((lower) => gap(leader, lower)),
    withheld,
    pairs,
    realPairs: pairs - board.standings.reduce((sum, each) => sum + each.tiedWith.length, 0) / 2,
    unranked: [...means].flatMap(([arm, byTask]) => (byTask.size === 0 ? arm : [])),
  };
}
