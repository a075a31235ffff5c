import type { Trajectory } from "../../analysis/patterns/diagnosis.js";
import type { TrialRow } from "../../analysis/rows.js";
import { hashJson } from "../../lib/hash.js";
import { readTrajectories } from "../../store/stored-runs.js";
import type { Source } from "./source.js";

/** Bounds the memory that trajectories take. */
const TRIALS_AT_ONCE = 50;

export interface SourceTrial {
  trial: string;
  /** Its place among all the rows of the run or file. */
  index: number;
  row: TrialRow;
}

/** The source's selected rows, in their order, each with its trial's id. A file's trials get ids from their labels. */
export function trialsIn({ rows, stored, results }: Source): SourceTrial[] {
  const places = new Map((stored ?? results).rows.map((row, index) => [row, index]));
  return rows.flatMap((row) => {
    const index = places.get(row);
    if (index === undefined) return [];
    return [{ trial: stored?.trials[index] ?? hashJson([row.task, row.harness, row.model, row.repeat]), index, row }];
  });
}

/** One for each selected row that `keep` accepts, a few in memory at a time. A trial with no trajectory has no events. */
export async function* trajectoriesOf(
  source: Source,
  store: string,
  keep: (row: TrialRow) => boolean = () => true,
): AsyncIterable<Trajectory> {
  const { stored, results } = source;
  const trials = trialsIn(source).filter(({ row }) => keep(row));
  for (let start = 0; start < trials.length; start += TRIALS_AT_ONCE) {
    const some = trials.slice(start, start + TRIALS_AT_ONCE);
    const ids = some.map(({ trial }) => trial);
    const read = stored && (await readTrajectories(store, stored.name, ids));
    for (const { trial, index, row } of some) {
      yield { trial, row, events: read?.get(trial) ?? (await results?.details(index))?.events ?? [] };
    }
  }
}
