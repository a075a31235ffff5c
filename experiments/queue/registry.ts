import type { ChainableCommander, Redis } from "ioredis";
import { commit } from "./connection.js";
import { type Heartbeat, KEYS, PREFIX, SHORT_LIFE_MS } from "./protocol.js";

/** Heartbeats are timed by Redis, so that the machines' clocks need not agree. */
const HEARTBEAT = `
local time = redis.call('TIME')
redis.call('HSET', KEYS[1], ARGV[1], time[1] .. string.format('%03d', time[2] / 1000) .. ' ' .. ARGV[2])
redis.call('PEXPIRE', KEYS[1], ARGV[3])
local notice = redis.call('GET', KEYS[2])
redis.call('DEL', KEYS[2])
return notice`;

/** Each worker has a BullMQ queue of its own, named by its id. These are the keys that BullMQ keeps for one. */
export const queueKeys = (worker: string): string[] =>
  ["meta", "id", "events", "marker", "wait", "active", "stalled"].map((key) => `${PREFIX}:${worker}:${key}`);

/** BullMQ's keys never expire of themselves, and a killed worker cannot remove its own. */
export function expireQueue(
  transaction: ChainableCommander,
  worker: string,
  jobs: readonly string[],
): ChainableCommander {
  const keys = [...queueKeys(worker), ...jobs.map((job) => `${PREFIX}:${worker}:${job}`)];
  return keys.reduce((all, key) => all.pexpire(key, SHORT_LIFE_MS), transaction);
}

/** Returns what a coordinator has left for this worker to show, if anything. */
export async function sendHeartbeat(redis: Redis, worker: string, heartbeat: Heartbeat): Promise<string | null> {
  const keys = [KEYS.workers, KEYS.notice(worker)];
  const transaction = redis
    .multi()
    .eval(HEARTBEAT, keys.length, ...keys, worker, JSON.stringify(heartbeat), SHORT_LIFE_MS);
  const jobs = heartbeat.holds.map(({ delivery }) => delivery);
  const [notice] = await commit(expireQueue(transaction, worker, jobs));
  return notice as string | null;
}

export interface WorkerRecord {
  id: string;
  heartbeat: Heartbeat;
  ageMs: number;
}

/** Every worker's latest heartbeat. Those that fell silent long ago are forgotten. */
export async function readRegistry(redis: Redis): Promise<WorkerRecord[]> {
  const [time, entries] = await commit(redis.multi().time().hgetall(KEYS.workers));
  const [seconds = 0, microseconds = 0] = (time as string[]).map(Number);
  const records = Object.entries(entries as Record<string, string>).map(([id, text]) => {
    const gap = text.indexOf(" ");
    const ageMs = seconds * 1000 + microseconds / 1000 - Number(text.slice(0, gap));
    return { id, ageMs, heartbeat: JSON.parse(text.slice(gap + 1)) as Heartbeat };
  });
  const stale = records.filter(({ ageMs }) => ageMs > SHORT_LIFE_MS).map(({ id }) => id);
  if (stale.length > 0) await redis.hdel(KEYS.workers, ...stale);
  return records;
}
