import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { RateLimiter } from "../../harness/models/rate-limits/rate-limit.js";
import { InfrastructureError, messageOf } from "../../lib/errors.js";

const PREFIX = "harness-lab:pace:";
const RETRY_MS = 250;
/** Errors from a server that will soon accept the command. */
const TRANSIENT_ERROR = /^(LOADING|BUSY|OOM|MISCONF|READONLY|TRYAGAIN|MASTERDOWN)\b/;

/**
 * The key holds the time, on Redis's clock, until which the model is booked. It expires a minute later, so that calls
 * in flight can still amend their bookings. The whole script is sent each time, because a restarted Redis forgets
 * loaded scripts.
 */
const SCRIPT = `
local time = redis.call("TIME")
local now = time[1] * 1000 + time[2] / 1000
local start = tonumber(redis.call("GET", KEYS[1])) or now
if ARGV[2] == "book" then start = math.max(start, now) end
local finish = start + ARGV[1]
redis.call("SET", KEYS[1], string.format("%.3f", finish), "PX", math.ceil(math.max(finish - now, 0)) + 60000)
return math.ceil(start - now)`;

/**
 * Rate limits shared by every process that uses this Redis. While it is unreachable, no rate-limited call starts.
 * BullMQ's own limiter would not do, because it counts jobs and not model calls or tokens.
 */
export function redisRateLimiter(redis: Pick<Redis, "eval" | "status">): RateLimiter {
  const run = (key: string, ms: number, action: "book" | "amend"): Promise<unknown> =>
    redis.eval(SCRIPT, 1, PREFIX + key, ms.toFixed(3), action);
  return {
    async book(key, ms, signal) {
      for (;;) {
        try {
          return Number(await run(key, ms, "book"));
        } catch (error) {
          const refused = error instanceof Error && error.name === "ReplyError" && !TRANSIENT_ERROR.test(error.message);
          if (refused || redis.status === "end") {
            throw new InfrastructureError("harness", `Redis cannot keep the model's rate limit: ${messageOf(error)}`);
          }
        }
        await sleep(RETRY_MS, undefined, { signal }).catch(() => signal.throwIfAborted());
      }
    },
    // If the amendment is lost, the original estimate stays booked.
    amend: (key, ms) => void run(key, ms, "amend").catch(() => {}),
  };
}
