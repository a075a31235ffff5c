import { closeSync, constants, fstatSync, openSync, readFileSync, readSync, realpathSync } from "node:fs";
import { devNull } from "node:os";
import { codeOf, InputError, messageOf } from "../errors.js";
import { LIMITS, type Limit, shownLimit } from "./limits.js";

const FILE_FAULTS: Record<string, string> = {
  ENOENT: "there is no such file",
  ENOTDIR: "there is no such file",
  EISDIR: "it is a folder, not a file",
  EACCES: "permission denied",
};
const CHUNK_BYTES = 2 ** 16;

export interface Reading {
  limit?: Limit;
  /** For a path that the user typed, which may be `/dev/stdin` or `<(…)`. Any other pipe might never end. */
  mayBePipe?: boolean;
}

export const overLimit = (limit: Limit): string =>
  `it is over the limit of ${shownLimit(limit)}. Check that it is the right file, or make it smaller`;

function drain(descriptor: number, limit: Limit): Buffer {
  const chunks: Buffer[] = [];
  const chunk = Buffer.alloc(CHUNK_BYTES);
  for (let total = 0; total <= LIMITS[limit]; ) {
    const length = readSync(descriptor, chunk);
    if (length === 0) return Buffer.concat(chunks);
    chunks.push(Buffer.from(chunk.subarray(0, length)));
    total += length;
  }
  throw new Error(overLimit(limit));
}

/** A whole file from outside. One that is too large, or could block, is refused before any of it is read. */
export function readBytes(path: string, { limit = "fileBytes", mayBePipe = false }: Reading = {}): Buffer {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, constants.O_RDONLY | (mayBePipe ? 0 : constants.O_NONBLOCK));
    const stats = fstatSync(descriptor);
    if (stats.isFile() && stats.size > LIMITS[limit]) throw new Error(overLimit(limit));
    if (stats.isFile() || stats.isDirectory()) return readFileSync(descriptor);
    if (mayBePipe || (stats.isCharacterDevice() && realpathSync(path) === devNull)) return drain(descriptor, limit);
    throw new Error("it is a pipe or a device. Save its content to a file first");
  } catch (error) {
    throw new InputError(`Cannot read ${path}: ${FILE_FAULTS[codeOf(error) ?? ""] ?? messageOf(error)}.`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
