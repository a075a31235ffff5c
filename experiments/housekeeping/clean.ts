import { existsSync } from "node:fs";
import { backendOf } from "../../harness/sandboxes/backend.js";
import { removeScratch, scratchFolders, sweepScratch } from "../../harness/sandboxes/local/scratch.js";
import { InputError } from "../../lib/errors.js";
import { cacheFolder } from "../../lib/files/cache-folder.js";
import { bytesUnder } from "../../lib/files/tree.js";
import { DEFAULT_STORE, journalPath } from "../../store/paths.js";
import { viewStore } from "../../store/store-view.js";
import { whyUnfinished } from "../results/run-notes.js";
import { readState } from "../run/run-state.js";

export interface CleanOptions {
  store?: string;
  /** Only says what would be removed. */
  dryRun?: boolean;
}

export interface Cleaned {
  /** Containers and folders of trials whose process was killed. */
  sandboxes: number;
  images: string[];
  caches: { path: string; bytes: number }[];
  /** What was left, and why. */
  notes: string[];
}

/** Downloaded CLIs and installed programs. The copies of harnesses at a commit stay, since `work` resumes from them. */
const CACHES = ["agents", "programs"];

/** An image that is built again gets another id, and a run refuses to resume on that. */
async function imagesOfUnfinished(
  store: string,
  runs: readonly { name: string; trials: number }[],
): Promise<Set<string>> {
  const images = new Set<string>();
  for (const { name, trials } of runs) {
    const state = await readState(journalPath(store, name));
    if (!whyUnfinished(state.notes, trials)) continue;
    for (const { image } of state.tasks.values()) if (image) images.add(image);
  }
  return images;
}

/** Removes what our commands left on this machine. It touches no stored result, and nothing that a trial may be using. */
export async function cleanUp({ store = DEFAULT_STORE, dryRun }: CleanOptions = {}): Promise<Cleaned> {
  const { builtImages, countContainers, removeImage } = await import("../../harness/sandboxes/docker/leftovers.js");
  const notes: string[] = [];
  const { runs } = await viewStore(store).runs();
  const engine = await (await backendOf("docker")).connect().catch((error: unknown) => {
    if (!(error instanceof InputError)) throw error;
    notes.push("No Docker engine answers, so no container or image was looked at.");
    return null;
  });
  const docker = engine?.docker;
  const containers = docker ? await countContainers(docker) : { orphaned: 0, inUse: 0 };
  const folders = await scratchFolders();
  const orphanedFolders = folders.filter(({ orphaned }) => orphaned).length;
  const cleaned: Cleaned = { sandboxes: containers.orphaned + orphanedFolders, images: [], caches: [], notes };
  if (!dryRun) await Promise.all([engine?.sweep(), sweepScratch()]);

  // The trials may belong to another store, so there is no telling which images and caches they will need.
  if (runs.some(({ running }) => running) || containers.inUse > 0 || folders.length > orphanedFolders) {
    notes.push("Trials are under way, so every image and cache was left. Clean again once they have ended.");
    return cleaned;
  }
  if (docker) {
    const needed = await imagesOfUnfinished(store, runs);
    if (needed.size > 0)
      notes.push("The task images of this store's unfinished runs were left, so that those can resume.");
    for (const name of await builtImages(docker, needed)) {
      if (dryRun || (await removeImage(docker, name))) cleaned.images.push(name);
    }
  }
  for (const path of CACHES.map(cacheFolder).filter((folder) => existsSync(folder))) {
    cleaned.caches.push({ path, bytes: bytesUnder(path) });
    if (!dryRun) await removeScratch(path);
  }
  return cleaned;
}
