import { designAblation } from "./ablate.js";
import { designBenchmark } from "./benchmark.js";
import { designCompare } from "./compare.js";
import { previewEvolution } from "./evolve.js";
import { designGate } from "./gate.js";
import { type Design, type Preview, previewOf } from "./study.js";
import { designSweep } from "./sweep.js";

function previewing<Options>(design: (options: Options) => Promise<Design<unknown>>) {
  return async (options: Options): Promise<Preview> => previewOf(await design(options));
}

/** What each question would run, with no model call and no write. */
export const preview = {
  runBenchmark: previewing(designBenchmark),
  compare: previewing(designCompare),
  ablate: previewing(designAblation),
  gate: previewing(designGate),
  sweep: previewing(designSweep),
  evolve: previewEvolution,
};
