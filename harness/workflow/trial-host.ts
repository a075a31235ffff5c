import type { Host } from "./parts.js";

/**
 * The host for trials. It keeps no memory between runs, and writes no documents or commits that the grader could see.
 */
export const TRIAL_HOST: Host = {
  facts: [],
  history: null,
  earlierRuns: [],
  maxItems: Number.POSITIVE_INFINITY,
  unattended: true,
  record() {},
  keepHistory() {},
  onTurn() {},
  async publish() {},
  async commit() {},
};
