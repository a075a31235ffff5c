import type { TrialRow } from "../../analysis/rows.js";
import type { Harness } from "../../harness/config/harness.js";
import { isBuiltin } from "../../harness/models/builtin/variants.js";
import { type Embedder, endpointEmbedder } from "../../harness/models/embeddings.js";
import type { Model, ModelSource } from "../../harness/models/model.js";
import { resolveModel } from "../../harness/models/resolve.js";
import { InputError } from "../../lib/errors.js";
import { listed } from "../../lib/text/wording.js";
import { loadHarnesses, splitModel } from "../harnesses.js";
import { settingsOf } from "../options.js";
import { required } from "../questions/study.js";
import { readSource, type Source, type SourceOptions } from "../results/source.js";
import { findTasks } from "../tasks/find-tasks.js";
import { proposeCandidates } from "./propose.js";

export interface EmbeddingOptions {
  /** With `embeddingUrl`, an OpenAI-compatible endpoint in place of the local embedding. */
  embeddingModel?: string;
  embeddingUrl?: string;
  embeddingKeyEnv?: string;
}

/** The options of `propose`. */
export interface ProposeOptions extends SourceOptions, EmbeddingOptions {
  harness?: string;
  /** Without one, the rules propose. `baseUrl` and `apiKeyEnv` are this model's. */
  proposerModel?: string;
  /** The most candidates to write. 3 by default. */
  count?: number;
}

export function embedderOf(options: EmbeddingOptions & SourceOptions): Embedder | undefined {
  const { embeddingModel, embeddingUrl, embeddingKeyEnv: apiKeyEnv } = options;
  if ((embeddingModel ?? embeddingUrl ?? apiKeyEnv) === undefined) return undefined;
  const model = required(embeddingModel, "--embedding-model");
  const baseUrl = required(embeddingUrl, "--embedding-url");
  return endpointEmbedder({ model, baseUrl, apiKeyEnv, retries: settingsOf(options).retries });
}

export function proposerSource(name: string, options: SourceOptions): ModelSource {
  if (isBuiltin(name)) {
    throw new InputError(
      "builtin is no language model, and cannot propose. Leave out --proposer-model to use the rules.",
    );
  }
  const onWarning = (message: string): void => options.onEvent?.({ kind: "warning", message });
  return resolveModel(name, { ...settingsOf(options), onWarning });
}

async function openProposer(name: string, options: ProposeOptions): Promise<Model> {
  const source = proposerSource(name, options);
  await source.probe(options.signal ?? new AbortController().signal);
  return source.open(0);
}

/** The harness's own trials, found by hash or else by label. If it has none, all trials are used. */
function rowsOf({ name, hash }: Harness, { rows, stored, context }: Source, options: ProposeOptions): TrialRow[] {
  const arms = stored?.arms.filter(({ harnessHash }) => harnessHash === hash).map(({ harness }) => harness) ?? [];
  const labels = arms.length > 0 ? arms : [name];
  const own = rows.filter(({ harness }) => labels.includes(harness));
  const warn = (message: string): void => options.onEvent?.({ kind: "warning", message });
  if (own.length === 0) warn(`${context.source} has no trial of ${name}, so the evidence is from other harnesses.`);
  else if (arms.length === 0 && stored?.kind === "run") warn(`${name} has changed since ${context.source} was run.`);
  return own.length > 0 ? own : rows;
}

/** Writes candidates for a harness from the trajectories in `from`. It runs no trial. */
export async function propose(options: ProposeOptions): ReturnType<typeof proposeCandidates> {
  const { proposerModel, count = 3, signal, onEvent } = options;
  const from = required(options.from, "--from");
  const { reference, model } = splitModel(required(options.harness, "--harness"), settingsOf(options).store);
  if (!Number.isInteger(count) || count < 1) throw new InputError("--count must be a whole number, 1 or more.");
  const settings = settingsOf(options);
  const { store } = settings;
  const embedder = embedderOf(options);
  const [harness] = (await loadHarnesses([reference], store)) as [Harness];
  const source = await readSource(from, { ...options, model: model ?? options.model });
  for (const message of source.context.notices) onEvent?.({ kind: "warning", message });
  const rows = new Set(rowsOf(harness, source, options));
  const models = [...new Set([...rows].map(({ model }) => model))];
  if (models.length > 1) throw new InputError(`${from} has trials on ${listed(models)}. Choose one with --model.`);

  // The bundled tasks say nothing about results from other tasks.
  const ran = new Set(source.rows.map(({ task }) => task));
  const { tasks } = await findTasks(settings, { signal, onEvent });
  const proposed = await proposeCandidates({
    store,
    source,
    embedder,
    count,
    signal,
    onEvent,
    harness: reference,
    keep: (row) => rows.has(row),
    tasks: settings.tasks.length > 0 ? tasks : tasks.filter(({ name }) => ran.has(name)),
    proposer: proposerModel === undefined ? undefined : await openProposer(proposerModel, options),
    proposerName: proposerModel,
    model: models[0] ?? "",
  });
  if (proposed.diagnosis.trajectories > 0) return proposed;
  throw new InputError(`${from} has no trajectory outside the holdout, so there is nothing to propose from.`);
}
