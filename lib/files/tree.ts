// Lists and writes trees of files. Neither ever follows a link.

import { lstatSync, readdirSync, type Stats } from "node:fs";
import { mkdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { chunksOf } from "./content.js";

export interface FileEntry {
  /** Relative, with forward slashes. */
  path: string;
  kind: "file" | "directory" | "link";
  /** A file's content, or a link's target. */
  bytes: Uint8Array;
  executable: boolean;
  /** For an upload to a sandbox, which otherwise gives every file the same time. */
  modified?: Date;
}

/** A file whose content stays on disk until it is needed. content.ts reads it. */
export interface DiskFile extends Omit<FileEntry, "bytes"> {
  kind: "file";
  /** Where the content is on this machine. */
  source: string;
  /** Where the content starts, if it is only a part of `source`. */
  offset?: number;
  size: number;
  /** With this digest, reading fails if the content has changed. */
  sha256?: string;
}

/** An entry of a tree that may be too large for memory. */
export type TreeFile = FileEntry | DiskFile;

export interface ListedEntry extends Omit<FileEntry, "bytes"> {
  size: number;
}

/** Decides by an entry's relative path. A folder that is not wanted is not entered. */
type PathFilter = (path: string) => boolean;

export const modeOf = ({ executable }: Pick<FileEntry, "executable">): number => (executable ? 0o755 : 0o644);

function kindOf(stats: Stats): FileEntry["kind"] | null {
  if (stats.isFile()) return "file";
  if (stats.isDirectory()) return "directory";
  return stats.isSymbolicLink() ? "link" : null;
}

/** Lists entries by name, each folder just before its content. Pipes, sockets and devices are left out. */
export function* walkTree(root: string, isWanted: PathFilter = () => true, prefix = ""): Generator<ListedEntry> {
  for (const name of readdirSync(join(root, prefix)).sort()) {
    const path = prefix + name;
    if (!isWanted(path)) continue;
    const stats = lstatSync(join(root, path));
    const kind = kindOf(stats);
    if (kind) yield { path, kind, executable: (stats.mode & 0o100) !== 0, size: stats.size };
    if (kind === "directory") yield* walkTree(root, isWanted, `${path}/`);
  }
}

/** The relative paths of the plain files under a folder, sorted. */
export function listFiles(root: string, isWanted?: PathFilter): string[] {
  const files = [...walkTree(root, isWanted)].filter(({ kind }) => kind === "file");
  return files.map(({ path }) => path).sort();
}

/**
 * Writes into a new or empty folder. All folders are made first and nothing is replaced, so no write can follow a link.
 * The caller must have refused paths that hold `..`.
 */
export async function writeTree(root: string, files: readonly TreeFile[]): Promise<void> {
  const folders = files.map(({ path, kind }) => (kind === "directory" ? path : dirname(path)));
  for (const folder of new Set([".", ...folders])) await mkdir(join(root, folder), { recursive: true });
  for (const file of files) {
    const place = join(root, file.path);
    if (file.kind === "link") await symlink(Buffer.from(file.bytes), place);
    if (file.kind === "file") await writeFile(place, chunksOf(file), { flag: "wx", mode: modeOf(file) });
  }
}

/** The size of a file, or of all files in a folder. Links are not followed, and what is not there counts as 0. */
export function bytesUnder(path: string): number {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  return readdirSync(path).reduce((total, name) => total + bytesUnder(join(path, name)), 0);
}
