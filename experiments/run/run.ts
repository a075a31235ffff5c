import type { Task } from "../../benchmark/task.js";
import type { SandboxChoice } from "../../benchmark/trial/choose-sandbox.js";
import { openSandboxProvider, type SandboxProvider } from "../../benchmark/trial/sandbox-provider.js";
import { isBuiltin } from "../../harness/models/builtin/variants.js";
import type { Probe } from "../../harness/models/model.js";
import { modelNeedsOf, probeForNeeds } from "../../harness/workflow/roles/model-needs.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { withDatabase } from "../../store/database/database.js";
import { ingest, withCurrent } from "../../store/database/ingest.js";
import { journalSize, openJournal } from "../../store/journal/journal.js";
import type { JournalRecord, RunNotes } from "../../store/journal/records.js";
import { lockRun } from "../../store/journal/run-lock.js";
import { createStore, journalPath } from "../../store/paths.js";
import { readRun, runKinds, type StoredRun } from "../../store/stored-runs.js";
import type { Observers, Settings } from "../options.js";
import { budgetSpent, capsOf } from "./budget.js";
import { withReplyModels } from "./endpoints.js";
import { storeInputs } from "./inputs.js";
import { type Batch, countTrials, groupsOf, type Plan, warn } from "./plan.js";
import { declarePlan } from "./resume.js";
import { applyEntry, type RunState, readState, recallGroup, type Spend } from "./run-state.js";
import { localRunner, type RunJournal, type Runner } from "./runner.js";
import { defaultConcurrency, schedule } from "./scheduler.js";
import { taskImagesOf } from "./task-images.js";

/** A run that this process holds. */
export interface OpenRun {
  /** Runs those of the batch's trials that are not yet graded. */
  execute(batch?: Batch): Promise<void>;
  read(): Promise<StoredRun>;
  note(notes: RunNotes): void;
  /** Why trials were left out (the budget, a refused key), or null. */
  readonly halted: string | null;
  readonly spend: Spend;
  readonly notes: RunNotes;
  /** How many trials it has begun, over all invocations. */
  readonly trialCount: number;
}

/** How often the journal is copied into DuckDB. Our readers catch up by themselves, so this is for other programs. */
const BATCH_INTERVAL_MS = 10_000;

export function sandboxProviderFor(
  plan: { tasks: readonly Task[]; settings: Settings; sandbox: SandboxChoice },
  observers: Observers,
  signal: AbortSignal,
): Promise<SandboxProvider> {
  const { image, network, store } = plan.settings;
  return openSandboxProvider(plan.sandbox, plan.tasks, {
    image,
    network,
    signal,
    hidden: [store],
    onProgress: (line) => observers.onEvent?.({ kind: "image", line }),
    onWarning: (message) => warn(observers, message),
  });
}

async function checkName({ name, settings }: Plan): Promise<void> {
  const kind = (await withDatabase(settings.store, "read", runKinds)).get(name);
  if (kind && (kind === "import" || journalSize(journalPath(settings.store, name)) === 0)) {
    const why = kind === "import" ? "holds imported results" : "has lost its journal";
    throw new InputError(`The run "${name}" ${why}, so no trial can be added to it. Choose another --name.`);
  }
}

async function probeModels(plan: Plan, observers: Observers, signal: AbortSignal): Promise<Map<string, Probe>> {
  const probes = new Map<string, Probe>();
  for (const model of new Set([...plan.models, ...plan.roleModels])) {
    const needs = plan.arms.flatMap((arm) => modelNeedsOf(arm.harness.content, model, arm.model.name));
    const probe = await probeForNeeds(model, needs, capsOf(plan.settings, plan.arms), signal);
    if (probe.unreachable) warn(observers, probe.unreachable);
    probes.set(model.name, probe);
  }
  return probes;
}

function hasTrialsToRun(plan: Plan): boolean {
  const { total, done } = countTrials(groupsOf(plan), plan.state);
  return done < total;
}

/** Where trials will run, prepared as far as possible before the run is locked. */
interface Backend {
  images: ReadonlyMap<string, string | null>;
  open(journal: RunJournal): Promise<Runner>;
  close(): void;
}

/**
 * Refuses to resume locally a run that was cut short on a queue. Workers go on when their coordinator dies, and what
 * they finished waits in Redis, so a local run would pay for it again.
 */
function refuseUncollected(plan: Plan): void {
  const { notes, messages, trials } = plan.state;
  // A run without the note is judged by whether it was cut short.
  const isOnQueue = notes.onQueue ?? (messages.size > 0 && [...trials.values()].some(({ underWay }) => underWay));
  if (!isOnQueue) return;
  throw new InputError(
    `The run "${plan.name}" was cut short on a queue, where its workers may have finished more. Resume it with ` +
      "--queue, which collects that. If its Redis is gone, use any other, with a worker.",
  );
}

