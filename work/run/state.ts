import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { PROTOCOL_NAMES } from "../../harness/models/protocols/registry.js";
import { type Closed, type Fact, progressOf } from "../../harness/workflow/items/progress.js";
import type { SharedHistory } from "../../harness/workflow/parts.js";
import type { Snapshot } from "../../harness/workflow/tree/snapshot.js";
import { InputError } from "../../lib/errors.js";
import { appendToLog, refuseNewerFormat } from "../../lib/files/stored-files.js";
import { writeAtomically } from "../../lib/files/write-atomically.js";
import { hashBytes } from "../../lib/hash.js";
import { readJson } from "../../lib/input/input-files.js";
import { readBytes } from "../../lib/input/read-bytes.js";
import { readStored, stateFolder, writeJson } from "../folder.js";
import { changesSchema } from "../git/changes.js";
import { rememberedSchema } from "../settings.js";

export const STATE_VERSION = 1;
const MAX_EARLIER_ITEMS = 200;

export const NO_USAGE = { steps: 0, tokens: 0, costUsd: 0, seconds: 0 };

const runSchema = z.object({
  version: z.literal(STATE_VERSION, { error: "another version of harness-lab wrote it; upgrade to read it" }),
  run: z.int(),
  prompt: z.string(),
  harness: z.object({ name: z.string(), hash: z.string(), reference: z.string(), agenda: z.string().nullable() }),
  settings: rememberedSchema,
  /** A run can resume from `limit` (its budget ran out) and from `paused` (it closed its maximum number of items). */
  state: z.enum(["running", "done", "paused", "limit", "question", "hold", "stopped", "error"]),
  why: z.string().nullable(),
  /** It is `done` only because its agenda used its rounds, so it can go on with more of them. */
  outOfRounds: z.boolean().optional(),
  role: z.string().nullable(),
  models: z.record(z.string(), z.string()),
  /** By the model's name. A model that is not listed began with Chat Completions. */
  protocols: z.record(z.string(), z.enum(PROTOCOL_NAMES)).optional(),
  usage: z.object({
    steps: z.number(),
    tokens: z.number().nullable(),
    costUsd: z.number().nullable(),
    seconds: z.number(),
  }),
  commits: z.array(z.object({ commit: z.string(), subject: z.string() })),
  /** The git tree from which the run's changes are counted. */
  startTree: changesSchema.shape.before.optional(),
  /** Absent while the run is under way, and after a kill. */
  changes: changesSchema.optional(),
  startedAt: z.string(),
  updatedAt: z.string(),
});
export type RunRecord = z.output<typeof runSchema>;

export const runFolder = (directory: string, run: number): string => join(stateFolder(directory), "runs", String(run));

/** Newest first. */
function runsOf(directory: string): number[] {
  const runs = join(stateFolder(directory), "runs");
  const names = existsSync(runs) ? readdirSync(runs) : [];
  const begun = names.filter((name) => /^\d+$/.test(name) && existsSync(join(runs, name, "run.json")));
  return begun.map(Number).sort((a, b) => b - a);
}

export function refuseNewerState(directory: string): void {
  for (const run of runsOf(directory)) {
    const path = join(runFolder(directory, run), "run.json");
    // Use a regular expression and not a JSON parser, so that one damaged run does not block the others.
    const version = Number(/"version"\s*:\s*(\d+)/.exec(readBytes(path, { limit: "documentBytes" }).toString())?.[1]);
    refuseNewerFormat(path, version, STATE_VERSION);
  }
}

export function latestRun(directory: string): RunRecord | null {
  refuseNewerState(directory);
  const [run] = runsOf(directory);
  return run === undefined ? null : readStored(join(runFolder(directory, run), "run.json"), runSchema);
}

export function saveRun(directory: string, record: RunRecord): void {
  const folder = runFolder(directory, record.run);
  mkdirSync(folder, { recursive: true });
  writeJson(join(folder, "run.json"), { ...record, updatedAt: new Date().toISOString() });
}

type StoredFact =
  Exclude<Fact, { tree: Snapshot }> | (Omit<Extract<Fact, { tree: Snapshot }>, "tree"> & { tree: string });

const treePath = (folder: string, name: string): string => join(folder, "trees", `${name}.json`);

/** The snapshots of closed items are not read: no progress depends on them, and a long run has many. */
export function readFacts(folder: string): Fact[] {
  const path = join(folder, "facts.jsonl");
  const lines = existsSync(path) ? readBytes(path, { limit: "documentBytes" }).toString().split("\n").slice(0, -1) : [];
  const facts = lines.map((line, index) => {
    try {
      return JSON.parse(line) as StoredFact;
    } catch {
      throw new InputError(`${path}, line ${index + 1} is damaged. Delete from that line on, or pass --fresh.`);
    }
  });
  const needed = new Set(facts.filter((fact) => "tree" in fact && fact.kind === "begun"));
  for (const fact of facts.slice(facts.findLastIndex(({ kind }) => kind === "closed") + 1)) needed.add(fact);
  return facts.map((fact) => {
    if (!("tree" in fact)) return fact;
    return { ...fact, tree: needed.has(fact) ? readJson(treePath(folder, fact.tree)) : { id: fact.tree, files: {} } };
  }) as Fact[];
}

export function appendFact(folder: string, fact: Fact): void {
  let stored: object = fact;
  if ("tree" in fact) {
    const text = JSON.stringify(fact.tree);
    const name = hashBytes(text);
    mkdirSync(join(folder, "trees"), { recursive: true });
    if (!existsSync(treePath(folder, name))) writeAtomically(treePath(folder, name), text);
    stored = { ...fact, tree: name };
  }
  appendToLog(join(folder, "facts.jsonl"), [JSON.stringify(stored)], { flush: true });
}

export function readHistory(folder: string): SharedHistory | null {
  const path = join(folder, "history.json");
  return existsSync(path) ? (readJson(path) as SharedHistory) : null;
}

export const writeHistory = (folder: string, history: SharedHistory): void =>
  writeAtomically(join(folder, "history.json"), JSON.stringify(history));

/** The latest items that runs before this one closed, oldest first. A damaged run adds none. */
export function earlierItems(directory: string, run: number): Closed[] {
  const items: Closed[] = [];
  for (const earlier of runsOf(directory).filter((number) => number < run)) {
    if (items.length >= MAX_EARLIER_ITEMS) break;
    try {
      items.unshift(...progressOf(readFacts(runFolder(directory, earlier))).closed);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  }
  return items.slice(-MAX_EARLIER_ITEMS);
}
