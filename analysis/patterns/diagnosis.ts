import type { TrajectoryEvent } from "../../harness/loop/events.js";
import type { TrialRow } from "../rows.js";

export const PATTERN_NAMES = [
  "loop",
  "untested-edit",
  "finish-on-failing-tests",
  "false-claim",
  "tool-error",
  "protocol-error",
  "reread",
  "output-flood",
  "context-overflow",
  "out-of-steps",
  "test-tampering",
  "history-mining",
] as const;
export type PatternName = (typeof PATTERN_NAMES)[number];

export interface Trajectory {
  trial: string;
  row: TrialRow;
  events: readonly TrajectoryEvent[];
}

export interface PatternEvidence {
  trial: string;
  task: string;
  step: number;
  excerpt: string;
}

/** One place where a pattern shows. Steps count model calls from 1. */
export interface PatternMatch {
  name: PatternName;
  step: number;
  excerpt: string;
  /** What this one cost. Null where the trajectory has no token counts. */
  tokens: number | null;
  /** Where the pattern's usual component would not help here, the one that might. */
  component?: string;
}

/** All that a diagnosis keeps of a trajectory. */
export interface MatchedTrial {
  trial: string;
  task: string;
  passed: boolean | null;
  matches: readonly PatternMatch[];
}

/** A pattern's share among failures less its share among passes, with a 95% interval that has tasks as its unit. */
export interface Association {
  delta: number;
  low: number;
  high: number;
  /** After Holm's correction over the patterns that were found. */
  p: number;
}

/** An association with failure or waste. Only an experiment shows a cause. */
export interface Pattern {
  name: PatternName;
  /** How many trials show it. */
  trials: number;
  /** The share of failed, and of passed, trials that show it. Null where there are none of that kind. */
  amongFailures: number | null;
  amongPasses: number | null;
  /** Null without both failures and passes, and for a pattern that is defined by failure. */
  association?: Association | null;
  /** In all. For a pattern of waste, the tokens wasted; for one of failure, all those of the trials that failed. */
  tokens: number | null;
  cause: string;
  /** The key path to change, such as `middleware.loop-breaker`. */
  component: string;
  evidence: PatternEvidence[];
}

/** The finding of `diagnose`: patterns of failure and waste. */
export interface Diagnosis {
  trajectories: number;
  /** How many of them failed, and passed. The rest are ungraded. */
  failures?: number;
  passes?: number;
  /** Those that were found, the most promising first. */
  patterns: Pattern[];
}
