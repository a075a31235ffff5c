import type { Redis } from "ioredis";
import { openLink } from "./connection.js";
import { LOCK_MS, PREFIX } from "./protocol.js";
import { ownVersion } from "./version.js";

/** Other versions read these fields, so they must never change. */
export interface WorkerInfo {
  id: string;
  version: string;
  concurrency: number;
}

export interface Workers {
  /** The workers that a run would use now. */
  ready: WorkerInfo[];
  /** The workers of other versions. */
  foreign: WorkerInfo[];
}

export interface Survey extends Workers {
  /** The server's version and address, with no password. */
  server: string;
  /** The server's `maxmemory-policy`, or null if it does not say. */
  policy: string | null;
  /** The version of harness-lab in this process. */
  version: string;
}

const NAME_PREFIX = `${PREFIX}-worker:`;

/** A worker gives this name to the connection on which BullMQ renews its locks and looks for stalled jobs. */
export const connectionNameOf = (worker: WorkerInfo): string =>
  NAME_PREFIX + encodeURIComponent(JSON.stringify(worker));

/**
 * Finds workers by the names of their connections. A frozen or paused worker's is idle, and is left out. BullMQ's
 * `getWorkers` also reads this list, but it counts those workers, and sees none of another version.
 */
export async function listWorkers(redis: Redis, version: string): Promise<Workers> {
  const workers: WorkerInfo[] = [];
  for (const line of String(await redis.client("LIST")).split("\n")) {
    const { name, db, idle } = Object.fromEntries(line.split(" ").map((field) => field.split("=")));
    if (name?.startsWith(NAME_PREFIX) && Number(db) === redis.options.db && 1000 * Number(idle) < LOCK_MS)
      workers.push(JSON.parse(decodeURIComponent(name.slice(NAME_PREFIX.length))));
  }
  return {
    ready: workers.filter((worker) => worker.version === version),
    foreign: workers.filter((worker) => worker.version !== version),
  };
}

/** What a coordinator would find at this queue. It sends no job. */
export async function surveyQueue(url: string): Promise<Survey> {
  const link = await openLink(url);
  try {
    const version = ownVersion();
    const [info, workers] = await Promise.all([link.redis.info(), listWorkers(link.redis, version)]);
    const field = (name: string): string | null => new RegExp(`^${name}:(\\S+)`, "m").exec(info)?.[1] ?? null;
    const server = `Redis ${field("redis_version") ?? "of an unknown version"} at ${link.address}`;
    return { server, policy: field("maxmemory_policy"), version, ...workers };
  } finally {
    link.close();
  }
}
