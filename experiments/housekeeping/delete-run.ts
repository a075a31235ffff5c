import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { InputError, suggest } from "../../lib/errors.js";
import { bytesUnder } from "../../lib/files/tree.js";
import { withDatabase } from "../../store/database/database.js";
import { deleteRows } from "../../store/database/delete.js";
import { lockFolder } from "../../store/journal/run-lock.js";
import { DEFAULT_STORE, databasePath, journalPath, reportsFolder, runsFolder } from "../../store/paths.js";
import { runKinds } from "../../store/stored-runs.js";
import { rerunName } from "../results/source.js";
import { readState } from "../run/run-state.js";

export interface Deletion {
  /** The run, and the rerun of its suspects if it was a gate. */
  deleted: string[];
  freedBytes: number;
}

/** Where a run keeps files of its own. */
export function foldersOfRun(store: string, run: string): string[] {
  return [join(runsFolder(store), run), join(reportsFolder(store), run)];
}

async function runNames(store: string): Promise<Set<string>> {
  const folders = existsSync(runsFolder(store)) ? readdirSync(runsFolder(store)) : [];
  return new Set([...folders, ...(await withDatabase(store, "read", runKinds)).keys()]);
}

/** A run whose journal is damaged can still be deleted, though it no longer says what it was. */
async function wasGate(store: string, run: string): Promise<boolean> {
  const state = await readState(journalPath(store, run)).catch(() => null);
  return state?.notes.policy !== undefined;
}

/** Deletes a run's trials, evidence and reports. It refuses one that is under way. */
export async function deleteRun(run: string, { store = DEFAULT_STORE }: { store?: string } = {}): Promise<Deletion> {
  const known = await runNames(store);
  if (!known.has(run)) throw new InputError(`${store} has no run "${run}". ${suggest(run, known)}`);
  // A later gate of the same name would otherwise take the old rerun for its own.
  const deleted = known.has(rerunName(run)) && (await wasGate(store, run)) ? [run, rerunName(run)] : [run];
  const folders = deleted.flatMap((name) => foldersOfRun(store, name));
  const size = (): number => [databasePath(store), ...folders].reduce((total, path) => total + bytesUnder(path), 0);
  const before = size();
  const releases: (() => void)[] = [];
  try {
    for (const name of deleted) {
      const refusal = (pid: number): string => `The run "${name}" is under way in process ${pid}. Stop that first.`;
      releases.push(lockFolder(join(runsFolder(store), name), refusal));
    }
    // The journals go first, or a reader would fill the tables from them again.
    for (const name of deleted) rmSync(journalPath(store, name), { force: true });
    await deleteRows(store, deleted);
    for (const folder of folders) rmSync(folder, { recursive: true, force: true });
  } finally {
    for (const release of releases) release();
  }
  return { deleted, freedBytes: Math.max(0, before - size()) };
}
