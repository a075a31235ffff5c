import type { Redis } from "ioredis";
import type { TrialRecord } from "../../../store/journal/records.js";
import { headOf, type RunState } from "../../run/run-state.js";
import { commit } from "../connection.js";
import { KEYS, ORDERS_MS, type Orders, type QueueMessage, SHORT_LIFE_MS } from "../protocol.js";

const MAX_MESSAGES = 500;

/**
 * Returns the record that the journal should store for a message, if any. Each stored record names its message, and is
 * accepted only directly after the record that it was written to follow. So duplicates are dropped, whichever
 * coordinator reads them. A worker whose group has moved on is `fenced`: only its spend is stored.
 */
export function admissible(
  { record, delivery, number, after }: QueueMessage & { kind: "record" },
  state: RunState,
  holder: string | undefined,
): { record: TrialRecord | null; fenced: boolean } {
  if (number <= (state.messages.get(delivery) ?? 0)) return { record: null, fenced: false };
  const via = `${delivery}:${number}`;
  if (after === headOf(state, record.group) && (holder ?? delivery) === delivery)
    return { record: { ...record, via }, fenced: false };
  if (record.type === "lost" || record.type === "charge")
    return { record: { ...record, via, late: true }, fenced: true };
  // A late reply gets a scope of its own, so that no trial replays it.
  return { record: record.type === "reply" ? { ...record, via, scope: delivery, late: true } : null, fenced: true };
}

export interface Batch {
  ids: string[];
  messages: QueueMessage[];
}

export interface Receipt {
  ids: string[];
  /** The last message that was dealt with, by delivery. */
  numbers: ReadonlyMap<string, number>;
}

/** The oldest messages. Those that were dealt with are deleted, so reading always starts from the beginning. */
export async function readMessages(redis: Redis, run: string, waitMs: number): Promise<Batch> {
  const streams = await redis.xread("COUNT", MAX_MESSAGES, "BLOCK", waitMs, "STREAMS", KEYS.messages(run), "0");
  const entries = streams?.[0]?.[1] ?? [];
  return { ids: entries.map(([id]) => id), messages: entries.map(([, fields]) => JSON.parse(fields[1] as string)) };
}

/**
 * Acknowledges the messages and renews the orders in one step, so that a worker which sees its spend counted also sees
 * whether that used up the budget. Returns the orders that were there.
 */
export async function acknowledge(
  redis: Redis,
  run: string,
  { ids, numbers }: Receipt,
  orders: Orders,
): Promise<Orders | null> {
  const transaction = redis
    .multi()
    .get(KEYS.orders(run))
    .set(KEYS.orders(run), JSON.stringify(orders), "PX", ORDERS_MS);
  if (ids.length > 0) transaction.xdel(KEYS.messages(run), ...ids);
  for (const [delivery, number] of numbers) {
    transaction.hset(KEYS.delivery(delivery), "acked", number).pexpire(KEYS.delivery(delivery), SHORT_LIFE_MS);
  }
  const [before] = await commit(transaction);
  return before ? JSON.parse(before as string) : null;
}

export async function stopDeliveries(redis: Redis, deliveries: readonly string[], when: "soon" | "now"): Promise<void> {
  const transaction = redis.multi();
  for (const id of deliveries)
    transaction.hset(KEYS.delivery(id), "stop", when).pexpire(KEYS.delivery(id), SHORT_LIFE_MS);
  await commit(transaction);
}

/** Deletes the coordinator's orders. Messages that are not yet in the journal stay for the run's next coordinator. */
export function releaseRun(redis: Redis, run: string): Promise<unknown> {
  const script = "redis.call('DEL', KEYS[1]) if redis.call('XLEN', KEYS[2]) == 0 then redis.call('DEL', KEYS[2]) end";
  return redis.eval(script, 2, KEYS.orders(run), KEYS.messages(run));
}
