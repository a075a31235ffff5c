import { totalTokens, type Usage } from "../model.js";
import type { Target } from "../target.js";
import type { Environment } from "../transport/proxy.js";
import { leaseNamed } from "./lease.js";
import { type Pacer, paceOf } from "./rate-limit.js";

/** Ends a call's turn. With no usage, the estimate of its request stands. */
export type EndTurn = (usage?: Usage | null) => void;

/** Waits for the model's lease and its rate limits. The wait is counted under `tally`. */
export type Turn = (request: () => string, signal: AbortSignal, tally?: AbortSignal) => Promise<EndTurn>;

/** Undefined for a model whose calls never wait. */
export function turnOf(target: Target, env: Environment, pacer?: Pacer): Turn | undefined {
  const lease = target.options.lease ? leaseNamed(target.options.lease, env) : undefined;
  const pace = paceOf(target, pacer);
  if (!lease && !pace) return undefined;
  return async (request, signal, tally = signal) => {
    // The lease comes first. Calls that were paced and then queued for it would reach the endpoint in a bunch.
    const release = await lease?.(signal, tally);
    const settle = await pace?.(request, signal, tally).catch((error: unknown) => {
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
export async function inTurn<T>(
  turn: Turn | undefined,
  request: () => string,
  signal: AbortSignal,
  call: () => Promise<T>,
  usageIn?: (result: T) => Usage | null,
): Promise<T> {
  const end = turn && (await turn(request, signal));
  let usage: Usage | null | undefined;
  try {
    const result = await call();
    usage = end && usageIn?.(result);
    return result;
  } finally {
    end?.(usage);
  }
}
