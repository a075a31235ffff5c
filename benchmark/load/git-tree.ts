import { isUtf8 } from "node:buffer";
import { open } from "node:fs/promises";
import { inMemory } from "../../lib/files/content.js";
import type { DiskFile, FileEntry, TreeFile } from "../../lib/files/tree.js";
import { runGit } from "../../lib/git.js";

export interface TreeEntry {
  path: string;
  mode: string;
  object: string;
  /** Null for a submodule, and for an object that the clone lacks. */
  size: number | null;
  /** Whether the name is UTF-8 and stays inside a folder. A crafted tree can hold `..` or `.git`. */
  writable: boolean;
}

export const SUBMODULE_MODE = "160000";
const LINK_MODE = "120000";

export async function listTree(repository: string, treeish: string): Promise<TreeEntry[]> {
  const listing = await runGit(repository, ["ls-tree", "-r", "-l", "-z", "--full-tree", treeish]);
  return [...listing.toString("latin1").matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g)].map(
    ([, mode = "", object = "", size = "", name = ""]) => {
      const bytes = Buffer.from(name, "latin1");
      const path = bytes.toString();
      const writable = isUtf8(bytes) && !/(^|\/)(\.{0,2}|\.git)(\/|$)/i.test(path);
      return { path, mode, object, size: /^\d+$/.test(size) ? Number(size) : null, writable };
    },
  );
}

function objectList(entries: readonly TreeEntry[]): string {
  return entries
    .filter(({ mode }) => mode !== SUBMODULE_MODE)
    .map(({ object }) => `${object}\n`)
    .join("");
}

/** The bytes as committed. A checkout or an archive would run filters and apply attributes. A submodule is left empty. */
export async function readEntries(repository: string, entries: readonly TreeEntry[]): Promise<FileEntry[]> {
  const batch = await runGit(repository, ["cat-file", "--batch"], { stdin: objectList(entries) });
  let offset = 0;
  return entries.map(({ path, mode }): FileEntry => {
    if (mode === SUBMODULE_MODE) return { path, kind: "directory", bytes: new Uint8Array(), executable: true };
    const start = batch.indexOf("\n", offset) + 1;
    const size = Number(batch.toString("latin1", offset, start).split(" ")[2]);
    if (Number.isNaN(size)) throw new Error(`The repository lacks the content of ${path}.`);
    offset = start + size + 1;
    const kind = mode === LINK_MODE ? "link" : "file";
    return { path, kind, bytes: batch.subarray(start, start + size), executable: mode === "100755" };
  });
}

/** Like `readEntries`, for a tree that may not fit in memory. The content is put in `source`, a new file. */
export async function spoolEntries(
  repository: string,
  entries: readonly TreeEntry[],
  source: string,
): Promise<TreeFile[]> {
  const output = await open(source, "wx");
  // With an empty format, each object's content comes between two newlines.
  await runGit(repository, ["cat-file", "--batch="], { stdin: objectList(entries), stdout: output.fd }).finally(() =>
    output.close(),
  );
  let end = 0;
  return entries.map(({ path, mode, size }): TreeFile => {
    if (mode === SUBMODULE_MODE) return { path, kind: "directory", bytes: new Uint8Array(), executable: true };
    if (size === null) throw new Error(`The repository lacks the content of ${path}.`);
    const file: DiskFile = { path, kind: "file", executable: mode === "100755", source, offset: end + 1, size };
    end += size + 2;
    return mode === LINK_MODE ? { ...inMemory(file), kind: "link" } : file;
  });
}

export function textFile(path: string, text: string): FileEntry {
  return { path, kind: "file", bytes: Buffer.from(text), executable: path.endsWith(".sh") };
}

export function under(folder: string, files: readonly FileEntry[]): FileEntry[] {
  return files.map((file) => ({ ...file, path: `${folder}/${file.path}` }));
}
