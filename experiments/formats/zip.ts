import { join } from "node:path";
import { promisify } from "node:util";
import { crc32, inflateRaw } from "node:zlib";
import type { Entry, ZipFile } from "yauzl";
import { InputError, messageOf } from "../../harness/errors.js";
import { bytesOf, type SourceFile, startsPlainlyWith } from "./source-file.js";

const [STORED, DEFLATE, ZSTD] = [0, 8, 93];

export function isZip(head: Buffer): boolean {
  return head.toString("latin1", 0, 4) === "PK\x03\x04";
}

/** Members by their name in the archive, each unpacked only when read. Of two with one name, the later counts. */
export async function filesInZip(archive: SourceFile): Promise<Map<string, SourceFile>> {
  const yauzl = (await import("yauzl")).default;
  const held = (await startsPlainlyWith(archive, "PK")) ? null : await bytesOf(archive);

  async function withZip<Value>(path: string, use: (zip: ZipFile) => Promise<Value>): Promise<Value> {
    let zip: ZipFile | undefined;
    try {
      zip = await (held ? yauzl.fromBufferPromise(held) : yauzl.openPromise(archive.path, { autoClose: false }));
      return await use(zip);
    } catch (error) {
      throw new InputError(`${path} cannot be unpacked (${messageOf(error)}). If it was cut short, copy it again.`);
    } finally {
      zip?.close();
    }
  }

  return withZip(archive.path, async (zip) => {
    const files = new Map<string, SourceFile>();
    for await (const entry of zip.eachEntry()) {
      const path = join(archive.path, entry.fileName);
      files.set(entry.fileName, { path, load: () => withZip(path, (again) => unpack(again, entry)) });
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
  const bytes = await decompress(Buffer.concat(chunks), entry.compressionMethod);
  if (crc32(bytes) !== entry.crc32) throw new Error("its checksum is wrong");
  return bytes;
}

async function decompress(packed: Buffer, method: number): Promise<Buffer> {
  if (method === STORED) return packed;
  if (method === DEFLATE) return promisify(inflateRaw)(packed);
  if (method === ZSTD) return Buffer.from((await import("fzstd")).decompress(packed));
  throw new Error(`compression method ${method} is neither deflate nor zstd`);
}