async function localBackend(plan: Plan, sandbox: SandboxChoice, observers: Observers): Promise<Backend> {
  const signal = observers.signal ?? new AbortController().signal;
  const prepare = (): Promise<Map<string, Probe>> => {
    refuseUncollected(plan);
    return probeModels(plan, observers, signal);
  };
  // A probe is a model call, and a run that is all stored must be readable with the endpoint gone.
  const probes = hasTrialsToRun(plan) ? await prepare() : null;
  const sandboxProvider = await sandboxProviderFor({ ...plan, sandbox }, observers, signal);
  if (sandboxProvider.notice && !plan.notices.includes(sandboxProvider.notice))
    plan.notices.push(sandboxProvider.notice);
  const taskImages = taskImagesOf(plan, sandboxProvider, observers);
  const images = await taskImages.prepare(signal);
  const width = plan.settings.concurrency ?? defaultConcurrency(plan.models.every(({ name }) => isBuiltin(name)));
  return {
    images,
    open: async (journal) =>
      localRunner(plan, journal, { sandboxProvider, taskImages, probes: probes ?? (await prepare()), width }),
    close() {},
  };
}

/**
 * Connects only if trials remain: a finished run must be readable without Redis, and any other must find a wrong URL
 * before it writes.
 */
async function queueBackend(plan: Plan, observers: Observers): Promise<Backend> {
  const connect = async () => (await import("../queue/connection.js")).openLink(String(plan.settings.queue));
  let link = hasTrialsToRun(plan) ? await connect() : null;
  return {
    images: new Map(),
    async open(journal) {
      link ??= await connect();
      return (await import("../queue/coordinator/coordinator.js")).queueRunner(link, plan, journal, observers);
    },
    close: () => link?.close(),
  };
}

/** Copies the journal into DuckDB now and then. A batch that fails loses nothing: the next one takes it over. */
function ingestPeriodically({ name, settings }: Plan, state: RunState, observers: Observers): () => void {
  let copied = 0;
  let busy = false;
  const timer = setInterval(async () => {
    if (busy || state.length === copied) return;
    busy = true;
    copied = state.length;
    await ingest(settings.store, [name]).catch((error: unknown) => warn(observers, messageOf(error)));
    busy = false;
  }, BATCH_INTERVAL_MS);
  return () => clearInterval(timer);
}

/** Opens or resumes the plan's run for `work`. Whatever happens, what finished is stored and no sandbox is left. */
export async function withRun<Value>(
  plan: Plan,
  observers: Observers,
  work: (run: OpenRun) => Promise<Value>,
): Promise<Value> {
  const { sandbox } = plan;
  await checkName(plan);
  declarePlan(plan, plan.state, new Map());
  const backend = await (sandbox.kind === "workers"
    ? queueBackend(plan, observers)
    : localBackend(plan, sandbox, observers));
  try {
    return await holdRun(plan, backend, observers, work);
  } finally {
    backend.close();
  }
}

async function holdRun<Value>(
  plan: Plan,
  backend: Backend,
  observers: Observers,
  work: (run: OpenRun) => Promise<Value>,
): Promise<Value> {
  const { name, settings } = plan;
  const path = journalPath(settings.store, name);
  createStore(settings.store);
  const release = lockRun(settings.store, name);
  try {
    // Another process may have written to the run between the plan and the lock.
    const state = journalSize(path) === plan.state.length ? plan.state : await readState(path);
    const declared = declarePlan(plan, state, backend.images);
    // If the journal was truncated, the database must notice that before the journal grows again.
    if (state.header) await withCurrent(settings.store, name, async () => {});
    const writer = openJournal(path, state.length);
    const record = (newRecord: JournalRecord): void => {
      applyEntry(state, writer.append(newRecord));
      const replyModels = newRecord.type === "result" && withReplyModels(state.notes, newRecord);
      if (replyModels) record({ type: "notes", notes: { replyModels } });
    };
    const stopIngesting = ingestPeriodically(plan, state, observers);
    const journal: RunJournal = { state, record, recall: (group) => recallGroup(path, state, group) };
    let runner = null as Runner | null;
    let halted: string | null = null;
    try {
      for (const newRecord of declared) record(newRecord);
      if (declared.length > 0) storeInputs(plan);
      return await work({
        async execute(batch) {
          const groups = groupsOf(plan, batch);
          const ids = groups.flatMap(({ trials }) => trials.map(({ id }) => id));
          record({ type: "notes", notes: { planned: new Set([...state.trials.keys(), ...ids]).size } });
          if (ids.every((id) => state.trials.get(id)?.graded)) return observers.onEvent?.({ kind: "end" });
          runner ??= await backend.open(journal);
          halted ??= await schedule(groups, { plan, journal, runner }, observers);
          const { retries, repliesBoughtAgain } = state.spend;
          if (retries) record({ type: "notes", notes: { retried: { retries, repliesBoughtAgain } } });
        },
        read: () => readRun(settings.store, name),
        note: (notes) => record({ type: "notes", notes }),
        get halted() {
          const resumes = budgetSpent(settings, state.spend) ? "With a larger budget" : "Once that is fixed";
          return halted && `${halted.replace(/\.?$/, ".")} ${resumes}, --name ${name} resumes the run.`;
        },
        spend: state.spend,
        get notes() {
          return state.notes;
        },
        get trialCount() {
          return state.trials.size;
        },
      });
    } finally {
      stopIngesting();
      await runner?.close();
      writer.close();
    }
  } finally {
    release();
  }
}
