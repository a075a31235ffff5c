import type { Diagnosis, Trajectory } from "../../analysis/patterns/diagnosis.js";
import type { TrialRow } from "../../analysis/rows.js";
import type { Task } from "../../benchmark/task.js";
import { originOf } from "../../candidates/create.js";
import { chooseFailures } from "../../candidates/propose/digest.js";
import { proposeByModel } from "../../candidates/propose/model-proposer.js";
import type { Proposed, Situation } from "../../candidates/propose/proposal.js";
import { proposeByRules } from "../../candidates/propose/rule-proposer.js";
import { type Embedder, localEmbedder } from "../../harness/models/embeddings.js";
import type { Model } from "../../harness/models/model.js";
import { readExperience, writeSkipped } from "../../store/database/experience.js";
import { candidatePlaces, createStore } from "../../store/paths.js";
import type { Observers } from "../options.js";
import { diagnoseSource } from "../questions/diagnose.js";
import type { Source } from "../results/source.js";
import { trajectoriesOf, trialsIn } from "../results/trajectories.js";
import { recall } from "./memory.js";

export interface ProposalRequest extends Observers {
  store: string;
  /** A name, a path or a candidate's id. */
  harness: string;
  source: Source;
  /** Which rows to learn from. It cannot let a holdout task in. */
  keep?(row: TrialRow): boolean;
  /** Used to flag a candidate that names one of these tasks or quotes its tests. */
  tasks?: readonly Task[];
  /** Without one, the rules propose. */
  proposer?: Model;
  proposerName?: string;
  embedder?: Embedder;
  count: number;
  /** The name of the model under test. */
  model: string;
}

/** A task that any row or its own file holds out is held out in every row. */
function holdoutOf({ source, tasks = [] }: ProposalRequest): Set<string> {
  const splits = [
    ...(source.stored ?? source.results).rows,
    ...tasks.map(({ name, split }) => ({ task: name, split })),
  ];
  return new Set(splits.filter(({ split }) => split?.trim().toLowerCase() === "holdout").map(({ task }) => task));
}

/** Writes up to `count` candidates, and leaves the harness itself alone. Nothing of a holdout task is read. */
export async function proposeCandidates(request: ProposalRequest): Promise<Proposed & { diagnosis: Diagnosis }> {
  const { store, source, tasks = [], proposer, proposerName = "model", count, model, signal } = request;
  const places = candidatePlaces(store);
  const origin = await originOf(places, request.harness);
  const holdout = holdoutOf(request);
  const keep = (row: TrialRow): boolean => !holdout.has(row.task) && (request.keep?.(row) ?? true);
  const trials = trialsIn(source).filter(({ row }) => keep(row));
  const diagnosis = await diagnoseSource(source, store, keep);
  if (diagnosis.trajectories === 0) return { candidates: [], skipped: [], diagnosis };

  // An earlier proposer may have quoted a task that is now held out. So its rationale is kept only if every task that
  // it read is still among the search tasks.
  const searchTasks = new Set(trials.map(({ row }) => row.task));
  const experiences = (await readExperience(store)).map((one) =>
    one.tasksRead.every((task) => searchTasks.has(task)) ? one : { ...one, rationale: "", tasksRead: [] },
  );
  const recalled = await recall(store, experiences, diagnosis, request.embedder ?? localEmbedder, signal);
  const taskNames = source.rows.map(({ task }) => task);
  const situation: Situation = { places, origin, model, diagnosis, recalled, tasks, taskNames };
  createStore(store);

  if (!proposer) {
    const graded = trials.filter(({ row }) => row.passed !== null);
    const failureRate = graded.filter(({ row }) => !row.passed).length / (graded.length || 1);
    return { ...(await proposeByRules(situation, count, failureRate)), diagnosis };
  }
  const shown = new Set(chooseFailures(trials, diagnosis).map(({ row }) => row));
  const failures: Trajectory[] = [];
  for await (const failure of trajectoriesOf(source, store, (row) => shown.has(row))) failures.push(failure);
  const proposed = await proposeByModel(situation, count, {
    name: proposerName,
    model: proposer,
    failures,
    signal: signal ?? new AbortController().signal,
    onSkipped: (skipped) => writeSkipped(store, proposerName, origin.harness.name, skipped),
  });
  return { ...proposed, diagnosis };
}
