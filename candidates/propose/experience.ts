import type { Verdict } from "../../analysis/stats/effect.js";
import { plural } from "../../lib/text/wording.js";
import type { Manifest, Prediction } from "../manifest.js";
import { figuresText, RATIOS } from "./prediction.js";

export type Stage = "compare" | "screen" | "confirm";

/** A change that was tried, and what it did. It holds figures over all tasks, and nothing about any one of them. */
export interface Experience {
  id: string;
  candidate: string;
  run: string;
  stage: Stage;
  model: string;
  baseHash: string;
  /** The same for the same change to any harness. Null if it is not known how the control differed. */
  changeHash: string | null;
  patterns: string[];
  components: string[];
  /** Empty where holdout tasks were measured. */
  rationale: string;
  tasksRead: string[];
  tasks: number;
  verdict: Verdict;
  passRate: number;
  tokens: number | null;
  toolCalls: number | null;
  latency: number | null;
}

export interface Recalled {
  experience: Experience;
  similarity: number;
}

/** A change that gains no passes is still worth having if it saves this share of the tokens. */
const WORTHWHILE_SAVING = 0.05;
/** A proposer's own guess counts as much as a measurement on this many tasks. */
const PRIOR_TASKS = 10;
const OTHER_MODEL_WEIGHT = 0.25;

/** What is embedded: the trouble, the change, and the reason for it. */
export function experienceText(about: Pick<Experience, "patterns" | "components" | "rationale">): string {
  return [...about.patterns, ...about.components, about.rationale].join(" ").trim();
}

function cosine(a: readonly number[], b: readonly number[]): number {
  const dot = (left: readonly number[], right: readonly number[]): number =>
    left.reduce((sum, value, at) => sum + value * (right[at] ?? 0), 0);
  return dot(a, b) / (Math.sqrt(dot(a, a) * dot(b, b)) || 1);
}

/** Most similar first. `vectors` holds one for each experience, from the embedder that gave `query`. */
export function rankExperience(past: readonly Experience[], vectors: readonly number[][], query: number[]): Recalled[] {
  return past
    .map((experience, at) => ({ experience, similarity: Number(cosine(query, vectors[at] ?? []).toFixed(3)) }))
    .sort((a, b) => b.similarity - a.similarity || (a.experience.id < b.experience.id ? -1 : 1));
}

function isFailure({ verdict, passRate, tokens }: Experience): boolean {
  if (verdict === "better" || verdict === "worse") return verdict === "worse";
  return passRate <= 0 && (tokens ?? 1) > 1 - WORTHWHILE_SAVING;
}

/** The record of this change's failure on this model, unless it has also been shown better there. */
export function earlierFailure(past: readonly Experience[], changeHash: string, model: string): Experience | undefined {
  const tries = past.filter((one) => one.changeHash === changeHash && one.model === model);
  return tries.some(({ verdict }) => verdict === "better") ? undefined : tries.find(isFailure);
}

export function experienceSummary(experience: Experience): string {
  const { components, patterns, model, tasks, verdict } = experience;
  const change = `${components.join(", ")}${patterns.length > 0 ? ` for ${patterns.join(", ")}` : ""}`;
  const outcome = `${verdict}${isFailure(experience) ? ", failed" : ""}`;
  return `${change} on ${model}, ${plural(tasks, "task")}: ${figuresText(experience)} (${outcome})`;
}

export function citationOf({ experience, similarity }: Recalled): Manifest["citations"][number] {
  return { experience: experience.id, similarity, summary: experienceSummary(experience) };
}

/** The mean of a guess and of measurements of the same change, weighted by their tasks. Ratios are averaged as logs. */
export function predictFrom(prior: Prediction, tries: readonly Experience[], model: string): Prediction {
  const mean = (guess: number, measured: (one: Experience) => number | null): number => {
    let sum = guess * PRIOR_TASKS;
    let weights = PRIOR_TASKS;
    for (const one of tries) {
      const value = measured(one);
      const weight = value === null ? 0 : one.tasks * (one.model === model ? 1 : OTHER_MODEL_WEIGHT);
      sum += weight * (value ?? 0);
      weights += weight;
    }
    return sum / weights;
  };
  const predicted = { ...prior, passRate: Number(mean(prior.passRate, (one) => one.passRate).toFixed(3)) };
  for (const measure of RATIOS) {
    const log = mean(Math.log(prior[measure]), ({ [measure]: ratio }) => (ratio ? Math.log(ratio) : null));
    predicted[measure] = Number(Math.exp(log).toPrecision(3));
  }
  return predicted;
}
