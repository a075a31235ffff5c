import { LONGEST_TIMER_MS } from "../../../lib/timers.js";

/**
 * Time spent waiting for a lease, a rate limit or a failing endpoint. The harness does not cause it, so a trial's
 * clocks exclude it.
 */
interface WaitTime {
  endedMs: number;
  waiting: number;
  since: number;
}

/** Keyed by a call's abort signal, which is the only value that passes through every layer. */
const waitTimes = new WeakMap<AbortSignal, WaitTime>();

const SHORTEST_RECHECK_MS = 20;

function waitTimeOf(signal: AbortSignal): WaitTime {
  const waitTime = waitTimes.get(signal) ?? { endedMs: 0, waiting: 0, since: 0 };
  waitTimes.set(signal, waitTime);
  return waitTime;
}

/** Makes waits under either signal count for both. */
export function shareWaitTime(parent: AbortSignal, child: AbortSignal): void {
  waitTimes.set(child, waitTimeOf(parent));
}

export async function queueing<T>(signal: AbortSignal, wait: Promise<T>): Promise<T> {
  const waitTime = waitTimeOf(signal);
  if (waitTime.waiting++ === 0) waitTime.since = performance.now();
  try {
    return await wait;
  } finally {
    if (--waitTime.waiting === 0) waitTime.endedMs += performance.now() - waitTime.since;
  }
}

/** Subtracts time that has already passed from the working time. */
export function discountTime(signal: AbortSignal, ms: number): void {
  waitTimeOf(signal).endedMs += ms;
}

/** A clock in milliseconds that stands still while a call under the signal waits for a lease. */
export function workingTime(signal: AbortSignal): number {
  const { endedMs, waiting, since } = waitTimeOf(signal);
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
