// Reads a file's content in the same way whether it is held in memory or left on disk.
import { createHash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { codeOf, InfrastructureError } from "../errors.js";
import type { DiskFile, FileEntry, TreeFile } from "./tree.js";

const CHUNK_BYTES = 256 * 1024;

export const isOnDisk = (entry: TreeFile): entry is DiskFile => !("bytes" in entry);

export const sizeOf = (entry: TreeFile): number => (isOnDisk(entry) ? entry.size : entry.bytes.length);

export const totalSize = (entries: readonly TreeFile[]): number =>
  entries.reduce((sum, entry) => sum + sizeOf(entry), 0);

const changed = ({ source }: DiskFile): Error =>
  new InfrastructureError("sandbox", `${source} changed while the run was under way.`);

function open(file: DiskFile): number {
  try {
    // Without O_NONBLOCK, opening a pipe that has taken the file's place would never return.
    return openSync(file.source, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch (error) {
    throw ["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "") ? changed(file) : error;
  }
}

/** The digest is checked before the last chunk is given out, so no reader gets the whole of a changed file. */
function* readChunks(file: DiskFile): Generator<Buffer> {
  const descriptor = open(file);
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile() || (file.offset === undefined && stats.size !== file.size)) throw changed(file);
    const hash = file.sha256 ? createHash("sha256") : null;
    for (let done = 0; done < file.size; ) {
      const room = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, file.size - done));
      const chunk = room.subarray(0, readSync(descriptor, room, 0, room.length, (file.offset ?? 0) + done));
      if (chunk.length === 0) throw changed(file);
      done += chunk.length;
      hash?.update(chunk);
      if (hash && done === file.size && hash.digest("hex") !== file.sha256) throw changed(file);
      yield chunk;
    }
  } finally {
    closeSync(descriptor);
  }
}

/** A file's content or a link's target. Throws an InfrastructureError if a file on disk has changed. */
export function chunksOf(entry: TreeFile): Iterable<Uint8Array> {
  return isOnDisk(entry) ? readChunks(entry) : [entry.bytes];
}

/** The whole content at once. Use `chunksOf` for a file that may be large. */
export function bytesOf(entry: TreeFile): Uint8Array {
  return isOnDisk(entry) ? Buffer.concat([...readChunks(entry)]) : entry.bytes;
}

/** The entry with its content in memory, or with other content in its place. */
export function inMemory(entry: TreeFile, bytes: Uint8Array = bytesOf(entry)): FileEntry {
  return { path: entry.path, kind: entry.kind, executable: entry.executable, bytes };
}

/** The content's SHA-256, in hex. */
export function digestOf(entry: TreeFile): string {
  if (isOnDisk(entry) && entry.sha256) return entry.sha256;
  const hash = createHash("sha256");
  for (const chunk of chunksOf(entry)) hash.update(chunk);
  return hash.digest("hex");
}

/** Whether the content holds any of the texts. */
export function containsAny(entry: TreeFile, texts: readonly string[]): boolean {
  const overlap = Math.max(...texts.map((text) => Buffer.byteLength(text)));
  let window = Buffer.alloc(0);
  for (const chunk of chunksOf(entry)) {
    // A text may begin in one chunk and end in the next.
    window = Buffer.concat([window.subarray(-overlap), chunk]);
    if (texts.some((text) => window.includes(text))) return true;
  }
  return false;
}
