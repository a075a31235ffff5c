export interface Variant {
  contextWindow: number;
  /** A factor on the effort after which it gives up. */
  persistence: number;
  /** How it differs from plain builtin, to end a sentence. */
  difference: string | null;
}

/** One repairer with different settings, so that a sweep has something real to run offline. */
export const VARIANTS: ReadonlyMap<string, Variant> = new Map([
  ["builtin", { contextWindow: 128_000, persistence: 1, difference: null }],
  ["builtin-hasty", { contextWindow: 128_000, persistence: 0.25, difference: "a quarter of the patience" }],
  ["builtin-4k", { contextWindow: 4000, persistence: 1, difference: "a context window of 4,000 tokens" }],
]);

export function isBuiltin(model: string): boolean {
  return VARIANTS.has(model);
}
