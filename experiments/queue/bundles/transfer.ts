import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { InputError } from "../../../lib/errors.js";
import { commit } from "../connection.js";
import { KEYS, SHORT_LIFE_MS } from "../protocol.js";
import type { Bundle } from "./cache.js";

const POLL_MS = 100;
/** About a minute. Polls that fail because Redis is unreachable do not count. */
const MAX_POLLS = 600;

/**
 * Downloads a bundle on a worker. If it has expired, or Redis lost it, the coordinators are asked to upload it again.
 */
export async function fetchBundle(redis: Redis, hash: string, signal: AbortSignal): Promise<Uint8Array> {
  for (let polls = 0; polls < MAX_POLLS; await sleep(POLL_MS, undefined, { signal })) {
    try {
      const bytes = await redis.getBuffer(KEYS.bundle(hash));
      if (bytes) return bytes;
      await commit(
        redis
          .multi()
          .sadd(KEYS.wanted, hash)
          .pexpire(KEYS.wanted, 10 * POLL_MS + 5000),
      );
      polls++;
    } catch {
      // The worker's heartbeat already reports that Redis is unreachable.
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

/** Uploads a coordinator's bundles. It keeps no bytes in memory, and packs a bundle again if a worker asks for it. */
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
