/** One trial, ours or imported, as analysis sees it. Unknown is null, never 0. */
export interface TrialRow {
  task: string;
  harness: string;
  model: string;
  /** From 1. */
  repeat: number;
  category: string | null;
  /** "holdout", or anything else for a search task. */
  split: string | null;
  /** Null means ungraded. */
  passed: boolean | null;
  reward: number | null;
  tokens: number | null;
  costUsd: number | null;
  seconds: number | null;
  toolCalls: number | null;
  /** Why it is ungraded, or what went wrong in a graded trial. */
  error: string | null;
  claimed: boolean | null;
  stopReason: string | null;
  /** The version of the task that it ran on. */
  taskHash: string | null;
  /** Tokens paid for: `tokens` without the replies taken from a sibling. Null for imported trials. */
  tokensBought: number | null;
  /**
   * Names the sibling group and the whole sequence of model requests. Two forked siblings have the same path exactly
   * when the harness change never altered what the model saw. Null where the trial was not forked.
   */
  path: string | null;
  /** Further columns of an imported table, by their header: other metrics, and 0/1 component columns. */
  extra: Readonly<Record<string, number | string | null>>;
}
