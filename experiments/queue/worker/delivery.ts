import { randomBytes } from "node:crypto";
import type { Redis } from "ioredis";
import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import type { ResultRecord, TrialRecord } from "../../../store/journal/records.js";
import { unlessDown } from "../../run/runner.js";
import { runGroup } from "../../run/sibling-group.js";
import { BundleUnavailable } from "../bundles/transfer.js";
import { type Assignment, type DeliveryEnding, type JobData, ORDERS_MS, type Orders, SCOPES } from "../protocol.js";
import { gated } from "./gated-model.js";
import { type DeliveryStatus, openOutbox } from "./outbox.js";
import type { WorkerSession } from "./session.js";

/** How long calls in flight get to finish on shutdown. It fits within the 10 s that `docker stop` allows. */
const SHUTDOWN_TIMEOUT_MS = 7000;
/** A claim goes unanswered while its run is paused, or if Redis lost the answer. */
const CLAIM_TIMEOUT_MS = 15_000;
const RETURNED: DeliveryEnding = { how: "returned" };

export interface DeliveryContext {
  redis: Redis;
  worker: NonNullable<ResultRecord["worker"]>;
  /** Aborts when the worker is to hand its groups back. */
  leaving: AbortSignal;
  /** Aborts when the worker has stopped waiting for Redis. */
  gone: AbortSignal;
  sessionFor(invocation: string, assignment: Assignment): WorkerSession;
  onResult(result: ResultRecord, runName: string): void;
  warn(message: string): void;
}

export interface Delivery {
  /** Resolves when it has stopped running trials. */
  ended: Promise<DeliveryEnding>;
  /** Resolves when Redis has all of its messages too, so that the job may go to another worker. */
  sent: Promise<unknown>;
  /** Resolves when its messages need no longer be kept. */
  closed: Promise<void>;
}

/** Claims the job's group from this invocation of its coordinator, and runs it. */
export function startDelivery({ run, group }: JobData, invocation: string, context: DeliveryContext): Delivery {
  const sender = { worker: context.worker.id, group, delivery: `d${randomBytes(8).toString("hex")}` };
  const stopped = new AbortController();
  const { signal } = stopped;
  let orders: Orders | null = null;
  let noOrdersSince: number | null = null;
  let budgeted = false;
  let stopping = false;
  let calls = 0;
  let lastRecord = 0;

  /** A call in flight is paid for, so it may end and be recorded. */
  function stopSoon(): void {
    stopping = true;
    setImmediate(() => calls === 0 && stopped.abort());
  }

  function onStatus(status: DeliveryStatus): void {
    orders = status.orders;
    noOrdersSince = orders ? null : (noOrdersSince ?? performance.now());
    if (orders?.stop === "now") stopped.abort();
    // Only a coordinator can enforce a budget, so stop without one. It first gets time to reconnect to Redis.
    const abandoned = budgeted && noOrdersSince !== null && performance.now() - noOrdersSince > ORDERS_MS;
    if (status.stop || orders?.stop || abandoned) stopSoon();
  }
  const outbox = openOutbox(context.redis, run, sender, onStatus, context.gone);

  /** Returns null if the coordinator does not answer. If it declines, the signal aborts and this throws. */
  async function claim(): Promise<Assignment | null> {
    const deadline = performance.now() + CLAIM_TIMEOUT_MS;
    outbox.post({ kind: "claim" });
    const { assignment } = await outbox.until(
      (status) => status.assignment !== "" || orders?.invocation !== invocation || performance.now() > deadline,
      signal,
    );
    return assignment ? JSON.parse(assignment) : null;
  }

  function admit(): void {
    if (stopping && calls === 0) stopped.abort();
    signal.throwIfAborted();
    if (orders?.halt) throw new InfrastructureError(orders.halt.fault, orders.halt.message);
  }

  /** Under a budget, a call waits until the coordinator has counted this group's earlier ones. */
  async function enter(own: AbortSignal): Promise<() => void> {
    const last = lastRecord;
    if (budgeted) await outbox.until((status) => status.acked >= last && status.orders !== null, own);
    own.throwIfAborted();
    admit();
    calls++;
    return () => {
      calls--;
      if (stopping) stopSoon();
    };
  }

  async function runAssignment(assignment: Assignment, session: WorkerSession): Promise<DeliveryEnding> {
    const { settings } = assignment;
    budgeted = settings.budgetUsd !== undefined || settings.budgetTokens !== undefined;
    const record = (made: TrialRecord): void => {
      // After an abort, only spend is recorded. Any other record would describe the abort and not the trial.
      if (signal.aborted && made.type !== "reply" && made.type !== "charge") return;
      for (const message of session.takeWarnings()) outbox.post({ kind: "warning", message });
      const withWorker = made.type === "result" ? { ...made, worker: context.worker } : made;
      const after = lastRecord > 0 ? `${sender.delivery}:${lastRecord}` : assignment.after;
      lastRecord = outbox.post({ kind: "record", after, record: withWorker });
      if (made.type === "result") context.onResult(made, assignment.name);
    };
    const ready = await session.prepare(assignment);
    if (stopping || signal.aborted) return RETURNED;
    if ("reason" in ready) return { how: "refused", ...ready };
    await runGroup(
      { ...ready.group, model: gated(ready.group.model, enter) },
      {
        ...ready,
        seed: settings.seed,
        fork: settings.fork,
        earlier: assignment.earlier,
        signal,
        admit,
        record,
        sourceOf: (name) => gated(ready.sourceOf(name), enter),
        replied() {},
        preempt: () => unlessDown(orders?.down[assignment.model]),
      },
    );
    return signal.aborted ? RETURNED : { how: "done" };
  }

  async function deliver(): Promise<DeliveryEnding> {
    const assignment = await claim().catch(() => null);
    if (!assignment) return RETURNED;
    const session = context.sessionFor(invocation, assignment);
    const ending = await runAssignment(assignment, session).catch((error: unknown): DeliveryEnding => {
      if (signal.aborted || error instanceof BundleUnavailable) return RETURNED;
      return { how: "refused", scope: SCOPES.task(assignment.task.name), reason: messageOf(error), passing: false };
    });
    session.release(assignment);
    if (ending.how === "refused") context.warn(`Cannot run ${ending.scope} for ${assignment.name}: ${ending.reason}`);
    return ending;
  }

  function leave(): void {
    stopSoon();
    setTimeout(() => stopped.abort(), SHUTDOWN_TIMEOUT_MS).unref();
  }
  context.leaving.addEventListener("abort", leave);
  const ended = deliver();
  const sent = ended.then((ending) => {
    context.leaving.removeEventListener("abort", leave);
    const last = outbox.post({ kind: "end", ending });
    return outbox.until((status) => status.sent === last, context.gone);
  });
  return { ended, sent, closed: outbox.closed };
}
