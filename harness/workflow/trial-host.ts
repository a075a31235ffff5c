import type { Host } from "./parts.js";

/** A trial starts with no memory and leaves none. It writes no document and makes no commit, for the grader to meet. */
export const TRIAL_HOST: Host = {
  facts: [],
  history: null,
  earlierRuns: [],
  mostItems: Number.POSITIVE_INFINITY,
  unattended: true,
  record() {},
  keepHistory() {},
  onTurn() {},
  async publish() {},
  async commit() {},
};
