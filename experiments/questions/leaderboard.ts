import { judgeGaps, type Ranking } from "../../analysis/leaderboard/gaps.js";
import { InputError } from "../../lib/errors.js";
import type { Evidence } from "../results/run-notes.js";
import { readSource, type Source, strictestOf } from "../results/source.js";
import { armKey } from "../run/run-state.js";
import { type BenchmarkOptions, designBenchmark } from "./benchmark.js";
import { boundaryOf, checkVerdictSettings, executeDesign, type Study, studyOf } from "./study.js";

export interface LeaderboardOptions extends Omit<BenchmarkOptions, "from"> {
  /** Results to rank together. With none, `harness` names the arms to run. */
  from?: string | string[];
  metric?: string;
}

/** An arm that is in several sources stays several arms: nothing says that they ran the same harness. */
function joined(sources: Source[]): Evidence & Pick<Source, "context"> {
  const arms = sources.map(({ rows }) => new Set(rows.map(armKey)));
  const names = sources.map(({ context }) => context.source);
  const rows = sources.flatMap((source, at) => {
    const name = new Set(names).size === names.length ? names[at] : `source ${at + 1}`;
    const isShared = (key: string): boolean => arms.some((keys, other) => other !== at && keys.has(key));
    return source.rows.map((row) => (isShared(armKey(row)) ? { ...row, harness: `${row.harness} (${name})` } : row));
  });
  const all = sources.flatMap(({ context }) => context.facts.map((fact) => ({ fact, source: context.source })));
  const facts = new Map(
    all.map(({ fact: [name, value], source }) => {
      const differs = all.some(({ fact }) => fact[0] === name && fact[1] !== value);
      return [differs ? `${name} (${source})` : name, value];
    }),
  );
  const notices = sources.flatMap(({ context }) => context.notices);
  return { ...strictestOf(sources), rows, context: { source: names.join(", "), notices, facts: [...facts] } };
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
  const sources: Source[] = [];
  for (const one of new Set([from ?? []].flat())) sources.push(await readSource(one, options));
  const [first, second] = sources;
  if (second) {
    const all = joined(sources);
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
