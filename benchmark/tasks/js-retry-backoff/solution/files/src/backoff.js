'use strict';

const DEFAULTS = { attempts: 5, baseMs: 100, factor: 2, capMs: 30000, budgetMs: Infinity };

/** Timeouts, rate limits and server errors are worth another try, except "not implemented". */
function isRetryable(status) {
  if (status === 408 || status === 429) return true;
  return status >= 500 && status !== 501;
}

/**
 * The waits between attempts, in milliseconds. No wait is longer than `capMs`, and together they
 * are no longer than `budgetMs`.
 */
function schedule(options = {}) {
  const { attempts, baseMs, factor, capMs, budgetMs } = { ...DEFAULTS, ...options };
  const waits = [];
  let spent = 0;
  let delay = baseMs;
  for (let attempt = 1; attempt < attempts; attempt++) {
    const wait = Math.min(delay, capMs);
    if (spent + wait > budgetMs) break;
    waits.push(wait);
    spent += wait;
    delay *= factor;
  }
  return waits;
}

module.exports = { isRetryable, schedule };
