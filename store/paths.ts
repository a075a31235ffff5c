import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Places } from "../candidates/candidate.js";
import { codeOf, InputError, messageOf } from "../lib/errors.js";

export const CONFIG_FILE = "harness-lab.config.json";
export const DEFAULT_STORE = ".harness-lab";

export const STORE_DATABASE = "store.duckdb";

/** What a store keeps at its top level, apart from its database and its reports. */
const STORE_ENTRIES = [
  ".gitignore",
  "campaigns",
  "candidates",
  "harnesses",
  "history",
  "holdout-ledger.jsonl",
  "runs",
  "sources",
  "split.jsonl",
];

const RUN_NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.@+=, -]{0,99}$/u;

function unusable(store: string, cause: string): Error {
  return new InputError(`Cannot keep a store in ${resolve(store)}: ${cause}. Choose another with --store.`);
}

function inStore(store: string, name: string): string {
  let isFolder: boolean;
  try {
    isFolder = statSync(store, { throwIfNoEntry: false })?.isDirectory() ?? true;
  } catch (error) {
    throw unusable(store, messageOf(error));
  }
  if (!isFolder) throw unusable(store, "it is a file, and a store is a folder");
  return resolve(store, name);
}

/** Whether a store keeps something under this name that cannot be made again. DuckDB adds files beside its own. */
export function isStoreEntry(name: string): boolean {
  return STORE_ENTRIES.includes(name) || name.startsWith(STORE_DATABASE);
}

export function databasePath(store: string): string {
  return inStore(store, STORE_DATABASE);
}

export function runsFolder(store: string): string {
  return inStore(store, "runs");
}

export function runFolder(store: string, run: string): string {
  return join(runsFolder(store), run);
}

export function journalPath(store: string, run: string): string {
  return join(runFolder(store, run), "journal.jsonl");
}

export function reportsFolder(store: string): string {
  return inStore(store, "reports");
}

/** Tasks that were fetched by git URL. */
export function sourcesFolder(store: string): string {
  return inStore(store, "sources");
}

/** Where harnesses are found by name. */
export function harnessesFolder(store: string): string {
  return inStore(store, "harnesses");
}

export function campaignsFolder(store: string): string {
  return inStore(store, "campaigns");
}

export function campaignPath(store: string, name: string): string {
  return join(campaignsFolder(store), `${name}.json`);
}

export function candidatePlaces(store: string): Places {
  return {
    candidates: inStore(store, "candidates"),
    harnesses: harnessesFolder(store),
    history: inStore(store, "history"),
  };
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
  const runs = runsFolder(store);
  try {
    mkdirSync(runs, { recursive: true });
    // Trajectories can be large and can quote private code. Harnesses are left for the user to commit.
    writeFileSync(join(store, ".gitignore"), "/runs/\n/reports/\n/history/\n/store.duckdb*\n", { flag: "wx" });
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw unusable(store, messageOf(error));
  }
}
