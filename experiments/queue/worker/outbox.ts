import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import {
  KEYS,
  LONG_LIFE_MS,
  type MessageContent,
  type Orders,
  type QueueMessage,
  RUNNING_MS,
  type Sender,
  SHORT_LIFE_MS,
} from "../protocol.js";

/**
 * Appends the messages that Redis lacks, and none after a gap, so a send can safely be repeated. It returns how many
 * Redis has, which tells the worker where to resume if Redis lost its data. The group counts as running until the last
 * message is there, so the next delivery's claim comes after it.
 */
const SEND = `
local stream, status, orders, running = unpack(KEYS)
local delivery, first, acked, last = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local held = redis.call('HMGET', status, 'sent', 'acked', 'stop', 'assignment')
acked = math.max(acked, tonumber(held[2]) or 0)
local sent = math.max(acked, tonumber(held[1]) or 0)
local before = sent
for index = 5, #ARGV do
  if first + index - 5 == sent + 1 then
    redis.call('XADD', stream, '*', 'message', ARGV[index])
    sent = sent + 1
  end
end
if sent > before then
  redis.call('HSET', status, 'sent', sent)
  redis.call('PEXPIRE', status, ${LONG_LIFE_MS})
  redis.call('PEXPIRE', stream, ${LONG_LIFE_MS})
end
if held[4] then redis.call('HDEL', status, 'assignment') end
if sent ~= last then redis.call('SET', running, delivery, 'PX', ${RUNNING_MS})
elseif redis.call('GET', running) == delivery then redis.call('DEL', running) end
return {sent, acked, held[3] or '', held[4] or '', redis.call('GET', orders) or ''}`;

const IDLE_MS = 400;
const RETRY_MS = 200;
/** A step's records come within a moment of each other, and can share a round trip. */
const BATCH_DELAY_MS = 2;
const MAX_MESSAGES = 200;
const MAX_BYTES = 2 ** 20;

/** What one round trip to Redis found. */
export interface DeliveryStatus {
  /** How many messages are in Redis or the journal, and how many of them in the journal. */
  sent: number;
  acked: number;
  /** Whether the coordinator has declined or replaced this delivery. */
  stop: boolean;
  /** An `Assignment` as JSON. It is given once, and is empty otherwise. */
  assignment: string;
  /** Null while no coordinator holds the run. */
  orders: Orders | null;
}

/** Keeps a delivery's messages until the coordinator has them in its journal. */
export interface Outbox {
  /** Returns the message's number. */
  post(content: MessageContent): number;
  /** Polls until a new status meets the condition, and returns it. Throws if the signal aborts first. */
  until(isMet: (status: DeliveryStatus) => boolean, signal: AbortSignal): Promise<DeliveryStatus>;
  /** Resolves once the last message is acknowledged, or has long been in Redis while the run has no coordinator. */
  closed: Promise<void>;
}

export function openOutbox(
  redis: Redis,
  run: string,
  sender: Sender,
  onStatus: (status: DeliveryStatus) => void,
  gone: AbortSignal,
): Outbox {
  const { delivery, group } = sender;
  const keys = [KEYS.messages(run), KEYS.delivery(delivery), KEYS.orders(run), KEYS.running(run, group)];
  const events = new EventEmitter().setMaxListeners(0).on("status", onStatus);
  const unacknowledged: string[] = [];
  let sent = 0;
  let acked = 0;
  /** The number of the `end` message, once there is one. */
  let last = -1;
  let waiting = 0;
  let wake = (): void => {};

  function unsent(): string[] {
    let bytes = 0;
    return unacknowledged.slice(sent - acked, sent - acked + MAX_MESSAGES).filter((message) => {
      const fits = bytes < MAX_BYTES;
      bytes += message.length;
      return fits;
    });
  }

  async function send(): Promise<DeliveryStatus> {
    const answer = await redis.eval(SEND, keys.length, ...keys, delivery, sent + 1, acked, last, ...unsent());
    const [nowSent, nowAcked, stop, assignment, orders] = answer as [number, number, string, string, string];
    unacknowledged.splice(0, nowAcked - acked);
    sent = nowSent;
    acked = nowAcked;
    return { sent, acked, stop: stop !== "", assignment, orders: orders ? JSON.parse(orders) : null };
  }

  async function pump(): Promise<void> {
    let pause = 1;
    let ordersSeenAt = performance.now();
    while (!gone.aborted) {
      const before = sent;
      const status = await send().catch(() => null);
      if (status) events.emit("status", status);
      if (status?.orders) ordersSeenAt = performance.now();
      if (acked === last) return void (await redis.del(KEYS.delivery(delivery)).catch(() => {}));
      if (sent === last && performance.now() - ordersSeenAt > SHORT_LIFE_MS) return;
      await sleep(status ? BATCH_DELAY_MS : RETRY_MS);
      pause = sent === before ? Math.min(pause * 2, IDLE_MS) : 1;
      if (!status || sent < acked + unacknowledged.length) continue;
      await new Promise<void>((resolve) => {
        wake = resolve;
        setTimeout(resolve, waiting > 0 ? pause : IDLE_MS).unref();
      });
    }
  }

  return {
    post(content) {
      const message: QueueMessage = { ...sender, number: acked + unacknowledged.length + 1, ...content };
      unacknowledged.push(JSON.stringify(message));
      if (content.kind === "end") last = message.number;
      wake();
      return message.number;
    },
    async until(isMet, signal) {
      waiting++;
      wake();
      try {
        for (;;) {
          const [status] = await once(events, "status", { signal });
          if (isMet(status)) return status;
        }
      } catch (error) {
        throw signal.aborted ? signal.reason : error;
      } finally {
        waiting--;
      }
    },
    closed: pump(),
  };
}
