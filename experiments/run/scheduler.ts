import { setMaxListeners } from "node:events";
import { availableParallelism } from "node:os";
import { type TrialOutcome, ungraded } from "../../benchmark/trial/trial.js";
import { InfrastructureError } from "../../lib/errors.js";
import type { TrialRecord } from "../../store/journal/records.js";
import type { Observers } from "../options.js";
import { agentCircuitBreaker } from "./agent-breaker.js";
import { budgetSpent } from "./budget.js";
import { isFullDisk, isSandboxOutage, openCircuitBreaker } from "./endpoint-breaker.js";
import { countTrials, type Plan, warn } from "./plan.js";
import { isOpen } from "./run-state.js";
import type { RunJournal, Runner, SchedulerHooks } from "./runner.js";
import type { Group } from "./sibling-group.js";

/** How often a concurrency limit that can change is read again. */
const CONCURRENCY_POLL_MS = 250;

/** Trials of a hosted model mostly wait. Offline work (the builtin model, task checks) mostly computes. */
export function defaultConcurrency(offline: boolean): number {
  return offline ? Math.min(8, availableParallelism()) : 4;
}

/** Runs `work` on each item, a few at a time. After a throw it cancels the rest, waits for them, and throws that. */
export async function eachConcurrently<Item>(
  items: readonly Item[],
  concurrency: number | (() => number),
  outer: AbortSignal | undefined,
  work: (item: Item, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const failure = new AbortController();
  const signal = outer ? AbortSignal.any([outer, failure.signal]) : failure.signal;
  setMaxListeners(0, signal);
  const width = typeof concurrency === "number" ? () => concurrency : concurrency;
  let next = 0;
  let running = 0;
  await new Promise<void>((finished) => {
    const fill = (): void => {
      for (const limit = width(); next < items.length && running < limit && !signal.aborted; running++) {
        work(items[next++] as Item, signal)
          .catch((error: unknown) => failure.abort(error))
          .then(() => {
            running--;
            fill();
          });
      }
      if (running > 0) return;
      clearInterval(timer);
      finished();
    };
    const timer = setInterval(fill, CONCURRENCY_POLL_MS);
    fill();
  });
  signal.throwIfAborted();
}

/**
 * Runs the groups' missing trials. Ungraded ones are retried in later passes and not at once, by when an outage may be
 * over. Returns why it had to stop short (the budget, a refused key, an outage, a broken CLI, no worker), or null.
 */
export async function schedule(
  groups: readonly Group[],
  { plan, journal, runner }: { plan: Plan; journal: RunJournal; runner: Runner },
  observers: Observers,
): Promise<string | null> {
  const { state } = journal;
  const { retries } = plan.settings;
  const onPause = (seconds: number, cause: string): void => warn(observers, `Pausing for ${seconds} s. ${cause}`);
  const breakers = new Map(plan.models.map(({ name }) => [name, openCircuitBreaker(retries, onPause)]));
  const sandboxes = openCircuitBreaker(retries, onPause);
  const { total, done: stored, passed } = countTrials(groups, state);
  let done = stored;
  const metFullDisk = new Set<string>();
  let lastPass = false;
  let shortfall: string | null = null;
  let halt: TrialOutcome | null = null;

  const refusal = (): InfrastructureError | null => {
    if (halt?.fault === "account") return new InfrastructureError("account", String(halt.error));
    const spent = budgetSpent(plan.settings, state.spend);
    return spent ? new InfrastructureError("budget", spent) : null;
  };
  const brokenAgent = agentCircuitBreaker((notice) => {
    if (plan.notices.includes(notice)) return;
    plan.notices.push(notice);
    warn(observers, notice);
  });

  const watched = observers.onTrialEvent && new Map(groups.map((group) => [group.id, group]));
  const tellWatcher = ({ group: id, trial, attempt, event }: Extract<TrialRecord, { type: "event" }>): void => {
    const group = watched?.get(id);
    const harness = group?.trials.find((planned) => planned.id === trial)?.arm.harness.name;
    if (group && harness)
      observers.onTrialEvent?.({ trial, attempt, task: group.task.name, harness, model: group.model.name }, event);
  };

  const record = (made: TrialRecord): void => {
    journal.record(made);
    if (made.type === "event") tellWatcher(made);
    const broken = brokenAgent(made);
    if (broken) halt ??= ungraded("agent", broken);
    if (made.type !== "result") return;
    const { fault, error, reward } = made.outcome;
    const breaker = breakers.get(made.model);
    if (fault === "endpoint" && breaker && !breaker.down()) breaker.failed(made.group, String(error));
    if (isSandboxOutage(made.outcome)) sandboxes.failed(made.group, String(error));
    else if (reward !== null) sandboxes.replied();
    if (fault === "budget" || fault === "account") halt ??= ungraded(fault, String(error));
    if (isFullDisk(made.outcome) && made.outcome.steps > 0) metFullDisk.add(made.group);
    if (reward !== null || made.final || lastPass) done = Math.min(done + 1, total);
    const { task, harness, model } = made;
    observers.onEvent?.({
      kind: "result",
      trial: made.trial,
      task,
      harness,
      model,
      passed: reward === null ? null : reward >= 1,
      done,
      total,
    });
  };

  const hooks: SchedulerHooks = {
    async mayStart({ model }, signal) {
      const breaker = breakers.get(model.name);
      await breaker?.ready(signal);
      await sandboxes.ready(signal);
      const spent = budgetSpent(plan.settings, state.spend);
      if (spent) halt ??= ungraded("budget", spent);
      return !halt && !sandboxes.down() && (lastPass || !breaker?.down());
    },
    down: (model) => breakers.get(model)?.down() ?? null,
    replied: (model) => breakers.get(model)?.replied(),
    refusal,
    record,
  };

  const attemptsOf = (group: Group): number =>
    Math.max(...group.trials.map(({ id }) => state.trials.get(id)?.attempts ?? 0));
  if (done < total) observers.onEvent?.({ kind: "start", run: plan.name, total, done, passed });
  try {
    for (let pass = 0; pass <= retries && !halt; pass++) {
      const missing = groups.filter((group) => group.trials.some(({ id }) => isOpen(state, id)));
      // In a retry, groups that never got their turn go first, so that a few which always fail cannot block them.
      if (pass > 0) missing.sort((a, b) => attemptsOf(a) - attemptsOf(b));
      for (const breaker of [...breakers.values(), sandboxes]) breaker.newPass();
      lastPass = pass === retries;
      const run = async (group: Group, signal: AbortSignal): Promise<void> => {
        if (!halt) await runner.run(group, hooks, signal);
      };
      // When a shared disk fills, any of the trials may be the cause. Running each alone shows which.
      const alone = missing.filter(({ id }) => metFullDisk.has(id));
      const together = missing.filter(({ id }) => !metFullDisk.has(id));
      await eachConcurrently(together, runner.width, observers.signal, run);
      await eachConcurrently(alone, 1, observers.signal, run);
      shortfall = runner.endPass();
    }
  } finally {
    observers.onEvent?.({ kind: "end" });
  }
  if (sandboxes.down()) shortfall ??= `No sandbox could be had. ${sandboxes.down()}`;
  const down = [...breakers.values()].map((breaker) => breaker.down()).find(Boolean);
  return (halt as TrialOutcome | null)?.error ?? shortfall ?? (down ? `The endpoint stayed down. ${down}` : null);
}
