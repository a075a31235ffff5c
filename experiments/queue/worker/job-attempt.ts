import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { ModelSource } from "../../../harness/models/model.js";
import type { Permit } from "../../../harness/models/rate-limits/permit.js";
import { queueing } from "../../../harness/models/rate-limits/working-time.js";
import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import type { ResultRecord, TrialRecord } from "../../../store/journal/records.js";
import { unlessDown } from "../../run/runner.js";
import { runGroup } from "../../run/sibling-group.js";
import { type Job, type JobEnding, ORDERS_MS, type Orders, SCOPES } from "../protocol.js";
import { type CoordinatorStatus, openOutbox } from "./outbox.js";
import type { WorkerSession } from "./session.js";

/** How long calls in flight get to finish on shutdown. It fits within the 10 s that `docker stop` allows. */
const SHUTDOWN_TIMEOUT_MS = 7000;
const ORDERS_POLL_MS = 100;

export interface JobContext {
  redis: Redis;
  worker: NonNullable<ResultRecord["worker"]>;
  /** Aborts when the worker is to hand its groups back. */
  leaving: AbortSignal;
  /** Aborts when the worker has stopped waiting for Redis. */
  gone: AbortSignal;
  /** Resolves when a coordinator could see that this worker holds the delivery. */
  announced: Promise<unknown>;
  onRecord(record: TrialRecord): void;
}

/** Wraps a source so that each call first waits for `enter`. `enter` returns a function to call when the call ends. */
function gated(source: ModelSource, enter: (signal: AbortSignal) => Promise<() => void>): ModelSource {
  const transport = source.transport?.();
  const permit: Permit = async (body, signal, clock = signal) => {
    const leave = await queueing(clock, enter(signal));
    try {
      const end = await transport?.permit?.(body, signal, clock);
      return (...given) => {
        end?.(...given);
        leave();
      };
    } catch (error) {
      leave();
      throw error;
    }
  };
  return {
    ...source,
    ...(transport && { transport: () => ({ ...transport, permit }) }),
    open(...given) {
      const model = source.open(...given);
      return {
        async complete(request, signal) {
          const leave = await queueing(signal, enter(signal));
          return model.complete(request, signal).finally(leave);
        },
      };
    },
  };
}

/** Runs a job. `ended` resolves when its slot is free, and `closed` when its messages need no longer be kept. */
export function runJob(
  job: Job,
  session: WorkerSession,
  context: JobContext,
): { ended: Promise<JobEnding>; closed: Promise<void> } {
  const budgeted = job.settings.budgetUsd !== undefined || job.settings.budgetTokens !== undefined;
  const stopped = new AbortController();
  const { signal } = stopped;
  let orders: Orders | null = null;
  let noOrdersSince: number | null = null;
  let stopping = false;
  let calls = 0;
  let after = job.after;

  /** A call in flight is paid for, so it may end and be recorded. */
  function stopSoon(): void {
    stopping = true;
    setImmediate(() => calls === 0 && stopped.abort());
  }

  function onStatus(status: CoordinatorStatus): void {
    orders = status.orders;
    noOrdersSince = orders ? null : (noOrdersSince ?? performance.now());
    if (status.stop === "now") stopped.abort();
    // Only a coordinator can enforce a budget, so stop without one. It first gets time to reconnect to Redis.
    const abandoned = budgeted && noOrdersSince !== null && performance.now() - noOrdersSince > ORDERS_MS;
    if (status.stop === "soon" || abandoned) stopSoon();
  }
  const outbox = openOutbox(context.redis, job, onStatus, context.gone);

  function admit(): void {
    if (stopping && calls === 0) stopped.abort();
    signal.throwIfAborted();
    if (orders?.halt) throw new InfrastructureError(orders.halt.fault, orders.halt.message);
  }

  /** Under a budget, a call waits until the coordinator has counted this group's earlier ones. */
  async function enter(own: AbortSignal): Promise<() => void> {
    if (budgeted) {
      await outbox.reach("journal", own);
      while (!orders) await sleep(ORDERS_POLL_MS, undefined, { signal: own }).catch(() => own.throwIfAborted());
    }
    own.throwIfAborted();
    admit();
    calls++;
    return () => {
      calls--;
      if (stopping) stopSoon();
    };
  }

  function record(made: TrialRecord): void {
    // After an abort, only spend is recorded. Any other record would describe the abort and not the trial.
    if (signal.aborted && made.type !== "reply" && made.type !== "charge") return;
    for (const message of session.takeWarnings()) outbox.post({ kind: "warning", message });
    const withWorker = made.type === "result" ? { ...made, worker: context.worker } : made;
    after = `${job.delivery}:${outbox.post({ kind: "record", after, record: withWorker })}`;
    context.onRecord(withWorker);
  }

  async function run(): Promise<JobEnding> {
    await context.announced;
    await outbox.reach("redis", signal);
    // The coordinator may have died or been replaced while the job waited.
    if (stopping || signal.aborted || orders?.sitting !== job.sitting) return { how: "returned" };
    const ready = await session.prepare(job);
    if (stopping || signal.aborted) return { how: "returned" };
    if ("reason" in ready) return { how: "refused", ...ready };
    await runGroup(
      { ...ready.group, model: gated(ready.group.model, enter) },
      {
        ...ready,
        seed: job.settings.seed,
        fork: job.settings.fork,
        earlier: job.earlier,
        signal,
        admit,
        record,
        sourceOf: (name) => gated(ready.sourceOf(name), enter),
        replied() {},
        preempt: () => unlessDown(orders?.down[job.model]),
      },
    );
    return { how: signal.aborted ? "returned" : "done" };
  }

  function leave(): void {
    stopSoon();
    setTimeout(() => stopped.abort(), SHUTDOWN_TIMEOUT_MS).unref();
  }
  if (context.leaving.aborted) leave();
  context.leaving.addEventListener("abort", leave);
  const ended = run()
    .catch((error: unknown): JobEnding => {
      if (signal.aborted) return { how: "returned" };
      return { how: "refused", scope: SCOPES.task(job.task.name), reason: messageOf(error), passing: false };
    })
    .then((ending) => {
      context.leaving.removeEventListener("abort", leave);
      session.release(job);
      outbox.post({ kind: "end", ending });
      return ending;
    });
  return { ended, closed: outbox.closed };
}
