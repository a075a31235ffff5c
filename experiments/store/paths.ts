import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { codeOf, InputError, messageOf } from "../../harness/errors.js";

export const DEFAULT_STORE = ".harness-lab";

const RUN_NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.@+=, -]{0,99}$/u;

export function databasePath(store: string): string {
  return resolve(store, "store.duckdb");
}

export function runsFolder(store: string): string {
  return resolve(store, "runs");
}

export function journalPath(store: string, run: string): string {
  return join(runsFolder(store), run, "journal.jsonl");
}

export function reportsFolder(store: string): string {
  return resolve(store, "reports");
}

/** Where harnesses are found by name. */
export function harnessShelf(store: string): string {
  return resolve(store, "harnesses");
}

/** A run's name becomes a folder's. */
export function checkRunName(name: string): string {
  if (RUN_NAME.test(name) && Buffer.byteLength(name) <= 200) return name;
  throw new InputError(`"${name}" cannot name a run. Use up to 100 letters, digits, spaces and _ . @ + = , -`);
}

/** Any label, made fit to name a run or a folder. */
export function slug(text: string): string {
  return (
    [...text.replace(/[^\p{L}\p{N}_.@+-]+/gu, "-").replace(/^[^\p{L}\p{N}_]+|-$/gu, "")].slice(0, 48).join("") ||
    "results"
  );
}

export function createStore(store: string): void {
  try {
    if (statSync(store, { throwIfNoEntry: false })?.isDirectory() === false) throw new Error("it is a file");
    mkdirSync(runsFolder(store), { recursive: true });
    // Trajectories can be large and can quote private code.
    writeFileSync(join(runsFolder(store), ".gitignore"), "*\n", { flag: "wx" });
  } catch (error) {
    if (codeOf(error) === "EEXIST") return;
    throw new InputError(`Cannot keep a store in ${resolve(store)}: ${messageOf(error)}. Choose another with --store.`);
  }
}
