import type { PackedEvidence } from "../../benchmark/evidence/manifest.js";
import type { Task } from "../../benchmark/task.js";
import { layerOf } from "../../benchmark/trial/layers.js";
import type { SandboxProvider } from "../../benchmark/trial/sandbox-provider.js";
import { runTrial, type TrialOutcome, ungraded } from "../../benchmark/trial/trial.js";
import { canFork } from "../../harness/cli-agents/agent-config.js";
import type { Harness } from "../../harness/config/harness.js";
import { type Charge, type Model, type ModelSource, type Reply, totalTokens } from "../../harness/models/model.js";
import { type ModelBinding, roleModelsOf } from "../../harness/workflow/roles/model-bindings.js";
import { hashJson } from "../../lib/hash.js";
import { seededRandom, seedFrom, shuffled } from "../../lib/random.js";
import type { ResultRecord, TrialRecord, WorkRecord } from "../../store/journal/records.js";
import { forked, forkedCalls, forkStep, inOrderBought, type ReplayCache } from "./forking.js";
import { logWork } from "./replay.js";

export interface Arm {
  /** Its name is the arm's label in the run. */
  harness: Harness;
  model: ModelSource;
  /** Takes no reply from a sibling and gives none, because it measures noise. */
  unshared?: boolean;
}

/** The trials that share a task, a model and a repeat. */
export interface Group {
  id: string;
  task: Task;
  model: ModelSource;
  repeat: number;
  trials: PlannedTrial[];
}

export interface PlannedTrial {
  id: string;
  arm: Arm;
}

export interface GroupSetup {
  seed: number;
  fork: boolean;
  sandboxProvider: SandboxProvider;
  image: string | null;
  /** By the model's name. */
  windowOf(model: string): number | null;
  /** A model that a role or a tool names. */
  sourceOf(name: string): ModelSource;
  signal: AbortSignal;
  /** What the journal already holds of this group. */
  earlier: readonly TrialRecord[];
  /** Called before each model call that is not replayed. It throws if no more calls may be made. */
  admit(): void;
  replied(): void;
  /** Asked before each trial: null runs it, and an outcome is recorded in its place. */
  preempt(): TrialOutcome | null;
  record(record: TrialRecord): void;
}

const NO_SECOND_CHANCE =
  "The agent had finished, and an agent CLI's work cannot be replayed, so it is not tried again.";

export const groupId = (run: string, task: string, model: string, repeat: number): string =>
  hashJson([run, task, model, repeat]);
export const trialId = (group: string, harness: string): string => hashJson([group, harness]);

export function makeGroup(run: string, task: Task, model: ModelSource, repeat: number, arms: readonly Arm[]): Group {
  const id = groupId(run, task.name, model.name, repeat);
  return { id, task, model, repeat, trials: arms.map((arm) => ({ id: trialId(id, arm.harness.name), arm })) };
}

/** What the group knows so far, folded from its records as they are read back or made. */
function groupMemory() {
  const replayCaches = new Map<string, ReplayCache>();
  const attempts = new Map<string, number>();
  const bought = new Map<string, number | null>();
  const graded = new Map<string, ResultRecord>();
  const final = new Set<string>();
  const works = new Map<string, WorkRecord[]>();
  const replayCacheOf = (scope: string): ReplayCache => {
    const cache = replayCaches.get(scope) ?? { replies: new Map(), recordings: new Map(), outputs: new Map() };
    replayCaches.set(scope, cache);
    return cache;
  };
  const apply = (record: TrialRecord): void => {
    if (record.type === "start") attempts.set(record.trial, record.attempt);
    if (record.type === "result" && record.outcome.reward !== null) graded.set(record.trial, record);
    if (record.type === "result" && record.final) final.add(record.trial);
    if (record.type === "work") {
      const parts = works.get(record.trial) ?? [];
      parts[record.part] = record;
      works.set(record.trial, parts);
    }
    if (record.type === "output") replayCacheOf(record.scope).outputs.set(record.key, record.text);
    if (record.type === "reply") replayCacheOf(record.scope).replies.set(record.key, record.reply);
    if (record.type === "reply" && record.recording)
      replayCacheOf(record.scope).recordings.set(record.key, record.recording);
    if (record.type !== "reply" && record.type !== "charge") return;
    const before = bought.get(record.trial);
    const tokens = totalTokens((record.type === "reply" ? record.reply : record.charge).usage);
    bought.set(record.trial, before === null || tokens === null ? null : (before ?? 0) + tokens);
  };
  return { replayCacheOf, attempts, bought, graded, final, works, apply };
}

function guarded(model: Model, { admit, replied }: GroupSetup, onReply: (reply: Reply) => void): Model {
  return {
    async complete(request, signal) {
      admit();
      const completion = await model.complete(request, signal);
      replied();
      if (completion.kind === "reply") onReply(completion);
      return completion;
    },
  };
}

