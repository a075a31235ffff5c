import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { InputError, messageOf } from "../../../lib/errors.js";
import { checkSize } from "./bounds.js";
import { chunksOf, isGzip, type SourceFile } from "./source-file.js";

const READABLE = /\.(json|jsonl|ndjson|csv|tsv|parquet|eval)(\.gz)?$|(^|[\\/])tb\.lock$/i;
/** `._NAME` and `__MACOSX` are what macOS adds to archives. */
const IGNORED = /(^|[\\/])(\._|(__MACOSX|node_modules|\.git)([\\/]|$))/;
const HOLD_PACKED_FROM_BYTES = 1 << 14;

/** The files under a folder that may hold results, in a fixed order. */
export async function filesUnder(folder: string, warnings: string[], seen = new Set<string>()): Promise<SourceFile[]> {
  const files: SourceFile[][] = [];
  try {
    // Links are followed, since people gather jobs with them, but no folder is read twice.
    const real = await realpath(folder);
    if (seen.has(real)) return [];
    seen.add(real);
    const entries = await readdir(folder, { withFileTypes: true });
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      if (IGNORED.test(entry.name)) continue;
      const path = join(folder, entry.name);
      const target = entry.isSymbolicLink() ? await stat(path).catch(() => null) : entry;
      if (target?.isDirectory()) files.push(await filesUnder(path, warnings, seen));
      else if (target?.isFile() && READABLE.test(entry.name)) files.push([{ path }]);
    }
  } catch (error) {
    warnings.push(`Skipped: ${folder} cannot be read: ${messageOf(error)}.`);
  }
  return files.flat();
}

/** The files directly in a folder that may hold results. */
export async function filesIn(folder: string): Promise<SourceFile[]> {
  const names = await readdir(folder).catch(() => []);
  const files: SourceFile[] = [];
  for (const name of names.filter(mayHoldResults).sort()) {
    const path = join(folder, name);
    // Opening a pipe would wait for ever.
    if ((await stat(path).catch(() => null))?.isFile()) files.push({ path });
  }
  return files;
}

export function mayHoldResults(path: string): boolean {
  return READABLE.test(path) && !IGNORED.test(path);
}

export function isTar(head: Buffer): boolean {
  return head.toString("latin1", 257, 262) === "ustar" && head.includes(0);
}

/**
 * Reads an archive without unpacking it to disk. A tar can only be read in order, so its members are kept in memory,
 * the large ones compressed.
 */
export async function filesInTar(archive: SourceFile): Promise<SourceFile[]> {
  const { extract } = await import("tar-stream");
  const entries = extract();
  const source = Readable.from(chunksOf(archive));
  source.on("error", (error) => entries.destroy(error)).pipe(entries);
  const files = new Map<string, SourceFile>();
  try {
    for await (const entry of entries) {
      const { name, type } = entry.header;
      if (type !== "file" || !mayHoldResults(name)) {
        entry.resume();
        continue;
      }
      const path = join(archive.path, name);
      checkSize(path, entry.header.size ?? 0, "fileBytes");
      const bytes = Buffer.concat(await Readable.from(entry).toArray());
      const held = bytes.length < HOLD_PACKED_FROM_BYTES || isGzip(bytes) ? bytes : gzipSync(bytes, { level: 1 });
      files.set(path, { path, load: async () => held });
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`${archive.path} is a damaged or cut-off tar file (${messageOf(error)}). Copy it again.`);
  } finally {
    source.destroy();
  }
  return [...files.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}
