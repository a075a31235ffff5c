import type { Attempt } from "../models/calls/attempt.js";
import { discountTime, queueing } from "../models/rate-limits/working-time.js";

/** A CLI's back-off, where the endpoint named no wait. */
const DEFAULT_WAIT_MS = 60_000;
/** After this much in one trial the clock runs again, so that a CLI which retries for ever still ends. */
const MAX_TOTAL_MS = 900_000;

export interface RetryWaits {
  /** After an attempt that the endpoint failed, this stops the trial's clock until the CLI tries again. */
  after(attempt: Attempt): void;
  end(): void;
}

/** Our own loop does not count the time that an endpoint's errors take, so an agent CLI's trial must not either. */
export function trackRetryWaits(clock: AbortSignal): RetryWaits {
  let leftMs = MAX_TOTAL_MS;
  let end = (): void => {};
  return {
    after({ failure, draft, durationMs }) {
      if (failure?.cause !== "transient" || leftMs <= 0) return;
      end();
      // An attempt that stated its usage is a step, and the meter has its time.
      if (!draft.usage?.tokens) discountTime(clock, durationMs);
      const began = performance.now() - durationMs;
      const wait = new Promise<void>((resolve) => {
        const timer = setTimeout(() => end(), Math.min(leftMs, DEFAULT_WAIT_MS + 2 * (failure.retryAfterMs ?? 0)));
        end = () => {
          end = () => {};
          leftMs -= performance.now() - began;
          clearTimeout(timer);
          resolve();
        };
      });
      void queueing(clock, wait);
    },
    end: () => end(),
  };
}
