import type { Choice, Member, WorkerPool } from "./worker-pool.js";

/** A worker that was started at the same moment needs this long to appear. */
const QUIET_MS = 3000;
const REMIND_MS = 60_000;
/** A group that every worker refuses waits this long, in case a worker that can run it is about to join. */
const REFUSED_MS = 10_000;
const MAX_REPORTED = 5;

/** A slot of a worker. `adopted` is the id of a delivery of this group that the worker is already running. */
export interface Slot {
  member: Member;
  insist: boolean;
  adopted?: string;
}

export interface Waiter {
  scopes: string[];
  /** The group already started once and lost its worker, so it goes to the front. */
  urgent: boolean;
  adoptable(): Slot | undefined;
  /** Called with the group's slot, or with null if the group is not to run. */
  slot(slot: Slot | null): void;
}

/** Groups wait here, and not in Redis, so nothing is left to run when their coordinator dies. */
export interface WaitingRoom {
  enter(waiter: Waiter): void;
  /**
   * Gives free slots to the groups that have waited longest. With `thorough` it goes on when no slot is free, to find
   * groups that should give up.
   */
  match(thorough: boolean): void;
  dismiss(): void;
  /** Why some groups were not run, or null. */
  shortfall(): string | null;
}

export function openWaitingRoom(
  pool: WorkerPool,
  options: { timeoutMs: number; noWorkerMessage(): string; say(message: string): void },
): WaitingRoom {
  let waiters = new Set<Waiter>();
  const refusedSince = new Map<string, number>();
  const unserved = new Set<string>();
  const reported = new Set<string>();
  let absence: { since: number; sayAt: number } | null = null;

  /** Returns why to give up on a group that no worker takes, or null if it should keep waiting. */
  function reasonToGiveUp(choice: Choice): string | null {
    const now = performance.now();
    if (choice.kind === "absent") {
      absence ??= { since: now, sayAt: now + QUIET_MS };
      if (now - absence.since > options.timeoutMs) return options.noWorkerMessage();
      if (now < absence.sayAt) return null;
      absence.sayAt = now + REMIND_MS;
      options.say(`${options.noWorkerMessage()} Waiting.`);
      return null;
    }
    absence = null;
    if (choice.kind !== "refused") return null;
    const { scope, reason } = choice.refusal;
    // Many tasks can wait for the same thing, such as Docker, and need not each wait anew.
    const since = refusedSince.get(scope) ?? (unserved.size > 0 ? Number.NEGATIVE_INFINITY : now);
    refusedSince.set(scope, since);
    const over = now - since > Math.min(REFUSED_MS, options.timeoutMs);
    return over ? `No worker can run ${scope}: ${reason.replace(/\.?$/, ".")}` : null;
  }

  /** Gives the waiter a slot or gives up on it, if either is due. Returns whether it is still waiting. */
  function serve(waiter: Waiter): boolean {
    const choice = pool.choose(waiter.scopes);
    const slot = waiter.adoptable() ?? (choice.kind === "worker" ? choice : null);
    const why = reasonToGiveUp(choice);
    if (!slot && !why) return true;
    if (slot) slot.member.load++;
    else if (why) {
      if (!reported.has(why) && reported.size < MAX_REPORTED && choice.kind === "refused") options.say(why);
      reported.add(why);
      unserved.add(why);
    }
    waiters.delete(waiter);
    waiter.slot(slot);
    return false;
  }

  return {
    enter(waiter) {
      if (waiter.urgent) waiters = new Set([waiter, ...waiters]);
      else waiters.add(waiter);
      if (waiters.size === 1 || waiter.adoptable()) serve(waiter);
      else this.match(false);
    },
    match(thorough) {
      for (const waiter of waiters) {
        if (serve(waiter) && !thorough && pool.choose([]).kind !== "worker") return;
      }
    },
    dismiss() {
      for (const waiter of waiters) waiter.slot(null);
      waiters.clear();
    },
    shortfall() {
      const reasons = [...unserved];
      unserved.clear();
      const more = reasons.length > 3 ? [`And ${reasons.length - 3} more.`] : [];
      return [...reasons.slice(0, 3), ...more].join(" ") || null;
    },
  };
}
