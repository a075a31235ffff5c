import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { InputError, messageOf } from "../../../lib/errors.js";
import { checkSize } from "./bounds.js";
import { chunksOf, isGzip, type SourceFile } from "./source-file.js";

/** `._NAME` and `__MACOSX` are what macOS adds to archives. */
const IGNORED = /(^|[\\/])(\._|(__MACOSX|node_modules|\.git)([\\/]|$))/;
const HOLD_PACKED_FROM_BYTES = 1 << 14;

/** Chooses files by their name or path. */
type Wanted = (path: string) => boolean;

const isListed = (path: string, wanted: Wanted): boolean => wanted(path) && !IGNORED.test(path);

/** The wanted files under a folder, in a fixed order. */
export async function filesUnder(
  folder: string,
  wanted: Wanted,
  warnings: string[],
  seen = new Set<string>(),
): Promise<SourceFile[]> {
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
      if (target?.isDirectory()) files.push(await filesUnder(path, wanted, warnings, seen));
      else if (target?.isFile() && wanted(path)) files.push([{ path }]);
    }
  } catch (error) {
    warnings.push(`Skipped: ${folder} cannot be read: ${messageOf(error)}.`);
  }
  return files.flat();
}

/** The wanted files directly in a folder. */
export async function filesIn(folder: string, wanted: Wanted): Promise<SourceFile[]> {
  const names = await readdir(folder).catch(() => []);
  const files: SourceFile[] = [];
  for (const name of names.filter((one) => isListed(one, wanted)).sort()) {
    const path = join(folder, name);
    // Opening a pipe would wait for ever.
    if ((await stat(path).catch(() => null))?.isFile()) files.push({ path });
  }
  return files;
}

export function filesAmong(members: ReadonlyMap<string, SourceFile>, wanted: Wanted): SourceFile[] {
  return [...members].filter(([name]) => isListed(name, wanted)).map(([, member]) => member);
}

export function isTar(head: Buffer): boolean {
  return head.toString("latin1", 257, 262) === "ustar" && head.includes(0);
}

/**
 * Reads an archive without unpacking it to disk. A tar can only be read in order, so its members are kept in memory,
 * the large ones compressed.
 */
export async function filesInTar(archive: SourceFile, wanted: Wanted): Promise<SourceFile[]> {
  const { extract } = await import("tar-stream");
  const entries = extract();
  const source = Readable.from(chunksOf(archive));
  source.on("error", (error) => entries.destroy(error)).pipe(entries);
  const files = new Map<string, SourceFile>();
  try {
    for await (const entry of entries) {
      const { name, type } = entry.header;
      if (type !== "file" || !isListed(name, wanted)) {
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