async function attemptTrial(
  group: Group,
  { id: trial, arm }: PlannedTrial,
  setup: GroupSetup,
  memory: ReturnType<typeof groupMemory>,
) {
  const { task, model, repeat } = group;
  const { sandboxProvider, sourceOf, signal, record } = setup;
  const ids = { group: group.id, trial };
  const shares = setup.fork && !arm.unshared && canFork(arm.harness.content);
  // A trial that shares with no sibling still replays its own earlier attempts: a fresh start would favour crashes.
  const scope = shares ? group.id : trial;
  const attempt = (memory.attempts.get(trial) ?? 0) + 1;
  const startedAt = new Date().toISOString();
  const cache = memory.replayCacheOf(scope);
  const requests: string[] = [];
  // Only our own loop's requests can be replayed in order, whatever its tools print.
  const loopRequests: string[] = [];
  const gatewayCache = forkedCalls(cache, requests);
  let seq = 0;
  let step = 0;
  let evidence: PackedEvidence | undefined;
  // The lost call of an aborted attempt is counted when the trial is resumed, so it is not recorded here.
  const onLost = (detail: string): void => (signal.aborted ? undefined : record({ type: "lost", ...ids, detail }));
  const onCharge = (charge: Charge): void => record({ type: "charge", ...ids, charge });
  const replyModels: Record<string, string[]> = {};
  const noteModel = ({ name }: ModelSource, reply: Reply): void => {
    if (reply.model) replyModels[name] = [...new Set([...(replyModels[name] ?? []), reply.model])];
  };
  const bindingOf = (source: ModelSource): ModelBinding => ({
    model: guarded(source.open(seedFrom(setup.seed, task.name, repeat), undefined, onLost), setup, (reply) =>
      noteModel(source, reply),
    ),
    contextWindow: setup.windowOf(source.name),
    access: {
      source,
      network: Boolean(task.spec.network),
      admit: setup.admit,
      onLost,
      cache: gatewayCache,
      onReply(reply, { key, recording } = { key: `${attempt}.${step}` }) {
        setup.replied();
        noteModel(source, reply);
        record({ type: "reply", ...ids, scope, key, reply, recording });
      },
    },
  });
  const isCli = Boolean(arm.harness.content.agent);
  const works = (): WorkRecord[] => memory.works.get(trial) ?? [];
  const log = logWork(works(), loopRequests, (work) => record({ type: "work", ...ids, ...work }));
  const hasFinished = (part: number): boolean => isCli && Boolean(works()[part]?.ending);
  const lastPart = (task.steps?.length ?? 1) - 1;
  const labels = { task: task.name, harness: arm.harness.name, model: model.name, repeat };
  record({ type: "start", ...ids, attempt, labels });
  const outcome =
    (hasFinished(lastPart)
      ? ungraded("sandbox", "The run was stopped while the trial was graded.")
      : setup.preempt()) ??
    (await runTrial({
      ...bindingOf(model),
      task,
      sandboxProvider,
      sourceOf,
      signal,
      onCharge,
      harness: arm.harness.content,
      bindings: new Map(roleModelsOf(arm.harness.content).map((name) => [name, bindingOf(sourceOf(name))])),
      onEvent(event) {
        if (event.kind === "model_call") step++;
        record({ type: "event", ...ids, attempt, seq: ++seq, step, event });
      },
      onWorkEnded: log.endStep,
      onEvidence(packed) {
        evidence = packed;
      },
      intercept: (baseCalls, sandbox) =>
        forked(
          baseCalls,
          sandbox,
          cache,
          {
            onRequest(key) {
              requests.push(key);
              loopRequests.push(key);
            },
            onReply: (key, reply) => record({ type: "reply", ...ids, scope, key, reply }),
            onOutput: (key, text) => record({ type: "output", ...ids, scope, key, text }),
            onCharge,
          },
          () => (isCli ? undefined : log.replay()),
        ),
    }));
  // The agent may have helped to break the sandbox, so a retry must replay its work up to the same point.
  if (outcome.fault === "sandbox") log.endStep(null);
  const mayBeOwnFault = outcome.fault === "sandbox" || outcome.fault === "grader";
  const isFinal = outcome.reward === null && hasFinished(mayBeOwnFault ? 0 : lastPart);
  if (isFinal) outcome.error = `${outcome.error} ${NO_SECOND_CHANCE}`;
  const bought = memory.bought.get(trial);
  const layer = layerOf(arm.harness.content);
  const image = layer && setup.image ? await sandboxProvider.imageOf(task, layer).catch(() => null) : setup.image;
  record({
    type: "result",
    ...ids,
    attempt,
    startedAt,
    repeat,
    outcome,
    task: task.name,
    category: task.category,
    split: task.split,
    harness: arm.harness.name,
    model: model.name,
    hashes: {
      task: task.hash,
      image,
      harness: arm.harness.hash,
      model: hashJson(model.settings),
      limits: hashJson(arm.harness.content.limits),
    },
    tokensBought: bought === undefined ? 0 : bought,
    // A command may work without our model, and then equal lists would not mean that two arms acted alike.
    requests: shares && !(isCli && requests.length === 0) ? inOrderBought(requests, cache) : null,
    ...(evidence && { evidence }),
    ...(isFinal && { final: true }),
    ...(Object.keys(replyModels).length > 0 && { replyModels }),
  });
}

/** Runs the group's trials that are not yet graded, one after another in seeded order, then records where they forked. */
export async function runGroup(group: Group, given: GroupSetup): Promise<void> {
  const memory = groupMemory();
  for (const record of given.earlier) memory.apply(record);
  const record = (made: TrialRecord): void => {
    given.record(made);
    memory.apply(made);
  };
  const order = shuffled(
    group.trials,
    seededRandom(given.seed, "arms", group.task.name, group.model.name, group.repeat),
  );
  for (const trial of order) {
    if (memory.graded.has(trial.id) || memory.final.has(trial.id)) continue;
    await attemptTrial(group, trial, { ...given, record }, memory);
  }
  const siblings = [...memory.graded.values()].flatMap(({ trial, requests }) =>
    requests ? [{ trial, requests }] : [],
  );
  if (siblings.length < 2) return;
  for (const { trial, requests } of siblings) {
    const others = siblings.filter((sibling) => sibling.trial !== trial).map((sibling) => sibling.requests);
    record({ type: "fork", group: group.id, trial, step: forkStep(requests, others) });
  }
}
