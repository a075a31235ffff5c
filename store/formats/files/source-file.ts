import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { codeOf, InputError, messageOf } from "../../../lib/errors.js";
import type { Limit } from "../../../lib/input/limits.js";
import { checkExpansion, checkSize } from "./bounds.js";

/** A file on disk, or a member of an archive. */
export interface SourceFile {
  /** As shown in messages. A member's path continues its archive's. */
  path: string;
  /** Gives a member's content. */
  load?: () => Promise<Buffer>;
}

/** The files of a folder or an archive, by path. A file that names another can reach only these. */
export type Files = ReadonlyMap<string, SourceFile>;

export function findFile(files: Files, path: string): SourceFile | undefined {
  return files.get(path) ?? files.get(`${path}.gz`);
}

const CHUNK_BYTES = 1 << 16;

export function isGzip(bytes: Buffer): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}

/** The content, unpacked if it is gzipped, whatever the file's name. */
export async function* chunksOf(file: SourceFile): AsyncGenerator<Buffer> {
  const held = await file.load?.();
  const raw = (end?: number): Readable =>
    held ? Readable.from([held]) : createReadStream(file.path, { end, highWaterMark: CHUNK_BYTES });
  try {
    const zipped = isGzip(held ?? Buffer.concat(await raw(1).toArray()));
    if (!zipped) return yield* raw();
    const gunzip = createGunzip({ chunkSize: CHUNK_BYTES });
    let unpacked = 0;
    // An error of either stream reaches the reader through the last one.
    for await (const chunk of pipeline(raw(), gunzip, () => {}) as AsyncIterable<Buffer>) {
      unpacked += chunk.length;
      checkExpansion(file.path, unpacked, held?.length ?? gunzip.bytesWritten);
      yield chunk;
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    if (!codeOf(error)?.startsWith("Z_")) throw new InputError(`${file.path} cannot be read: ${messageOf(error)}.`);
    throw new InputError(`${file.path} is a damaged or cut-off gzip file (${messageOf(error)}). Copy it again.`);
  }
}

export async function bytesOf(file: SourceFile, limit: Limit = "fileBytes"): Promise<Buffer> {
  // A file that cannot be read is reported by `chunksOf`.
  if (!file.load) checkSize(file.path, (await stat(file.path).catch(() => null))?.size ?? 0, limit);
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of chunksOf(file)) {
    chunks.push(chunk);
    length += chunk.length;
    checkSize(file.path, length, limit);
  }
  return Buffer.concat(chunks);
}

/** Enough of the start to tell the format. */
export async function headOf(file: SourceFile): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of chunksOf(file)) {
    chunks.push(chunk);
    length += chunk.length;
    if (length >= CHUNK_BYTES) break;
  }
  return Buffer.concat(chunks);
}

/** Whether a library can open the file by its path: it is on disk, and has this signature with no gzip around it. */
export async function startsPlainlyWith(file: SourceFile, signature: string): Promise<boolean> {
  if (file.load) return false;
  const start = await createReadStream(file.path, { end: signature.length - 1 }).toArray();
  return Buffer.concat(start).toString("latin1") === signature;
}
