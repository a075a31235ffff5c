import { LONGEST_TIMER_MS } from "../../../lib/timers.js";

/**
 * Time spent waiting for a lease, a rate limit or a failing endpoint. The harness does not cause it, so a trial's
 * clocks exclude it.
 */
interface Tally {
  endedMs: number;
  waiting: number;
  since: number;
}

/** Keyed by a call's abort signal, which is the only value that passes through every layer. */
const tallies = new WeakMap<AbortSignal, Tally>();

const SHORTEST_RECHECK_MS = 20;

function tallyOf(signal: AbortSignal): Tally {
  const tally = tallies.get(signal) ?? { endedMs: 0, waiting: 0, since: 0 };
  tallies.set(signal, tally);
  return tally;
}

/** Makes waits under either signal count for both. */
export function shareQueueTime(parent: AbortSignal, child: AbortSignal): void {
  tallies.set(child, tallyOf(parent));
}

export async function queueing<T>(signal: AbortSignal, wait: Promise<T>): Promise<T> {
  const tally = tallyOf(signal);
  if (tally.waiting++ === 0) tally.since = performance.now();
  try {
    return await wait;
  } finally {
    if (--tally.waiting === 0) tally.endedMs += performance.now() - tally.since;
  }
}

/** Subtracts time that has already passed from the working time. */
export function discountTime(signal: AbortSignal, ms: number): void {
  tallyOf(signal).endedMs += ms;
}

/** A clock in milliseconds that stands still while a call under the signal waits for a lease. */
export function workingTime(signal: AbortSignal): number {
  const { endedMs, waiting, since } = tallyOf(signal);
  return (waiting > 0 ? since : performance.now()) - endedMs;
}

/** Like `setTimeout`, but in working time. Returns a function that cancels the timer. */
export function afterWorkingTime(signal: AbortSignal, ms: number, action: () => void): () => void {
  const due = workingTime(signal) + ms;
  const check = (): void => {
    const left = due - workingTime(signal);
    if (left < 1) action();
    else timer = setTimeout(check, Math.min(Math.max(left, SHORTEST_RECHECK_MS), LONGEST_TIMER_MS));
  };
  let timer = setTimeout(check, Math.min(ms, LONGEST_TIMER_MS));
  return () => clearTimeout(timer);
}
