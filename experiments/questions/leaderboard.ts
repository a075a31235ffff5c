import { judgeGaps, type Ranking } from "../../analysis/leaderboard/gaps.js";
import type { TrialRow } from "../../analysis/rows.js";
import { InputError } from "../../lib/errors.js";
import { joinSources, readSources } from "../results/join-sources.js";
import type { Evidence } from "../results/run-notes.js";
import type { Source } from "../results/source.js";
import { armKey } from "../run/run-state.js";
import { type BenchmarkOptions, designBenchmark } from "./benchmark.js";
import { boundaryOf, checkVerdictSettings, executeDesign, type Study, studyOf } from "./study.js";

/** The options of `leaderboard`. */
export interface LeaderboardOptions extends Omit<BenchmarkOptions, "from"> {
  /** Results to rank together. With none, `harness` names the arms to run. */
  from?: string | string[];
  metric?: string;
}

/** An arm that is in several sources stays several arms: nothing says that they ran the same harness. */
function labelledRows(sources: Source[]): TrialRow[] {
  const arms = sources.map(({ rows }) => new Set(rows.map(armKey)));
  const names = sources.map(({ context }) => context.source);
  return sources.flatMap((source, at) => {
    const name = new Set(names).size === names.length ? names[at] : `source ${at + 1}`;
    const isShared = (key: string): boolean => arms.some((keys, other) => other !== at && keys.has(key));
    return source.rows.map((row) => (isShared(armKey(row)) ? { ...row, harness: `${row.harness} (${name})` } : row));
  });
}

/**
 * The one answer of a leaderboard, for a live run, `from` and the dashboard. With `lenient`, fewer than two graded arms
 * give null and not an error.
 */
export function answerLeaderboard(evidence: Evidence, metric: string | undefined, lenient: boolean): Ranking | null {
  const { rows, notes } = evidence;
  if (lenient && new Set(rows.filter((row) => row.passed !== null).map(armKey)).size < 2) return null;
  return judgeGaps(rows, { ...boundaryOf(evidence), metric: metric ?? notes.leaderboard?.metric });
}

export async function studyLeaderboard({ from, ...options }: LeaderboardOptions): Promise<Study<Ranking>> {
  const sources = await readSources({ ...options, from });
  const [first, second] = sources;
  if (second) {
    const all = joinSources(sources, labelledRows(sources));
    const { rows, context, unfinished } = all;
    const finding = answerLeaderboard(all, options.metric, false);
    return { finding, rows, context, run: null, incomplete: unfinished, spend: null, skipped: [] };
  }
  if (first) return studyOf(first, answerLeaderboard(first, options.metric, first.arms.length > 1));
  checkVerdictSettings(options);
  const { plan } = await designBenchmark(options);
  if (plan.arms.length < 2) throw new InputError("A leaderboard needs two arms. Name another harness or model.");
  return executeDesign(
    {
      plan,
      notes: { leaderboard: { metric: options.metric } },
      analyse: async (trials) => answerLeaderboard(await trials.evidence(), options.metric, true),
    },
    options,
  );
}
