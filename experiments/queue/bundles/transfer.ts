import type { Redis } from "ioredis";
import { InputError } from "../../../lib/errors.js";
import { KEYS, SHORT_LIFE_MS } from "../protocol.js";
import type { Bundle } from "./cache.js";

/** Redis is away or has lost the bundle. The group's next delivery brings it again. */
export class BundleUnavailable extends Error {}

export async function fetchBundle(redis: Redis, hash: string): Promise<Uint8Array> {
  const bytes = await redis.getBuffer(KEYS.bundle(hash)).catch(() => null);
  if (!bytes) throw new BundleUnavailable();
  return bytes;
}

/**
 * Returns a function that puts a bundle in Redis, unless it is there, and gives its hash. It keeps no bytes in memory,
 * and packs a bundle again if Redis has lost it.
 */
export function bundleUploader(redis: Redis): (name: string, pack: () => Promise<Bundle>) => Promise<string> {
  const hashes = new Map<string, Promise<string>>();

  async function upload(name: string, pack: () => Promise<Bundle>, known: string | undefined): Promise<string> {
    // Errors from Redis can be ignored: a worker that finds no bundle hands its group back.
    if (known && (await redis.pexpire(KEYS.bundle(known), SHORT_LIFE_MS).catch(() => 1))) return known;
    const { hash, bytes } = await pack();
    if (known && hash !== known)
      throw new InputError(`The files of ${name} changed during the run. Undo that, or choose another --name.`);
    await redis.set(KEYS.bundle(hash), Buffer.from(bytes), "PX", SHORT_LIFE_MS).catch(() => {});
    return hash;
  }

  return (name, pack) => {
    // Calls for one bundle take turns, so that it is packed only once.
    const hash = Promise.resolve(hashes.get(name)).then((known) => upload(name, pack, known));
    hashes.set(name, hash);
    return hash;
  };
}
