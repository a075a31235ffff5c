import { createRequire } from "node:module";
import type * as PriceList from "@pydantic/genai-prices";
import { type Charge, promptTokens, type Usage } from "../model.js";
import type { Prices } from "../profiles.js";
import type { Target } from "../target.js";
import type { ReportedUsage } from "./usage.js";

/** The price list's name for each hosted profile. It still applies when the profile points at a proxy. */
const PROVIDERS: Readonly<Record<string, string>> = {
  openai: "openai",
  anthropic: "anthropic",
  gemini: "google",
  openrouter: "openrouter",
};

/** The list is a megabyte of data that ships in the package. It is loaded at first use, and never fetched. */
const priceList = (): typeof PriceList => createRequire(import.meta.url)("@pydantic/genai-prices");

/** The provider is known from the address or the profile, and never from the name: a local copy of a model is not billed. */
function lookUp(target: Target, usage: PriceList.Usage, priceContext?: PriceList.PriceContext) {
  const { baseUrl, server = "", model } = target;
  const byAddress = baseUrl.protocol === "https:" && priceList().findProvider({ providerApiUrl: addressOf(baseUrl) });
  const providerId = byAddress ? byAddress.id : PROVIDERS[server];
  if (!providerId) return null;
  return priceList().calcPrice(usage, model.replace(/^models\//, ""), { providerId, priceContext });
}

const addressOf = ({ origin, pathname }: URL): string => origin + pathname;

function listedCost(target: Target, tokens: Usage, { units, priceContext }: ReportedUsage): number | null {
  const usage = {
    input_tokens: promptTokens(tokens),
    cache_read_tokens: tokens.cacheRead,
    cache_write_tokens: tokens.cacheWrite,
    output_tokens: tokens.output,
    ...units,
  };
  try {
    const found = lookUp(target, usage, priceContext);
    return found && Object.keys(found.model_price).length > 0 ? found.total_price : null;
  } catch {
    // The list refuses counts that contradict each other. The reply is still good, and its cost is unknown.
    return null;
  }
}

function ownCost(tokens: Usage, { input, output, cacheRead = input, cacheWrite = input }: Prices): number {
  const prompt = tokens.input * input + tokens.cacheRead * cacheRead + tokens.cacheWrite * cacheWrite;
  return (prompt + tokens.output * output) / 1e6;
}

/** A call's cost is what the provider reported, else what the user's prices give, else the list's, else unknown. */
export function chargeFor(target: Target, reported: ReportedUsage | null): Charge {
  const usage = reported?.tokens ?? null;
  if (reported?.costUsd != null) return { usage, costUsd: reported.costUsd };
  if (!reported || !usage) return { usage, costUsd: null };
  const { prices } = target.options;
  return { usage, costUsd: prices ? ownCost(usage, prices) : listedCost(target, usage, reported) };
}

/** What a call with these counts would cost, or null if the model has no known price. */
export function priceOf(target: Target, tokens: Usage): number | null {
  return chargeFor(target, { tokens, costUsd: null }).costUsd;
}

export function listedContextWindow(target: Target): number | null {
  return lookUp(target, {})?.model.context_window ?? null;
}
