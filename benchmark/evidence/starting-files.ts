import { LRUCache } from "lru-cache";
import { hashJson } from "../../lib/hash.js";
import { LIMITS } from "../../lib/input/limits.js";
import type { Task } from "../task.js";
import type { SandboxProvider } from "../trial/sandbox-provider.js";
import type { ListedFile } from "./listing.js";
import { readFiles } from "./read-files.js";

/** Trials of one task mostly edit the same few files. */
const fromImages = new LRUCache<string, Buffer>({
  maxSize: 4 * LIMITS.changeBytes,
  sizeCalculation: (bytes, key) => bytes.length + key.length,
});

/** Equal for two sandboxes in which an agent is asked the same and finds the same files. */
export function startHash(task: Task, files: Iterable<ListedFile>): string {
  const listed = Array.from(files, ({ path, kind, size }) => `${kind} ${kind === "directory" ? 0 : size} ${path}`);
  return hashJson([task.instruction, task.environmentHash, listed.sort()]);
}

/**
 * What some files held before the agent worked, by path. Copying a workspace for every trial would be slow, so they come
 * from the task's own files or, if the image brings them, from a fresh sandbox. A file that neither has is left out.
 */
export async function startingContents(
  task: Task,
  files: readonly ListedFile[],
  sandboxProvider: SandboxProvider,
  signal: AbortSignal,
): Promise<Map<string, Buffer>> {
  if (files.length === 0) return new Map();
  const image = await sandboxProvider.imageOf(task);
  const keyOf = (path: string): string => `${task.hash} ${image} ${path}`;
  const contents = new Map<string, Buffer>();
  for (const { path, size } of files) {
    const bytes = task.workspaceFile(path) ?? fromImages.get(keyOf(path));
    if (bytes?.length === size) contents.set(path, Buffer.from(bytes));
  }
  const missing = files.filter(({ path }) => !contents.has(path));
  if (missing.length === 0) return contents;
  for (const [path, bytes] of await sandboxProvider.use(task, (fresh) => readFiles(fresh, missing, signal))) {
    // A copy, so that the cache does not keep the whole stream alive.
    fromImages.set(keyOf(path), Buffer.from(bytes));
    contents.set(path, bytes);
  }
  return contents;
}
