import { existsSync } from "node:fs";
import { NO_STORED_WORK } from "../../benchmark/evidence/missing-state.js";
import type { StoredWork } from "../../benchmark/evidence/restore.js";
import type { Task } from "../../benchmark/task.js";
import { type Regrading, regradeTrial } from "../../benchmark/trial/regrade-trial.js";
import type { SandboxProvider } from "../../benchmark/trial/sandbox-provider.js";
import { inNaturalOrder } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { listed } from "../../lib/text/wording.js";
import { withDatabase } from "../../store/database/database.js";
import { ingest } from "../../store/database/ingest.js";
import { hasEvidence } from "../../store/evidence.js";
import { addInputs, readInputs } from "../../store/journal/inputs.js";
import { openJournal } from "../../store/journal/journal.js";
import type { ResultRecord } from "../../store/journal/records.js";
import { lockRun } from "../../store/journal/run-lock.js";
import { checkRunName, journalPath, slug } from "../../store/paths.js";
import { runKinds } from "../../store/stored-runs.js";
import { type RunOptions, type Settings, settingsOf } from "../options.js";
import { required } from "../questions/study.js";
import { rerunName } from "../results/source.js";
import { taskInputs } from "../run/inputs.js";
import { warn } from "../run/plan.js";
import { sandboxProviderFor } from "../run/run.js";
import { defaultConcurrency, eachConcurrently } from "../run/scheduler.js";
import { placeTasks } from "../tasks/place-tasks.js";
import { openingRecords, readGroup, regradedResult, trialRecords } from "./regraded-records.js";
import { type OwnRun, readOwnRun } from "./stored-run.js";

/** The options of `regrade`. */
export interface RegradeOptions extends RunOptions {
  /** The stored run. With no `tasks`, its tasks are taken from where they lay, as they are now. */
  from: string;
}

/** `trial` is its id in the old run. */
type TrialName = Pick<ResultRecord, "trial" | "task" | "harness" | "model" | "repeat">;

/** The result of `regrade`. */
export interface Regrade {
  run: string;
  from: string;
  /** How many trials got a grade from their task as it is now. */
  regraded: number;
  /** How many of those were also restored under their original grader, which gave the same grade again. */
  checked: number;
  /** How many of those have another reward than before. */
  changed: number;
  changes: (TrialName & { before: number | null; after: number })[];
  /** In the new run such a trial is ungraded, keeps the grade of its unchanged task, or is left out with its task. */
  skipped: (TrialName & { reason: string; inNewRun: "ungraded" | "kept" | "left out" })[];
  /** The trials that were restored, and that the new grader or its sandbox failed to grade. */
  ungraded: (TrialName & { error: string })[];
}

const nameOf = ({ trial, task, harness, model, repeat }: TrialName): TrialName => ({
  trial,
  task,
  harness,
  model,
  repeat,
});

const inTrialOrder = (a: TrialName, b: TrialName): number =>
  inNaturalOrder(a.task, b.task) || inNaturalOrder(a.harness, b.harness) || a.repeat - b.repeat;

async function newName({ from, name }: RegradeOptions, store: string): Promise<string> {
  const stored = await withDatabase(store, "read", runKinds);
  const isTaken = (run: string): boolean =>
    stored.has(run) || existsSync(journalPath(store, run)) || run === rerunName(from);
  if (name !== undefined) {
    if (!isTaken(checkRunName(name))) return name;
    throw new InputError(`A regrade is a new run, and the name "${name}" is taken. Choose another --name.`);
  }
  const stem = `${slug(from)}-regraded`;
  let free = stem;
  for (let version = 2; isTaken(free); version++) free = `${stem}-${version}`;
  return free;
}

/** The run's tasks as they are now, and the sandbox for them. */
async function placeOwnTasks({ run, state, settings, folderOf }: OwnRun, options: RegradeOptions) {
  const folders = [...state.tasks.keys()].map(folderOf).filter((folder) => folder !== undefined);
  const paths = settings.tasks.length > 0 ? settings.tasks : folders;
  const placed = await placeTasks({ ...settings, tasks: paths }, false, { ...options, name: undefined });
  const tasks = placed.tasks.filter(({ name }) => state.tasks.has(name));
  if (tasks.length > 0) return { ...placed, tasks };
  throw new InputError(
    `None of the tasks of "${run.name}" is among those found. Name the folder that holds ${listed([...state.tasks.keys()], 3)} with --tasks.`,
  );
}

function storeInputs(name: string, from: string, tasks: readonly Task[], { store, image, allowEnv }: Settings): void {
  const harnesses = readInputs(store, from, "harnesses");
  addInputs(store, name, { tasks: taskInputs(tasks), harnesses, settings: { image, allowEnv } });
}

