import { CHARACTERS_PER_TOKEN } from "../../harness/loop/messages.js";
import { isBuiltin } from "../../harness/models/builtin/variants.js";
import type { ModelSource } from "../../harness/models/model.js";
import { resolveModel } from "../../harness/models/resolve.js";
import { probeForNeeds } from "../../harness/workflow/roles/model-needs.js";
import { countOf } from "../../lib/collections.js";
import { InfrastructureError, InputError } from "../../lib/errors.js";
import { seededRandom, seedFrom, shuffled } from "../../lib/random.js";
import { lockFolder } from "../../store/journal/run-lock.js";
import { runFolder } from "../../store/paths.js";
import { type StoreView, type ViewedRun, viewStore } from "../../store/store-view.js";
import { type Observers, type Settings, type SettingsInput, settingsOf } from "../options.js";
import { required } from "../questions/study.js";
import { createRedactor } from "../results/redact.js";
import { findStoredRun } from "../results/select-trials.js";
import type { SourceTrial } from "../results/trajectories.js";
import { budgetSpent, capsOf } from "../run/budget.js";
import { warn } from "../run/plan.js";
import type { Spend } from "../run/run-state.js";
import { defaultConcurrency, eachConcurrently } from "../run/scheduler.js";
import { type Blinding, blindRecord, hasWork, namesOfArms } from "./blinding.js";
import { openJudgeLog } from "./log.js";
import { type Rubric, readRubric } from "./rubric.js";
import { judgePrompt, scoreRecord } from "./score.js";
import { type JudgeSummary, type LatestCalls, summariseJudge } from "./summary.js";
import { trialReader } from "./trial-reader.js";

/** The options of `judge`. */
export interface JudgeOptions extends SettingsInput, Observers {
  /** A stored run. `model` is the judge, and selects no rows. */
  from?: string;
  /** The path of a Markdown file, in which each heading is a criterion. */
  rubric?: string;
  /** How many trials are scored twice, to measure the judge's agreement with itself. 20 by default. */
  sample?: number;
  /** Called after each trial, first for all that lack scores and then for the sample. */
  onJudged?(progress: { done: number; total: number; second: boolean }): void;
}

/** The result of `judge`. */
export interface Judged extends JudgeSummary {
  run: string;
  model: string;
  /** How many graded trials have neither a trajectory nor a diff to judge. */
  unrecorded: number;
  /** What this rubric and model have bought for this run, over all invocations. The budget applies to it. */
  spend: Spend;
  /** Why it stopped short, or null. */
  incomplete: string | null;
}

/** A rubric and a model at work on a run. */
interface Judging {
  settings: Settings;
  observers: Pick<JudgeOptions, keyof Observers | "onJudged">;
  view: StoreView;
  run: ViewedRun;
  rubric: Rubric;
  source: ModelSource;
}

const DEFAULT_SAMPLE = 20;
const MAX_RECORD_CHARACTERS = 120_000;
/** The rest is room for the reply, and for text that has more tokens than usual. */
const SHARE_OF_WINDOW = 0.5;
/** After this many calls in a row that the endpoint failed, it counts as down. */
const MAX_FAILURES_IN_A_ROW = 10;

function judgeSource(settings: Settings, observers: Observers): ModelSource {
  const [name, ...others] = new Set(settings.model);
  if (others.length > 0) throw new InputError("A judge is one model. Give --model once.");
  if (name !== undefined && isBuiltin(name))
    throw new InputError("builtin is no language model, and cannot judge. Name another with --model.");
  return resolveModel(required(name, "--model"), { ...settings, onWarning: (message) => warn(observers, message) });
}

/** In seeded random order with siblings together, so that a budget which runs out leaves a fair sample of pairs. */
function gradedTrials({ rows, trials }: ViewedRun, seed: number): SourceTrial[] {
  return rows
    .map((row, index) => ({ row, index, trial: trials[index] ?? "" }))
    .filter(({ row }) => row.passed !== null)
    .map((one) => ({ ...one, group: seedFrom(seed, one.row.task, one.row.repeat), turn: seedFrom(seed, one.trial) }))
    .sort((a, b) => a.group - b.group || a.turn - b.turn);
}

