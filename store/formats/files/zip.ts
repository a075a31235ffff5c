import { stat } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { crc32, inflateRaw } from "node:zlib";
import type { Entry, ZipFile } from "yauzl";
import { codeOf, InputError, messageOf } from "../../../lib/errors.js";
import { LIMITS, shownLimit } from "../../../lib/input/limits.js";
import { checkExpansion, checkSize } from "./bounds.js";
import { bytesOf, type SourceFile, startsPlainlyWith } from "./source-file.js";

const STORED = 0;
const DEFLATE = 8;
const ZSTD = 93;
const UNDERSTATED = "it is larger than the archive says";

export function isZip(head: Buffer): boolean {
  return head.toString("latin1", 0, 4) === "PK\x03\x04";
}

/** Members by their name in the archive, each unpacked only when read. Of two with one name, the later counts. */
export async function filesInZip(archive: SourceFile): Promise<Map<string, SourceFile>> {
  const yauzl = (await import("yauzl")).default;
  const held = (await startsPlainlyWith(archive, "PK")) ? null : await bytesOf(archive);
  const packed = held?.length ?? (await stat(archive.path)).size;

  async function withZip<Value>(path: string, use: (zip: ZipFile) => Promise<Value>): Promise<Value> {
    let zip: ZipFile | undefined;
    try {
      zip = await (held ? yauzl.fromBufferPromise(held) : yauzl.openPromise(archive.path, { autoClose: false }));
      return await use(zip);
    } catch (error) {
      if (error instanceof InputError) throw error;
      throw new InputError(`${path} cannot be unpacked (${messageOf(error)}). If it was cut short, copy it again.`);
    } finally {
      zip?.close();
    }
  }

  const counted = new Set<Entry>();
  let unpacked = 0;
  /**
   * The limit applies to all members read so far, since a zip bomb can be many small members that share their bytes.
   */
  async function unpackWithinLimits(zip: ZipFile, entry: Entry, path: string): Promise<Buffer> {
    checkSize(path, entry.uncompressedSize, "fileBytes");
    if (!counted.has(entry)) unpacked += entry.uncompressedSize;
    counted.add(entry);
    checkExpansion(archive.path, unpacked, packed);
    return unpack(zip, entry);
  }

  return withZip(archive.path, async (zip) => {
    const files = new Map<string, SourceFile>();
    for await (const entry of zip.eachEntry()) {
      const path = join(archive.path, entry.fileName);
      if (files.size >= LIMITS.folderEntries) {
        throw new InputError(
          `${archive.path} has more than the limit of ${shownLimit("folderEntries")} members. Split it.`,
        );
      }
      files.set(entry.fileName, { path, load: () => withZip(path, (again) => unpackWithinLimits(again, entry, path)) });
    }
    return files;
  });
}

async function unpack(zip: ZipFile, entry: Entry): Promise<Buffer> {
  if (entry.isEncrypted()) throw new Error("it has a password");
  const stream = await zip.openReadStreamPromise(entry, { decodeFileData: false });
  const chunks: Buffer[] = [];
  await new Promise((resolve, reject) => {
    stream
      .on("data", (chunk: Buffer) => chunks.push(chunk))
      .on("end", resolve)
      .on("error", reject);
  });
  const bytes = await decompress(Buffer.concat(chunks), entry);
  if (crc32(bytes) !== entry.crc32) throw new Error("its checksum is wrong");
  return bytes;
}

/** Stops at the size that the archive states, which is the one that was checked. */
async function decompress(packed: Buffer, { compressionMethod: method, uncompressedSize }: Entry): Promise<Buffer> {
  if (method === STORED) return packed;
  if (method === ZSTD) return unzstd(packed, uncompressedSize);
  if (method !== DEFLATE) throw new Error(`compression method ${method} is neither deflate nor zstd`);
  return promisify(inflateRaw)(packed, { maxOutputLength: uncompressedSize || 1 }).catch((error: unknown) => {
    throw codeOf(error) === "ERR_BUFFER_TOO_LARGE" ? new Error(UNDERSTATED) : error;
  });
}

async function unzstd(packed: Buffer, size: number): Promise<Buffer> {
  const { Decompress } = await import("fzstd");
  const blocks: Uint8Array[] = [];
  let length = 0;
  new Decompress((block) => {
    length += block.length;
    if (length > size) throw new Error(UNDERSTATED);
    blocks.push(block);
  }).push(packed, true);
  return Buffer.concat(blocks);
}