/** Returns the trial's result for the new run, and how it came about. */
async function regradeResult(
  earlier: ResultRecord,
  { task, source, sandboxProvider }: { task: Task; source: OwnRun; sandboxProvider: SandboxProvider },
  signal: AbortSignal,
): Promise<{ result: ResultRecord; regrading: Regrading }> {
  let work: StoredWork | null = null;
  let regrading: Regrading = { skipped: NO_STORED_WORK };
  try {
    work = source.workOf(earlier.trial);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    regrading = { skipped: error.message };
  }
  if (earlier.unrestored) regrading = { skipped: "An earlier regrade could not restore it. Regrade the original run." };
  else if (work) {
    const grade = { ...earlier.outcome, taskHash: earlier.hashes.task };
    regrading = await regradeTrial({ task, work, earlier: grade, sandboxProvider, signal });
  }
  return { result: regradedResult(earlier, task, work, regrading), regrading };
}

function addToSummary(summary: Regrade, earlier: ResultRecord, { outcome }: ResultRecord, regrading: Regrading): void {
  const name = nameOf(earlier);
  if ("skipped" in regrading) {
    summary.skipped.push({
      ...name,
      reason: regrading.skipped,
      inNewRun: outcome.reward === null ? "ungraded" : "kept",
    });
  } else if (outcome.reward === null) {
    summary.ungraded.push({ ...name, error: String(outcome.error) });
  } else {
    summary.regraded++;
    if (regrading.isChecked) summary.checked++;
    if (outcome.reward === earlier.outcome.reward) return;
    summary.changed = summary.changes.push({ ...name, before: earlier.outcome.reward, after: outcome.reward });
  }
}

/**
 * Grades a run's stored work again with its tasks as they are now, into a new run. It calls no model and only reads the
 * old run. A trial whose state cannot be restored is skipped by name, and never gets a guessed grade.
 */
export async function regrade(options: RegradeOptions): Promise<Regrade> {
  const from = required(options.from, "--from");
  const source = await readOwnRun(from, settingsOf(options));
  const { run, settings } = source;
  const { store } = settings;
  const name = await newName(options, store);
  if (!run.trials.some((trial) => hasEvidence(store, from, trial)))
    throw new InputError(`The run "${from}" has nothing to regrade: no agent finished, or an earlier release made it.`);
  const { tasks, skipped, sandbox } = await placeOwnTasks(source, options);
  const byName = new Map(tasks.map((task) => [task.name, task]));
  const leftOut = run.rows
    .map((row, at) => nameOf({ ...row, trial: run.trials[at] ?? "" }))
    .filter(({ task }) => !byName.has(task))
    .map((trial) => {
      const why = skipped.find(({ task }) => task === trial.task)?.reason;
      const reason = why ? `The task cannot run here, because ${why}.` : "Not among the tasks that were given.";
      return { ...trial, reason, inNewRun: "left out" as const };
    });
  const summary: Regrade = {
    run: name,
    from,
    regraded: 0,
    checked: 0,
    changed: 0,
    changes: [],
    skipped: [...leftOut],
    ungraded: [],
  };
  const opening = openingRecords(name, source, tasks, leftOut.length);
  if (source.state.notes.storedControl)
    warn(options, `The control of "${from}" is in another run, and is not regraded.`);
  options.onEvent?.({ kind: "sandbox", sandbox: sandbox.kind, why: sandbox.why });
  const signal = options.signal ?? new AbortController().signal;
  const sandboxProvider = await sandboxProviderFor({ tasks, sandbox, settings }, options, signal);

  const release = lockRun(store, name);
  try {
    // Another process may have taken the name before the lock.
    await newName({ from, name }, store);
    const journal = openJournal(journalPath(store, name), 0);
    const total = run.rows.length - leftOut.length;
    let done = 0;
    const regradeGroup = async (group: string, groupSignal: AbortSignal): Promise<void> => {
      for (const { result: earlier, trajectory } of await readGroup(journalPath(store, from), source, group)) {
        const task = byName.get(earlier.task);
        if (!task) continue;
        const { result, regrading } = await regradeResult(earlier, { task, source, sandboxProvider }, groupSignal);
        for (const record of trialRecords(name, { result, trajectory })) journal.append(record);
        addToSummary(summary, earlier, result, regrading);
        const { reward } = result.outcome;
        options.onEvent?.({
          kind: "result",
          ...nameOf(earlier),
          passed: reward === null ? null : reward >= 1,
          done: ++done,
          total,
        });
      }
    };
    try {
      for (const record of opening) journal.append(record);
      storeInputs(name, from, tasks, settings);
      options.onEvent?.({ kind: "start", run: null, total, done });
      const width = settings.concurrency ?? defaultConcurrency(true);
      await eachConcurrently([...source.state.spans.keys()], width, signal, regradeGroup);
    } finally {
      options.onEvent?.({ kind: "end" });
      journal.close();
    }
  } finally {
    await sandboxProvider.close();
    release();
  }
  await ingest(store, [name]);
  for (const trials of [summary.changes, summary.skipped, summary.ungraded]) trials.sort(inTrialOrder);
  return summary;
}