/** Probes the model, which refuses a wrong key, and a budget that could not be kept. */
async function prepare({ settings, observers, run, rubric, source }: Judging): Promise<Blinding> {
  const signal = observers.signal ?? new AbortController().signal;
  const probe = await probeForNeeds(source, [{}], capsOf(settings, []), signal);
  if (probe.unreachable) throw new InfrastructureError("endpoint", probe.unreachable);
  const window = (probe.contextWindow ?? Number.POSITIVE_INFINITY) * CHARACTERS_PER_TOKEN;
  const characters = Math.min(MAX_RECORD_CHARACTERS, (window - judgePrompt(rubric).length) * SHARE_OF_WINDOW);
  if (characters < 1000)
    throw new InputError(`The rubric leaves no room for a trial in the context of ${source.name}. Shorten it.`);
  return { names: namesOfArms(run), redact: createRedactor(settings).text, characters };
}

async function judgeRun(judging: Judging, sample: number): Promise<Judged> {
  const { settings, observers, view, run, rubric, source } = judging;
  const log = await openJudgeLog(run.name, { rubric, source }, settings, observers);
  const { first, second } = log.latest;
  const trials = gradedTrials(run, settings.seed);
  const read = trialReader(settings.store, view, run, trials);
  const hasScores = (calls: LatestCalls["first"], { trial }: SourceTrial): boolean => Boolean(calls.get(trial)?.scores);
  let prepared: Promise<Blinding> | undefined;
  let halted: string | null = null;
  let failuresInARow = 0;
  let unrecorded = 0;

  async function score(one: SourceTrial, isSecond: boolean, signal: AbortSignal): Promise<void> {
    const text = await read(one);
    if (!hasWork(text)) {
      unrecorded++;
      return;
    }
    prepared ??= prepare(judging);
    const { record, clipped } = blindRecord(text, await prepared);
    halted ??= budgetSpent(settings, log.spend);
    if (halted) return;
    const call = { trial: one.trial, second: isSecond, clipped };
    try {
      log.add({ ...call, ...(await scoreRecord(source.open(0), rubric, record, signal)) });
      failuresInARow = 0;
    } catch (error) {
      if (!(error instanceof InfrastructureError)) throw error;
      log.add({ ...call, scores: null, error: error.message, charge: null });
      if (error.fault === "account" || ++failuresInARow >= MAX_FAILURES_IN_A_ROW) halted ??= error.message;
    }
  }

  async function scoreAll(wanted: SourceTrial[], isSecond: boolean): Promise<void> {
    // Trials whose call failed go last, so that a few which always fail cannot block the others.
    const calls = isSecond ? second : first;
    wanted.sort((a, b) => Number(calls.has(a.trial)) - Number(calls.has(b.trial)));
    let done = 0;
    const concurrency = settings.concurrency ?? defaultConcurrency(false);
    await eachConcurrently(wanted, concurrency, observers.signal, async (one, signal) => {
      if (!halted) await score(one, isSecond, signal);
      if (!halted) observers.onJudged?.({ done: ++done, total: wanted.length, second: isSecond });
    });
  }

  await scoreAll(
    trials.filter((one) => !hasScores(first, one)),
    false,
  );
  if (unrecorded === trials.length)
    throw new InputError(`The run "${run.name}" has no graded trial with a trajectory or a diff, so nothing to judge.`);
  const scoredTwice = countOf(trials, (one) => hasScores(second, one));
  // Siblings often do the same, so the sample is shuffled again to part them.
  const scoredOnce = shuffled(trials, seededRandom(settings.seed, "sample")).filter(
    (one) => hasScores(first, one) && !hasScores(second, one),
  );
  await scoreAll(scoredOnce.slice(0, Math.max(0, sample - scoredTwice)), true);
  const summary = summariseJudge(trials, rubric.criteria, log.latest);
  if (summary.judged > 0) log.takeOverMetrics();
  const incomplete = halted ?? (summary.judged === 0 ? `No trial could be judged. ${summary.failed[0]?.error}` : null);
  return { run: run.name, model: source.name, ...summary, unrecorded, spend: log.spend, incomplete };
}

/** Has a model score a stored run's graded trials by a rubric. The same call again buys only what is missing. */
export async function judge(options: JudgeOptions): Promise<Judged> {
  const settings = settingsOf(options);
  const from = required(options.from, "--from");
  const rubric = readRubric(required(options.rubric, "--rubric"));
  const source = judgeSource(settings, options);
  const { sample = DEFAULT_SAMPLE } = options;
  if (!Number.isInteger(sample) || sample < 0) throw new InputError("--sample must be a whole number, 0 or more.");
  const view = viewStore(settings.store);
  const run = await findStoredRun(view, from);
  const refusal = (pid: number): string => `The run "${from}" is being written by process ${pid}. Wait for it.`;
  const release = lockFolder(runFolder(settings.store, from), refusal);
  try {
    return await judgeRun({ settings, observers: options, view, run, rubric, source }, sample);
  } finally {
    release();
  }
}
