import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { makeNotifier } from "../notifier.js";
import {
  type Job,
  KEYS,
  MESSAGES_MS,
  type MessageContent,
  type Orders,
  type QueueMessage,
  SHORT_LIFE_MS,
} from "../protocol.js";

/**
 * Appends the messages that Redis lacks, and none after a gap, so a send can safely be repeated. It returns how many
 * Redis has, which tells the worker where to resume if Redis lost its data.
 */
const SEND = `
local first, acked = tonumber(ARGV[1]), tonumber(ARGV[2])
local held = redis.call('HMGET', KEYS[2], 'sent', 'acked', 'stop')
acked = math.max(acked, tonumber(held[2]) or 0)
local sent = math.max(acked, tonumber(held[1]) or 0)
local before = sent
for index = 4, #ARGV do
  if first + index - 4 == sent + 1 then
    redis.call('XADD', KEYS[1], '*', 'letter', ARGV[index])
    sent = sent + 1
  end
end
if sent > before then
  redis.call('HSET', KEYS[2], 'sent', sent)
  redis.call('PEXPIRE', KEYS[2], ARGV[3])
  redis.call('PEXPIRE', KEYS[1], ARGV[3])
end
return {sent, acked, held[3] or '', redis.call('GET', KEYS[3]) or ''}`;

const IDLE_MS = 400;
const RETRY_MS = 200;
/** A step's records come within a moment of each other, and can share a round trip. */
const BATCH_DELAY_MS = 2;
const MAX_MESSAGES = 200;
const MAX_BYTES = 2 ** 20;

export interface CoordinatorStatus {
  /** Null while no coordinator holds the run. */
  orders: Orders | null;
  /** `soon` lets the calls in flight end, since they are paid for. */
  stop: "soon" | "now" | null;
}

/** Keeps a delivery's messages until the coordinator has them in its journal. */
export interface Outbox {
  /** Returns the message's number. */
  post(content: MessageContent): number;
  /** Waits for a fresh exchange with Redis, after which every message so far is there, or in the journal. */
  reach(place: "redis" | "journal", signal?: AbortSignal): Promise<void>;
  /** Resolves once the last message is acknowledged, or has long been in Redis while the run has no coordinator. */
  closed: Promise<void>;
}

export function openOutbox(
  redis: Redis,
  job: Job,
  onStatus: (status: CoordinatorStatus) => void,
  gone: AbortSignal,
): Outbox {
  const { delivery, run } = job;
  const posted = makeNotifier();
  const exchanged = makeNotifier();
  /** The messages after the last that was acknowledged. */
  const unacknowledged: string[] = [];
  let sent = 0;
  let acked = 0;
  let exchangesStarted = 0;
  let lastCompleted = 0;
  let waiting = 0;
  let ordersSeenAt = performance.now();
  let ended = false;
  let open = true;

  function unsent(): string[] {
    let bytes = 0;
    return unacknowledged.slice(sent - acked, sent - acked + MAX_MESSAGES).filter((message) => {
      const fits = bytes < MAX_BYTES;
      bytes += message.length;
      return fits;
    });
  }

  async function exchange(): Promise<void> {
    const exchangeNumber = ++exchangesStarted;
    const keys = [KEYS.messages(run), KEYS.delivery(delivery), KEYS.orders(run)];
    const answer = await redis.eval(SEND, keys.length, ...keys, sent + 1, acked, MESSAGES_MS, ...unsent());
    const [nowSent, nowAcked, stop, orders] = answer as [number, number, string, string];
    unacknowledged.splice(0, nowAcked - acked);
    sent = nowSent;
    acked = nowAcked;
    lastCompleted = exchangeNumber;
    if (orders) ordersSeenAt = performance.now();
    onStatus({ orders: orders ? JSON.parse(orders) : null, stop: (stop || null) as CoordinatorStatus["stop"] });
  }

  async function pump(): Promise<void> {
    let pause = 1;
    while (!gone.aborted) {
      const before = sent;
      const worked = await exchange().then(
        () => true,
        () => false,
      );
      exchanged.notify();
      const flushed = sent === acked + unacknowledged.length;
      if (ended && flushed && (unacknowledged.length === 0 || performance.now() - ordersSeenAt > SHORT_LIFE_MS)) break;
      // Pausing also lets the callers of `reach` that were just woken leave, so that `waiting` is up to date below.
      await sleep(worked ? BATCH_DELAY_MS : RETRY_MS);
      pause = sent === before ? Math.min(pause * 2, IDLE_MS) : 1;
      if (worked && sent === acked + unacknowledged.length) await posted.wait(waiting > 0 ? pause : IDLE_MS);
    }
    open = false;
    exchanged.notify();
    if (unacknowledged.length === 0) await redis.del(KEYS.delivery(delivery)).catch(() => {});
  }

  return {
    post(content) {
      const message: QueueMessage = { delivery, number: acked + unacknowledged.length + 1, ...content };
      unacknowledged.push(JSON.stringify(message));
      ended ||= content.kind === "end";
      posted.notify();
      return message.number;
    },
    async reach(place, signal) {
      const last = acked + unacknowledged.length;
      const exchangeNumber = exchangesStarted + 1;
      waiting++;
      posted.notify();
      while (
        open &&
        !signal?.aborted &&
        (lastCompleted < exchangeNumber || (place === "redis" ? sent : acked) < last)
      ) {
        await exchanged.wait(IDLE_MS);
      }
      waiting--;
    },
    closed: pump(),
  };
}
