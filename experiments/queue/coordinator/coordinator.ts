import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { realpathSync } from "node:fs";
import { hashJson } from "../../../lib/hash.js";
import { journalPath } from "../../../store/paths.js";
import type { Observers } from "../../options.js";
import { budgetSpent } from "../../run/budget.js";
import { type Plan, warn } from "../../run/plan.js";
import { headOf } from "../../run/run-state.js";
import type { RunJournal, Runner, SchedulerHooks } from "../../run/runner.js";
import type { Group } from "../../run/sibling-group.js";
import { commit, type Link } from "../connection.js";
import { MAX_STALLS, openRunJobs } from "../job-queue.js";
import { KEYS, type Orders, type QueueMessage, RUNNING_MS, type Sender, SHORT_LIFE_MS, scopesOf } from "../protocol.js";
import { ownVersion } from "../version.js";
import { admissible } from "./admissible.js";
import { assignmentMaker } from "./assignment.js";
import { openInbox } from "./inbox.js";
import { openWorkerPool } from "./worker-pool.js";

const TIMEOUT_SECONDS = 600;
/** Up to this many refused groups wait beside the others, so that a group which few workers can run blocks none. */
const MAX_REFUSED = 256;

/** A group that the scheduler is waiting for. */
interface OpenGroup {
  group: Group;
  scopes: string[];
  /** The only delivery that may add to its records. `adopted` means that an earlier coordinator assigned it. */
  holder: (Sender & { adopted: boolean; heardAt: number }) | null;
  stalls: number;
  refused: boolean;
  queuedAt: number;
  mayStart(): Promise<boolean>;
  finish(): void;
}

