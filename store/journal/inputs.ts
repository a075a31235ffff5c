// The journal knows a run's tasks and harnesses by hash. What it takes to run one again lies beside it, in inputs/.
import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { HarnessContent } from "../../harness/config/harness.js";
import { writeAtomically } from "../../lib/files/write-atomically.js";
import { readJson } from "../../lib/input/input-files.js";
import { runFolder } from "../paths.js";

export interface Inputs {
  /** By the task's hash and name, since two tasks with the same content have the same hash. */
  tasks: Record<string, { directory: string; instruction: string }>;
  /** By the harness's hash. `content` is left out where it depends on files that a run does not store. */
  harnesses: Record<string, { reference?: string; shipped: boolean; content?: HarnessContent }>;
  settings: { image?: string; allowEnv?: string[] };
}

const inputPath = (store: string, run: string, part: keyof Inputs): string =>
  join(runFolder(store, run), "inputs", `${part}.json`);

export const taskKey = (name: string, hash: string | null): string => `${hash}/${name}`;

/** Empty for an import, and for a run of an earlier release. */
export function readInputs<Part extends keyof Inputs>(store: string, run: string, part: Part): Inputs[Part] {
  const path = inputPath(store, run, part);
  return Object(existsSync(path) ? readJson(path, { limit: "documentBytes" }) : {});
}

/** Adds to what earlier invocations of the run stored. Only the holder of the run's lock may call it. */
export function addInputs(store: string, run: string, inputs: Inputs): void {
  for (const part of ["tasks", "harnesses", "settings"] as const) {
    const path = inputPath(store, run, part);
    mkdirSync(dirname(path), { recursive: true });
    writeAtomically(path, JSON.stringify({ ...readInputs(store, run, part), ...inputs[part] }));
  }
}
