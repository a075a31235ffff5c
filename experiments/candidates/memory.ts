import type { Comparison } from "../../analysis/compare/compare.js";
import type { Diagnosis } from "../../analysis/patterns/diagnosis.js";
import { type Candidate, lineageOf, type Places, readCandidates } from "../../candidates/candidate.js";
import {
  type Experience,
  experienceText,
  type Recalled,
  rankExperience,
  type Stage,
} from "../../candidates/propose/experience.js";
import type { Embedder } from "../../harness/models/embeddings.js";
import { hashBytes, hashJson } from "../../lib/hash.js";
import { readVectors, writeExperience, writeVectors } from "../../store/database/experience.js";
import { candidatePlaces } from "../../store/paths.js";

export interface Measurement {
  candidate: Candidate;
  comparison: Comparison;
  stage: Stage;
  run: string;
  model: string;
  /** The control's hash. The control is the candidate's base, or another candidate of that base. */
  baseHash: string;
}

/** What the candidate changes in the control, by component. Null if the control does not share the candidate's base. */
function changeFrom(places: Places, { manifest }: Candidate, controlHash: string): Record<string, string> | null {
  if (controlHash === manifest.base.hash) return manifest.componentHashes;
  const control = readCandidates(places).find(
    (other) => other.manifest.hash === controlHash && other.manifest.base.hash === manifest.base.hash,
  )?.manifest.componentHashes;
  if (!control) return null;
  const components = Object.keys({ ...control, ...manifest.componentHashes }).sort();
  const differing = components.filter((key) => control[key] !== manifest.componentHashes[key]);
  return Object.fromEntries(differing.map((key) => [key, manifest.componentHashes[key] ?? "as in the base"]));
}

/** One record for a candidate, run and stage, however often it is called. Nothing about a single task is kept. */
export async function recordExperience(store: string, measurement: Measurement): Promise<Experience> {
  const { candidate, comparison, stage, run, model, baseHash } = measurement;
  const places = candidatePlaces(store);
  const change = changeFrom(places, candidate, baseHash);
  const components = Object.keys(change ?? candidate.manifest.componentHashes);
  const steps = lineageOf(places, candidate)
    .map(({ manifest }) => manifest)
    .filter((step) => !step.prunedFrom && (step.parent ?? step).components.some((one) => components.includes(one)));
  const figuresOnly = stage === "confirm" || comparison.holdout !== null;
  const experience: Experience = {
    id: `e-${hashJson([candidate.id, run, stage]).slice(0, 8)}`,
    candidate: candidate.id,
    run,
    stage,
    model,
    baseHash,
    components,
    changeHash: change && hashJson(change),
    patterns: [...new Set(steps.flatMap(({ evidence }) => evidence.map(({ pattern }) => pattern)))],
    rationale: figuresOnly ? "" : steps.map(({ rationale }) => rationale).join(" "),
    tasksRead: figuresOnly ? [] : candidate.manifest.tasksRead,
    tasks: comparison.passRate.tasks,
    verdict: comparison.verdict,
    passRate: comparison.passRate.delta,
    tokens: comparison.tokens?.ratio ?? null,
    toolCalls: comparison.toolCalls?.ratio ?? null,
    latency: comparison.latency?.ratio ?? null,
  };
  await writeExperience(store, experience);
  return experience;
}

/**
 * Ranks experience by its similarity to a diagnosis. Vectors are cached for each embedder, so a record is embedded once
 * and vectors from different embedders are never compared.
 */
export async function recall(
  store: string,
  experiences: readonly Experience[],
  { patterns }: Diagnosis,
  embedder: Embedder,
  signal?: AbortSignal,
): Promise<Recalled[]> {
  if (experiences.length === 0) return [];
  const queryText = patterns.map(({ name, component }) => `${name} ${component}`).join(" ");
  const [query = []] = await embedder.embed([queryText || "no pattern"], signal);
  const known = await readVectors(store, embedder.id);
  const texts = experiences.map(experienceText);
  // A vector of another length means that the server now has another model under the same name.
  const missing = [...new Set(texts)].filter((text) => known.get(hashBytes(text))?.length !== query.length);
  const embedded = await embedder.embed(missing, signal);
  const fresh = new Map(missing.map((text, at) => [hashBytes(text), embedded[at] ?? []]));
  if (fresh.size > 0) await writeVectors(store, embedder.id, fresh);
  const vectors = texts.map(hashBytes).map((hash) => fresh.get(hash) ?? known.get(hash) ?? []);
  return rankExperience(experiences, vectors, query);
}
