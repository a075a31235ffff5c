const FIRST_WAIT_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;

/** A server that asks for more than this is down for the purposes of one trial. */
export const LONGEST_RETRY_AFTER_MS = 300_000;

/** The wait after `failures` failed attempts. Jitter keeps concurrent trials from coming back together. */
export function backoffMs(failures: number, retryAfterMs: number | null, random: () => number): number {
  if (retryAfterMs !== null) return retryAfterMs * (1 + random() / 4);
  return Math.min(FIRST_WAIT_MS * 2 ** (failures - 1), LONGEST_BACKOFF_MS) * (0.75 + random() / 2);
}
