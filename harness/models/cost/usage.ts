import { z } from "zod";
import type { Usage } from "../model.js";
import { count, maybe } from "../protocols/lenient.js";

/** What a reply says of its own bill. */
export interface ReportedUsage {
  tokens: Usage | null;
  costUsd: number | null;
  /** Further billed units, by their names in the price list, such as `cache_write_1h_tokens`. */
  units?: Record<string, number>;
  /** What else decides the price, such as `service_tier`. */
  priceContext?: Record<string, string>;
}

/** The fields in which OpenRouter states a cost, beside the counts of any protocol. */
export const costSchema = z.object({
  cost: count,
  is_byok: maybe(z.boolean()),
  cost_details: maybe(z.object({ upstream_inference_cost: count })),
});

export function reportedCost({ cost, is_byok, cost_details }: z.infer<typeof costSchema>): number | null {
  if (cost == null) return null;
  // With the user's own provider key, OpenRouter's `cost` is only its fee.
  return cost + (is_byok ? (cost_details?.upstream_inference_cost ?? 0) : 0);
}

/** No prompt is empty, so a server that reports only zeros has not counted. */
export function unlessZero(usage: Usage): Usage | null {
  return usage.input + usage.cacheRead + usage.cacheWrite + usage.output === 0 ? null : usage;
}

/** Counts as OpenAI's protocols give them, where `prompt` should include what was read from or written to the cache. */
export interface OverlappingCounts {
  prompt: number | null | undefined;
  completion: number | null | undefined;
  total: number | null | undefined;
  cacheRead: number;
  cacheWrite: number;
}

/** Proxies for Claude may leave cache writes out of the prompt's count, or reads too. The sums show which. */
function freshInput(prompt: number, beyondPrompt: number, { cacheRead, cacheWrite }: OverlappingCounts): number {
  if (cacheRead > prompt || beyondPrompt === cacheRead + cacheWrite) return prompt;
  if (cacheRead + cacheWrite > prompt || beyondPrompt === cacheWrite) return prompt - cacheRead;
  return prompt - cacheRead - cacheWrite;
}

export function separateCounts(counts: OverlappingCounts, promptExcludesCache = false): Usage | null {
  const { prompt, completion, cacheRead, cacheWrite } = counts;
  if (prompt == null || completion == null) return null;
  const total = counts.total ?? 0;
  const input = promptExcludesCache ? prompt : freshInput(prompt, total - completion - prompt, counts);
  // Reasoning is normally part of the completion count. Gemini bills it as output but shows it only in the total.
  const output = Math.max(completion, total - input - cacheRead - cacheWrite);
  return unlessZero({ input, cacheRead, cacheWrite, output });
}
