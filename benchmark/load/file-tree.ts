import { lstatSync, readFileSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { getBOMEncoding } from "@exodus/bytes/encoding.js";
import { InfrastructureError, InputError, messageOf } from "../../lib/errors.js";
import type { FileEntry } from "../../lib/files/tree.js";
import { walkTree } from "../../lib/files/tree.js";
import { hashBytes, hashJson } from "../../lib/hash.js";
import { decode } from "../../lib/input/decoding.js";
import { LIMITS, shownLimit } from "../../lib/input/limits.js";
import { overLimit } from "../../lib/input/read-bytes.js";

/** Files that file browsers and test runners leave behind. They are not part of a task. */
export const LITTER = new Set([".DS_Store", "__pycache__", ".pytest_cache", "Thumbs.db"]);

const KEPT_BYTES = 2 ** 20;

/** The whole folder is measured before any file of it is read. */
function listWithinLimits(root: string): Omit<FileEntry, "bytes">[] {
  const listed: Omit<FileEntry, "bytes">[] = [];
  let bytes = 0;
  for (const { size, ...entry } of walkTree(root, (path) => !LITTER.has(basename(path)))) {
    if (size > LIMITS.fileBytes) throw new Error(`${entry.path}: ${overLimit("fileBytes")}.`);
    if (entry.kind === "file") bytes += size;
    listed.push(entry);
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
  try {
    if (!lstatSync(root, { throwIfNoEntry: false })) return [];
    return listWithinLimits(root).map((entry) => {
      const path = join(root, entry.path);
      if (entry.kind === "directory") return { ...entry, bytes: new Uint8Array() };
      return { ...entry, bytes: entry.kind === "link" ? readlinkSync(path, "buffer") : readFileSync(path) };
    });
  } catch (error) {
    throw new InputError(`Cannot read ${root}: ${messageOf(error)}`);
  }
}

/** Execute bits are left out: npm and Windows do not keep them. */
export function hashTree(files: readonly FileEntry[]): string {
  return hashJson(files.map(({ path, kind, bytes }) => [path, kind, hashBytes(bytes)]));
}

/** Makes shell scripts runnable even if they were saved on Windows. */
export function withRunnableScripts(files: readonly FileEntry[], folder: string): FileEntry[] {
  return files.map((file) => {
    if (file.kind !== "file" || !file.path.endsWith(".sh")) return file;
    const saved = getBOMEncoding(file.bytes)?.startsWith("utf-16")
      ? decode(file.bytes, join(folder, file.path))
      : file.bytes;
    // Latin-1 keeps every byte as it is. A shell needs no decoding, and a script may end in a binary payload.
    const text = Buffer.from(saved).toString("latin1");
    const lineEnd = text.includes("\n") ? /(?<!\r)\r+\n/g : /\r/g;
    const bytes = Buffer.from(text.replace(/^\xef\xbb\xbf/, "").replace(lineEnd, "\n"), "latin1");
    return { ...file, bytes, executable: true };
  });
}

function bytesAt(path: string): Uint8Array | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isSymbolicLink()) return readlinkSync(path, "buffer");
  return stats?.isFile() ? readFileSync(path) : undefined;
}

export interface PinnedTree {
  hash: string;
  executables: string[];
  read(): readonly FileEntry[];
  /** One file's bytes or one link's target. Undefined if the folder had no such entry, or it has changed since. */
  readOne(path: string): Uint8Array | undefined;
}

/** A small folder stays in memory. A large one is read again when needed, and must not have changed. */
export function pinnedTree(
  folder: string,
  prepare: (files: FileEntry[], folder: string) => FileEntry[] = (files) => files,
): PinnedTree {
  const first = prepare(readTree(folder), folder);
  const hash = hashTree(first);
  const kept = first.reduce((sum, { bytes }) => sum + bytes.length, 0) <= KEPT_BYTES ? first : null;
  const reread = (): FileEntry[] => {
    const files = prepare(readTree(folder), folder);
    if (hashTree(files) === hash) return files;
    throw new InfrastructureError("sandbox", `${folder} changed while the run was under way.`);
  };
  const executables = first.filter(({ kind, executable }) => executable && kind === "file").map(({ path }) => path);
  const hashes = new Map(kept ? [] : first.map(({ path, bytes }) => [path, hashBytes(bytes)]));
  const readOne = (path: string): Uint8Array | undefined => {
    if (kept) return kept.find((file) => file.path === path)?.bytes;
    const bytes = hashes.has(path) ? bytesAt(join(folder, path)) : undefined;
    return bytes && hashBytes(bytes) === hashes.get(path) ? bytes : undefined;
  };
  return { hash, executables, read: (): readonly FileEntry[] => kept ?? reread(), readOne };
}
