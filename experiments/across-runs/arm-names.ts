import { labelWithModel } from "../../analysis/compare/arm-labels.js";
import { InputError, suggest } from "../../lib/errors.js";
import { listed } from "../../lib/text/wording.js";
import type { Source } from "../results/source.js";

export interface NamedSource {
  /** The RUN of `RUN:label`. */
  name: string;
  /** As `--from` gave it, which `RUN:label` also accepts. */
  typed: string;
  source: Source;
  /** Its arms, each as `harness` and as `harness@model`. */
  labels: Set<string>;
}

export interface ArmInRun {
  run: NamedSource;
  label: string;
}

/** A file goes by its own name, or by its whole path where two have the same. */
export function nameSources(sources: readonly Source[], typed: readonly string[]): NamedSource[] {
  return sources.map((source, at) => {
    const own = source.context.source;
    const path = typed[at] ?? own;
    const name = sources.some((other) => other !== source && other.context.source === own) ? path : own;
    const labels = new Set<string>();
    for (const row of source.rows) labels.add(row.harness).add(labelWithModel(row));
    return { name, typed: path, source: { ...source, context: { ...source.context, source: name } }, labels };
  });
}

export function fullName({ run, label }: ArmInRun): string {
  return `${run.name}:${label}`;
}

/** The readings of a text as `RUN:label`, whether or not the run has such a label. */
export function readingsOf(text: string, runs: readonly NamedSource[]): ArmInRun[] {
  return runs.flatMap((run) => {
    const prefix = [run.name, run.typed].find((name) => text.startsWith(`${name}:`));
    return prefix === undefined ? [] : { run, label: text.slice(prefix.length + 1) };
  });
}

export function harnessesIn(run: NamedSource): ArmInRun[] {
  return Array.from(new Set(run.source.rows.map((row) => row.harness)), (label) => ({ run, label }));
}

/** The one arm that a text names. A label that matches the whole text wins over `RUN:label`. */
export function findArm(text: string, runs: readonly NamedSource[]): ArmInRun {
  const whole = runs.filter(({ labels }) => labels.has(text)).map((run) => ({ run, label: text }));
  const found = whole.length > 0 ? whole : readingsOf(text, runs).filter(({ run, label }) => run.labels.has(label));
  const [first, second] = found;
  if (!first)
    throw new InputError(
      `No trial has the harness "${text}". ${suggest(text, runs.flatMap(harnessesIn).map(fullName))}`,
    );
  if (second)
    throw new InputError(
      `"${text}" is in several runs, whose trials are never pooled. Name one of ${listed(found.map(fullName))}.`,
    );
  return first;
}
