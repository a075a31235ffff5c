import { z } from "zod";
import { InputError } from "../../lib/errors.js";
import { hashBytes } from "../../lib/hash.js";
import { retryOrThrow } from "./calls/retry.js";
import { addressOf, readKey, type Target } from "./target.js";
import type { Environment } from "./transport/proxy.js";
import { openTransport } from "./transport/transport.js";

export interface Embedder {
  /** Vectors can be compared only if their embedders have the same id. */
  id: string;
  embed(texts: readonly string[], signal?: AbortSignal): Promise<number[][]>;
}

export interface EmbeddingEndpoint {
  model: string;
  baseUrl: string;
  apiKeyEnv?: string;
  retries: number;
  env?: Environment;
}

const DIMENSIONS = 256;
const BATCH = 64;
const TIMEOUT_SECONDS = 120;

/** Feature hashing of words and of neighbouring pairs. It knows no synonyms. */
function hashedWords(text: string): number[] {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const pairs = words.slice(1).map((word, at) => `${words[at]} ${word}`);
  const vector = new Array<number>(DIMENSIONS).fill(0);
  for (const feature of new Set([...words, ...pairs])) {
    const bits = Number.parseInt(hashBytes(feature).slice(0, 8), 16);
    const at = (bits >>> 1) % DIMENSIONS;
    vector[at] = (vector[at] ?? 0) + (bits & 1 ? 1 : -1);
  }
  return vector;
}

/** Offline and deterministic. Stored vectors carry its id, so any change to it needs a new one. */
export const localEmbedder: Embedder = { id: "local-1", embed: async (texts) => texts.map(hashedWords) };

const answerSchema = z.object({
  data: z.array(z.object({ index: z.number().optional(), embedding: z.array(z.number()).min(1) })),
});

function vectorsIn(body: unknown, count: number): number[][] | null {
  const data = answerSchema.safeParse(body).data?.data ?? [];
  const vectors = data.toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding);
  return vectors.length === count && vectors.every(({ length }) => length === vectors[0]?.length) ? vectors : null;
}

/** An OpenAI-compatible `/embeddings`. A key is sent only if `apiKeyEnv` names one. */
export function endpointEmbedder({
  model,
  baseUrl,
  apiKeyEnv,
  retries,
  env = process.env,
}: EmbeddingEndpoint): Embedder {
  const url = URL.canParse(baseUrl) ? new URL(baseUrl) : null;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new InputError(
      "--embedding-url must be an http or https URL with no password, such as http://127.0.0.1:8000/v1.",
    );
  }
  const target: Target = {
    name: model,
    model,
    baseUrl: url,
    protocol: "chat",
    apiKeyEnv: apiKeyEnv ?? null,
    options: { timeout: TIMEOUT_SECONDS },
  };
  // This throws now if the key is missing.
  readKey(target, env);
  const transport = openTransport(target, env);

  async function embedBatch(input: readonly string[], signal = new AbortController().signal): Promise<number[][]> {
    const body = JSON.stringify({ model, input, encoding_format: "float" });
    for (let attempts = 1; ; attempts++) {
      const answer = await transport.fetch({ path: "embeddings", body }, signal);
      const vectors = "json" in answer && vectorsIn(answer.json, input.length);
      if (vectors) return vectors;
      const failure = "cause" in answer ? answer : transport.failure("it did not send one vector for each text");
      await retryOrThrow(
        { ...failure, detail: `no embeddings: ${failure.detail}` },
        target,
        { attempts, retries },
        signal,
      );
    }
  }

  return {
    id: `${model} at ${addressOf(target).replace(/(?<!\/)\/*$/, "/embeddings")}`,
    async embed(texts, signal) {
      const vectors: number[][] = [];
      for (let at = 0; at < texts.length; at += BATCH)
        vectors.push(...(await embedBatch(texts.slice(at, at + BATCH), signal)));
      return vectors;
    },
  };
}
