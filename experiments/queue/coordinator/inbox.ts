import type { Redis } from "ioredis";
import type { TrialRecord } from "../../../store/journal/records.js";
import { headOf, type RunState } from "../../run/run-state.js";
import { commit } from "../connection.js";
import { KEYS, type Message, ORDERS_MS, type Orders, SHORT_LIFE_MS } from "../protocol.js";

const MAX_MESSAGES = 500;

/**
 * What the journal is to hold of a message, if anything. The journal is the cursor: each record names its message, and is
 * taken only directly after the record that it was written to follow. So a message that comes twice counts once, and a
 * worker whose group has moved on adds nothing but its spend, whichever coordinator reads it.
 */
export function admissible(
  { record, delivery, number, after }: Message & { kind: "record" },
  state: RunState,
  holder: string | undefined,
): { record: TrialRecord | null; fenced: boolean } {
  if (number <= (state.messages.get(delivery) ?? 0)) return { record: null, fenced: false };
  const via = `${delivery}:${number}`;
  if (after === headOf(state, record.group) && (holder ?? delivery) === delivery)
    return { record: { ...record, via }, fenced: false };
  if (record.type === "lost" || record.type === "charge")
    return { record: { ...record, via, late: true }, fenced: true };
  // In a scope of its own, so that no trial replays it.
  return { record: record.type === "reply" ? { ...record, via, scope: delivery, late: true } : null, fenced: true };
}

export interface Batch {
  ids: string[];
  messages: Message[];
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

/** Ends the hold on a run. Messages that are not in the journal stay for its next coordinator. */
export function letGo(redis: Redis, run: string): Promise<unknown> {
  const script = "redis.call('DEL', KEYS[1]) if redis.call('XLEN', KEYS[2]) == 0 then redis.call('DEL', KEYS[2]) end";
  return redis.eval(script, 2, KEYS.orders(run), KEYS.messages(run));
}
