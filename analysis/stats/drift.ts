/** An endpoint changes over time. Arms that ran interleaved share those changes, and arms of different runs do not. */

import type { TaskPair } from "../compare/pairs.js";

/** The standard deviation that is assumed for drift between two runs: 2 points, or for a ratio 2%. */
export const DRIFT = 0.02;

/** Whether the two arms come from different runs. */
export function ranApart(pairs: readonly TaskPair[]): boolean {
  const pair = pairs.find(({ control, treatment }) => control.length > 0 && treatment.length > 0);
  return pair?.control[0]?.origin?.source !== pair?.treatment[0]?.origin?.source;
}

export const PROVISIONAL_WARNING =
  "Arms of different runs did not run interleaved, so a model that drifted between the runs would look like an effect. The intervals allow for a little drift only. To confirm the answer, run the arms in one new run.";
