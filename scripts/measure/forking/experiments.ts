import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Comparison } from "../../../analysis/compare/compare.js";
import type { TrialRow } from "../../../analysis/rows.js";
import type { RunOptions } from "../../../experiments/options.js";
import { studyAblation } from "../../../experiments/questions/ablate.js";
import { studyCompare } from "../../../experiments/questions/compare.js";
import { seededRandom } from "../../../lib/random.js";
import { startEndpoint } from "../../../tests/support/endpoint.js";
import { scriptOf, type World, writeWorld } from "./world.js";

/** `calls` is the endpoint's own count. */
export interface Experiment {
  calls: number;
  tokensBought: number;
  rows: TrialRow[];
  comparison: Comparison;
}

/** The real runner, sandbox, client and store, in a folder that is removed afterwards. */
async function inWorld<Value>(
  world: World,
  settings: RunOptions,
  work: (options: RunOptions, late: string) => Promise<Value>,
): Promise<Value & { calls: number }> {
  const folder = mkdtempSync(join(tmpdir(), "forking-"));
  const random = seededRandom("endpoint", settings.seed ?? 0, String(settings.fork));
  const endpoint = await startEndpoint(scriptOf(world, random), { keepRequests: false });
  try {
    const { tasks, late } = writeWorld(folder, world);
    const options = {
      tasks,
      store: join(folder, "store"),
      model: "scripted",
      baseUrl: endpoint.url,
      sandbox: "host",
    } as const;
    return { ...(await work({ ...options, ...settings }, late)), calls: endpoint.calls };
  } finally {
    await endpoint.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

export function compareIn(world: World, settings: RunOptions): Promise<Experiment> {
  return inWorld(world, settings, async (options) => {
    const arms = { control: "baseline", treatment: "check-before-finish" };
    const { finding, rows, spend, incomplete } = await studyCompare({ ...options, ...arms });
    if (!finding || !spend || incomplete) throw new Error(`The experiment did not finish: ${incomplete}`);
    return { comparison: finding, rows, tokensBought: spend.tokens };
  });
}

export function ablateIn(world: World, settings: RunOptions): Promise<{ calls: number; rows: TrialRow[] }> {
  return inWorld(world, settings, (options, late) =>
    studyAblation({ ...options, control: "baseline", treatment: late }),
  );
}
