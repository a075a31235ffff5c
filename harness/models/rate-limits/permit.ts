import { totalTokens, type Usage } from "../model.js";
import type { Target } from "../target.js";
import type { Environment } from "../transport/proxy.js";
import { leaseNamed } from "./lease.js";
import { type RateLimiter, rateLimitOf } from "./rate-limit.js";

/** Ends a call's turn. With no usage, the estimate of its request stands. */
export type ReleasePermit = (usage?: Usage | null) => void;

/** Waits for the model's lease and its rate limits. The wait is counted under `tally`. */
export type Permit = (request: () => string, signal: AbortSignal, tally?: AbortSignal) => Promise<ReleasePermit>;

/** Undefined for a model whose calls never wait. */
export function permitOf(target: Target, env: Environment, rateLimiter?: RateLimiter): Permit | undefined {
  const lease = target.options.lease ? leaseNamed(target.options.lease, env) : undefined;
  const rateLimit = rateLimitOf(target, rateLimiter);
  if (!lease && !rateLimit) return undefined;
  return async (request, signal, tally = signal) => {
    // The lease comes first. Calls that were paced and then queued for it would reach the endpoint in a bunch.
    const release = await lease?.(signal, tally);
    const settle = await rateLimit?.(request, signal, tally).catch((error: unknown) => {
      release?.();
      throw error;
    });
    return (usage = null) => {
      const used = totalTokens(usage);
      if (used !== null) settle?.(used);
      release?.();
    };
  };
}

/** Makes one call in its turn. */
export async function withPermit<T>(
  permit: Permit | undefined,
  request: () => string,
  signal: AbortSignal,
  call: () => Promise<T>,
  usageIn?: (result: T) => Usage | null,
): Promise<T> {
  const end = permit && (await permit(request, signal));
  let usage: Usage | null | undefined;
  try {
    const result = await call();
    usage = end && usageIn?.(result);
    return result;
  } finally {
    end?.(usage);
  }
}
