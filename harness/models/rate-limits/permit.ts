import { totalTokens, type Usage } from "../model.js";
import type { Target } from "../target.js";
import type { Environment } from "../transport/proxy.js";
import { leaseNamed } from "./lease.js";
import { type RateLimiter, rateLimitOf } from "./rate-limit.js";

/** Releases a permit. Without `usage`, the rate limit keeps the request's estimated token count. */
export type ReleasePermit = (usage?: Usage | null) => void;

/** Waits for the model's lease and rate limits. The wait is excluded from `clockSignal`'s working time. */
export type Permit = (request: () => string, signal: AbortSignal, clockSignal?: AbortSignal) => Promise<ReleasePermit>;

/** Undefined for a model whose calls never wait. */
export function permitOf(target: Target, env: Environment, rateLimiter?: RateLimiter): Permit | undefined {
  const lease = target.options.lease ? leaseNamed(target.options.lease, env) : undefined;
  const rateLimit = rateLimitOf(target, rateLimiter);
  if (!lease && !rateLimit) return undefined;
  return async (request, signal, clockSignal = signal) => {
    // Take the lease first. Calls that passed the rate limit and then queued for the lease would reach the endpoint in
    // a burst.
    const release = await lease?.(signal, clockSignal);
    const settle = await rateLimit?.(request, signal, clockSignal).catch((error: unknown) => {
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

/** Makes one call while holding a permit. */
export async function withPermit<T>(
  permit: Permit | undefined,
  request: () => string,
  signal: AbortSignal,
  call: () => Promise<T>,
  usageIn?: (result: T) => Usage | null,
): Promise<T> {
  const releasePermit = permit && (await permit(request, signal));
  let usage: Usage | null | undefined;
  try {
    const result = await call();
    usage = releasePermit && usageIn?.(result);
    return result;
  } finally {
    releasePermit?.(usage);
  }
}
