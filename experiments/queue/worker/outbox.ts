import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { makeNotifier } from "../notifier.js";
import { type Content, type Job, KEYS, MESSAGES_MS, type Message, type Orders, SHORT_LIFE_MS } from "../protocol.js";

/**
 * Appends the messages that Redis lacks, and none after a gap. So a send can be repeated, and a Redis that has lost its
 * data says from where it wants them again.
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
const GATHER_MS = 2;
const MAX_MESSAGES = 200;
const MAX_BYTES = 2 ** 20;

export interface News {
  /** Null while no coordinator holds the run. */
  orders: Orders | null;
  /** `soon` lets the calls in flight end, since they are paid for. */
  stop: "soon" | "now" | null;
}

/** Keeps a delivery's messages until the coordinator has them in its journal. */
export interface Outbox {
  /** Returns the message's number. */
  post(content: Content): number;
  /** Waits for a fresh exchange with Redis, after which every message so far is there, or in the journal. */
  reach(place: "redis" | "journal", signal?: AbortSignal): Promise<void>;
  /** Resolves once the last message is acknowledged, or has long been in Redis for a run that nobody holds. */
  closed: Promise<void>;
}

export function openOutbox(redis: Redis, job: Job, onNews: (news: News) => void, gone: AbortSignal): Outbox {
  const { delivery, run } = job;
  const posted = makeNotifier();
  const exchanged = makeNotifier();
  /** The messages after the last that was acknowledged. */
  const kept: string[] = [];
  let sent = 0;
  let acked = 0;
  let begun = 0;
  let completed = 0;
  let waiting = 0;
  let heldAt = performance.now();
  let ended = false;
  let open = true;

  function unsent(): string[] {
    let bytes = 0;
    return kept.slice(sent - acked, sent - acked + MAX_MESSAGES).filter((message) => {
      const fits = bytes < MAX_BYTES;
      bytes += message.length;
      return fits;
    });
  }

  async function exchange(): Promise<void> {
    const turn = ++begun;
    const keys = [KEYS.messages(run), KEYS.delivery(delivery), KEYS.orders(run)];
    const answer = await redis.eval(SEND, keys.length, ...keys, sent + 1, acked, MESSAGES_MS, ...unsent());
    const [nowSent, nowAcked, stop, orders] = answer as [number, number, string, string];
    kept.splice(0, nowAcked - acked);
    [sent, acked, completed] = [nowSent, nowAcked, turn];
    if (orders) heldAt = performance.now();
    onNews({ orders: orders ? JSON.parse(orders) : null, stop: (stop || null) as News["stop"] });
  }

  async function pump(): Promise<void> {
    let pause = 1;
    while (!gone.aborted) {
      const before = sent;
      const worked = await exchange().then(
        () => true,
        () => false,
      );
      exchanged.ring();
      const flushed = sent === acked + kept.length;
      if (ended && flushed && (kept.length === 0 || performance.now() - heldAt > SHORT_LIFE_MS)) break;
      // Those who were just woken may no longer be waiting.
      await sleep(worked ? GATHER_MS : RETRY_MS);
      pause = sent === before ? Math.min(pause * 2, IDLE_MS) : 1;
      if (worked && sent === acked + kept.length) await posted.wait(waiting > 0 ? pause : IDLE_MS);
    }
    open = false;
    exchanged.ring();
    if (kept.length === 0) await redis.del(KEYS.delivery(delivery)).catch(() => {});
  }

  return {
    post(content) {
      const message: Message = { delivery, number: acked + kept.length + 1, ...content };
      kept.push(JSON.stringify(message));
      ended ||= content.kind === "end";
      posted.ring();
      return message.number;
    },
    async reach(place, signal) {
      const last = acked + kept.length;
      const turn = begun + 1;
      waiting++;
      posted.ring();
      while (open && !signal?.aborted && (completed < turn || (place === "redis" ? sent : acked) < last)) {
        await exchanged.wait(IDLE_MS);
      }
      waiting--;
    },
    closed: pump(),
  };
}
