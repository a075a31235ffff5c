import { Queue } from "bullmq";
import type { Redis } from "ioredis";
import { hashJson } from "../../lib/hash.js";
import { commit } from "./connection.js";
import { type JobData, LONG_LIFE_MS, PREFIX } from "./protocol.js";

/** A group that loses this many workers may be what kills them, so it is set aside. */
export const MAX_STALLS = 8;

const QUEUE_KEYS = ["meta", "id", "events", "marker", "wait", "active", "stalled"];

/** All coordinators and workers of one version share a BullMQ queue, so no job reaches another version. */
export const queueName = (version: string): string => `groups-${hashJson(version)}`;

/** BullMQ's keys never expire of themselves, and a killed process cannot remove them. */
export function expireQueue(redis: Redis, version: string, keys: readonly string[] = QUEUE_KEYS): Promise<unknown> {
  const transaction = redis.multi();
  for (const key of keys) transaction.pexpire(`${PREFIX}:${queueName(version)}:${key}`, LONG_LIFE_MS);
  return commit(transaction);
}

/** One run's jobs, by group. `add` and `remove` ignore errors, as `missing` shows what has to be added again. */
export interface RunJobs {
  /** Does nothing if the group has a job already, even one from an earlier coordinator of the run. */
  add(group: string): void;
  /** Leaves a job that a worker holds. */
  remove(group: string): void;
  /** Those of the groups whose job is neither waiting nor held by a worker. */
  missing(groups: readonly string[]): Promise<string[]>;
}

export function openRunJobs(redis: Redis, version: string, run: string): RunJobs {
  const queue = new Queue<JobData>(queueName(version), {
    connection: redis,
    prefix: PREFIX,
    // Without these two, a Queue that is made during an outage never recovers.
    skipVersionCheck: true,
    skipWaitingForReady: true,
    streams: { events: { maxLen: 10 } },
    defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
  });
  // These errors come from the connection, whose failures are reported elsewhere.
  queue.on("error", () => {});
  const idOf = (group: string): string => `${run}-${group}`;
  return {
    add(group) {
      queue
        .add("group", { run, group }, { jobId: idOf(group) })
        .then(() => expireQueue(redis, version, [...QUEUE_KEYS, idOf(group)]))
        .catch(() => {});
    },
    remove: (group) => void queue.remove(idOf(group)).catch(() => {}),
    async missing(groups) {
      const present = new Set(await queue.getRanges(["wait", "active"], 0, -1));
      return groups.filter((group) => !present.has(idOf(group)));
    },
  };
}
