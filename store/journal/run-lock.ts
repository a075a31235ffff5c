import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ownerState, ownerTag } from "../../harness/sandboxes/owner.js";
import { codeOf, InputError } from "../../lib/errors.js";
import { runsFolder } from "../paths.js";

const PREFIX = "lock-";

const locksIn = (folder: string): string[] => readdirSync(folder).filter((name) => name.startsWith(PREFIX));
const isHeld = (lock: string): boolean => ownerState(lock.slice(PREFIX.length)) !== "dead";
const processOf = (lock: string): number => Number(lock.split("-").at(-1));

/** The id of the process that holds a folder's lock, or null. */
export function lockHolder(folder: string): number | null {
  const lock = existsSync(folder) && locksIn(folder).find(isHeld);
  return lock ? processOf(lock) : null;
}

/**
 * Keeps two processes from writing one folder, and returns a function that releases the lock. Each process creates its
 * lock file before it looks for others, so two can never both go on. A dead process's lock is removed at once.
 */
export function lockFolder(folder: string, refusal: (pid: number) => string): () => void {
  const own = PREFIX + ownerTag();
  const release = (): void => rmSync(join(folder, own), { force: true });
  const busy = (holder: string): Error =>
    new InputError(`${refusal(processOf(holder))} If it is gone, delete ${join(folder, holder)}.`);
  mkdirSync(folder, { recursive: true });
  try {
    writeFileSync(join(folder, own), "", { flag: "wx" });
  } catch (error) {
    throw codeOf(error) === "EEXIST" ? busy(own) : error;
  }
  for (const other of locksIn(folder).filter((name) => name !== own)) {
    if (isHeld(other)) {
      release();
      throw busy(other);
    }
    rmSync(join(folder, other), { force: true });
  }
  return release;
}

export function lockRun(store: string, run: string): () => void {
  return lockFolder(
    join(runsFolder(store), run),
    (pid) => `The run "${run}" is being written by process ${pid}. Wait for it, or choose another --name.`,
  );
}
