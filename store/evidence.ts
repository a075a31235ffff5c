// What each trial did lies in its run's folder: evidence/TRIAL.json names the content, and content/ holds each piece once.
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import {
  type ChangedFile,
  type ContentId,
  type Cut,
  type EvidenceManifest,
  isInGitFolder,
  type PackedEvidence,
  type StoredFile,
} from "../benchmark/evidence/manifest.js";
import { manifestSchema } from "../benchmark/evidence/manifest-schema.js";
import { type TestResult, testResults } from "../benchmark/grading/test-results.js";
import { sha256 } from "../harness/sandboxes/digests.js";
import { codeOf, InputError, messageOf } from "../lib/errors.js";
import { writeAtomically } from "../lib/files/write-atomically.js";
import { checkRunName, runFolder } from "./paths.js";

export type { ChangedFile, Cut, StoredFile, TestResult };

/** What a trial did. All of its text comes from the agent or the grader, and may hold control characters and secrets. */
export interface TrialEvidence {
  /** The agent's final change in git's unified format. It is empty if nothing changed, and null if that is unknown. */
  diff: string | null;
  /** The files and links of that change. */
  files: ChangedFile[];
  artifacts: StoredFile[];
  graderOutput: string | null;
  tests: TestResult[];
  cuts: Cut[];
}

const manifestPath = (folder: string, trial: string): string =>
  join(folder, "evidence", `${encodeURIComponent(trial)}.json`);
const contentPath = (folder: string, id: ContentId): string => join(folder, "content", encodeURIComponent(id));

/** Stores the evidence of a trial's latest attempt in a run's folder. With none, it removes an earlier attempt's. */
export function writeEvidence(folder: string, trial: string, evidence: PackedEvidence | undefined): void {
  const path = manifestPath(folder, trial);
  if (!evidence) {
    rmSync(path, { force: true });
    return;
  }
  for (const name of ["content", "evidence"]) mkdirSync(join(folder, name), { recursive: true });
  for (const base64 of evidence.contents) {
    const bytes = Buffer.from(base64, "base64");
    const target = contentPath(folder, sha256(bytes));
    if (!existsSync(target)) writeAtomically(target, bytes);
  }
  writeAtomically(path, JSON.stringify(evidence.manifest));
}

export const hasEvidence = (store: string, run: string, trial: string): boolean =>
  existsSync(manifestPath(runFolder(store, run), trial));

/** Null for a trial that has none: an imported one, one from an earlier release, or one whose agent never finished. */
export function readManifest(store: string, run: string, trial: string): EvidenceManifest | null {
  const path = manifestPath(runFolder(store, checkRunName(run)), trial);
  try {
    const parsed = manifestSchema.safeParse(JSON.parse(readFileSync(path, "utf8")));
    if (parsed.success) return parsed.data;
    throw new Error(`it is damaged at "${parsed.error.issues[0]?.path.join(".")}"`);
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENAMETOOLONG") return null;
    throw new InputError(`Cannot read ${path}: ${messageOf(error)}. Remove it to go on without that trial's evidence.`);
  }
}

/** The bytes of a changed file or an artifact, or null if they are missing or damaged. */
export function readContent(store: string, run: string, id: ContentId): Buffer | null {
  const path = contentPath(runFolder(store, run), id);
  const bytes = existsSync(path) ? readFileSync(path) : null;
  return bytes && sha256(bytes) === id ? bytes : null;
}

/** The diff alone, for the tables. Damaged evidence gives null, since it must not keep the results from being read. */
export function readDiff(store: string, run: string, trial: string): string | null {
  try {
    const id = readManifest(store, run, trial)?.change?.diff;
    return (id ? readContent(store, run, id) : null)?.toString() ?? null;
  } catch {
    return null;
  }
}

/** What a trial did, or null if that was not stored. It opens no database, so it works while the run is under way. */
export function readEvidence(store: string, run: string, trial: string): TrialEvidence | null {
  const manifest = readManifest(store, run, trial);
  if (!manifest) return null;
  const cuts = [...manifest.cuts];
  const textOf = (part: Cut["part"], id: ContentId | null | undefined): string | null => {
    const bytes = id ? readContent(store, run, id) : null;
    if (id && !bytes) cuts.push({ part, reason: `The run's file content/${id} is missing or damaged.` });
    return bytes?.toString() ?? null;
  };
  const graderOutput = textOf("graderOutput", manifest.graderOutput);
  return {
    diff: textOf("diff", manifest.change?.diff),
    files: manifest.change?.files.filter(({ kind, path }) => kind !== "directory" && !isInGitFolder(path)) ?? [],
    artifacts: manifest.artifacts.filter(({ kind }) => kind !== "directory"),
    graderOutput,
    tests: testResults(textOf("graderOutput", manifest.ctrf), graderOutput ?? ""),
    cuts,
  };
}
