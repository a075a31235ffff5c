/** What a list of runs says of each: the question that it was last asked, its arms, and what `--from` would answer. */

import { isDeepStrictEqual } from "node:util";
import { answerAblation } from "../experiments/questions/ablate.js";
import { compareSource } from "../experiments/questions/compare.js";
import { gateSource } from "../experiments/questions/gate.js";
import { answerLeaderboard } from "../experiments/questions/leaderboard.js";
import { sweepSource } from "../experiments/questions/sweep.js";
import type { Question } from "../experiments/results/run-notes.js";
import { rerunName, rerunOf, type Source, sourceOfRun } from "../experiments/results/source.js";
import { InputError } from "../lib/errors.js";
import type { RunNotes } from "../store/journal/records.js";
import type { StoreView, ViewedRun } from "../store/store-view.js";
import { attributionReport } from "./ablation/attribution.js";
import { benchmarkReport } from "./benchmark/benchmark.js";
import { compareReport } from "./compare/compare.js";
import { gateReport } from "./gate/gate.js";
import { gapsReport } from "./leaderboard/gaps.js";
import { transferReport } from "./transfer/transfer.js";

/** `benchmark` stands for any results that were asked no question, such as another tool's. */
export type RunQuestion = Question | "leaderboard" | "benchmark";

export interface RunAnswer {
  question: RunQuestion;
  /** Null for a question that has no control. */
  control: string | null;
  /** The labels of the arms that the question is about, with the control first. */
  arms: string[];
  /** The answer in a word, such as `reject` or `better`. Null where the question has no such word, or no answer. */
  verdict: string | null;
  /** The first sentences of the report, or why there is no answer. */
  answer: string;
}

type Headline = Pick<RunAnswer, "verdict" | "answer">;

const HEADLINES: Record<RunQuestion, (source: Source) => Promise<Headline | null>> = {
  async compare(source) {
    const finding = await compareSource(source, {});
    // Of several treatments, the first one's verdict is not the run's.
    const verdict = finding?.comparisons.length === 1 ? finding.verdict : null;
    return finding && { verdict, answer: compareReport(finding, source.context).answer };
  },
  async gate(source) {
    const { finding, context } = await gateSource(source, {});
    return finding && { verdict: finding.decision, answer: gateReport(finding, context).answer };
  },
  async ablate(source) {
    const finding = answerAblation(source, {});
    return finding && { verdict: null, answer: attributionReport(finding, source.context).answer };
  },
  async sweep(source) {
    const finding = sweepSource(source, {});
    return finding && { verdict: finding.classification, answer: transferReport(finding, source.context).answer };
  },
  async leaderboard(source) {
    const finding = answerLeaderboard(source, undefined, true);
    return finding && { verdict: null, answer: gapsReport(finding, source.context).answer };
  },
  async benchmark(source) {
    return { verdict: null, answer: benchmarkReport(source.rows, source.context).answer };
  },
};

/** The question that a run was asked last. */
export function questionOf(notes: RunNotes): RunQuestion {
  const { asked } = notes;
  if (!asked) return notes.leaderboard ? "leaderboard" : "benchmark";
  const questions = ["gate", "ablate", "sweep", "compare"] as const;
  const latest = questions.find((question) => isDeepStrictEqual(notes[question], asked));
  if (latest) return latest;
  // A run that recorded only `asked` shows its question by what else it noted.
  if (notes.policy) return "gate";
  if (notes.ablation) return "ablate";
  return asked.sourceModel ? "sweep" : "compare";
}

function armsOf({ notes, context }: Source): string[] {
  if (notes.asked) return [notes.asked.control, ...notes.asked.treatments];
  const arms = context.arms ?? [];
  const isOneModel = arms.every(({ model }) => model === arms[0]?.model);
  return arms.map(({ harness, model }) => (isOneModel ? harness : `${harness}@${model}`));
}

async function headlineOf(question: RunQuestion, source: Source): Promise<Headline> {
  if (source.rows.length === 0) return { verdict: null, answer: "No trial has ended." };
  try {
    return (await HEADLINES[question](source)) ?? { verdict: null, answer: "Too few trials were graded to answer." };
  } catch (error) {
    if (error instanceof InputError) return { verdict: null, answer: error.message };
    throw error;
  }
}

/** A run that is under way is unfinished even between two batches, when no planned trial is missing. */
export function sourceOfViewed(run: ViewedRun, models: readonly string[] = []): Source {
  const { trials, planned } = run.overview;
  const progress = planned === null ? "" : `, with ${trials} of ${planned} trials ended`;
  const halted = `This run is under way${progress}. Its figures will move, and verdicts hold only for a finished run.`;
  return sourceOfRun(run.running ? { ...run, notes: { ...run.notes, halted } } : run, models);
}

/** It writes nothing, and works on a run that is under way. `view` comes from `viewStore(store)`. */
export async function answerRun(view: StoreView, name: string): Promise<RunAnswer> {
  const run = await view.run(name);
  const source = sourceOfViewed(run);
  const question = questionOf(source.notes);
  const rerun = question === "gate" && run.kind === "run" ? await view.journalled(rerunName(name)) : null;
  if (rerun) source.rerun = rerunOf(rerun);
  const control = source.notes.asked?.control ?? null;
  return { question, control, arms: armsOf(source), ...(await headlineOf(question, source)) };
}
