import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import type { DiskFile, FileEntry } from "../../../lib/files/tree.js";
import { makeScratch, removeScratch } from "../local/scratch.js";

type Content = Pick<FileEntry, "bytes"> | Pick<DiskFile, "source" | "offset" | "size">;

/** Holds the content of files that are taken out of a container. Calls must not overlap. */
export type Spool = (chunks: AsyncIterable<Uint8Array>, size: number) => Promise<Content>;

const MEMORY_BYTES = 4 * 2 ** 20;

/** A little is held in memory. The rest goes into one temporary file, which lasts until `work` ends. */
export async function withSpool<Value>(work: (spool: Spool) => Promise<Value>): Promise<Value> {
  let room = MEMORY_BYTES;
  let folder: string | undefined;
  let source: string | undefined;
  let file: FileHandle | undefined;
  let written = 0;

  const spool: Spool = async (chunks, size) => {
    if (size <= room) {
      room -= size;
      const parts: Uint8Array[] = [];
      for await (const chunk of chunks) parts.push(chunk);
      return { bytes: Buffer.concat(parts) };
    }
    folder ??= await makeScratch();
    source ??= join(folder, "spool");
    file ??= await open(source, "ax");
    const offset = written;
    for await (const chunk of chunks) {
      await file.appendFile(chunk);
      written += chunk.length;
    }
    return { source, offset, size };
  };

  try {
    return await work(spool);
  } finally {
    await file?.close();
    if (folder) await removeScratch(folder);
  }
}
