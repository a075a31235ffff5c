// Packs files as tar archives. Files on disk are read only as fast as the archive is.
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Pack } from "tar-stream";
import { chunksOf, inMemory, isOnDisk, sizeOf } from "../../../lib/files/content.js";
import type { FileEntry, TreeFile } from "../../../lib/files/tree.js";
import type { StreamedInput } from "../shell/shell.js";

/** Every file gets the same time, so that `ls -l` prints the same in every trial of a task. */
const MODIFIED = new Date("2020-01-01T00:00:00Z");
const BLOCK_BYTES = 512;

const archives = new WeakMap<readonly TreeFile[], Promise<Buffer>>();
const lengths = new WeakMap<readonly TreeFile[], Promise<number>>();

function headerOf(file: TreeFile): Parameters<Pack["entry"]>[0] {
  const { path, kind, executable, modified = MODIFIED } = file;
  const header = { name: path, mtime: modified, mode: executable || kind !== "file" ? 0o755 : 0o644 };
  if (file.kind === "link") return { ...header, type: "symlink", linkname: Buffer.from(file.bytes).toString() };
  return kind === "file" ? { ...header, type: "file", size: sizeOf(file) } : { ...header, type: "directory" };
}

/** Reading is synchronous, and a quick receiver never makes it wait. So other work gets a turn after each chunk. */
async function* takingTurns(file: TreeFile): AsyncGenerator<Uint8Array> {
  for (const chunk of chunksOf(file)) {
    yield chunk;
    await nextTurn();
  }
}

async function addAll(archive: Pack, files: Iterable<TreeFile>): Promise<void> {
  for (const file of files) {
    await new Promise<void>((resolve, reject) => {
      const done = (error?: Error | null): void => (error ? reject(error) : resolve());
      if (isOnDisk(file)) pipeline(takingTurns(file), archive.entry(headerOf(file))).then(resolve, reject);
      else archive.entry(headerOf(file), Buffer.from(file.kind === "file" ? file.bytes : []), done).on("error", done);
    });
  }
  archive.finalize();
}

async function* pack(files: Iterable<TreeFile>): AsyncGenerator<Buffer> {
  const archive = (await import("tar-stream")).pack();
  addAll(archive, files).catch((error: Error) => archive.destroy(error));
  yield* archive as AsyncIterable<Buffer>;
}

/**
 * A tar archive as a stream. It ends in an error if a file on disk has changed. The receiver must then be stopped, and
 * not be sent an end of input, which it could take for the end of a shorter archive.
 */
export function archiveStream(files: readonly TreeFile[]): Readable {
  return Readable.from(pack(files), { objectMode: false });
}

/** A tar archive in memory, made once for each list. */
export function archiveOf(files: readonly FileEntry[]): Promise<Buffer> {
  const archive = archives.get(files) ?? buffer(pack(files));
  archives.set(files, archive);
  return archive;
}

function* emptied(files: readonly TreeFile[]): Generator<TreeFile> {
  for (const file of files) yield file.kind === "file" ? inMemory(file, new Uint8Array()) : file;
}

/** The headers' length depends on the names, so they are packed. Content fills whole blocks, and is not read. */
async function lengthOf(files: readonly TreeFile[]): Promise<number> {
  let length = 0;
  for await (const chunk of pack(emptied(files))) length += chunk.length;
  for (const file of files) if (file.kind === "file") length += Math.ceil(sizeOf(file) / BLOCK_BYTES) * BLOCK_BYTES;
  return length;
}

/** A tar archive as a command's stdin. */
export async function archiveInput(files: readonly TreeFile[]): Promise<Uint8Array | StreamedInput> {
  if (files.every((file): file is FileEntry => !isOnDisk(file))) return archiveOf(files);
  const length = lengths.get(files) ?? lengthOf(files);
  lengths.set(files, length);
  return { length: await length, chunks: () => pack(files) };
}
