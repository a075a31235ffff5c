import { type ArmSummary, summariseArms } from "../../analysis/arms.js";
import { type ComparisonSet, compareSeveral } from "../../analysis/compare-several.js";
import { hasGradedPair } from "../../analysis/pairs.js";
import type { TrialRow } from "../../analysis/rows.js";
import { loadHarnesses } from "../harnesses.js";
import { settingsOf } from "../options.js";
import { planRun } from "../plan.js";
import type { Source, SourceOptions } from "../source.js";
import { noiseLabel } from "./compare.js";
import { type Design, type Study, study } from "./study.js";

export interface BenchmarkOptions extends SourceOptions {
  /** By default, `baseline` and `check-before-finish`. */
  harness?: string | string[];
}

export interface Benchmark {
  arms: ArmSummary[];
  /** The other harnesses against the first, for a run of several on one model. */
  comparison: ComparisonSet | null;
}

const DEFAULT_HARNESSES = ["baseline", "check-before-finish"];

function summarise(rows: readonly TrialRow[], harnesses: readonly string[], seed: number, look?: number): Benchmark {
  const arms = summariseArms(rows);
  const [control = "", ...others] = harnesses;
  const oneModel = arms.every(({ model }) => model === arms[0]?.model);
  const treatments = others.filter(
    (treatment) => oneModel && treatment !== noiseLabel(control) && hasGradedPair(rows, { control, treatment }),
  );
  return { arms, comparison: treatments.length > 0 ? compareSeveral(rows, { control, treatments, seed, look }) : null };
}

export async function designBenchmark(options: BenchmarkOptions): Promise<Design<Benchmark>> {
  const named = [...new Set([options.harness ?? []].flat())];
  const harnesses = await loadHarnesses(named.length > 0 ? named : DEFAULT_HARNESSES, settingsOf(options).store);
  const plan = await planRun(harnesses, options);
  const labels = harnesses.map(({ name }) => name);
  return {
    plan,
    async analyse(trials) {
      trials.note({ look: null });
      return summarise(await trials.rows(), labels, plan.settings.seed);
    },
  };
}

export function summariseStored({ rows, stored }: Source, seed: number): Benchmark {
  const labels = new Set(stored?.arms.map(({ harness }) => harness));
  return summarise(rows, [...labels], seed, stored?.notes.look ?? undefined);
}

export function studyBenchmark(options: BenchmarkOptions): Promise<Study<Benchmark>> {
  return study(
    options,
    (source) => summariseStored(source, settingsOf(options).seed),
    () => designBenchmark(options),
  );
}
