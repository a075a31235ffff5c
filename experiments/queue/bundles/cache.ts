import { join } from "node:path";
import type { SkippedTask, Task } from "../../../benchmark/task.js";
import type { Harness } from "../../../harness/config/harness.js";
import { makeScratch, removeScratch, sweepScratch } from "../../../harness/sandboxes/local/scratch.js";
import { InfrastructureError, InputError, messageOf } from "../../../lib/errors.js";
import { unwrap } from "./format.js";
import { unpackHarness } from "./harness.js";
import { unpackTask } from "./task.js";

export type { Bundle } from "./format.js";
export { packHarness } from "./harness.js";
export { packTask } from "./task.js";

/** A worker's unpacked bundles, by their hash. Each is fetched once, unless it had to make room. */
export interface BundleCache {
  /** Skipped if this machine cannot load it. Its files stay until `release` has been called as often as this. */
  task(hash: string): Promise<Task | SkippedTask>;
  /** Throws an InputError if one of its modules cannot load on this machine. */
  harness(hash: string): Promise<Harness>;
  /** Says that a task which `task` gave is no longer in use. */
  release(hash: string): void;
  folder: string;
  close(): Promise<void>;
}

export interface BundleCacheOptions {
  allowEnv: readonly string[];
  /** Beyond this, the bundles that have been out of use for longest are dropped. */
  mostBytes?: number;
}

interface Slot<T> {
  content: Promise<T>;
  home: string;
  bytes: number;
  users: number;
}

type Opened = Awaited<ReturnType<typeof unwrap>>;

const MAX_BYTES = 512 * 2 ** 20;
/** What the smallest file takes of a disk. */
const BLOCK_BYTES = 4096;

export async function openBundleCache(
  fetch: (hash: string) => Promise<Uint8Array>,
  { allowEnv, mostBytes = MAX_BYTES }: BundleCacheOptions,
): Promise<BundleCache> {
  await sweepScratch();
  const folder = await makeScratch();
  const tasks = new Map<string, Slot<Task | SkippedTask>>();
  const harnesses = new Map<string, Slot<Harness>>();
  let removals = Promise.resolve();
  let homes = 0;
  let held = 0;

  function drop(slots: Map<string, Slot<unknown>>, hash: string, { home, bytes }: Slot<unknown>): void {
    slots.delete(hash);
    held -= bytes;
    removals = removals.then(() => removeScratch(home)).catch(() => {});
  }

  function makeRoom(): void {
    for (const slots of [tasks, harnesses]) {
      for (const [hash, slot] of slots) {
        if (held <= mostBytes) return;
        if (slot.users === 0) drop(slots, hash, slot);
      }
    }
  }

  async function take<T>(
    slots: Map<string, Slot<T>>,
    hash: string,
    unpack: (opened: Opened, home: string) => T | Promise<T>,
  ): Promise<T> {
    const open = async (bytes: Uint8Array): Promise<T> => {
      try {
        const opened = await unwrap({ hash, bytes });
        slot.bytes = opened.size + BLOCK_BYTES * (opened.files.length + 1);
        held += slot.bytes;
        makeRoom();
        await removals;
        return await unpack(opened, slot.home);
      } catch (error) {
        if (error instanceof InputError) throw error;
        throw new InfrastructureError("harness", `The parcel ${hash} cannot be opened: ${messageOf(error)}.`);
      }
    };
    const slot: Slot<T> = slots.get(hash) ?? {
      content: fetch(hash).then(open),
      home: join(folder, String(homes++)),
      bytes: 0,
      users: 0,
    };
    // A map keeps the order of insertion, so the longest unused comes first.
    slots.delete(hash);
    slots.set(hash, slot);
    slot.users++;
    try {
      return await slot.content;
    } catch (error) {
      // A failure is not kept: the next fetch may succeed.
      if (slots.get(hash) === slot) drop(slots, hash, slot);
      throw error;
    }
  }

  function release(slot: Slot<unknown> | undefined): void {
    if (slot && slot.users > 0) slot.users--;
    makeRoom();
  }

  return {
    folder,
    task: (hash) => take(tasks, hash, (opened, home) => unpackTask(opened, home, allowEnv)),
    async harness(hash) {
      const harness = await take(harnesses, hash, unpackHarness);
      release(harnesses.get(hash));
      return harness;
    },
    release: (hash) => release(tasks.get(hash)),
    async close() {
      await Promise.allSettled([...tasks.values()].map(({ content }) => content));
      await removals;
      await removeScratch(folder);
    },
  };
}
