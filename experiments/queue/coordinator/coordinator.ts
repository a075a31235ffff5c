import { randomBytes } from "node:crypto";
import { realpathSync } from "node:fs";
import { hashJson } from "../../../lib/hash.js";
import { journalPath } from "../../../store/paths.js";
import type { Observers } from "../../options.js";
import { budgetSpent } from "../../run/budget.js";
import { type Plan, warn } from "../../run/plan.js";
import { headOf } from "../../run/run-state.js";
import type { RunJournal, Runner, SchedulerHooks } from "../../run/runner.js";
import type { Group } from "../../run/sibling-group.js";
import type { Link } from "../connection.js";
import { waitAtMost } from "../notifier.js";
import { KEYS, type Orders, type QueueMessage, SHORT_LIFE_MS, scopesOf } from "../protocol.js";
import type { WorkerRecord } from "../registry.js";
import { ownVersion } from "../version.js";
import { type Assignment, type AssignmentOutcome, openAssignments } from "./assignments.js";
import { openDispatch } from "./dispatch.js";
import { openExchange } from "./exchange.js";
import { admissible, releaseRun, stopDeliveries } from "./inbox.js";
import { openWaitingRoom, type Slot } from "./waiting-room.js";
import { openPool } from "./worker-pool.js";

const TIMEOUT_SECONDS = 600;
const SHUTDOWN_GRACE_MS = 3000;
/** A group that loses this many workers may be what kills them, so it is set aside. */
const MAX_LOSSES = 8;
/** How many groups wait beyond the workers' slots, so that a group which few workers can run blocks no others. */
const SPARE_GROUPS = 256;

const randomId = (): string => `d${randomBytes(8).toString("hex")}`;

