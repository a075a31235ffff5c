// Reads files in a folder that a model has written in, without following a link or waiting on a pipe.
import { closeSync, constants, fstatSync, openSync, readFileSync, readSync } from "node:fs";
import type { Content } from "./secret-files.js";

const MAX_SECRET_FILE_BYTES = 2 ** 20;
const CHUNK_BYTES = 4 * 2 ** 20;
/** A value can lie across two chunks. */
const OVERLAP_BYTES = 2 ** 16;

/** Null unless it is a plain file that can be read. A model may have put a pipe or a link in its place. */
export function withFile<Value>(place: Buffer, use: (descriptor: number, bytes: number) => Value): Value | null {
  let descriptor: number;
  try {
    descriptor = openSync(place, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch {
    return null;
  }
  try {
    const stats = fstatSync(descriptor);
    return stats.isFile() ? use(descriptor, stats.size) : null;
  } finally {
    closeSync(descriptor);
  }
}

export function readSmall(place: Buffer): Content {
  return withFile(place, (descriptor, bytes) =>
    bytes > MAX_SECRET_FILE_BYTES ? null : readFileSync(descriptor, "latin1"),
  );
}

export function someChunk(place: Buffer, test: (text: string) => boolean): boolean {
  const found = withFile(place, (descriptor, bytes) => {
    const chunk = Buffer.allocUnsafe(Math.min(bytes, CHUNK_BYTES + OVERLAP_BYTES));
    for (let at = 0; at < bytes; at += CHUNK_BYTES) {
      if (test(chunk.toString("utf8", 0, readSync(descriptor, chunk, 0, chunk.length, at)))) return true;
    }
    return false;
  });
  return found ?? false;
}
