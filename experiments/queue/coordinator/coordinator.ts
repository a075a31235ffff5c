import { randomBytes } from "node:crypto";
import { realpathSync } from "node:fs";
import { hashJson } from "../../../lib/hash.js";
import { journalPath } from "../../../store/paths.js";
import type { Observers } from "../../options.js";
import { budgetSpent } from "../../run/budget.js";
import { type Plan, warn } from "../../run/plan.js";
import { headOf } from "../../run/run-state.js";
import type { Ledger, Overseer, Runner } from "../../run/runner.js";
import type { Group } from "../../run/sibling-group.js";
import type { Link } from "../connection.js";
import { atMost } from "../notifier.js";
import { KEYS, type Letter, type Orders, SHORT_LIFE_MS, scopesOf } from "../protocol.js";
import type { Sighting } from "../registry.js";
import { ownVersion } from "../version.js";
import { type Assignment, type Outcome, openAssignments } from "./assignments.js";
import { openDispatch } from "./dispatch.js";
import { openExchange } from "./exchange.js";
import { admissible, letGo, stopDeliveries } from "./inbox.js";
import { openWaitingRoom, type Seat } from "./waiting-room.js";
import { openFleet } from "./worker-pool.js";

const PATIENCE_SECONDS = 600;
const FAREWELL_MS = 3000;
/** A group that outlives this many workers may be what kills them. */
const MOST_LOSSES = 8;
/** Groups beyond the workers' slots that are held ready, so that one which few can run holds up no others. */
const SPARE_GROUPS = 256;

const randomId = (): string => `d${randomBytes(8).toString("hex")}`;

