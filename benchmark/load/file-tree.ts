import { lstatSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { getBOMEncoding } from "@exodus/bytes/encoding.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { bytesOf, digestOf, inMemory, isOnDisk, totalSize } from "../../lib/files/content.js";
import { type FileEntry, type TreeFile, walkTree } from "../../lib/files/tree.js";
import { hashJson, shortHash } from "../../lib/hash.js";
import { decode } from "../../lib/input/decoding.js";
import { LIMITS, type Limit, shownLimit } from "../../lib/input/limits.js";
import { overLimit } from "../../lib/input/read-bytes.js";

/** Files that file browsers and test runners leave behind. They are not part of a task. */
export const LITTER = new Set([".DS_Store", "__pycache__", ".pytest_cache", "Thumbs.db"]);

const KEPT_BYTES = 2 ** 20;
const NO_BYTES = new Uint8Array();

function reading<Value>(root: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(`Cannot read ${root}: ${messageOf(error)}`);
  }
}

/** Measures the whole folder, and reads none of its files. */
function listWithinLimits(root: string, fileLimit: Limit): TreeFile[] {
  if (!lstatSync(root, { throwIfNoEntry: false })) return [];
  const listed: TreeFile[] = [];
  let bytes = 0;
  for (const { path, kind, executable, size } of walkTree(root, (path) => !LITTER.has(basename(path)))) {
    if (size > LIMITS[fileLimit]) throw new Error(`${path}: ${overLimit(fileLimit)}.`);
    const source = join(root, path);
    if (kind === "file") {
      bytes += size;
      listed.push({ path, kind, executable, source, size, sha256: undefined });
    } else {
      listed.push({ path, kind, executable, bytes: kind === "link" ? readlinkSync(source, "buffer") : NO_BYTES });
    }
    if (bytes > LIMITS.folderBytes || listed.length > LIMITS.folderEntries) {
      throw new Error(
        `it is over the limit of ${shownLimit("folderBytes")} or ${shownLimit("folderEntries")} entries. Put large data in an image.`,
      );
    }
  }
  return listed;
}

/** A folder's content in a fixed order, or nothing if it is absent. Links are kept as links and never followed. */
export function readTree(root: string): FileEntry[] {
  return reading(root, () => listWithinLimits(root, "fileBytes").map((file) => inMemory(file)));
}

export const hashContent = (file: TreeFile): string => shortHash(digestOf(file));

/** Execute bits are left out: npm and Windows do not keep them. */
export function hashTree(files: readonly TreeFile[]): string {
  return hashJson(files.map((file) => [file.path, file.kind, hashContent(file)]));
}

/** Makes shell scripts runnable even if they were saved on Windows. */
export function withRunnableScripts(files: readonly TreeFile[], folder: string): TreeFile[] {
  return files.map((file) => {
    if (file.kind !== "file" || !file.path.endsWith(".sh")) return file;
    const own = reading(folder, () => bytesOf(file));
    const saved = getBOMEncoding(own)?.startsWith("utf-16") ? decode(own, join(folder, file.path)) : own;
    // Latin-1 keeps every byte as it is. A shell needs no decoding, and a script may end in a binary payload.
    const text = Buffer.from(saved).toString("latin1");
    const lineEnd = text.includes("\n") ? /(?<!\r)\r+\n/g : /\r/g;
    const bytes = Buffer.from(text.replace(/^\xef\xbb\xbf/, "").replace(lineEnd, "\n"), "latin1");
    return { ...inMemory(file, bytes), executable: true };
  });
}

/**
 * Fixes the content of the files, which lie at `root`. A small set is copied into memory. A large one stays on disk,
 * and each later read is checked against the digest that is taken here.
 */
export function pin(files: readonly TreeFile[], root: string): TreeFile[] {
  const isSmall = totalSize(files) <= KEPT_BYTES;
  const pinOne = (file: TreeFile): TreeFile => {
    if (!isOnDisk(file)) return file;
    return isSmall ? inMemory(file) : { ...file, sha256: digestOf(file) };
  };
  return reading(root, () => files.map(pinOne));
}

export interface PinnedTree {
  hash: string;
  executables: string[];
  read(): readonly TreeFile[];
  /** One file's bytes or one link's target. Undefined if the folder had no such entry, or it has changed since. */
  readOne(path: string): Uint8Array | undefined;
}

/** A folder as it is now. It never gives any content but that which its hash covers. */
export function pinnedTree(
  folder: string,
  prepare: (files: TreeFile[], folder: string) => TreeFile[] = (files) => files,
): PinnedTree {
  const listed = reading(folder, () => listWithinLimits(folder, "folderBytes"));
  const files = pin(prepare(listed, folder), folder);
  const executables = files.filter(({ kind, executable }) => executable && kind === "file").map(({ path }) => path);
  let byPath: Map<string, TreeFile> | undefined;
  const readOne = (path: string): Uint8Array | undefined => {
    byPath ??= new Map(files.map((file) => [file.path, file]));
    const file = byPath.get(path);
    try {
      return file && bytesOf(file);
    } catch {
      return undefined;
    }
  };
  return { hash: hashTree(files), executables, read: () => files, readOne };
}
