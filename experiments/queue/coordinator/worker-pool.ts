import { InputError } from "../../../lib/errors.js";
import type { Link } from "../connection.js";
import { KEYS, type Refusal, SHORT_LIFE_MS } from "../protocol.js";
import { listWorkers, type Workers } from "../survey.js";

/** A worker that was started at the same moment needs this long to appear. */
const QUIET_MS = 3000;
const REMIND_MS = 60_000;
/** A group that every worker refuses waits this long, in case a worker that can run it is about to join. */
const REFUSED_MS = 10_000;
/** After this a worker is asked again, since an endpoint, a registry or its disk may have recovered. */
const REFUSAL_MS = { passing: 30_000, lasting: 300_000 };
const MAX_REPORTED = 3;

/** Which workers there are, and what each has refused. A group is given by its `scopesOf`. */
export interface WorkerPool {
  refresh(): Promise<void>;
  /** How many groups the workers can run at once. */
  capacity(): number;
  refuse(worker: string, refusal: Refusal): void;
  /** What to do when the worker claims the group. `insist` is as in `Assignment`. */
  decide(worker: string, scopes: readonly string[]): "assign" | "insist" | "decline";
  /** Whether the group has waited too long for a worker that can run it. */
  givesUp(scopes: readonly string[]): boolean;
  /** Why groups were given up since the last call. */
  takeReasons(): string[];
}

export interface WorkerPoolOptions {
  runName: string;
  version: string;
  timeoutMs: number;
  say(message: string): void;
  sayOnce(message: string): void;
  /** Ends the run with this error. */
  fail(error: Error): void;
}

export function openWorkerPool({ redis, address }: Link, options: WorkerPoolOptions): WorkerPool {
  const { runName, version, timeoutMs } = options;
  const refusals = new Map<string, Refusal & { until: number }>();
  const refusedSince = new Map<string, number>();
  const reasons = new Set<string>();
  let workers: Workers = { ready: [], foreign: [] };
  let absence: { since: number; sayAt: number } | null = null;

  function refusalBy(worker: string, scopes: readonly string[]): Refusal | undefined {
    const all = scopes.flatMap((scope) => refusals.get(`${worker} ${scope}`) ?? []);
    const current = all.filter(({ until }) => until > performance.now());
    return current.find(({ passing }) => !passing) ?? current[0];
  }

  function whyNoWorker(now: number): string | null {
    const which = workers.foreign.length > 0 ? ` of version ${version}` : "";
    const message = `No worker${which} is ready at ${address}. Start one with: harness-lab worker --queue URL.`;
    absence ??= { since: now, sayAt: now + QUIET_MS };
    if (now - absence.since > timeoutMs) return message;
    if (now < absence.sayAt) return null;
    absence.sayAt = now + REMIND_MS;
    options.say(`${message} Waiting.`);
    return null;
  }

  function whyAllRefuse(scopes: readonly string[], now: number): string | null {
    const given = workers.ready.map(({ id }) => refusalBy(id, scopes));
    if (!given[0] || given.some((refusal) => !refusal || refusal.passing)) return null;
    const { scope, reason } = given[0];
    // Many tasks can wait for the same thing, such as Docker, and need not each wait anew.
    const since = refusedSince.get(scope) ?? (reasons.size > 0 ? Number.NEGATIVE_INFINITY : now);
    refusedSince.set(scope, since);
    if (now - since <= Math.min(REFUSED_MS, timeoutMs)) return null;
    if (given.every((refusal) => refusal?.badInput)) {
      options.fail(new InputError(`No worker can run ${scope}: ${reason}`));
      return null;
    }
    const message = `No worker can run ${scope}: ${reason.replace(/\.?$/, ".")}`;
    if (reasons.size < MAX_REPORTED) options.sayOnce(message);
    return message;
  }

  return {
    async refresh() {
      workers = await listWorkers(redis, version);
      if (workers.ready.length > 0) absence = null;
      for (const { id, version: theirs } of workers.foreign) {
        options.sayOnce(`Refused the worker ${id}: it is version ${theirs}, and this is ${version}.`);
        const notice = `Refused by the run ${runName}: it is version ${version}, and this worker is ${theirs}. Install the same on both.`;
        await redis.set(KEYS.notice(id), notice, "PX", SHORT_LIFE_MS);
      }
    },
    capacity: () => workers.ready.reduce((sum, { concurrency }) => sum + concurrency, 0),
    refuse(worker, refusal) {
      const until = performance.now() + REFUSAL_MS[refusal.passing ? "passing" : "lasting"];
      refusals.set(`${worker} ${refusal.scope}`, { ...refusal, until });
    },
    decide(worker, scopes) {
      const refusal = refusalBy(worker, scopes);
      if (!refusal) return "assign";
      return refusal.passing && workers.ready.every(({ id }) => refusalBy(id, scopes)) ? "insist" : "decline";
    },
    givesUp(scopes) {
      const now = performance.now();
      const reason = workers.ready.length === 0 ? whyNoWorker(now) : whyAllRefuse(scopes, now);
      if (reason) reasons.add(reason);
      return reason !== null;
    },
    takeReasons() {
      const all = [...reasons];
      reasons.clear();
      const more = all.length - MAX_REPORTED;
      return more > 0 ? [...all.slice(0, MAX_REPORTED), `And ${more} more.`] : all;
    },
  };
}
