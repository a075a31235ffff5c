import type { TrialPage } from "./page.js";
import { type Entry, isInput, isReply, type Step } from "./steps.js";

/** What first sets two trials apart. */
export type Cause =
  /** What the model was shown: a prompt, a result or a message. */
  | "input"
  /** One of them made no further request. */
  | "stop"
  /** Forked requests differed in what no event shows: the tools, the settings or a compacted history. */
  | "request"
  /** They were not forked, and the model answered differently. */
  | "reply";

export interface Alignment {
  /** They are siblings that could share replies. Otherwise equal steps are only a likeness. */
  forked: boolean;
  /** `step` is the first that they do not share, from 1, as `fork_step` counts. Null if they share all. */
  fork: { step: number; cause: Cause } | null;
  /** Where one column becomes two: this many entries of this step are still the same in both. */
  split: { step: number; entries: number };
}

const digests = (step: Step | undefined, keep: (entry: Entry) => boolean): string =>
  (step?.entries ?? [])
    .filter(keep)
    .map((entry) => entry.digest)
    .join();

export function areSiblings(a: TrialPage, b: TrialPage): boolean {
  return a.run === b.run && a.siblings.some(({ trial }) => trial === b.trial);
}

/**
 * Whether two steps hold the same model reply, paid for once. A context overflow costs nothing, so it has no `receipt`
 * and is never marked as shared.
 */
const isSameReply = (a: Step, b: Step): boolean =>
  a.receipt === b.receipt && (a.receipt === null || a.shared || b.shared);

function forkOf(a: TrialPage, b: TrialPage, forked: boolean): Alignment["fork"] {
  if (forked && a.row.path === b.row.path) return null;
  // A trial that shares a step with no sibling does not share it with this one.
  const latest = Math.min(a.forkStep ?? Number.POSITIVE_INFINITY, b.forkStep ?? Number.POSITIVE_INFINITY);
  for (let step = 1; step < Math.max(a.steps.length, b.steps.length); step++) {
    const left = a.steps[step];
    const right = b.steps[step];
    if (digests(a.steps[step - 1], isInput) !== digests(b.steps[step - 1], isInput)) return { step, cause: "input" };
    if (!left || !right) return { step, cause: "stop" };
    if (forked && (step >= latest || !isSameReply(left, right))) return { step, cause: "request" };
    // Under different middleware, the one reply that two siblings share can be read as different calls.
    if (digests(left, isReply) !== digests(right, isReply) && !(forked && left.receipt !== null)) {
      return { step, cause: forked ? "request" : "reply" };
    }
  }
  return null;
}

function commonEntries(a: Step | undefined, b: Step | undefined): number {
  const own = a?.entries ?? [];
  const first = own.findIndex(({ digest }, at) => digest !== b?.entries[at]?.digest);
  return first === -1 ? own.length : first;
}

/** Where any two trials part. Null if either has no events, or is still running. */
export function align(a: TrialPage, b: TrialPage): Alignment | null {
  if (a.steps.length === 0 || b.steps.length === 0 || a.running || b.running) return null;
  const forked = areSiblings(a, b) && a.row.model === b.row.model && a.row.path !== null && b.row.path !== null;
  const fork = forkOf(a, b, forked);
  const last = Math.min(a.steps.length, b.steps.length) - 1;
  if (fork?.cause === "request") return { forked, fork, split: { step: fork.step, entries: 0 } };
  const step = fork ? fork.step - Number(fork.cause !== "reply") : last;
  return { forked, fork, split: { step, entries: commonEntries(a.steps[step], b.steps[step]) } };
}
