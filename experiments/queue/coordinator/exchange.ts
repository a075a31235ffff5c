import { setTimeout as sleep } from "node:timers/promises";
import { InfrastructureError } from "../../../lib/errors.js";
import { type Link, watchLink } from "../connection.js";
import { KEYS, type Orders, type QueueMessage, SILENCE_MS } from "../protocol.js";
import { readRegistry, type WorkerRecord } from "../registry.js";
import { acknowledge, type Batch, readMessages } from "./inbox.js";

const TICK_MS = 250;

export interface ExchangeOptions {
  run: string;
  timeoutMs: number;
  orders(): Orders;
  /** A throw from here, such as a full disk's, ends the exchange, and the message stays in Redis. */
  onMessage(message: QueueMessage): void;
  /** Called a few times a second with a snapshot of the registry, once `onMessage` has had every older message. */
  onRegistry(records: WorkerRecord[], wanted: string[], steadySince: number): void;
  say(message: string): void;
}

export interface Exchange {
  /** Resolves once this coordinator holds the run and has read the messages that workers left for it. */
  caughtUp: Promise<void>;
  /** Rejects if Redis stays away, or if a message cannot be stored. */
  ended: Promise<void>;
  /** Resolves `caughtUp` at once. Used when the user interrupts. */
  skipAhead(): void;
  publish(): Promise<unknown>;
  stop(): void;
}

/** A coordinator's one loop with Redis: read messages, acknowledge them, renew the orders, look at the registry. */
export function openExchange(link: Link, options: ExchangeOptions): Exchange {
  const { redis } = link;
  const { run } = options;
  const reader = link.another({ enableOfflineQueue: true });
  const outage = watchLink(link, options.say);
  const emptyBatch: Batch = { ids: [], messages: [] };
  const unacknowledged = new Map<string, number>();
  let stopped = false;
  let holding = false;
  let steadySince = performance.now();
  let answeredAt = performance.now();
  let snapshotAt = Number.NEGATIVE_INFINITY;
  let onCaughtUp = (): void => {};

  /** Returns null if Redis failed, and throws once the outage has lasted longer than the timeout. */
  async function tryRedis<Value>(command: () => Promise<Value>): Promise<Value | null> {
    try {
      const answer = await command();
      // A long gap means that Redis or this process stalled, so it must not count as a worker's silence.
      if (performance.now() - answeredAt > SILENCE_MS / 2) steadySince = performance.now();
      answeredAt = performance.now();
      return answer;
    } catch (error) {
      if (stopped) return null;
      if (outage.failed(error) > options.timeoutMs) {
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

  async function acknowledgeBatch({ ids, messages }: Batch): Promise<boolean> {
    const orders = options.orders();
    for (const { delivery, number } of messages) unacknowledged.set(delivery, number);
    const found = await tryRedis(async () => ({
      before: await acknowledge(redis, run, { ids, numbers: unacknowledged }, orders),
    }));
    if (holding && found?.before && found.before.sitting !== orders.sitting)
      throw new InfrastructureError("store", "Another process has taken up this run, from a copy of its store.");
    holding ||= found !== null;
    if (found) {
      unacknowledged.clear();
      outage.answered();
    } else if (ids.length > 0) {
      // A Redis that is out of memory accepts only deletions, and deleting these messages makes room.
      await redis.xdel(KEYS.messages(run), ...ids).catch(() => {});
    }
    return found !== null;
  }

  async function readSnapshot() {
    const [records, wanted, waiting] = await Promise.all([
      readRegistry(redis),
      redis.smembers(KEYS.wanted),
      redis.xlen(KEYS.messages(run)),
    ]);
    return { records, wanted, waiting };
  }

  async function loop(): Promise<void> {
    let snapshot: Awaited<ReturnType<typeof readSnapshot>> | null = null;
    while (!stopped) {
      if (holding && !snapshot && performance.now() - snapshotAt >= TICK_MS) {
        snapshot = await tryRedis(readSnapshot);
        snapshotAt = performance.now();
      }
      if (snapshot && snapshot.waiting <= 0) {
        options.onRegistry(snapshot.records, snapshot.wanted, steadySince);
        onCaughtUp();
        snapshot = null;
      }
      const batch = holding ? await tryRedis(() => readMessages(reader, run, TICK_MS)) : emptyBatch;
      if (stopped) return;
      for (const message of batch?.messages ?? []) options.onMessage(message);
      if (!batch || !(await acknowledgeBatch(batch))) snapshot = null;
      else if (snapshot) snapshot.waiting = batch.ids.length > 0 ? snapshot.waiting - batch.ids.length : 0;
    }
  }

  return {
    caughtUp: new Promise((resolve) => {
      onCaughtUp = resolve;
    }),
    ended: loop(),
    skipAhead: () => onCaughtUp(),
    publish: () => acknowledge(redis, run, { ids: [], numbers: new Map() }, options.orders()),
    stop() {
      stopped = true;
      reader.disconnect();
    },
  };
}
