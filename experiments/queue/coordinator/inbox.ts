import { setTimeout as sleep } from "node:timers/promises";
import { InfrastructureError } from "../../../lib/errors.js";
import { commit, type Link, waitAtMost, watchLink } from "../connection.js";
import { KEYS, ORDERS_MS, type Orders, type QueueMessage, SHORT_LIFE_MS } from "../protocol.js";

const MAX_MESSAGES = 500;
const TICK_MS = 250;
/** A gap this long between answers means that Redis or this process stalled. */
const STALL_MS = 3000;
const SHUTDOWN_GRACE_MS = 3000;
const DRAIN_POLL_MS = 50;

export interface InboxOptions {
  run: string;
  timeoutMs: number;
  orders(): Orders;
  /** A throw from here, such as a full disk's, ends the loop, and the message stays in Redis. */
  onMessage(message: QueueMessage): void;
  /** Called a few times a second. A throw from here counts as a failure of Redis. */
  onTick(): Promise<void>;
  onFailure(error: unknown): void;
  say(message: string): void;
}

export interface Inbox {
  /** Resolves once this coordinator holds the run and has read the messages that workers left for it. */
  caughtUp: Promise<void>;
  /** When Redis last failed or stalled. Nobody could be heard until then. */
  interruptedAt(): number;
  /** Gives running deliveries a moment to end, and returns whether the journal then has all of their records. */
  close(): Promise<boolean>;
}

/** A coordinator's one loop with Redis: it reads messages, acknowledges them and renews the orders. */
export function openInbox(link: Link, options: InboxOptions): Inbox {
  const { redis } = link;
  const { run } = options;
  const reader = link.another({ enableOfflineQueue: true });
  const outage = watchLink(link, options.say);
  /** The last message of each delivery that was handled and is not yet acknowledged. */
  const handled = new Map<string, number>();
  let stopped = false;
  let interruptedAt = Number.NEGATIVE_INFINITY;
  let answeredAt = performance.now();
  let onCaughtUp = (): void => {};

  /** Repeats the command until Redis answers, and throws once the outage has lasted longer than the timeout. */
  async function retry<Value>(command: () => Promise<Value>): Promise<Value> {
    for (;;) {
      try {
        const answer = await command();
        if (performance.now() - answeredAt > STALL_MS) interruptedAt = performance.now();
        answeredAt = performance.now();
        outage.answered();
        return answer;
      } catch (error) {
        if (stopped || outage.failed(error) > options.timeoutMs) {
          const cause = `Redis at ${link.address} stayed away (${link.explain(error)}).`;
          const advice = "What finished is stored, and the same --name resumes the run.";
          throw new InfrastructureError("store", `${cause} ${advice}`);
        }
        await sleep(TICK_MS);
        interruptedAt = performance.now();
      }
    }
  }

  /**
   * Acknowledges messages and renews the orders in one step, so that a worker which sees its spend counted also sees
   * whether that used up the budget. Returns the orders that were there.
   */
  async function acknowledge(): Promise<Orders | null> {
    const orders = JSON.stringify(options.orders());
    const transaction = redis.multi().get(KEYS.orders(run)).set(KEYS.orders(run), orders, "PX", ORDERS_MS);
    for (const [delivery, number] of handled)
      transaction.hset(KEYS.delivery(delivery), "acked", number).pexpire(KEYS.delivery(delivery), SHORT_LIFE_MS);
    const [before] = await commit(transaction);
    return before ? JSON.parse(before as string) : null;
  }

  /** Handles the oldest messages and deletes them, so reading always starts from the beginning. Returns their count. */
  async function receive(waitMs: number): Promise<number> {
    const stream = KEYS.messages(run);
    const found = await retry(() => reader.xread("COUNT", MAX_MESSAGES, "BLOCK", waitMs, "STREAMS", stream, "0"));
    const entries = stopped ? [] : (found?.[0]?.[1] ?? []);
    for (const [, fields] of entries) {
      const message: QueueMessage = JSON.parse(fields[1] as string);
      options.onMessage(message);
      handled.set(message.delivery, message.number);
    }
    // Deleting comes first, because a Redis that is out of memory accepts nothing else.
    if (entries.length > 0) await retry(() => redis.xdel(stream, ...entries.map(([id]) => id)));
    return entries.length;
  }

  async function loop(): Promise<void> {
    let tickAt = 0;
    await retry(acknowledge);
    for (let waitMs = 1; ; waitMs = TICK_MS) {
      const count = await receive(waitMs);
      if (stopped) return;
      const before = await retry(acknowledge);
      handled.clear();
      if (before && before.invocation !== options.orders().invocation)
        throw new InfrastructureError("store", "Another process has taken up this run, from a copy of its store.");
      if (performance.now() >= tickAt) {
        await retry(options.onTick);
        tickAt = performance.now() + TICK_MS;
      }
      if (count < MAX_MESSAGES) onCaughtUp();
    }
  }

  async function isDrained(): Promise<boolean> {
    const running = await redis.scanStream({ match: KEYS.running(run, "*"), count: 1000 }).toArray();
    return running.flat().length === 0 && (await redis.xlen(KEYS.messages(run))) === 0;
  }

  loop().catch((error: unknown) => {
    if (!stopped) options.onFailure(error);
    stopped = true;
  });
  return {
    caughtUp: new Promise((resolve) => {
      onCaughtUp = resolve;
    }),
    interruptedAt: () => interruptedAt,
    async close() {
      let drained = false;
      const drain = async (): Promise<void> => {
        await acknowledge();
        while (!stopped && !(await isDrained())) await sleep(DRAIN_POLL_MS);
        drained = !stopped;
      };
      await waitAtMost(SHUTDOWN_GRACE_MS, drain());
      stopped = true;
      reader.disconnect();
      // Otherwise the messages stay for the run's next coordinator, and an order to stop stays until it expires.
      const release = "if redis.call('XLEN', KEYS[2]) == 0 then redis.call('DEL', KEYS[1], KEYS[2]) end";
      if (drained) await waitAtMost(SHUTDOWN_GRACE_MS, redis.eval(release, 2, KEYS.orders(run), KEYS.messages(run)));
      return drained;
    },
  };
}
