import { setTimeout as sleep } from "node:timers/promises";
import { type ChainableCommander, Redis, type RedisOptions } from "ioredis";
import { InputError, messageOf } from "../../lib/errors.js";

const RECONNECT_MS = 250;
const CONNECT_TIMEOUT_MS = 5000;
/** A connection that waits this long for a reply is dropped and reopened. */
const REPLY_TIMEOUT_MS = 10_000;

export interface Link {
  /** The main connection. Its commands fail at once while Redis is unreachable. */
  redis: Redis;
  /** The URL without its user name and password. */
  address: string;
  /** Opens another connection, which closes with the link. */
  another(options?: RedisOptions): Redis;
  /** Why Redis is out of reach or failed a command, with no password. */
  explain(error: unknown): string;
  close(): void;
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The text is never quoted back, since it may hold a password. */
function parseQueueUrl(text: string): { address: string; options: RedisOptions } {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (!url?.hostname || !/^rediss?:$/.test(url.protocol) || !/^\/?\d*$/.test(url.pathname) || url.search || url.hash) {
    throw new InputError(
      "--queue must be a URL such as redis://:PASSWORD@127.0.0.1:6379, or rediss:// for TLS, with at most a database number after it. Percent-encode any / ? or # in the password, or put it in HARNESS_LAB_QUEUE_PASSWORD.",
    );
  }
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const options = {
    host,
    port: Number(url.port || 6379),
    db: Number(url.pathname.slice(1)),
    username: decoded(url.username) || undefined,
    password: decoded(url.password) || process.env.HARNESS_LAB_QUEUE_PASSWORD || undefined,
    ...(url.protocol === "rediss:" && { tls: {} }),
  };
  return { address: `${url.protocol}//${url.host}${url.pathname}`, options };
}

function adviceFor(cause: string): string {
  if (/WRONGPASS|invalid password/.test(cause)) return "The password is wrong.";
  if (/NOAUTH/.test(cause))
    return "Give its password in the URL (redis://:PASSWORD@HOST) or in HARNESS_LAB_QUEUE_PASSWORD.";
  if (/NOPERM|unknown command/.test(cause)) return "It must allow CLIENT LIST, with which workers are found.";
  return "Check the address, and that Redis runs there.";
}

/** Connects, or throws an InputError. From then on it reconnects for as long as it is open. */
export async function openLink(url: string): Promise<Link> {
  const { address, options } = parseQueueUrl(url);
  const clients: Redis[] = [];
  let lastError: unknown;
  let closed = false;
  const retryStrategy = (): number | null => (closed ? null : RECONNECT_MS);
  const another = (own: RedisOptions = {}): Redis => {
    const client = new Redis({
      ...options,
      connectTimeout: CONNECT_TIMEOUT_MS,
      socketTimeout: REPLY_TIMEOUT_MS,
      retryStrategy,
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      autoResendUnfulfilledCommands: false,
      disconnectTimeout: 100,
      ...own,
    } as RedisOptions & { replyMapping?: undefined });
    clients.push(client.setMaxListeners(0));
    // BullMQ makes a connection of its own from ours, and can reconnect it after it was closed.
    const connect = client.connect.bind(client);
    Object.assign(client, {
      duplicate: (more: RedisOptions) => another({ ...own, ...more }),
      connect: () => (closed ? Promise.reject(new Error("The link is closed.")) : connect()),
    });
    return client.on("error", (error) => {
      lastError = error;
    });
  };
  const redis = another({ lazyConnect: true });
  const textOf = (error: unknown): string => {
    const text = messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\.$/, "");
    // A server that does not know a command quotes its arguments.
    return text.replace(/, with args beginning with.*/s, "").replace(/^NOAUTH .*/s, "NOAUTH");
  };
  const close = (): void => {
    closed = true;
    for (const client of clients) client.disconnect();
  };
  try {
    await redis.connect();
    if (lastError) throw lastError;
    // Workers are found with this command, which a server can forbid.
    await redis.client("LIST");
  } catch (error) {
    close();
    const cause = textOf(lastError ?? error);
    throw new InputError(`Cannot use Redis at ${address}: ${cause}. ${adviceFor(cause)}`);
  }
  const explain = (error: unknown): string =>
    textOf(redis.status === "ready" ? error : (lastError ?? "the connection closed"));
  return { redis, address, another, explain, close };
}

/** Runs a transaction, and throws the first of its errors, which ioredis only returns. */
export async function commit(transaction: ChainableCommander): Promise<unknown[]> {
  const results = await transaction.exec().catch((error: Error & { previousErrors?: Error[] }) => {
    throw error.previousErrors?.[0] ?? error;
  });
  return (results ?? []).map(([error, value]) => {
    if (error) throw error;
    return value;
  });
}

/** Waits for the promise to settle, but for no longer than `ms`, since Redis may be away. */
export async function waitAtMost(ms: number, promise: Promise<unknown>): Promise<void> {
  await Promise.race([promise.catch(() => {}), sleep(ms, undefined, { ref: false })]);
}

const REMIND_MS = 60_000;

/**
 * Reports when Redis becomes unreachable, each minute that it stays so, and when it is back. `failed` returns how long
 * the outage has lasted, in milliseconds.
 */
export function watchLink(
  link: Link,
  say: (message: string) => void,
): { failed(error: unknown): number; answered(): void } {
  let since: number | null = null;
  let saidAt = 0;
  return {
    failed(error) {
      const now = performance.now();
      if (since === null || now - saidAt > REMIND_MS) {
        saidAt = now;
        say(`Redis at ${link.address} is failing (${link.explain(error)}). Waiting for it.`);
      }
      since ??= now;
      return now - since;
    },
    answered() {
      if (since !== null) say(`Redis at ${link.address} is back.`);
      since = null;
    },
  };
}
