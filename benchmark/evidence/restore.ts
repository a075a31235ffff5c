// Puts a trial's stored work into a fresh sandbox. A store may come from anyone, so no path in it is trusted.
import { posix } from "node:path";
import { SANDBOXES } from "../../harness/sandboxes/registry.js";
import { FileError, type Sandbox, type Terminal } from "../../harness/sandboxes/sandbox.js";
import { byName, groupBy } from "../../lib/collections.js";
import type { FileEntry } from "../../lib/files/tree.js";
import { type CollectedArtifact, withDefaultArtifact } from "../grading/artifacts.js";
import type { Task } from "../task.js";
import { handoverHash } from "./artifacts.js";
import type { Listing } from "./listing.js";
import type { ChangedFile, EvidenceManifest, ReadContent, StoredFile } from "./manifest.js";
import { isWithin } from "./outside.js";
import { asArguments, inBatches } from "./read-files.js";

/** What a trial left behind, and where its bytes are. */
export interface StoredWork {
  manifest: EvidenceManifest;
  read: ReadContent;
}

export const ARTIFACTS_FOLDER = "/logs/artifacts";
const OWNER_ACCESS = 0o700;

/** Null if its bytes were not stored, or are damaged. */
export function entryOf(file: StoredFile & Pick<ChangedFile, "modified">, read: ReadContent): FileEntry | null {
  const { path, kind, mode, content, modified } = file;
  const bytes = kind === "directory" ? Buffer.alloc(0) : content && read(content);
  if (!bytes) return null;
  const time = modified === undefined ? undefined : new Date(modified * 1000);
  return { path, kind, bytes, executable: (mode & 0o100) !== 0, modified: time };
}

/** The folders above a relative path, outermost first. */
function parentsOf(path: string): string[] {
  const names = path.split("/");
  return names.slice(1).map((_, at) => names.slice(0, at + 1).join("/"));
}

/** Throws unless the path is plain and relative, and only folders lie above it in `tree`. */
function requireInside(path: string, tree: ReadonlyMap<string, { kind: string }>): void {
  const isPlain = !path.includes("\0") && path.split("/").every((name) => !["", ".", ".."].includes(name));
  if (isPlain && parentsOf(path).every((parent) => (tree.get(parent)?.kind ?? "directory") === "directory")) return;
  throw new FileError(`The stored path ${JSON.stringify(path)} could lead outside its folder.`);
}

/** Throws if writing `files` over `existing` could follow a link or leave the folder. */
export function requireSafeTree(
  files: readonly StoredFile[],
  existing: Iterable<Pick<StoredFile, "path" | "kind">> = [],
): void {
  if (new Set(files.map(({ path }) => path)).size < files.length) throw new FileError("A path is stored twice.");
  const tree = new Map([...existing, ...files].map((file) => [file.path, file]));
  for (const { path } of files) requireInside(path, tree);
}

async function runOn(terminal: Terminal, command: string, files: readonly { path: string }[], signal: AbortSignal) {
  for (const batch of inBatches(files)) {
    const { exitCode, stderr } = await terminal.exec(`${command} ${asArguments(batch)}`, { signal });
    if (exitCode !== 0) throw new FileError(stderr.trim().slice(0, 300));
  }
}

/** Goes from the deepest entries upwards, since a folder's mode can bar the way to what is in it. */
async function setModes(terminal: Terminal, files: readonly Pick<StoredFile, "path" | "mode">[], signal: AbortSignal) {
  const depthOf = ({ path }: { path: string }): number => path.split("/").length;
  const deepestFirst = files.toSorted((a, b) => depthOf(b) - depthOf(a));
  for (const alike of groupBy(deepestFirst, (file) => `${depthOf(file)} ${file.mode}`).values()) {
    await runOn(terminal, `chmod ${((alike[0]?.mode ?? 0) & 0o7777).toString(8)}`, alike, signal);
  }
}

/**
 * Applies the stored change as the agent's user, to a sandbox whose work directory holds `start`. A file whose bytes
 * are missing is left as it is. Throws a FileError if a path is unsafe, before anything is written.
 */
