import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { ModelSource } from "../../../harness/models/model.js";
import type { Permit } from "../../../harness/models/rate-limits/permit.js";
import { queueing } from "../../../harness/models/rate-limits/working-time.js";
import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import type { ResultRecord, TrialRecord } from "../../../store/journal/records.js";
import { unlessDown } from "../../run/runner.js";
import { runGroup } from "../../run/sibling-group.js";
import { type Ending, type Job, ORDERS_MS, type Orders, SCOPES } from "../protocol.js";
import { type News, openOutbox } from "./outbox.js";
import type { WorkerSession } from "./session.js";

/** Within the 10 s that `docker stop` allows. */
const LEAVING_MS = 7000;
const UNHELD_MS = 100;

export interface Post {
  redis: Redis;
  worker: NonNullable<ResultRecord["worker"]>;
  /** The worker is to hand its groups back. */
  leaving: AbortSignal;
  /** The worker has stopped waiting for Redis. */
  gone: AbortSignal;
  /** Resolves when a coordinator could see that this worker holds the delivery. */
  announced: Promise<unknown>;
  onRecord(record: TrialRecord): void;
}

/** A source whose calls each wait for `enter`, which gives what to call when they end. */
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

/** Runs a job. `ended` frees the worker's slot, and `closed` comes when nothing of the job need be kept. */
export function deliver(
  job: Job,
  session: WorkerSession,
  post: Post,
): { ended: Promise<Ending>; closed: Promise<void> } {
  const budgeted = job.settings.budgetUsd !== undefined || job.settings.budgetTokens !== undefined;
  const stopped = new AbortController();
  const { signal } = stopped;
  let orders: Orders | null = null;
  let unheldSince: number | null = null;
  let stopping = false;
  let calls = 0;
  let after = job.after;

  /** A call in flight is paid for, so it may end and be recorded. */
  function stopSoon(): void {
    stopping = true;
    setImmediate(() => calls === 0 && stopped.abort());
  }

  function onNews(news: News): void {
    orders = news.orders;
    unheldSince = orders ? null : (unheldSince ?? performance.now());
    if (news.stop === "now") stopped.abort();
    // Only a coordinator can keep a budget. One that lost its Redis is given time to come back.
    const abandoned = budgeted && unheldSince !== null && performance.now() - unheldSince > ORDERS_MS;
    if (news.stop === "soon" || abandoned) stopSoon();
  }
  const outbox = openOutbox(post.redis, job, onNews, post.gone);

  function admit(): void {
    if (stopping && calls === 0) stopped.abort();
    signal.throwIfAborted();
    if (orders?.halt) throw new InfrastructureError(orders.halt.fault, orders.halt.message);
  }

  /** Under a budget, a call waits until the coordinator has counted this group's earlier ones. */
  async function enter(own: AbortSignal): Promise<() => void> {
    if (budgeted) {
      await outbox.reach("journal", own);
      while (!orders) await sleep(UNHELD_MS, undefined, { signal: own }).catch(() => own.throwIfAborted());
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
    // What a stopped trial makes of its end is not its outcome.
    if (signal.aborted && made.type !== "reply" && made.type !== "charge") return;
    for (const message of session.takeWarnings()) outbox.post({ kind: "warning", message });
    const signed = made.type === "result" ? { ...made, worker: post.worker } : made;
    after = `${job.delivery}:${outbox.post({ kind: "record", after, record: signed })}`;
    post.onRecord(signed);
  }

  async function run(): Promise<Ending> {
    await post.announced;
    await outbox.reach("redis", signal);
    // It waited here while its coordinator died, or was replaced.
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
    setTimeout(() => stopped.abort(), LEAVING_MS).unref();
  }
  if (post.leaving.aborted) leave();
  post.leaving.addEventListener("abort", leave);
  const ended = run()
    .catch((error: unknown): Ending => {
      if (signal.aborted) return { how: "returned" };
      return { how: "refused", scope: SCOPES.task(job.task.name), reason: messageOf(error), passing: false };
    })
    .then((ending) => {
      post.leaving.removeEventListener("abort", leave);
      session.release(job);
      outbox.post({ kind: "end", ending });
      return ending;
    });
  return { ended, closed: outbox.closed };
}
