import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { InputError } from "../../../lib/errors.js";
import { commit } from "../connection.js";
import { KEYS, SHORT_LIFE_MS } from "../protocol.js";
import type { Bundle } from "./cache.js";

const ASK_MS = 100;
/** About a minute of asking a Redis that answers. */
const MAX_ASKS = 600;

/** For a worker. A bundle that has expired, or was lost with Redis, is asked of the coordinators. */
export async function fetchBundle(redis: Redis, hash: string, signal: AbortSignal): Promise<Uint8Array> {
  for (let asks = 0; asks < MAX_ASKS; await sleep(ASK_MS, undefined, { signal })) {
    try {
      const bytes = await redis.getBuffer(KEYS.bundle(hash));
      if (bytes) return bytes;
      await commit(
        redis
          .multi()
          .sadd(KEYS.wanted, hash)
          .pexpire(KEYS.wanted, 10 * ASK_MS + 5000),
      );
      asks++;
    } catch {
      // The worker's beat says that Redis is away.
    }
  }
  throw new Error("Its files did not arrive from the coordinator.");
}

export interface BundleTransfer {
  /** Packs once for each `name`, and gives the bundle's hash. */
  send(name: string, pack: () => Promise<Bundle>): Promise<string>;
  /** Uploads those of our bundles that workers have asked for. */
  answer(wanted: readonly string[]): Promise<void>;
}

/** For a coordinator. It keeps no bytes, and packs again when asked again. */
export function openBundleTransfer(redis: Redis): BundleTransfer {
  const hashes = new Map<string, Promise<string>>();
  const sent = new Map<string, { name: string; pack: () => Promise<Bundle> }>();
  const uploading = new Set<string>();
  // If this fails, the worker asks again.
  const upload = ({ hash, bytes }: Bundle): Promise<unknown> =>
    commit(redis.multi().set(KEYS.bundle(hash), Buffer.from(bytes), "PX", SHORT_LIFE_MS).srem(KEYS.wanted, hash)).catch(
      () => {},
    );
  return {
    send(name, pack) {
      const hash =
        hashes.get(name) ??
        pack().then(async (bundle) => {
          sent.set(bundle.hash, { name, pack });
          await upload(bundle);
          return bundle.hash;
        });
      hashes.set(name, hash);
      return hash;
    },
    async answer(wanted) {
      for (const hash of wanted) {
        const own = sent.get(hash);
        if (!own || uploading.has(hash)) continue;
        uploading.add(hash);
        const bundle = await own.pack();
        if (bundle.hash !== hash)
          throw new InputError(`The files of ${own.name} changed during the run. Undo that, or choose another --name.`);
        await upload(bundle);
        uploading.delete(hash);
      }
    },
  };
}