export async function restoreChange(
  sandbox: Sandbox,
  start: Listing,
  { manifest, read }: StoredWork,
  signal: AbortSignal,
): Promise<void> {
  const files = manifest.change?.files ?? [];
  const deleted = files.filter(({ status }) => status === "deleted");
  const loaded = files
    .filter(({ status }) => status !== "deleted")
    .map((file) => ({ file, entry: entryOf(file, read) }));
  const written = loaded.filter(({ entry }) => entry).map(({ file }) => file);
  const gone = new Set(deleted.map(({ path }) => path));
  const kept = [...start.files.values()].filter(({ path }) => !gone.has(path));
  for (const { path } of deleted) requireInside(path, start.files);
  requireSafeTree(written, kept);

  const parents = new Set([...deleted, ...written].flatMap(({ path }) => parentsOf(path)));
  const locked = [...start.files.values()].filter(
    ({ path, kind, mode }) => kind === "directory" && parents.has(path) && (mode & OWNER_ACCESS) !== OWNER_ACCESS,
  );
  // What is replaced is removed first, so that no write goes through a link that was there.
  const replaced = written.filter(({ path, kind }) => {
    const old = start.files.get(path);
    const isReached = parentsOf(path).every((parent) => start.files.get(parent)?.kind === "directory");
    return old && isReached && !(old.kind === "directory" && kind === "directory");
  });
  await runOn(sandbox, "chmod u+rwx", locked, signal);
  await runOn(sandbox, "rm -rf", [...deleted, ...replaced], signal);
  const entries = loaded.map(({ entry }) => entry).filter((entry) => entry !== null);
  const linksLast = entries.toSorted((a, b) => Number(a.kind === "link") - Number(b.kind === "link"));
  if (entries.length > 0) await sandbox.upload(linksLast, sandbox.workdir);
  const rewritten = new Set(written.map(({ path }) => path));
  const relocked = locked.filter(
    ({ path }) => !rewritten.has(path) && ![...parentsOf(path), path].some((one) => gone.has(one)),
  );
  await setModes(sandbox, [...relocked, ...written.filter(({ kind }) => kind !== "link")], signal);
}

/** The stored artifacts that the agent wrote outside the work directory. Links are not among them. */
export function outsideArtifacts({ change, artifacts, cuts }: EvidenceManifest): StoredFile[] {
  if (cuts.some(({ part }) => part === "artifacts")) return [];
  const isWritten = (path: string): boolean =>
    isWithin(path, ARTIFACTS_FOLDER) || Boolean(change?.outside.some((place) => isWithin(path, place)));
  return artifacts.filter(({ path, kind }) => kind === "file" && isWritten(path));
}

/** Writes the artifacts that lie outside the work directory. Throws a FileError if that would not stay in a sandbox. */
export async function restoreArtifacts(sandbox: Sandbox, { manifest, read }: StoredWork): Promise<void> {
  const files = outsideArtifacts(manifest).map((file) => ({
    ...file,
    path: posix.relative("/", posix.resolve("/", file.path)),
  }));
  if (files.length === 0) return;
  if (!SANDBOXES[sandbox.kind].isolates) {
    throw new FileError("Its artifacts lie outside the work directory, which on the host is your own machine.");
  }
  requireSafeTree(files);
  const entries = files.map((file) => entryOf(file, read)).filter((entry) => entry !== null);
  await sandbox.freshTerminal("0").upload(entries, "/");
}

/** All that a separate verifier was given, or null if that is not stored whole or the task would now give it more. */
export function storedHandover(task: Task, { manifest, read }: StoredWork): CollectedArtifact[] | null {
  const { separate } = task.verifier;
  const isCut = manifest.cuts.some(({ part }) => part === "artifacts");
  if (!separate || isCut || manifest.handover !== handoverHash(task)) return null;
  // Two artifacts can hold the same file.
  const stored = [...new Map(manifest.artifacts.map((file) => [file.path, file])).values()];
  const collected: CollectedArtifact[] = [];
  for (const artifact of withDefaultArtifact(separate.artifacts)) {
    const source = posix.resolve("/", artifact.source);
    const own = stored
      .filter(({ path }) => isWithin(path, source))
      .map((file) => ({ ...file, path: posix.basename(source) + file.path.slice(source.length) }))
      .sort((a, b) => byName(a.path, b.path));
    requireSafeTree(own);
    const files = own.map((file) => entryOf(file, read)).filter((entry) => entry !== null);
    if (files.length < own.length) return null;
    collected.push({ source, files });
  }
  return collected;
}