/** Runs groups on the queue's workers. It first collects what they finished for an earlier coordinator of the run. */
export async function queueRunner(link: Link, plan: Plan, journal: RunJournal, observers: Observers): Promise<Runner> {
  const { redis } = link;
  const { state } = journal;
  const run = hashJson([realpathSync(journalPath(plan.settings.store, plan.name)), state.header?.createdAt]);
  const invocation = randomUUID();
  const version = ownVersion();
  const timeoutMs = 1000 * (Number(process.env.HARNESS_LAB_QUEUE_PATIENCE) || TIMEOUT_SECONDS);
  const said = new Set<string>();
  const say = (message: string): void => warn(observers, message);
  const sayOnce = (message: string): void => {
    if (!said.has(message)) say(message);
    said.add(message);
  };
  const failure = new AbortController();
  const fail = (error: unknown): void => failure.abort(error);
  const jobs = openRunJobs(redis, version, run);
  const pool = openWorkerPool(link, { runName: plan.name, version, timeoutMs, say, sayOnce, fail });
  const makeAssignment = assignmentMaker(redis, plan, journal);
  const open = new Map<string, OpenGroup>();
  let hooks: SchedulerHooks | null = null;
  let stop: Orders["stop"] = null;
  let setAside: string | null = null;

  const isGraded = ({ trials }: Group): boolean => trials.every(({ id }) => state.trials.get(id)?.graded);

  function orders(): Orders {
    const spent = budgetSpent(plan.settings, state.spend);
    const halt = hooks?.refusal() ?? (spent ? { fault: "budget" as const, message: spent } : null);
    const down = plan.models.map(({ name }) => [name, hooks?.down(name)]).filter(([, why]) => why);
    return {
      invocation,
      halt: halt && { fault: halt.fault, message: halt.message },
      down: Object.fromEntries(down),
      stop,
    };
  }

  /** Errors can be ignored: a claim with no answer times out, and each record that is fenced repeats a stop. */
  function tell(delivery: string, fields: { assignment: string } | { stop: 1 }): void {
    const key = KEYS.delivery(delivery);
    commit(redis.multi().hset(key, fields).pexpire(key, SHORT_LIFE_MS)).catch(() => {});
  }

  /** An outage costs a healthy worker its lock or its job, so it gets time to show that it still runs the group. */
  function mayStillRun({ group, holder }: OpenGroup): boolean {
    if (!holder && !headOf(state, group.id)) return false;
    const silentSince = Math.max(holder?.heardAt ?? Number.NEGATIVE_INFINITY, inbox.interruptedAt());
    return performance.now() - silentSince < RUNNING_MS;
  }

  /** Assigns the group to the delivery that claims it. Returns false if that delivery is not to run it. */
  async function grant(entry: OpenGroup, { worker, group, delivery }: Sender): Promise<boolean> {
    if (mayStillRun(entry)) return false;
    if (entry.holder) {
      sayOnce(`The worker ${entry.holder.worker} fell silent. Its groups go to others.`);
      tell(entry.holder.delivery, { stop: 1 });
      entry.holder = null;
      if (++entry.stalls >= MAX_STALLS) {
        setAside = `${entry.stalls} workers fell silent while running the task ${entry.group.task.name}, so it was set aside.`;
        entry.finish();
        return false;
      }
    }
    const decision = pool.decide(worker, entry.scopes);
    entry.refused ||= decision === "decline";
    if (decision === "decline") return false;
    // Set the holder first, so that no other delivery adds to the group's records while they are read.
    const holder = { worker, group, delivery, adopted: false, heardAt: performance.now() };
    entry.holder = holder;
    if (!(await entry.mayStart())) return false;
    const assignment = await makeAssignment(entry.group, decision === "insist");
    if (entry.holder !== holder) return false;
    tell(delivery, { assignment: JSON.stringify(assignment) });
    return true;
  }

  function onMessage(message: QueueMessage): void {
    const { worker, group, delivery } = message;
    const entry = open.get(group);
    const holder = entry?.holder?.delivery === delivery ? entry.holder : null;
    if (holder) holder.heardAt = performance.now();
    if (message.kind === "warning") sayOnce(message.message);
    if (message.kind === "claim" && !holder)
      Promise.resolve(entry && grant(entry, message)).then((granted) => granted || tell(delivery, { stop: 1 }), fail);
    if (message.kind === "record") {
      const { record, fenced } = admissible(message, state, entry?.holder?.delivery);
      if (fenced) tell(delivery, { stop: 1 });
      if (!record) return;
      if (entry && !fenced) {
        entry.holder ??= { worker, group, delivery, adopted: true, heardAt: performance.now() };
        if (record.type === "reply") hooks?.replied(entry.group.model.name);
      }
      (hooks ?? journal).record(record);
    }
    if (message.kind === "end" && entry) {
      const { ending } = message;
      if (holder) entry.holder = null;
      if (ending.how === "refused") {
        pool.refuse(worker, ending);
        entry.refused = true;
      }
      // An adopted delivery ran an earlier pass, so the trials that it left ungraded are still due in this one.
      if (ending.how === "done" && !entry.holder && (holder?.adopted === false || isGraded(entry.group)))
        entry.finish();
    }
  }

  function enqueue(entry: OpenGroup): void {
    entry.queuedAt = performance.now();
    jobs.add(entry.group.id);
  }

  /** Gives up the groups that cannot run, and adds a job for each that has none, whatever became of its last one. */
  async function review(): Promise<void> {
    const [missing] = await Promise.all([jobs.missing([...open.keys()]), pool.refresh()]);
    const { halt } = orders();
    for (const entry of open.values()) {
      if (halt && !entry.holder) entry.mayStart().catch(fail);
      else if ((!entry.holder || pool.capacity() === 0) && pool.givesUp(entry.scopes)) entry.finish();
    }
    const due = missing.flatMap((id) => open.get(id) ?? []).filter((entry) => !mayStillRun(entry));
    // Only a few at a time, since idle workers that refuse them would pass them all back at once.
    due.sort((a, b) => a.queuedAt - b.queuedAt);
    for (const entry of due.slice(0, pool.capacity())) enqueue(entry);
  }

  /** Unless the user interrupted, calls in flight may finish, and their replies wait in Redis if they come too late. */
  function cancel(): void {
    stop ??= observers.signal?.aborted ? "now" : "soon";
    hooks = null;
    for (const entry of open.values()) entry.finish();
  }

  function waitFor(group: Group, scheduler: SchedulerHooks, signal: AbortSignal): Promise<void> {
    const harnesses = group.trials.map(({ arm }) => arm.harness.name);
    const scopes = scopesOf(group.task.name, group.model.name, harnesses);
    return new Promise((resolve) => {
      if (isGraded(group) || pool.givesUp(scopes)) return resolve();
      const finish = (): void => {
        if (open.get(group.id) !== entry) return;
        open.delete(group.id);
        entry.holder = null;
        jobs.remove(group.id);
        resolve();
      };
      const mayStart = async (): Promise<boolean> => {
        const may = await scheduler.mayStart(group, signal);
        if (!may) finish();
        return may;
      };
      const entry: OpenGroup = {
        group,
        scopes,
        holder: null,
        stalls: 0,
        refused: false,
        queuedAt: 0,
        mayStart,
        finish,
      };
      open.set(group.id, entry);
      enqueue(entry);
    });
  }

  journal.record({ type: "notes", notes: { onQueue: true } });
  const inbox = openInbox(link, { run, timeoutMs, orders, onMessage, onTick: review, onFailure: fail, say });
  const cancelled = AbortSignal.any([failure.signal, ...(observers.signal ? [observers.signal] : [])]);
  cancelled.addEventListener("abort", cancel);
  if (cancelled.aborted) cancel();
  else await Promise.race([inbox.caughtUp, once(cancelled, "abort")]);
  return {
    width() {
      // A job waits for each one that runs. More would only keep other runs' jobs waiting.
      const refused = [...open.values()].filter((entry) => entry.refused).length;
      return Math.max(1, 2 * pool.capacity()) + Math.min(refused, MAX_REFUSED);
    },
    async run(group, scheduler, signal) {
      cancelled.throwIfAborted();
      hooks = scheduler;
      signal.addEventListener("abort", cancel);
      await waitFor(group, scheduler, signal);
      cancelled.throwIfAborted();
    },
    endPass() {
      const why = [...pool.takeReasons(), setAside].filter(Boolean).join(" ");
      hooks = null;
      setAside = null;
      return why || null;
    },
    async close() {
      if (await inbox.close()) journal.record({ type: "notes", notes: { onQueue: false } });
    },
  };
}
