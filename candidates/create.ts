import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { findHarness, libraryFolder } from "../harness/config/find-harness.js";
import {
  describeContent,
  differingComponents,
  type Harness,
  type HarnessContent,
  makeHarness,
  mixContent,
} from "../harness/config/harness.js";
import { loadHarness } from "../harness/config/load-harness.js";
import { InputError, suggest } from "../lib/errors.js";
import { hashJson } from "../lib/hash.js";
import {
  CANDIDATE_FILES,
  type Candidate,
  candidateHarness,
  isCandidate,
  type Places,
  readCandidate,
} from "./candidate.js";
import { editsFor, patchOf } from "./edit/edits.js";
import { applyChanges, writeSnapshot } from "./edit/snapshot.js";
import { headOf } from "./git.js";
import { MANIFEST_VERSION, type Manifest } from "./manifest.js";
import { stackPredictions } from "./propose/prediction.js";

/** The user's active harness. */
export interface Base {
  harness: Harness;
  folder: string;
  inLibrary: boolean;
}

/** What a change starts from: the base itself, or a candidate of it. */
export interface Origin {
  base: Base;
  parent: Candidate | null;
  harness: Harness;
}

/** `prediction` is against the origin. */
export type Reasons = Pick<
  Manifest,
  "proposer" | "rationale" | "evidence" | "tasksRead" | "prediction" | "citations" | "flags"
>;

async function baseAt(folder: string, places: Places): Promise<Base> {
  const inLibrary = dirname(realpathSync(folder)) === realpathSync(libraryFolder());
  return { harness: await loadHarness(folder, [places.harnesses]), folder, inLibrary };
}

/** Throws if the base is no longer what the candidate was made from. */
export async function baseOf(places: Places, { id, manifest }: Candidate): Promise<Base> {
  const { name, hash, folder } = manifest.base;
  const base = await baseAt(folder === null ? join(libraryFolder(), name) : resolve(places.candidates, folder), places);
  if (base.harness.hash === hash) return base;
  throw new InputError(
    `The base has moved: ${id} was made from ${name} at ${hash}, and ${base.folder} is now ${base.harness.hash}. ` +
      `Undo that change, or propose again from ${name} as it is.`,
  );
}

/** `reference` is a harness's name or path, or a candidate's id. */
export async function originOf(places: Places, reference: string): Promise<Origin> {
  if (isCandidate(places, reference)) {
    const parent = readCandidate(places, reference);
    return { base: await baseOf(places, parent), parent, harness: await candidateHarness(parent) };
  }
  const base = await baseAt(findHarness(reference, process.cwd(), [places.harnesses]), places);
  return { base, parent: null, harness: base.harness };
}

/** The hash of each component that differs, as `to` has it. */
export function componentHashes(from: HarnessContent, to: HarnessContent): Record<string, string> {
  const described = describeContent(to);
  return Object.fromEntries(differingComponents(from, to).map((key) => [key, hashJson(described[key] ?? null)]));
}

/** A base of the same name and content in another folder needs an id of its own, since accepting edits that folder. */
function idOf(places: Places, base: Manifest["base"], hash: string): string {
  const id = (...more: unknown[]): string => `c-${hashJson([base.name, base.hash, hash, ...more]).slice(0, 8)}`;
  const isTaken = isCandidate(places, id()) && readCandidate(places, id()).manifest.base.folder !== base.folder;
  return isTaken ? id(base.folder) : id();
}

/** Writes to a draft folder and renames it, so that a half-written candidate is never seen. */
async function writeFolder(places: Places, manifest: Manifest, base: Base, target: HarnessContent): Promise<void> {
  const edits = await editsFor(base.folder, { base: base.harness.content, target }, places.harnesses);
  mkdirSync(places.candidates, { recursive: true });
  const draft = mkdtempSync(join(places.candidates, ".draft-"));
  const folder = join(places.candidates, manifest.id);
  try {
    await writeSnapshot(join(draft, CANDIDATE_FILES.harness), target);
    writeFileSync(join(draft, CANDIDATE_FILES.patch), await patchOf(edits));
    writeFileSync(join(draft, CANDIDATE_FILES.manifest), `${JSON.stringify(manifest, null, 2)}\n`);
    if (!existsSync(folder)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/**
 * Creates a candidate. If it exists already it is returned unchanged, so that a prediction is never revised once it may
 * have been measured.
 */
export async function createCandidate(
  places: Places,
  { base, parent, harness }: Origin,
  target: HarnessContent,
  reasons: Reasons & { prunedFrom?: string },
): Promise<Candidate> {
  const { hash } = makeHarness("", target);
  const folder = base.inLibrary ? null : relative(places.candidates, base.folder);
  const known = { name: base.harness.name, hash: base.harness.hash, folder, commit: null };
  const id = idOf(places, known, hash);
  if (isCandidate(places, id)) return readCandidate(places, id);
  const hashes = componentHashes(base.harness.content, target);
  const { prediction, prunedFrom = null } = reasons;
  const earlier = parent?.manifest;
  const manifest: Manifest = {
    version: MANIFEST_VERSION,
    id,
    createdAt: new Date().toISOString(),
    hash,
    base: { ...known, commit: base.inLibrary ? null : await headOf(base.folder) },
    parent: parent && {
      id: parent.id,
      hash: harness.hash,
      components: differingComponents(harness.content, target),
      prediction,
    },
    components: Object.keys(hashes),
    componentHashes: hashes,
    ...reasons,
    prunedFrom,
    prediction: earlier ? stackPredictions(earlier.prediction, prediction) : prediction,
    tasksRead: [...new Set([...(earlier?.tasksRead ?? []), ...reasons.tasksRead])].sort(),
    flags: [...new Set([...(earlier?.flags ?? []), ...reasons.flags])],
  };
  await writeFolder(places, manifest, base, target);
  return readCandidate(places, id);
}

/**
 * Makes a candidate with only the `kept` components. It inherits the prediction, since the rest are thought to do
 * nothing.
 */
export async function pruneCandidate(places: Places, whole: Candidate, kept: readonly string[]): Promise<Candidate> {
  const { components, proposer, evidence, tasksRead, prediction, citations, flags } = whole.manifest;
  const unknown = kept.find((component) => !components.includes(component));
  if (unknown !== undefined) {
    throw new InputError(`${whole.id} does not change "${unknown}". ${suggest(unknown, components)}`);
  }
  if (kept.length === 0)
    throw new InputError(`With none of its components, ${whole.id} is its base. Keep one or more.`);
  const base = await baseOf(places, whole);
  const mixed = mixContent(base.harness.content, (await candidateHarness(whole)).content, kept);
  // A part may not stand alone, such as a hook without the tool that it follows.
  const target = await applyChanges(mixed, {});
  return createCandidate(places, { base, parent: null, harness: base.harness }, target, {
    proposer,
    evidence,
    tasksRead,
    prediction,
    citations,
    flags,
    rationale: `${whole.id}, pruned to ${kept.toSorted().join(", ")}.`,
    prunedFrom: whole.id,
  });
}
