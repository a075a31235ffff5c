import { z } from "zod";
import type { Usage } from "./model.js";
import type { Prices, Quirks } from "./profiles.js";

/** An unreadable count is unknown. It does not spoil the reply. */
const amount = z.number().nonnegative().nullish().catch(null);

export const wireUsageSchema = z.object({
  prompt_tokens: amount,
  completion_tokens: amount,
  total_tokens: amount,
  prompt_tokens_details: z.object({ cached_tokens: amount, cache_write_tokens: amount }).nullish(),
  cache_read_input_tokens: amount,
  cache_creation_input_tokens: amount,
  cost: amount,
  is_byok: z.boolean().nullish(),
  cost_details: z.object({ upstream_inference_cost: amount }).nullish(),
});

export type WireUsage = z.infer<typeof wireUsageSchema>;

export function usageOf(wire: WireUsage | null, quirks: Quirks = {}): Usage | null {
  if (wire?.prompt_tokens == null || wire.completion_tokens == null) return null;
  const cacheRead = wire.prompt_tokens_details?.cached_tokens ?? wire.cache_read_input_tokens ?? 0;
  const cacheWrite = wire.prompt_tokens_details?.cache_write_tokens ?? wire.cache_creation_input_tokens ?? 0;
  const cached = cacheRead + cacheWrite;
  const excludesCache = quirks.promptExcludesCache || cached > wire.prompt_tokens;
  const input = excludesCache ? wire.prompt_tokens : wire.prompt_tokens - cached;
  // Reasoning is normally part of the completion count. Gemini bills it as output but shows it only in the total.
  const output = Math.max(wire.completion_tokens, (wire.total_tokens ?? 0) - input - cached);
  // No prompt is empty, so a server that reports only zeros has not counted.
  return input + cached + output === 0 ? null : { input, cacheRead, cacheWrite, output };
}

export function costOf(wire: WireUsage | null, usage: Usage | null, prices: Prices | undefined): number | null {
  // With the user's own provider key, OpenRouter's `cost` is only its fee.
  if (wire?.cost != null) return wire.cost + (wire.is_byok ? (wire.cost_details?.upstream_inference_cost ?? 0) : 0);
  if (!usage || !prices) return null;
  const { input, output, cacheRead = input, cacheWrite = input } = prices;
  return (
    (usage.input * input + usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite + usage.output * output) / 1e6
  );
}
