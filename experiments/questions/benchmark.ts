import { type ArmSummary, summariseArms } from "../../analysis/arms.js";
import { type ComparisonSet, compareSeveral } from "../../analysis/compare/compare-several.js";
import { hasGradedPair } from "../../analysis/compare/pairs.js";
import type { TrajectoryReader } from "../../analysis/usage/usage.js";
import { loadHarnesses } from "../harnesses.js";
import { settingsOf } from "../options.js";
import type { Evidence } from "../results/run-notes.js";
import type { Source, SourceOptions } from "../results/source.js";
import { readerOf, usageIn, withLiveUsage, withUsage } from "../results/usage.js";
import { planRun } from "../run/plan.js";
import { noiseLabel } from "./compare.js";
import { boundaryOf, type Design, type Study, study } from "./study.js";

/** The options of `runBenchmark`. */
export interface BenchmarkOptions extends SourceOptions {
  /** By default, `baseline` and `check-before-finish`. */
  harness?: string | string[];
}

/** The finding of `runBenchmark`. */
export interface Benchmark {
  arms: ArmSummary[];
  /** The other harnesses against the first, for a run of several on one model. */
  comparison: ComparisonSet | null;
}

const DEFAULT_HARNESSES = ["baseline", "check-before-finish"];

function summarise(evidence: Evidence, harnesses: readonly string[], seed: number): Benchmark {
  const { rows } = evidence;
  const arms = summariseArms(rows);
  const [control = "", ...others] = harnesses;
  const oneModel = arms.every(({ model }) => model === arms[0]?.model);
  const treatments = others.filter(
    (treatment) => oneModel && treatment !== noiseLabel(control) && hasGradedPair(rows, { control, treatment }),
  );
  const settings = { ...boundaryOf(evidence, harnesses), control, treatments, seed };
  return { arms, comparison: treatments.length > 0 ? compareSeveral(rows, settings) : null };
}

export async function designBenchmark(options: BenchmarkOptions): Promise<Design<Benchmark>> {
  const named = [...new Set([options.harness ?? []].flat())];
  const harnesses = await loadHarnesses(named.length > 0 ? named : DEFAULT_HARNESSES, settingsOf(options).store);
  const plan = await planRun(harnesses, options);
  const labels = harnesses.map(({ name }) => name);
  return {
    plan,
    analyse: async (trials) => summarise(await trials.evidence(), labels, plan.settings.seed),
  };
}

/** The control is the one that the run was last asked about, or else its first arm. Another tool's results have none. */
export async function summariseSource(source: Source, read: TrajectoryReader, seed = source.seed): Promise<Benchmark> {
  const harnesses = source.arms.map(({ harness }) => harness);
  const control = harnesses.filter((name) => name === source.notes.asked?.control);
  const { arms, comparison } = summarise(source, [...new Set([...control, ...harnesses])], seed);
  return { arms, comparison: await withUsage(comparison, () => usageIn(source, read)) };
}

export async function studyBenchmark(options: BenchmarkOptions): Promise<Study<Benchmark>> {
  const { store } = settingsOf(options);
  const found = await study(
    options,
    (source) => summariseSource(source, readerOf(source, store), options.seed),
    () => designBenchmark(options),
  );
  if (options.from !== undefined || !found.finding) return found;
  const comparison = await withLiveUsage(found.finding.comparison, found, store);
  return { ...found, finding: { ...found.finding, comparison } };
}
