import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { unlessAborted } from "../../../lib/abort.js";
import { hashJson } from "../../../lib/hash.js";
import { LONGEST_TIMER_MS } from "../../../lib/timers.js";
import { CHARACTERS_PER_TOKEN } from "../../loop/messages.js";
import type { Target } from "../target.js";
import { queueing } from "./working-time.js";

// Calls are spread evenly, because providers enforce a per-minute limit over much shorter spans. Each call reserves a
// time slot in proportion to its share of the limit, and starts when that slot does.

/** Reserves time slots for each model. All callers that share a rate limiter share its limits. */
export interface RateLimiter {
  /** Books the next free `ms`, and gives the milliseconds until they begin. */
  book(key: string, ms: number, signal: AbortSignal): Promise<number>;
  /** Lengthens or shortens what is booked. It never fails. */
  amend(key: string, ms: number): void;
}

/** Waits until a request may be sent, and gives the function that takes the tokens that it turned out to use. */
export type RateLimit = (
  request: () => string,
  signal: AbortSignal,
  clockSignal: AbortSignal,
) => Promise<(used: number) => void>;

const MINUTE_MS = 60_000;
/** An image costs about this many characters' worth of tokens, however long its base64 is. */
const IMAGE_CHARACTERS = 6000;

const bookedUntil = new Map<string, number>();

/** One for the process, because a command may resolve the same model many times. */
export const localRateLimiter: RateLimiter = {
  async book(key, ms) {
    const now = performance.now();
    const start = Math.max(now, bookedUntil.get(key) ?? now);
    bookedUntil.set(key, start + ms);
    return start - now;
  },
  amend(key, ms) {
    bookedUntil.set(key, (bookedUntil.get(key) ?? performance.now()) + ms);
  },
};

export function estimateTokens(request: string): number {
  let characters = request.length;
  for (const [run] of request.matchAll(/[A-Za-z0-9+/]+/g)) characters -= Math.max(0, run.length - IMAGE_CHARACTERS);
  return Math.ceil(characters / CHARACTERS_PER_TOKEN);
}

/** Undefined for a model with no limit. */
export function rateLimitOf(
  { baseUrl, model, options }: Target,
  rateLimiter: RateLimiter = localRateLimiter,
): RateLimit | undefined {
  const { requestsPerMinute, tokensPerMinute } = options;
  if (!requestsPerMinute && !tokensPerMinute) return undefined;
  const key = hashJson([baseUrl.host.replace(/^localhost(?=:|$)/, "127.0.0.1"), model]);
  const shareOf = (tokens: number): number =>
    MINUTE_MS * Math.max(requestsPerMinute ? 1 / requestsPerMinute : 0, tokensPerMinute ? tokens / tokensPerMinute : 0);
  // A process holds one future slot at a time, so processes alternate and a killed one leaves few unused slots.
  const inOrder = pLimit(1);

  async function wait(share: number, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const ms = await unlessAborted(rateLimiter.book(key, share, signal), signal);
    if (ms <= 0) return;
    await sleep(Math.min(Math.ceil(ms), LONGEST_TIMER_MS), undefined, { signal }).catch(() => {
      rateLimiter.amend(key, -share);
      signal.throwIfAborted();
    });
  }

  return async (request, signal, clockSignal) => {
    signal.throwIfAborted();
    const share = shareOf(tokensPerMinute ? estimateTokens(request()) : 0);
    await queueing(clockSignal, unlessAborted(inOrder(wait, share, signal), signal));
    return (used) => {
      if (shareOf(used) !== share) rateLimiter.amend(key, shareOf(used) - share);
    };
  };
}
