import type { TrialRow } from "../rows.js";

/** Counts over the graded trials for which it is known whether the agent claimed success. */
export interface Claims {
  trials: number;
  /** The agent said that it had succeeded. */
  claimed: number;
  /** It said so, and the grader failed it. */
  denied: number;
}

/** Null where no trial says what was claimed. */
export function countClaims(rows: readonly TrialRow[]): Claims | null {
  const known = rows.filter(({ passed, claimed }) => passed !== null && claimed !== null);
  const claims = known.filter(({ claimed }) => claimed);
  if (known.length === 0) return null;
  return { trials: known.length, claimed: claims.length, denied: claims.filter(({ passed }) => !passed).length };
}
