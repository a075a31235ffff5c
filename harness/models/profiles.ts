import { z } from "zod";
import { THINKING } from "./model.js";
import { LOOP_PROTOCOLS } from "./protocols/registry.js";

const price = z.number().nonnegative();

/** US dollars for a million tokens. Cached tokens with no price of their own are charged as fresh input. */
const pricesSchema = z.strictObject({
  input: price,
  output: price,
  cacheRead: price.optional(),
  cacheWrite: price.optional(),
  /** US dollars for one image, in place of the price of its tokens. */
  image: price.optional(),
});

const quirksSchema = z
  .strictObject({
    maxTokensField: z.enum(["max_tokens", "max_completion_tokens"]),
    refusesTemperature: z.boolean(),
    refusesStreamOptions: z.boolean(),
    /** The server rejects its own reasoning when that is sent back. */
    refusesReasoning: z.boolean(),
    /** `prompt_tokens` counts fresh input only. */
    promptExcludesCache: z.boolean(),
    /** Whether to send `cache_control` marks. By default only the Messages protocol has them. */
    cacheMarks: z.boolean(),
    /** A prompt that is too long is cut, with no error. */
    truncatesSilently: z.boolean(),
    /** The key goes in `Authorization` in every protocol. */
    bearerOnly: z.boolean(),
    /** No schema for the reply is sent. */
    refusesSchema: z.boolean(),
  })
  .partial();

const fieldsSchema = z
  .record(z.string(), z.json())
  .refine((body) => !["model", "messages", "input", "contents", "tools", "stream"].some((key) => key in body), {
    error: "cannot set model, messages, input, contents, tools or stream",
  });

const modelOptionsSchema = z
  .strictObject({
    protocol: z.enum(LOOP_PROTOCOLS),
    contextWindow: z.int().positive(),
    maxOutputTokens: z.int().positive(),
    temperature: z.number().nonnegative(),
    prices: pricesSchema,
    quirks: quirksSchema,
    extraBody: fieldsSchema,
    /** The request fields for a level of thinking, in place of the shipped ones. */
    thinking: z.partialRecord(z.enum(THINKING), fieldsSchema),
    /** Models that name the same lease take turns. Null takes away the profile's. */
    lease: z.string().trim().min(1).nullable(),
    /** Limits for each model, over all of a run's processes. Null takes away the profile's. */
    requestsPerMinute: z.number().positive().nullable(),
    tokensPerMinute: z.number().positive().nullable(),
    /** Seconds of silence after which an attempt is given up. */
    timeout: z.number().positive().max(86_400),
  })
  .partial();

export const profileSchema = modelOptionsSchema.extend({
  baseUrl: z.url({ protocol: /^https?$/, error: "must be a URL such as http://127.0.0.1:8000/v1" }).optional(),
  /** Null takes away a shipped profile's key. */
  apiKeyEnv: z.string().min(1).nullable().optional(),
  /** By model name, or by a prefix that ends in `*`. */
  models: z.record(z.string(), modelOptionsSchema).optional(),
});

export type Profile = z.infer<typeof profileSchema>;
export type ModelOptions = z.infer<typeof modelOptionsSchema>;
export type Prices = z.infer<typeof pricesSchema>;
export type Quirks = z.infer<typeof quirksSchema>;

/** Their options are hashed to guard a resume, so a changed one stops stored runs from resuming. */
export const shippedProfiles: Readonly<Record<string, Profile>> = {
  openai: {
    baseUrl: "https://api.openai.com/v1",
    apiKeyEnv: "OPENAI_API_KEY",
    protocol: "responses",
    quirks: { maxTokensField: "max_completion_tokens" },
  },
  anthropic: { baseUrl: "https://api.anthropic.com/v1", apiKeyEnv: "ANTHROPIC_API_KEY", protocol: "messages" },
  gemini: { baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai", apiKeyEnv: "GEMINI_API_KEY" },
  openrouter: {
    baseUrl: "https://openrouter.ai/api/v1",
    apiKeyEnv: "OPENROUTER_API_KEY",
    models: { "anthropic/*": { quirks: { cacheMarks: true } } },
  },
  ollama: { baseUrl: "http://127.0.0.1:11434/v1", quirks: { truncatesSilently: true } },
  vllm: { baseUrl: "http://127.0.0.1:8000/v1" },
  "llama.cpp": { baseUrl: "http://127.0.0.1:8080/v1" },
};

/** The variables from which the shipped profiles and the user's own take their keys. */
export function keyVariables(own: Readonly<Record<string, Profile>>): string[] {
  const profiles = [...Object.values(shippedProfiles), ...Object.values(own)];
  return [...new Set(profiles.flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []))];
}

function overlay(base: ModelOptions, over: ModelOptions): ModelOptions {
  return {
    ...base,
    ...over,
    quirks: { ...base.quirks, ...over.quirks },
    extraBody: { ...base.extraBody, ...over.extraBody },
    ...(over.thinking && { thinking: { ...base.thinking, ...over.thinking } }),
  };
}

/** The entries of a `models` table that apply to a model, the most specific last. */
function entriesFor(model: string, table: Record<string, ModelOptions>): ModelOptions[] {
  const reach = (key: string): number => (key === model ? Number.MAX_SAFE_INTEGER : key.length);
  return Object.entries(table)
    .filter(([key]) => key === model || (key.endsWith("*") && model.startsWith(key.slice(0, -1))))
    .sort(([a], [b]) => reach(a) - reach(b))
    .map(([, options]) => options);
}

/** What a stack of profiles says about one model. Later profiles override earlier ones, key by key. */
export function optionsFor(model: string, profiles: readonly Profile[]): ModelOptions {
  return profiles
    .flatMap(({ baseUrl: _url, apiKeyEnv: _key, models = {}, ...options }) => [options, ...entriesFor(model, models)])
    .reduce(overlay, {});
}