/** Runs groups on the queue's workers. It first takes in what they finished for an earlier coordinator of the run. */
export async function queueRunner(link: Link, plan: Plan, ledger: Ledger, observers: Observers): Promise<Runner> {
  const { redis } = link;
  const { state } = ledger;
  const run = hashJson([realpathSync(journalPath(plan.settings.store, plan.name)), state.header?.createdAt]);
  const sitting = randomId();
  const version = ownVersion();
  const patienceMs = 1000 * (Number(process.env.HARNESS_LAB_QUEUE_PATIENCE) || PATIENCE_SECONDS);
  const said = new Set<string>();
  const say = (message: string): void => warn(observers, message);
  const sayOnce = (message: string): void => void (said.has(message) || (said.add(message) && say(message)));
  const failure = new AbortController();
  const fleet = openFleet(version);
  const dispatch = openDispatch(link, plan);
  const assignments = openAssignments();
  let gaveUpWaiting = false;
  let poisoned: string | null = null;
  let overseer: Overseer | null = null;
  let foreign: Sighting[] = [];
  const nobody = (): string =>
    `No worker${foreign.length > 0 ? ` of version ${version}` : ""} is ready at ${link.address}. Start one with: harness-lab worker --queue URL.`;
  const room = openWaitingRoom(fleet, { patienceMs, nobody, say });

  function orders(): Orders {
    const spent = budgetSpent(plan.settings, state.spend);
    const halt = overseer?.refusal() ?? (spent ? { fault: "budget" as const, message: spent } : null);
    const down = plan.models.flatMap(({ name }) => (overseer?.down(name) ? [[name, overseer.down(name)]] : []));
    return { sitting, halt: halt && { fault: halt.fault, message: halt.message }, down: Object.fromEntries(down) };
  }

  function onLetter(letter: Letter): void {
    const assignment = assignments.byDelivery.get(letter.delivery);
    if (assignment) assignment.job = undefined;
    if (letter.kind === "warning") sayOnce(letter.message);
    if (letter.kind === "end") assignments.end(letter.delivery, letter.ending);
    if (letter.kind !== "record") return;
    const { record, fenced } = admissible(letter, state, assignments.byGroup.get(letter.record.group)?.delivery);
    if (fenced) assignments.disown(letter.delivery);
    if (record?.type === "reply" && assignment) overseer?.replied(assignment.model);
    if (record) (overseer ?? ledger).record(record);
  }

  function add(assignment: Assignment): void {
    const { job, member } = assignment;
    assignment.addedAt = performance.now();
    // The orders go first, since a worker returns a job whose run is not held. A failure is made good by the next try.
    if (job) Promise.all([exchange.publish(), dispatch.add(member.id, job)]).catch(() => {});
  }

  function onRoster(sightings: Sighting[], wanted: string[], steadySince: number): void {
    const news = fleet.update(sightings, steadySince);
    for (const { id, load } of news.lost) {
      dispatch.forget(id);
      if (load > 0) say(`The worker ${id} fell silent. Its groups go to others.`);
    }
    for (const { id, beat } of news.foreign.filter(({ id }) => !foreign.some((known) => known.id === id))) {
      sayOnce(`Refused the worker ${id}: it is version ${beat.version}, and this is ${version}.`);
      const notice = `Refused by the run ${plan.name}: it is version ${version}, and this worker is ${beat.version}. Install the same on both.`;
      redis.set(KEYS.notice(id), notice, "PX", SHORT_LIFE_MS).catch(() => {});
    }
    foreign = news.foreign;
    const { unseen, disowned } = assignments.review(sightings);
    for (const assignment of unseen) add(assignment);
    if (disowned.length > 0) stopDeliveries(redis, disowned, "soon").catch(() => {});
    dispatch.answer(wanted).catch((error: unknown) => failure.abort(error));
    if (orders().halt) room.dismiss();
    room.match(true);
  }

  /**
   * Workers are told to stop, and given a moment to report what they have bought. Unless the user asked for it, their
   * calls in flight may end, and the replies wait in Redis for the next coordinator.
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
    setTimeout(giveUp, failure.signal.aborted ? 0 : FAREWELL_MS).unref();
  }

  function seatFor({ id, task, model, trials }: Group, urgent: boolean): Promise<Seat | null> {
    const harnesses = trials.map(({ arm }) => arm.harness.name);
    const adoptable = (): Seat | undefined => {
      const holders = fleet.holders(run, id).filter(({ delivery }) => !assignments.isOver(delivery));
      const holder = holders.find(({ delivery }) => headOf(state, id).startsWith(delivery)) ?? holders[0];
      return holder && { member: holder.member, insist: false, adopted: holder.delivery };
    };
    return new Promise((seat) =>
      room.enter({ scopes: scopesOf(task.name, model.name, harnesses), urgent, adoptable, seat }),
    );
  }

  async function assign(group: Group, { member, insist, adopted }: Seat, signal: AbortSignal): Promise<Outcome> {
    const delivery = adopted ?? randomId();
    const assignment: Assignment = {
      delivery,
      group: group.id,
      model: group.model.name,
      member,
      adopted: adopted !== undefined,
      addedAt: 0,
    };
    // First, so that the group's records stand still while they are read.
    const outcome = assignments.open(assignment);
    if (adopted) return outcome;
    try {
      const [described, earlier] = await Promise.all([dispatch.describe(group), ledger.recall(group.id)]);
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

  async function runOn(group: Group, given: Overseer, outer: AbortSignal): Promise<void> {
    if (overseer !== given) outer.addEventListener("abort", cancel);
    overseer = given;
    const graded = (): boolean => group.trials.every(({ id }) => state.trials.get(id)?.graded);
    const check = (): void => {
      failure.signal.throwIfAborted();
      outer.throwIfAborted();
    };
    // A group that was cut short after its last trial still has its forks to record.
    for (let losses = 0, cutShort = false; cutShort || !graded(); ) {
      check();
      const seat = await seatFor(group, cutShort);
      try {
        check();
        const mayStart = seat?.adopted || (await given.mayStart(group, outer));
        if (!seat || !mayStart) return;
        check();
        const outcome = await assign(group, seat, outer);
        check();
        if (outcome.how === "done" && !seat.adopted) return;
        if (outcome.how === "refused") fleet.refuse(seat.member, outcome);
        cutShort = outcome.how !== "done";
        if (outcome.how === "lost" && ++losses >= MOST_LOSSES) {
          poisoned = `${losses} workers fell silent while running the task ${group.task.name}, so it was set aside.`;
          return;
        }
      } finally {
        if (seat) seat.member.load--;
        room.match(false);
      }
    }
  }

  ledger.record({ type: "notes", notes: { onQueue: true } });
  const exchange = openExchange(link, { run, patienceMs, orders, onLetter, onRoster, say });
  exchange.ended.catch((error: unknown) => failure.abort(error));
  failure.signal.addEventListener("abort", cancel);
  if (observers.signal?.aborted) exchange.skipAhead();
  observers.signal?.addEventListener("abort", exchange.skipAhead);
  await Promise.race([exchange.caughtUp, exchange.ended]);
  observers.signal?.removeEventListener("abort", exchange.skipAhead);
  const skippedAhead = observers.signal?.aborted;
  return {
    width: () => fleet.slots() + SPARE_GROUPS,
    run: runOn,
    endPass() {
      const why = [room.shortfall(), poisoned].filter(Boolean).join(" ");
      [overseer, poisoned] = [null, null];
      return why || null;
    },
    async close() {
      exchange.stop();
      await atMost(FAREWELL_MS, letGo(redis, run));
      const isCollected =
        !skippedAhead && !gaveUpWaiting && !failure.signal.aborted && assignments.byDelivery.size === 0;
      if (isCollected) ledger.record({ type: "notes", notes: { onQueue: false } });
    },
  };
}
