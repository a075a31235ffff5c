import { knownSum } from "../../lib/collections.js";
import { plural } from "../../lib/text/wording.js";
import type { TrialRow } from "../rows.js";
import { siblingsOf, type TaskPair } from "./pairs.js";

export interface TokenUse {
  /** What the trials would have used alone. */
  tokensCounted: number | null;
  /** What was paid for. */
  tokensBought: number | null;
}

export interface Activity {
  /** Graded pairs of forked siblings. */
  siblingPairs: number;
  /** Those in which the change altered what the model saw. */
  actedPairs: number;
  actedShare: number;
}

export type Forking = TokenUse & Activity;

/** A trial's tokens, without the replies that it took from a sibling. */
export function boughtTokens({ tokens, tokensBought }: TrialRow): number | null {
  return tokensBought ?? tokens;
}

/** A trial's cost, without the share of its tokens that it took from a sibling. */
export function boughtCost({ costUsd, tokens, tokensBought }: TrialRow): number | null {
  return costUsd !== null && tokens && tokensBought !== null ? (costUsd * tokensBought) / tokens : costUsd;
}

export function tokenUse(rows: readonly TrialRow[]): TokenUse {
  return {
    tokensCounted: knownSum(rows, (row) => row.tokens),
    tokensBought: knownSum(rows, (row) => row.tokensBought),
  };
}

/** Null where no pair of siblings was forked. */
export function activityOf(pairs: Iterable<Pick<TaskPair, "control" | "treatment">>): Activity | null {
  let siblingPairs = 0;
  let actedPairs = 0;
  for (const pair of pairs) {
    if (pair.control.every((row) => row.path === null)) continue;
    for (const [control, treatment] of siblingsOf(pair)) {
      if (control.path === null || treatment.path === null || control.model !== treatment.model) continue;
      siblingPairs++;
      if (control.path !== treatment.path) actedPairs++;
    }
  }
  return siblingPairs === 0 ? null : { siblingPairs, actedPairs, actedShare: actedPairs / siblingPairs };
}

export function forkingOf(rows: readonly TrialRow[], pairs: readonly TaskPair[]): Forking | null {
  const activity = activityOf(pairs);
  return activity && { ...tokenUse(rows), ...activity };
}

export function inactivityWarnings(activity: Activity | null, change: string): string[] {
  if (activity?.actedPairs !== 0) return [];
  const pairs = plural(activity.siblingPairs, "pair");
  return [
    `${change} never acted: in ${pairs} of siblings the model saw exactly the same, so these trials do not show what it does when it acts.`,
  ];
}
