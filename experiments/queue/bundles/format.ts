import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { pipeline as connect, Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { constants, createGunzip, createGzip } from "node:zlib";
import { z } from "zod";
import { InputError, messageOf } from "../../../lib/errors.js";
import { chunksOf, inMemory, sizeOf, totalSize } from "../../../lib/files/content.js";
import type { DiskFile, TreeFile } from "../../../lib/files/tree.js";
import { shortHash } from "../../../lib/hash.js";

// A bundle is gzip of one line of JSON, and then the bytes of the files that the line lists. Unlike tar, it has no
// place for times, owners or devices.

/** A bundle's bytes, in pieces. It is known by the hash of all of them, and can be read once. */
export type Bundle = AsyncIterable<Uint8Array>;

export interface DecodedBundle {
  label: unknown;
  files: TreeFile[];
  size: number;
}

/** Redis holds each bundle in its memory. The limit applies before compression. */
export const MAX_BUNDLE_BYTES = 4 * 2 ** 30;
const PIECE_BYTES = 2 ** 20;
const GZIP_CHUNK_BYTES = 2 ** 17;
const MAX_LINK_BYTES = 4096;

export const nameSchema = z.string().refine((name) => !/^\.{0,2}$|[/\0]/.test(name), "not the name of a file");

const headSchema = z.object({
  label: z.unknown(),
  files: z.array(
    z.object({
      path: z.string().refine((path) => path.split("/").every((name) => nameSchema.safeParse(name).success)),
      kind: z.enum(["file", "directory", "link"]),
      executable: z.boolean(),
      size: z.int().nonnegative(),
    }),
  ),
});

export function tooLarge(what: string): InputError {
  return new InputError(
    `${what} holds more than ${MAX_BUNDLE_BYTES / 2 ** 30} GiB, which is the most that can be sent to workers. ` +
      "Put its large files in an image that the workers can pull, or run it without --queue.",
  );
}

/** Joins small chunks, since each piece costs a round trip. */
async function* inPieces(chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  let parts: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of chunks) {
    parts.push(chunk);
    length += chunk.length;
    if (length < PIECE_BYTES) continue;
    yield Buffer.concat(parts);
    parts = [];
    length = 0;
  }
  if (length > 0) yield Buffer.concat(parts);
}

function* contentOf(head: Buffer, files: readonly TreeFile[]): Generator<Uint8Array> {
  yield head;
  for (const file of files) yield* chunksOf(file);
}

/** The files are read only as the bundle is. `what` names it in an error. */
export async function* encodeBundle(what: string, label: unknown, files: readonly TreeFile[] = []): Bundle {
  const listed = files.map((file) => ({
    path: file.path,
    kind: file.kind,
    executable: file.executable && file.kind === "file",
    size: sizeOf(file),
  }));
  const head = Buffer.from(`${JSON.stringify({ label, files: listed })}\n`);
  if (head.length + totalSize(files) > MAX_BUNDLE_BYTES) throw tooLarge(what);
  const content = Readable.from(inPieces(contentOf(head, files)), { objectMode: false });
  const gzip = createGzip({ level: constants.Z_BEST_SPEED, chunkSize: GZIP_CHUNK_BYTES });
  try {
    // An error in reading a file comes out of the gzip stream.
    yield* inPieces(connect(content, gzip, () => {}));
  } catch (error) {
    throw new InputError(`Cannot send ${what} to workers: ${messageOf(error)}`);
  }
}

/** Decompresses the bundle into the new file `source`. */
async function save(bundle: Bundle, hash: string, source: string): Promise<DiskFile> {
  const digest = createHash("sha256");
  let size = 0;
  async function* hashed(): Bundle {
    for await (const piece of bundle) {
      digest.update(piece);
      yield piece;
    }
  }
  async function* withinLimit(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      size += chunk.length;
      if (size > MAX_BUNDLE_BYTES) throw new Error("it is too large");
      yield chunk;
    }
  }
  const gunzip = createGunzip({ chunkSize: GZIP_CHUNK_BYTES });
  await pipeline(hashed(), gunzip, withinLimit, createWriteStream(source, { flags: "wx" }));
  if (shortHash(digest.digest("hex")) !== hash) throw new Error("its bytes do not have that hash");
  return { path: "", kind: "file", executable: false, source, size };
}

function firstLine(file: DiskFile): Buffer {
  const parts: Uint8Array[] = [];
  for (const chunk of chunksOf(file)) {
    const end = chunk.indexOf(0x0a);
    parts.push(end < 0 ? chunk : chunk.subarray(0, end + 1));
    if (end >= 0) break;
  }
  return Buffer.concat(parts);
}

/** The files' content is left in `source`, a new file that the caller must remove. */
export async function decodeBundle(bundle: Bundle, hash: string, source: string): Promise<DecodedBundle> {
  const whole = await save(bundle, hash, source);
  const line = firstLine(whole);
  const head = headSchema.safeParse(JSON.parse(line.toString())).data;
  if (!head) throw new Error("its list of files is malformed, or has a path that leaves its folder");
  const listedSize = head.files.reduce((sum, { size }) => sum + size, line.length);
  if (listedSize !== whole.size || head.files.some(({ kind, size }) => kind !== "file" && size > MAX_LINK_BYTES)) {
    throw new Error("its files are not of the listed sizes");
  }
  let offset = line.length;
  const files = head.files.map(({ path, kind, executable, size }): TreeFile => {
    const file: DiskFile = { path, kind: "file", executable, source, offset, size };
    offset += size;
    return kind === "file" ? file : { ...inMemory(file), kind };
  });
  return { label: head.label, files, size: whole.size };
}
