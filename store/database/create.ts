import { existsSync, linkSync, readdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ownerState, ownerTag } from "../../harness/sandboxes/owner.js";

const DRAFT = ".draft-";

/** Where this process prepares a database. What a dead process left there is removed by the next writer. */
export function draftPath(path: string): string {
  return path + DRAFT + ownerTag();
}

/**
 * Creates the database atomically, by having `write` make it under another name. DuckDB can never open a file whose
 * first blocks are missing. A kill or a full disk would leave such a file, and another process could see one meanwhile.
 */
export async function createAtomically(path: string, write: (draft: string) => Promise<unknown>): Promise<void> {
  const prefix = basename(path) + DRAFT;
  for (const name of readdirSync(dirname(path))) {
    const isOrphan = name.startsWith(prefix) && ownerState(name.slice(prefix.length).replace(/\.wal$/, "")) === "dead";
    if (isOrphan) rmSync(join(dirname(path), name), { force: true });
  }
  if (existsSync(path)) return;
  const draft = draftPath(path);
  try {
    rmSync(draft, { force: true });
    await write(draft);
    try {
      // Unlike a rename, this cannot replace the file of a process that was quicker.
      linkSync(draft, path);
    } catch {
      if (!existsSync(path)) renameSync(draft, path);
    }
  } finally {
    rmSync(draft, { force: true });
  }
}
