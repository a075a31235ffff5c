import { buffer } from "node:stream/consumers";
import type { FileEntry } from "../../../lib/files/tree.js";

/** Every file gets the same time, so that `ls -l` prints the same in every trial of a task. */
const MODIFIED = new Date("2020-01-01T00:00:00Z");

const archives = new WeakMap<readonly FileEntry[], Promise<Buffer>>();

async function pack(files: readonly FileEntry[]): Promise<Buffer> {
  const archive = (await import("tar-stream")).pack();
  for (const { path, kind, bytes, executable, modified = MODIFIED } of files) {
    const header = { name: path, mtime: modified, mode: executable || kind !== "file" ? 0o755 : 0o644 };
    if (kind === "file") archive.entry(header, Buffer.from(bytes));
    else if (kind === "link") archive.entry({ ...header, type: "symlink", linkname: Buffer.from(bytes).toString() });
    else archive.entry({ ...header, type: "directory" });
  }
  archive.finalize();
  return buffer(archive);
}

/** A tar archive, made once for each list. */
export function archiveOf(files: readonly FileEntry[]): Promise<Buffer> {
  const archive = archives.get(files) ?? pack(files);
  archives.set(files, archive);
  return archive;
}
