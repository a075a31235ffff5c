import { folded, JUDGE_PREFIX } from "../../analysis/metric.js";
import type { TrialRow } from "../../analysis/rows.js";
import { InputError } from "../../lib/errors.js";
import { readSource, type Source, type SourceOptions, type SourceRows, strictestOf } from "./source.js";

export interface SourcesOptions extends Omit<SourceOptions, "from"> {
  /** One or more files, folders or stored runs. No trial is run, and `model` selects rows. */
  from?: string | string[];
  metric?: string;
}

/** A difference between two judges must not pass for a difference between two arms. */
function requireOneJudge(sources: readonly Source[], metric: string): void {
  const spellings = [folded(metric), folded(JUDGE_PREFIX + metric)];
  const [first, ...others] = sources
    .flatMap(({ stored }) => stored?.judges?.map((judge) => ({ ...judge, run: stored.name })) ?? [])
    .filter((judge) => spellings.includes(folded(judge.metric)));
  const other = others.find(({ hash }) => hash !== first?.hash);
  if (first && other)
    throw new InputError(
      `${first.metric} was scored by another rubric or model in "${other.run}" than in "${first.run}". Judge both runs with the same.`,
    );
}

/** Reads each source that `from` names, once. */
export async function readSources({ from, ...options }: SourcesOptions): Promise<Source[]> {
  const sources: Source[] = [];
  for (const one of new Set([from ?? []].flat())) sources.push(await readSource(one, options));
  if (options.metric !== undefined) requireOneJudge(sources, options.metric);
  return sources;
}

/** Several sources as one. `rows` are theirs, labelled so that no arm holds the trials of two. */
export function joinSources(sources: readonly SourceRows[], rows: TrialRow[]): SourceRows {
  const all = sources.flatMap(({ context }) => context.facts.map((fact) => ({ fact, source: context.source })));
  const facts = new Map(
    all.map(({ fact: [name, value], source }) => {
      const differs = all.some(({ fact }) => fact[0] === name && fact[1] !== value);
      return [differs ? `${name} (${source})` : name, value];
    }),
  );
  const source = sources.map(({ context }) => context.source).join(", ");
  const notices = sources.flatMap(({ context }) => context.notices);
  return { ...strictestOf(sources), seed: 0, arms: [], rows, context: { source, notices, facts: [...facts] } };
}
