import { sum } from "simple-statistics";
import { countOf, groupBy } from "../../lib/collections.js";
import { twoSidedP, Z_95 } from "../stats/normal.js";
import type { Association } from "./diagnosis.js";

export interface Observation {
  task: string;
  passed: boolean;
  shows: boolean;
}

/**
 * For the failed trials or the passed ones: the share that shows the pattern, that share after padding with two made-up
 * tasks, and each task's influence on the padded share.
 */
function sideOf(observations: readonly Observation[]): {
  share: number;
  centre: number;
  pulls: Map<string, number>;
  padding: number;
} {
  const tasks = groupBy(observations, ({ task }) => task);
  const showing = (some: readonly Observation[]): number => countOf(some, ({ shows }) => shows);
  // Made-up tasks are as large as real ones, so that repeating a result adds no certainty.
  const size = observations.length / tasks.size;
  const total = observations.length + 2 * size;
  const centre = (showing(observations) + size) / total;
  return {
    share: showing(observations) / observations.length,
    centre,
    pulls: new Map([...tasks].map(([task, some]) => [task, (showing(some) - centre * some.length) / total])),
    padding: (size / total) ** 2 * (centre ** 2 + (1 - centre) ** 2),
  };
}

/**
 * The difference of two shares, with a variance that is clustered by task. Each side is padded with one task that shows
 * the pattern and one that does not: with one trial for each task, this is Agresti and Caffo's interval.
 */
export function associationOf(observations: readonly Observation[]): Association | null {
  const failures = observations.filter(({ passed }) => !passed);
  const passes = observations.filter(({ passed }) => passed);
  if (failures.length === 0 || passes.length === 0) return null;
  const failed = sideOf(failures);
  const passed = sideOf(passes);
  const tasks = [...new Set(observations.map(({ task }) => task))];
  const squares = tasks.map((task) => ((failed.pulls.get(task) ?? 0) - (passed.pulls.get(task) ?? 0)) ** 2);
  const error = Math.sqrt(sum(squares) + failed.padding + passed.padding);
  const centre = failed.centre - passed.centre;
  return {
    delta: failed.share - passed.share,
    low: Math.max(-1, centre - Z_95 * error),
    high: Math.min(1, centre + Z_95 * error),
    p: twoSidedP(centre / error),
  };
}