/** Runs groups on the queue's workers. It first collects what they finished for an earlier coordinator of the run. */
export async function queueRunner(link: Link, plan: Plan, journal: RunJournal, observers: Observers): Promise<Runner> {
  const { redis } = link;
  const { state } = journal;
  const run = hashJson([realpathSync(journalPath(plan.settings.store, plan.name)), state.header?.createdAt]);
  const sitting = randomId();
  const version = ownVersion();
  const timeoutMs = 1000 * (Number(process.env.HARNESS_LAB_QUEUE_PATIENCE) || TIMEOUT_SECONDS);
  const warned = new Set<string>();
  const say = (message: string): void => warn(observers, message);
  const warnOnce = (message: string): void => {
    if (warned.has(message)) return;
    warned.add(message);
    say(message);
  };
  const failure = new AbortController();
  const pool = openPool(version);
  const dispatch = openDispatch(link, plan);
  const assignments = openAssignments();
  let gaveUpWaiting = false;
  let setAsideReason: string | null = null;
  let hooks: SchedulerHooks | null = null;
  let foreign: WorkerRecord[] = [];
  const noWorkerMessage = (): string =>
    `No worker${foreign.length > 0 ? ` of version ${version}` : ""} is ready at ${link.address}. Start one with: harness-lab worker --queue URL.`;
  const room = openWaitingRoom(pool, { timeoutMs, noWorkerMessage, say });

  function orders(): Orders {
    const spent = budgetSpent(plan.settings, state.spend);
    const halt = hooks?.refusal() ?? (spent ? { fault: "budget" as const, message: spent } : null);
    const down = plan.models.flatMap(({ name }) => (hooks?.down(name) ? [[name, hooks.down(name)]] : []));
    return { sitting, halt: halt && { fault: halt.fault, message: halt.message }, down: Object.fromEntries(down) };
  }

  function onMessage(message: QueueMessage): void {
    const assignment = assignments.byDelivery.get(message.delivery);
    if (assignment) assignment.job = undefined;
    if (message.kind === "warning") warnOnce(message.message);
    if (message.kind === "end") assignments.end(message.delivery, message.ending);
    if (message.kind !== "record") return;
    const { record, fenced } = admissible(message, state, assignments.byGroup.get(message.record.group)?.delivery);
    if (fenced) assignments.disown(message.delivery);
    if (record?.type === "reply" && assignment) hooks?.replied(assignment.model);
    if (record) (hooks ?? journal).record(record);
  }

  function add(assignment: Assignment): void {
    const { job, member } = assignment;
    assignment.addedAt = performance.now();
    // Publish the orders first, because a worker hands back a job whose run has no coordinator. Errors can be ignored:
    // the job is added again until the worker is seen to have it.
    if (job) Promise.all([exchange.publish(), dispatch.add(member.id, job)]).catch(() => {});
  }

  function onRegistry(records: WorkerRecord[], wanted: string[], steadySince: number): void {
    const changes = pool.update(records, steadySince);
    for (const { id, load } of changes.lost) {
      dispatch.forget(id);
      if (load > 0) say(`The worker ${id} fell silent. Its groups go to others.`);
    }
    for (const { id, heartbeat } of changes.foreign.filter(({ id }) => !foreign.some((known) => known.id === id))) {
      warnOnce(`Refused the worker ${id}: it is version ${heartbeat.version}, and this is ${version}.`);
      const notice = `Refused by the run ${plan.name}: it is version ${version}, and this worker is ${heartbeat.version}. Install the same on both.`;
      redis.set(KEYS.notice(id), notice, "PX", SHORT_LIFE_MS).catch(() => {});
    }
    foreign = changes.foreign;
    const { unseen, disowned } = assignments.review(records);
    for (const assignment of unseen) add(assignment);
    if (disowned.length > 0) stopDeliveries(redis, disowned, "soon").catch(() => {});
    dispatch.answer(wanted).catch((error: unknown) => failure.abort(error));
    if (orders().halt) room.dismiss();
    room.match(true);
  }

  /**
   * Tells workers to stop, and gives them a moment to report the replies already paid for. Unless the user interrupted,
   * calls in flight may finish, and their replies wait in Redis for the next coordinator.
   */
  function cancel(): void {
    const deliveries = [...assignments.byDelivery.keys()];
    room.dismiss();
    if (deliveries.length === 0) return;
    stopDeliveries(redis, deliveries, observers.signal?.aborted ? "now" : "soon").catch(() => {});
    const giveUp = (): void => {
      gaveUpWaiting ||= assignments.byDelivery.size > 0;
      for (const delivery of deliveries) assignments.end(delivery, { how: "returned" });
    };
    setTimeout(giveUp, failure.signal.aborted ? 0 : SHUTDOWN_GRACE_MS).unref();
  }

  function slotFor({ id, task, model, trials }: Group, urgent: boolean): Promise<Slot | null> {
    const harnesses = trials.map(({ arm }) => arm.harness.name);
    const adoptable = (): Slot | undefined => {
      const holders = pool.holders(run, id).filter(({ delivery }) => !assignments.isOver(delivery));
      const holder = holders.find(({ delivery }) => headOf(state, id).startsWith(delivery)) ?? holders[0];
      return holder && { member: holder.member, insist: false, adopted: holder.delivery };
    };
    return new Promise((slot) =>
      room.enter({ scopes: scopesOf(task.name, model.name, harnesses), urgent, adoptable, slot }),
    );
  }

  async function assign(
    group: Group,
    { member, insist, adopted }: Slot,
    signal: AbortSignal,
  ): Promise<AssignmentOutcome> {
    const delivery = adopted ?? randomId();
    const assignment: Assignment = {
      delivery,
      group: group.id,
      model: group.model.name,
      member,
      adopted: adopted !== undefined,
      addedAt: 0,
    };
    // Open the assignment first, so that no other delivery adds to the group's records while they are read.
    const outcome = assignments.open(assignment);
    if (adopted) return outcome;
    try {
      const [described, earlier] = await Promise.all([dispatch.describe(group), journal.recall(group.id)]);
      signal.throwIfAborted();
      assignment.job = {
        ...described,
        version,
        delivery,
        run,
        sitting,
        earlier,
        insist,
        after: headOf(state, group.id),
      };
    } catch (error) {
      assignments.end(delivery, { how: "returned" });
      throw error;
    }
    if (assignments.byDelivery.has(delivery)) add(assignment);
    return outcome;
  }

  async function runOn(group: Group, given: SchedulerHooks, outer: AbortSignal): Promise<void> {
    if (hooks !== given) outer.addEventListener("abort", cancel);
    hooks = given;
    const graded = (): boolean => group.trials.every(({ id }) => state.trials.get(id)?.graded);
    const check = (): void => {
      failure.signal.throwIfAborted();
      outer.throwIfAborted();
    };
    // A group that was cut short after its last trial still has its forks to record.
    for (let losses = 0, cutShort = false; cutShort || !graded(); ) {
      check();
      const slot = await slotFor(group, cutShort);
      try {
        check();
        const mayStart = slot?.adopted || (await given.mayStart(group, outer));
        if (!slot || !mayStart) return;
        check();
        const outcome = await assign(group, slot, outer);
        check();
        if (outcome.how === "done" && !slot.adopted) return;
        if (outcome.how === "refused") pool.refuse(slot.member, outcome);
        cutShort = outcome.how !== "done";
        if (outcome.how === "lost" && ++losses >= MAX_LOSSES) {
          setAsideReason = `${losses} workers fell silent while running the task ${group.task.name}, so it was set aside.`;
          return;
        }
      } finally {
        if (slot) slot.member.load--;
        room.match(false);
      }
    }
  }

  journal.record({ type: "notes", notes: { onQueue: true } });
  const exchange = openExchange(link, { run, timeoutMs, orders, onMessage, onRegistry, say });
  exchange.ended.catch((error: unknown) => failure.abort(error));
  failure.signal.addEventListener("abort", cancel);
  if (observers.signal?.aborted) exchange.skipAhead();
  observers.signal?.addEventListener("abort", exchange.skipAhead);
  await Promise.race([exchange.caughtUp, exchange.ended]);
  observers.signal?.removeEventListener("abort", exchange.skipAhead);
  const skippedAhead = observers.signal?.aborted;
  return {
    width: () => pool.slots() + SPARE_GROUPS,
    run: runOn,
    endPass() {
      const why = [room.shortfall(), setAsideReason].filter(Boolean).join(" ");
      hooks = null;
      setAsideReason = null;
      return why || null;
    },
    async close() {
      exchange.stop();
      await waitAtMost(SHUTDOWN_GRACE_MS, releaseRun(redis, run));
      const isCollected =
        !skippedAhead && !gaveUpWaiting && !failure.signal.aborted && assignments.byDelivery.size === 0;
      if (isCollected) journal.record({ type: "notes", notes: { onQueue: false } });
    },
  };
}
