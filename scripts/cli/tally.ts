export interface Tally {
  readonly counts: { passed: number; failed: number; ungraded: number };
  /** A trial's latest attempt replaces its earlier one. A result with no id is counted by itself. */
  add(trial: string | undefined, passed: boolean | null): void;
}

/** Counts trials by their outcome, starting from those that were graded already. */
export function startTally(done: number, passed: number): Tally {
  const counts = { passed, failed: done - passed, ungraded: 0 };
  const latest = new Map<string, keyof typeof counts>();
  return {
    counts,
    add(trial, outcome) {
      const grade = outcome ? "passed" : "failed";
      const kind = outcome === null ? "ungraded" : grade;
      counts[kind]++;
      if (trial === undefined) return;
      const earlier = latest.get(trial);
      if (earlier) counts[earlier]--;
      latest.set(trial, kind);
    },
  };
}
