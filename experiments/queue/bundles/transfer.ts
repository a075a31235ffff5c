import { createHash, randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import { InputError } from "../../../lib/errors.js";
import { shortHash } from "../../../lib/hash.js";
import { KEYS, SHORT_LIFE_MS } from "../protocol.js";
import type { Bundle } from "./format.js";

/** Redis is away or has lost the bundle. The group's next delivery brings it again. */
export class BundleUnavailable extends Error {}

/** A bundle is a Redis list of its pieces, so that neither side holds more than a piece. */
export async function* fetchBundle(redis: Redis, hash: string): Bundle {
  const key = KEYS.bundle(hash);
  const count = await redis.llen(key).catch(() => 0);
  if (count === 0) throw new BundleUnavailable();
  for (let index = 0; index < count; index++) {
    const piece = await redis.lindexBuffer(key, index).catch(() => null);
    if (!piece) throw new BundleUnavailable();
    yield piece;
    // On a slow link, the bundle could expire before its last piece.
    if (index > 0) await redis.pexpire(key, SHORT_LIFE_MS).catch(() => {});
  }
}

/** Adds a piece to a list, and gives the list's new length. */
async function append(redis: Redis, key: string, piece: Uint8Array): Promise<unknown> {
  const replies = await redis.multi().rpush(key, Buffer.from(piece)).pexpire(key, SHORT_LIFE_MS).exec();
  return replies?.[0]?.[1];
}

/** A transaction's error lists the errors of its commands, and each of those starts with Redis's code. */
const isOutOfMemory = (error: unknown): boolean =>
  (error as { previousErrors?: Error[] }).previousErrors?.some(({ message }) => message.startsWith("OOM")) ?? false;

/** Gives the bundle's hash. The list gets its name only if it is whole, so no worker finds a part of it. */
async function store(redis: Redis, name: string, bundle: Bundle): Promise<string> {
  const draft = KEYS.bundle(`draft-${randomUUID()}`);
  const digest = createHash("sha256");
  let count = 0;
  let isWhole = true;
  const onFailure = (error: unknown): void => {
    // Sending a large bundle again would fill Redis again.
    if (count === 1 || !isOutOfMemory(error)) return;
    throw new InputError(`Redis has no room for ${name}. Raise its maxmemory, or put the large files in an image.`);
  };
  try {
    for await (const piece of bundle) {
      digest.update(piece);
      count++;
      isWhole &&= (await append(redis, draft, piece).catch(onFailure)) === count;
    }
    const hash = shortHash(digest.digest("hex"));
    if (isWhole) await redis.rename(draft, KEYS.bundle(hash)).catch(() => {});
    return hash;
  } finally {
    await redis.unlink(draft).catch(() => {});
  }
}

/**
 * Returns a function that puts a bundle in Redis, unless it is there, and gives its hash. It keeps no bytes in memory,
 * and packs a bundle again if Redis has lost it.
 */
export function bundleUploader(redis: Redis): (name: string, pack: () => Bundle) => Promise<string> {
  const hashes = new Map<string, Promise<string>>();

  async function upload(name: string, pack: () => Bundle, known: string | undefined): Promise<string> {
    // Errors from Redis can be ignored: a worker that finds no bundle hands its group back.
    if (known && (await redis.pexpire(KEYS.bundle(known), SHORT_LIFE_MS).catch(() => 1))) return known;
    const hash = await store(redis, name, pack());
    if (known && hash !== known)
      throw new InputError(`The files of ${name} changed during the run. Undo that, or choose another --name.`);
    return hash;
  }

  return (name, pack) => {
    // Calls for one bundle take turns, so that it is packed only once.
    const hash = Promise.resolve(hashes.get(name)).then((known) => upload(name, pack, known));
    hashes.set(name, hash);
    return hash;
  };
}
