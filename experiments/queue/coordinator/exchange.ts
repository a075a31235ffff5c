import { setTimeout as sleep } from "node:timers/promises";
import { InfrastructureError } from "../../../lib/errors.js";
import { type Link, watchLink } from "../connection.js";
import { KEYS, type Message, type Orders, SILENCE_MS } from "../protocol.js";
import { readRegistry, type WorkerRecord } from "../registry.js";
import { acknowledge, type Batch, readMessages } from "./inbox.js";

const TICK_MS = 250;

export interface Counterpart {
  run: string;
  timeoutMs: number;
  orders(): Orders;
  /** A throw from here, such as a full disk's, ends the exchange, and the message stays in Redis. */
  onMessage(message: Message): void;
  /** Called a few times a second, once every message that is older than the reading has been handed over. */
  onRegistry(records: WorkerRecord[], wanted: string[], steadySince: number): void;
  say(message: string): void;
}

export interface Exchange {
  /** Resolves once the run is held, and what workers left for it has been read. */
  caughtUp: Promise<void>;
  /** Rejects if Redis stays away, or if a message cannot be stored. */
  ended: Promise<void>;
  /** Resolves `caughtUp` at once, for one who is interrupted. */
  skipAhead(): void;
  publish(): Promise<unknown>;
  stop(): void;
}

/** A coordinator's one loop with Redis: read messages, acknowledge them, renew the orders, look at the registry. */
export function openExchange(link: Link, party: Counterpart): Exchange {
  const { redis } = link;
  const { run } = party;
  const reader = link.another({ enableOfflineQueue: true });
  const outage = watchLink(link, party.say);
  const nothing: Batch = { ids: [], messages: [] };
  const owed = new Map<string, number>();
  let stopped = false;
  let holding = false;
  let steadySince = performance.now();
  let answeredAt = performance.now();
  let lookedAt = Number.NEGATIVE_INFINITY;
  let onCaughtUp = (): void => {};

  /** Null if Redis failed. */
  async function ask<Value>(question: () => Promise<Value>): Promise<Value | null> {
    try {
      const answer = await question();
      // After a gap, it was Redis or this process that stood still, and no worker is to blame.
      if (performance.now() - answeredAt > SILENCE_MS / 2) steadySince = performance.now();
      answeredAt = performance.now();
      return answer;
    } catch (error) {
      if (stopped) return null;
      if (outage.failed(error) > party.timeoutMs) {
        const cause = `Redis at ${link.address} stayed away (${link.explain(error)}).`;
        throw new InfrastructureError(
          "store",
          `${cause} What finished is stored, and the same --name resumes the run.`,
        );
      }
      await sleep(TICK_MS);
      steadySince = performance.now();
      return null;
    }
  }

  async function settle({ ids, messages }: Batch): Promise<boolean> {
    const orders = party.orders();
    for (const { delivery, number } of messages) owed.set(delivery, number);
    const found = await ask(async () => ({ before: await acknowledge(redis, run, { ids, numbers: owed }, orders) }));
    if (holding && found?.before && found.before.sitting !== orders.sitting)
      throw new InfrastructureError("store", "Another process has taken up this run, from a copy of its store.");
    holding ||= found !== null;
    if (found) {
      owed.clear();
      outage.answered();
    } else if (ids.length > 0) {
      // A Redis that is full takes deletions only, and these are what will make room.
      await redis.xdel(KEYS.messages(run), ...ids).catch(() => {});
    }
    return found !== null;
  }

  async function look() {
    const [records, wanted, waiting] = await Promise.all([
      readRegistry(redis),
      redis.smembers(KEYS.wanted),
      redis.xlen(KEYS.messages(run)),
    ]);
    return { records, wanted, waiting };
  }

  async function loop(): Promise<void> {
    let reading: Awaited<ReturnType<typeof look>> | null = null;
    while (!stopped) {
      if (holding && !reading && performance.now() - lookedAt >= TICK_MS) {
        reading = await ask(look);
        lookedAt = performance.now();
      }
      if (reading && reading.waiting <= 0) {
        party.onRegistry(reading.records, reading.wanted, steadySince);
        onCaughtUp();
        reading = null;
      }
      const batch = holding ? await ask(() => readMessages(reader, run, TICK_MS)) : nothing;
      if (stopped) return;
      for (const message of batch?.messages ?? []) party.onMessage(message);
      if (!batch || !(await settle(batch))) reading = null;
      else if (reading) reading.waiting = batch.ids.length > 0 ? reading.waiting - batch.ids.length : 0;
    }
  }

  return {
    caughtUp: new Promise((resolve) => {
      onCaughtUp = resolve;
    }),
    ended: loop(),
    skipAhead: () => onCaughtUp(),
    publish: () => acknowledge(redis, run, { ids: [], numbers: new Map() }, party.orders()),
    stop() {
      stopped = true;
      reader.disconnect();
    },
  };
}
