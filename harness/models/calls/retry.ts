import { setTimeout as sleep } from "node:timers/promises";
import { InfrastructureError } from "../../../lib/errors.js";
import { addressOf, faultOf, type Target } from "../target.js";
import type { Failure } from "../transport/failure.js";

const FIRST_WAIT_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;

/** A server that asks for more than this is down for the purposes of one trial. */
const LONGEST_RETRY_AFTER_MS = 300_000;

/** The wait after `failures` failed attempts. Jitter keeps concurrent trials from coming back together. */
export function backoffMs(failures: number, retryAfterMs: number | null, random: () => number): number {
  if (retryAfterMs !== null) return retryAfterMs * (1 + random() / 4);
  return Math.min(FIRST_WAIT_MS * 2 ** (failures - 1), LONGEST_BACKOFF_MS) * (0.75 + random() / 2);
}

/** Waits for the next attempt, or throws an InfrastructureError if there is to be none. */
export async function retryOrThrow(
  failure: Failure,
  target: Target,
  { attempts, retries }: { attempts: number; retries: number },
  signal: AbortSignal,
): Promise<void> {
  const { cause, detail, retryAfterMs } = failure;
  const call = `${target.name} at ${addressOf(target)}`;
  if (cause !== "transient") throw faultOf(failure, target);
  if (attempts > retries) {
    const times = attempts === 1 ? "once" : `${attempts} times`;
    throw new InfrastructureError("endpoint", `${call} failed ${times}: ${detail}`);
  }
  if (retryAfterMs !== null && retryAfterMs > LONGEST_RETRY_AFTER_MS) {
    const seconds = Math.round(retryAfterMs / 1000);
    throw new InfrastructureError("endpoint", `${call} asks for a wait of ${seconds} s: ${detail}`);
  }
  const wait = backoffMs(attempts, retryAfterMs, Math.random);
  await sleep(wait, undefined, { signal }).catch(() => signal.throwIfAborted());
}
