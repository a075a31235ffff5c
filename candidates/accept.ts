import { existsSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { loadHarness } from "../harness/config/load-harness.js";
import { InputError } from "../lib/errors.js";
import { hashBytes } from "../lib/hash.js";
import { packagePath } from "../lib/package-files.js";
import { listed } from "../lib/text/wording.js";
import { CANDIDATE_FILES, type Candidate, candidateHarness, lineageOf, type Places } from "./candidate.js";
import { baseOf } from "./create.js";
import { bytesAt, type Edit, editsFor, writeEdits } from "./edit/edits.js";
import { commitPaths, hasUncommitted, headOf, initRepository, requireGit, topOf } from "./git.js";
import { type Acceptance, MANIFEST_VERSION } from "./manifest.js";
import { figuresText } from "./propose/prediction.js";

/** What accepting or reverting did. */
export interface Committed {
  candidate: string;
  /** The harness that holds the result, and its folder. */
  harness: string;
  folder: string;
  repository: string;
  commit: string;
  files: string[];
}

/** The fallback repository holds copies, so that no `.git` appears among the user's files. */
async function commitCopies(places: Places, folder: string, edits: Edit[], message: string): Promise<string> {
  const place = relative(places.harnesses, folder);
  const name = dirname(place) === "." ? place : `${basename(folder)}-${hashBytes(place).slice(0, 6)}`;
  const copies = edits.map((edit) => ({ ...edit, path: `${name}/${edit.path}` }));
  const paths = copies.map(({ path }) => path);
  await initRepository(places.history);
  writeEdits(places.history, copies, "before");
  const unrecorded: string[] = [];
  for (const path of paths) if (await hasUncommitted(places.history, [path])) unrecorded.push(path);
  if (unrecorded.length > 0) await commitPaths(places.history, unrecorded, `Record ${basename(folder)} as it stood`);
  writeEdits(places.history, copies, "after");
  return commitPaths(places.history, paths, message);
}

/** Writes the edits, checks the result and commits it. If any of that fails, the files are put back. */
async function commitEdits(
  places: Places,
  folder: string,
  edits: Edit[],
  message: string,
  check: () => Promise<unknown>,
): Promise<Omit<Committed, "candidate">> {
  const files = edits.map(({ path }) => path);
  const isTracked = (await headOf(folder)) !== null;
  const repository = isTracked ? await topOf(folder) : places.history;
  if (isTracked && (await hasUncommitted(folder, files))) {
    throw new InputError(`There are uncommitted edits to ${listed(files)} in ${folder}. Commit or undo them first.`);
  }
  try {
    writeEdits(folder, edits, "after");
    await check();
    const commit = await (isTracked
      ? commitPaths(folder, files, message)
      : commitCopies(places, folder, edits, message));
    return { harness: basename(folder), folder, repository, commit, files };
  } catch (error) {
    writeEdits(folder, edits, "before");
    throw error;
  }
}

function messageFor(places: Places, candidate: Candidate, evidence: readonly string[]): string {
  const { id, manifest } = candidate;
  const { components, base, prediction, flags } = manifest;
  const steps = lineageOf(places, candidate)
    .map((one) => one.manifest)
    .filter((step) => step.prunedFrom === null || step.id === id)
    .filter((step) => (step.parent ?? step).components.some((component) => components.includes(component)));
  const rationale = steps.map((step) => step.rationale).join("\n");
  const patterns = steps.flatMap((step) =>
    step.evidence.map(({ pattern, trials }) => `${pattern} (trials: ${trials})`),
  );
  const facts = [
    ...[...new Set(patterns)].map((pattern) => `Pattern: ${pattern}`),
    `Predicted: ${figuresText(prediction)}`,
    ...(evidence.length > 0 ? evidence : ["No measurement was recorded."]),
    ...flags.map((flag) => `Flag: ${flag}`),
  ];
  const trailers = [`Candidate: ${id}`, `Base-Hash: ${base.hash}`, `Harness-Hash: ${manifest.hash}`];
  const subject = `Change ${listed(components, 2)} in ${base.name}`;
  return [subject, rationale, facts.join("\n"), trailers.join("\n")].join("\n\n").replace(/[^\P{Cc}\n]/gu, " ");
}

function record({ folder }: Candidate, acceptance: Acceptance): void {
  writeFileSync(join(folder, CANDIDATE_FILES.acceptance), `${JSON.stringify(acceptance, null, 2)}\n`);
}

function freeFolder(harnessesFolder: string, name: string): string {
  let folder = join(harnessesFolder, name);
  for (let copy = 2; existsSync(folder); copy++) folder = join(harnessesFolder, `${name}-${copy}`);
  return folder;
}

/** Makes the base into the candidate, in one commit. A shipped base is left alone, and extended by a stored harness. */
export async function accept(places: Places, candidate: Candidate, evidence: readonly string[]): Promise<Committed> {
  const { id, manifest, acceptance } = candidate;
  requireGit("Accepting a candidate");
  if (candidate.status === "accepted") throw new InputError(`${id} is accepted already, in ${acceptance?.harness}.`);
  const base = await baseOf(places, candidate);
  const target = await candidateHarness(candidate);
  if (target.hash !== manifest.hash) {
    throw new InputError(
      `${candidate.harnessFolder} was edited, so it is not what its manifest and evidence describe.`,
    );
  }
  const { name, content } = base.harness;
  const folder = base.inLibrary ? freeFolder(places.harnesses, `${name}-evolved`) : base.folder;
  const $schema = relative(folder, packagePath("harness", "harness.schema.json"));
  const fresh = base.inLibrary ? { $schema, extends: name } : undefined;
  const edits = await editsFor(folder, { base: content, target: target.content }, places.harnesses, fresh);
  const done = await commitEdits(places, folder, edits, messageFor(places, candidate, evidence), async () => {
    if ((await loadHarness(folder, [places.harnesses])).hash === target.hash) return;
    throw new InputError(
      `Editing ${folder} does not give ${id}, so it was left alone. Copy ${candidate.harnessFolder}.`,
    );
  });
  record(candidate, {
    version: MANIFEST_VERSION,
    harness: done.harness,
    folder: relative(places.candidates, folder),
    commit: done.commit,
    revertCommit: null,
    files: edits.map(({ path, before, after }) => ({
      path,
      before: before?.toString("base64") ?? null,
      after: after?.toString("base64") ?? "",
    })),
  });
  return { candidate: id, ...done };
}

/** Puts back the bytes that accepting replaced, in a commit of its own. */
export async function revert(places: Places, candidate: Candidate): Promise<Committed> {
  const { id, acceptance } = candidate;
  requireGit("Reverting a candidate");
  if (!acceptance || candidate.status !== "accepted") {
    throw new InputError(
      `${id} is ${acceptance ? "reverted already" : "not accepted"}, so there is nothing to revert.`,
    );
  }
  const folder = resolve(places.candidates, acceptance.folder);
  const edits = acceptance.files.map(({ path, before, after }) => ({
    path,
    before: Buffer.from(after, "base64"),
    after: before === null ? null : Buffer.from(before, "base64"),
  }));
  const changed = edits.filter(({ path, before }) => !bytesAt(folder, path)?.equals(before)).map(({ path }) => path);
  if (changed.length > 0) {
    throw new InputError(
      `Later changes are in the way: ${listed(changed)} in ${folder} changed after ${id} was accepted. Revert those first.`,
    );
  }
  const message = `Revert ${id} in ${acceptance.harness}\n\nThis reverts commit ${acceptance.commit}.\n\nCandidate: ${id}`;
  const remains = candidate.manifest.base.folder !== null;
  const done = await commitEdits(
    places,
    folder,
    edits,
    message,
    async () => remains && loadHarness(folder, [places.harnesses]),
  );
  record(candidate, { ...acceptance, revertCommit: done.commit });
  return { candidate: id, ...done };
}
