import { judgeGaps, type Ranking } from "../../analysis/gaps.js";
import { InputError } from "../../harness/errors.js";
import { armKey } from "../run-state.js";
import { readSource, type Source } from "../source.js";
import { type BenchmarkOptions, designBenchmark } from "./benchmark.js";
import { carryOut, checkVerdictSettings, type Study } from "./study.js";

export interface LeaderboardOptions extends Omit<BenchmarkOptions, "from"> {
  /** Results to rank together. With none, `harness` names the arms to run. */
  from?: string | string[];
  metric?: string;
}

/** An arm that is in several sources stays several arms: nothing says that they ran the same harness. */
function joined(sources: Source[]): Pick<Source, "rows" | "context"> {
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
  return { rows, context: { source: names.join(", "), notices, facts: [...facts] } };
}

export async function studyLeaderboard({ from, ...options }: LeaderboardOptions): Promise<Study<Ranking>> {
  const sources: Source[] = [];
  for (const one of new Set([from ?? []].flat())) sources.push(await readSource(one, options));
  const [first, second] = sources;
  if (first) {
    const { rows, context } = second ? joined(sources) : first;
    const run = second ? null : (first.stored?.name ?? null);
    return { finding: judgeGaps(rows, options), rows, context, run, incomplete: null, spend: null, skipped: [] };
  }
  checkVerdictSettings(options);
  const { plan } = await designBenchmark(options);
  if (plan.arms.length < 2) throw new InputError("A leaderboard needs two arms. Name another harness or model.");
  return carryOut(
    {
      plan,
      async analyse(trials) {
        const rows = await trials.rows();
        const graded = new Set(rows.filter((row) => row.passed !== null).map(armKey));
        return graded.size > 1 ? judgeGaps(rows, options) : null;
      },
    },
    options,
  );
}
