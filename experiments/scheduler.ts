import { setMaxListeners } from "node:events";
import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import type { SandboxSupply } from "../benchmark/sandbox-supply.js";
import { type TrialOutcome, ungraded } from "../benchmark/trial.js";
import { InfrastructureError } from "../harness/errors.js";
import { isBuiltin } from "../harness/models/builtin/variants.js";
import type { Probe } from "../harness/models/model.js";
import { watchAgents } from "./agent-watch.js";
import { budgetSpent } from "./budget.js";
import { type EndpointWatch, watchEndpoint } from "./endpoint-watch.js";
import type { Observers } from "./options.js";
import { countTrials, type Plan, warn } from "./plan.js";
import type { TrialRecord } from "./records.js";
import type { RunState } from "./run-state.js";
import { type Group, runGroup } from "./sibling-group.js";

export interface Resources {
  plan: Plan;
  state: RunState;
  supply: SandboxSupply;
  probes: ReadonlyMap<string, Probe>;
  recall(group: string): Promise<TrialRecord[]>;
  record(record: TrialRecord): void;
}

/** A hosted model's trials mostly wait. builtin's, and task checks, mostly compute. */
export function defaultConcurrency(offline: boolean): number {
  return offline ? Math.min(8, availableParallelism()) : 4;
}

/** Runs `work` on each item, a few at a time. After a throw it cancels the rest, waits for them, and throws that. */
export async function eachConcurrently<Item>(
  items: readonly Item[],
  concurrency: number,
  outer: AbortSignal | undefined,
  work: (item: Item, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const failure = new AbortController();
  const signal = outer ? AbortSignal.any([outer, failure.signal]) : failure.signal;
  setMaxListeners(0, signal);
  await pLimit(concurrency).map(items, async (item) => {
    if (!signal.aborted) await work(item, signal).catch((error: unknown) => failure.abort(error));
  });
  signal.throwIfAborted();
}

/**
 * Runs the groups' missing trials. Ungraded ones are retried in later passes and not at once, by when an outage may be
 * over. Returns why it had to stop short (the budget, a refused key, an outage, a broken CLI), or null.
 */
export async function schedule(
  groups: readonly Group[],
  resources: Resources,
  observers: Observers,
): Promise<string | null> {
  const { plan, state, supply, probes } = resources;
  const { seed, fork, retries } = plan.settings;
  const concurrency = plan.settings.concurrency ?? defaultConcurrency(plan.models.every(({ name }) => isBuiltin(name)));
  const onPause = (seconds: number, cause: string): void => warn(observers, `Pausing for ${seconds} s. ${cause}`);
  const watches = new Map(plan.models.map((model) => [model, watchEndpoint(retries, onPause)]));
  const { total, done: stored } = countTrials(groups, state);
  let done = stored;
  let halt: TrialOutcome | null = null;

  const admit = (): void => {
    if (halt?.fault === "account") throw new InfrastructureError("account", String(halt.error));
    const spent = budgetSpent(plan.settings, state.spend);
    if (spent) throw new InfrastructureError("budget", spent);
  };
  const brokenAgent = watchAgents((notice) => {
    if (plan.notices.includes(notice)) return;
    plan.notices.push(notice);
    warn(observers, notice);
  });

  const record = (made: TrialRecord, watch: EndpointWatch, lastPass: boolean): void => {
    resources.record(made);
    const broken = brokenAgent(made);
    if (broken) halt ??= ungraded("agent", broken);
    if (made.type !== "result") return;
    const { fault, error, reward } = made.outcome;
    if (fault === "endpoint" && !watch.down()) watch.failed(made.group, String(error));
    if (fault === "budget" || fault === "account") halt ??= ungraded(fault, String(error));
    if (reward !== null || lastPass) done++;
    const { task, harness, model } = made;
    observers.onEvent?.({
      kind: "result",
      task,
      harness,
      model,
      passed: reward === null ? null : reward >= 1,
      done,
      total,
    });
  };

  const run = async (group: Group, signal: AbortSignal, lastPass: boolean): Promise<void> => {
    const watch = watches.get(group.model) as EndpointWatch;
    await watch.ready(signal);
    const spent = budgetSpent(plan.settings, state.spend);
    if (spent) halt ??= ungraded("budget", spent);
    if (halt || (watch.down() && !lastPass)) return;
    await runGroup(group, {
      ...{ seed, fork, supply, signal },
      image: state.tasks.get(group.task.name)?.image ?? null,
      windowOf: (model) => probes.get(model)?.contextWindow ?? null,
      sourceOf: plan.sourceOf,
      earlier: await resources.recall(group.id),
      admit,
      replied: watch.replied,
      preempt: () =>
        watch.down() ? ungraded("endpoint", `Not started, as the endpoint is down. ${watch.down()}`) : null,
      record: (made) => record(made, watch, lastPass),
    });
  };

  const attemptsOf = (group: Group): number =>
    Math.max(...group.trials.map(({ id }) => state.trials.get(id)?.attempts ?? 0));
  if (done < total) observers.onEvent?.({ kind: "start", run: plan.name, total, done });
  try {
    for (let pass = 0; pass <= retries && !halt; pass++) {
      const missing = groups.filter((group) => group.trials.some(({ id }) => !state.trials.get(id)?.graded));
      // In a retry, groups that never got their turn go first, so that a few which always fail cannot block them.
      if (pass > 0) missing.sort((a, b) => attemptsOf(a) - attemptsOf(b));
      for (const watch of watches.values()) watch.newPass();
      await eachConcurrently(missing, concurrency, observers.signal, (group, signal) =>
        run(group, signal, pass === retries),
      );
    }
  } finally {
    observers.onEvent?.({ kind: "end" });
  }
  const down = [...watches.values()].map((watch) => watch.down()).find(Boolean);
  return (halt as TrialOutcome | null)?.error ?? (down ? `The endpoint stayed down. ${down}` : null);
}
