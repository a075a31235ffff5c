import type { TrialRow } from "../../../analysis/rows.js";
import type { TrajectoryEvent } from "../../../harness/events.js";
import type { ArmInfo } from "../pages.js";

export interface Sibling extends ArmInfo {
  trial: string;
  passed: boolean | null;
}

/** All that the store holds of one trial. */
export interface StoredTrial {
  run: string;
  trial: string;
  arm: ArmInfo;
  row: TrialRow;
  /** Empty for an imported table. */
  events: readonly TrajectoryEvent[];
  graderOutput: string | null;
  /** The first step that it shares with no sibling. */
  forkStep: number | null;
  /** The other trials with the same task, model and repeat. */
  siblings: Sibling[];
}

/** How much of each text a page keeps, and whether it keeps images. */
export interface Trimming {
  characters: number;
  images: boolean;
}

export type TrialPage = StoredTrial;

export function trialPage(trial: StoredTrial, _trimming: Trimming): TrialPage {
  return trial;
}
