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
  /** Present where the rows of several runs are read together. */
  origin?: Origin;
}

/** The run or file that a row came from. */
export interface Origin {
  source: string;
  /** The source records the trials that it planned, so a task with few repeats lacks none. */
  hasEveryRepeat: boolean;
}

/** The commonest of the counts above 0. A tie goes to the larger. */
export function usualCount(counts: readonly number[]): number {
  const times = new Map<number, number>();
  for (const count of counts) if (count > 0) times.set(count, (times.get(count) ?? 0) + 1);
  const [usual = 0] = [...times].sort(([a, ofA], [b, ofB]) => ofB - ofA || b - a)[0] ?? [];
  return usual;
}

/**
 * An arm's trials of a task that it tried, with an ungraded one for each that it lacks of those `due`. Some tools write
 * no row for a trial that crashed, which flatters the arm just as leaving out an ungraded row does.
 */
export function withMissingRepeats(trials: TrialRow[], due: number): TrialRow[] {
  const [first] = trials;
  if (!first || trials.length >= due || first.origin?.hasEveryRepeat) return trials;
  return trials.concat(Array<TrialRow>(due - trials.length).fill({ ...first, passed: null, reward: null }));
}

/**
 * Each arm's trials by task, with its missing repeats. An arm is due its own usual number, or the usual number of all
 * arms on that task if that is smaller, so arms and tasks may differ in their repeats by design.
 */
export function armsWithMissingRepeats(arms: readonly Map<string, TrialRow[]>[]): Map<string, TrialRow[]>[] {
  return arms.map((byTask) => {
    const usual = usualCount(Array.from(byTask.values(), (trials) => trials.length));
    const filled = new Map(byTask);
    for (const [task, trials] of byTask) {
      if (trials.length >= usual) continue;
      const ofTask = usualCount(arms.map((arm) => arm.get(task)?.length ?? 0));
      filled.set(task, withMissingRepeats(trials, Math.min(usual, ofTask)));
    }
    return filled;
  });
}
