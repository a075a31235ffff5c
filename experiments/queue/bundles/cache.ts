import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { SkippedTask, Task } from "../../../benchmark/task.js";
import type { Harness } from "../../../harness/config/harness.js";
import { makeScratch, removeScratch, sweepScratch } from "../../../harness/sandboxes/local/scratch.js";
import { InfrastructureError, InputError, messageOf } from "../../../lib/errors.js";
import { type Bundle, type DecodedBundle, decodeBundle } from "./format.js";
import { unpackHarness } from "./harness.js";
import { unpackTask } from "./task.js";
import { BundleUnavailable } from "./transfer.js";

export type { Bundle } from "./format.js";
export { packHarness } from "./harness.js";
export { packTask } from "./task.js";

/** A worker's unpacked bundles, by their hash. Each is fetched once, unless it was evicted to make room. */
export interface BundleCache {
  /** Returns a SkippedTask if this machine cannot load it. Its files stay until each call is matched by `release`. */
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
  maxBytes?: number;
}

interface CacheEntry<T> {
  content: Promise<T>;
  directory: string;
  bytes: number;
  users: number;
}

const MAX_BYTES = 512 * 2 ** 20;
/** The disk space that even the smallest file takes. */
const BLOCK_BYTES = 4096;

export async function openBundleCache(
  fetch: (hash: string) => Bundle,
  { allowEnv, maxBytes = MAX_BYTES }: BundleCacheOptions,
): Promise<BundleCache> {
  await sweepScratch();
  const folder = await makeScratch();
  const tasks = new Map<string, CacheEntry<Task | SkippedTask>>();
  const harnesses = new Map<string, CacheEntry<Harness>>();
  let removals = Promise.resolve();
  let directoryCount = 0;
  let totalBytes = 0;

  function evict(
    entries: Map<string, CacheEntry<unknown>>,
    hash: string,
    { directory, bytes }: CacheEntry<unknown>,
  ): void {
    entries.delete(hash);
    totalBytes -= bytes;
    removals = removals.then(() => removeScratch(directory)).catch(() => {});
  }

  function makeRoom(): void {
    for (const entries of [tasks, harnesses]) {
      for (const [hash, entry] of entries) {
        if (totalBytes <= maxBytes) return;
        if (entry.users === 0) evict(entries, hash, entry);
      }
    }
  }

  async function acquire<T>(
    entries: Map<string, CacheEntry<T>>,
    hash: string,
    unpack: (decoded: DecodedBundle, directory: string) => T | Promise<T>,
  ): Promise<T> {
    const open = async (directory: string): Promise<T> => {
      const download = `${directory}.bundle`;
      try {
        const decoded = await decodeBundle(fetch(hash), hash, download);
        entry.bytes = decoded.size + BLOCK_BYTES * (decoded.files.length + 1);
        totalBytes += entry.bytes;
        makeRoom();
        await removals;
        return await unpack(decoded, directory);
      } catch (error) {
        if (error instanceof InputError || error instanceof BundleUnavailable) throw error;
        throw new InfrastructureError("harness", `The bundle ${hash} cannot be opened: ${messageOf(error)}.`);
      } finally {
        await rm(download, { force: true });
      }
    };
    const directory = join(folder, String(directoryCount++));
    const entry: CacheEntry<T> = entries.get(hash) ?? {
      content: open(directory),
      directory,
      bytes: 0,
      users: 0,
    };
    // A map keeps the order of insertion, so the longest unused comes first.
    entries.delete(hash);
    entries.set(hash, entry);
    entry.users++;
    try {
      return await entry.content;
    } catch (error) {
      // A failure is not kept: the next fetch may succeed.
      if (entries.get(hash) === entry) evict(entries, hash, entry);
      throw error;
    }
  }

  function release(entry: CacheEntry<unknown> | undefined): void {
    if (entry && entry.users > 0) entry.users--;
    makeRoom();
  }

  return {
    folder,
    task: (hash) => acquire(tasks, hash, (decoded, directory) => unpackTask(decoded, directory, allowEnv)),
    async harness(hash) {
      const harness = await acquire(harnesses, hash, unpackHarness);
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
