import { z } from "zod";
import { THINKING } from "./model.js";
import { LOOP_PROTOCOLS } from "./protocols/registry.js";

const price = z.number().nonnegative();

const pricesSchema = z.strictObject({
  input: price.describe("For fresh input"),
  output: price.describe("For output"),
  cacheRead: price.optional().describe("For input read from the cache; by default, the price of `input`"),
  cacheWrite: price.optional().describe("For input written to the cache; by default, the price of `input`"),
  image: price.optional().describe("US dollars for one image, in place of the price of its tokens"),
});

const quirksSchema = z
  .strictObject({
    maxTokensField: z
      .enum(["max_tokens", "max_completion_tokens"])
      .describe(
        "The field that caps a reply. Set `max_completion_tokens` if the server refuses `max_tokens` without saying so",
      ),
    refusesTemperature: z.boolean().describe("The server refuses `temperature`"),
    refusesStreamOptions: z.boolean().describe("The server refuses `stream_options`"),
    refusesReasoning: z.boolean().describe("The server refuses its own reasoning when that is sent back"),
    promptExcludesCache: z.boolean().describe("The server leaves cached tokens out of `prompt_tokens`"),
    cacheMarks: z
      .boolean()
      .describe(
        "The server caches only what `cache_control` marks. It is on in the Messages protocol, where `false` turns caching off",
      ),
    truncatesSilently: z.boolean().describe("The server cuts a long prompt without an error"),
    bearerOnly: z.boolean().describe("The server reads the key only from `Authorization: Bearer`, in every protocol"),
    refusesSchema: z.boolean().describe("The server refuses or mishandles a schema for the reply, so none is sent"),
  })
  .partial();

const fieldsSchema = z
  .record(z.string(), z.json())
  .refine((body) => !["model", "messages", "input", "contents", "tools", "stream"].some((key) => key in body), {
    error: "cannot set model, messages, input, contents, tools or stream",
  });

const modelOptionsSchema = z
  .strictObject({
    protocol: z
      .enum(LOOP_PROTOCOLS)
      .describe("The API to speak; `chat` by default. A shipped profile keeps its own when you change its `baseUrl`"),
    contextWindow: z
      .int()
      .positive()
      .describe(
        "In tokens. By default it comes from the price list, or from the server: `/models` on OpenRouter and vLLM, `/api/ps` on Ollama and `/props` on llama.cpp",
      ),
    maxOutputTokens: z
      .int()
      .positive()
      .describe(
        "The cap on a reply, sent only when set. The Messages protocol requires one, which is by default 32,000, or a quarter of a smaller window",
      ),
    temperature: z.number().nonnegative().describe("Sent only when set"),
    prices: pricesSchema.describe("US dollars for a million tokens"),
    quirks: quirksSchema.describe("Ways in which the server departs from its protocol"),
    extraBody: fieldsSchema.describe(
      "More fields for each request, such as `reasoning_effort`. The usual ones work in every protocol",
    ),
    thinking: z
      .partialRecord(z.enum(THINKING), fieldsSchema)
      .describe(
        "The request fields for each level of thinking (`off`, `low`, `medium`, `high`), in place of the shipped ones",
      ),
    lease: z
      .string()
      .trim()
      .min(1)
      .nullable()
      .describe(
        "Models that name the same lease take turns, as when they share a GPU. `null` takes away the profile's",
      ),
    requestsPerMinute: z
      .number()
      .positive()
      .nullable()
      .describe("A rate limit for each model, over all of a run's processes. `null` takes away the profile's"),
    tokensPerMinute: z.number().positive().nullable().describe("The same kind of limit, on tokens"),
    timeout: z
      .number()
      .positive()
      .max(86_400)
      .describe("Seconds without a byte before an attempt is given up; 900 by default"),
  })
  .partial();

export const profileSchema = modelOptionsSchema.extend({
  baseUrl: z
    .url({ protocol: /^https?$/, error: "must be a URL such as http://127.0.0.1:8000/v1" })
    .optional()
    .describe("The endpoint, without `/chat/completions`"),
  apiKeyEnv: z
    .string()
    .min(1)
    .nullable()
    .optional()
    .describe("The variable that holds the key, or `null` for none. `--api-key-env` overrides it"),
  models: z
    .record(z.string(), modelOptionsSchema)
    .optional()
    .describe(
      "Any of these keys but `baseUrl` and `apiKeyEnv`, under a model's name or a prefix such as `qwen*`. The most specific wins",
    ),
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
