import { posix } from "node:path";
import { MAIN } from "../../harness/sandboxes/docker/docker.js";
import { withSpool } from "../../harness/sandboxes/docker/spool.js";
import { SANDBOXES } from "../../harness/sandboxes/registry.js";
import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { byName } from "../../lib/collections.js";
import { bytesOf, sizeOf } from "../../lib/files/content.js";
import { modeOf } from "../../lib/files/tree.js";
import { hashJson } from "../../lib/hash.js";
import { LIMITS, shownLimit } from "../../lib/input/limits.js";
import { type CollectedArtifact, downloadArtifact, exclusionOf, withDefaultArtifact } from "../grading/artifacts.js";
import type { Artifact } from "../load/task-file.js";
import type { Task } from "../task.js";
import { rootOf } from "../trial/setup-workspace.js";
import { namesOf } from "./change.js";
import { type ListedFile, listTree } from "./listing.js";
import { type Cut, type Keep, type LoadedFile, type StoredFile, storedFile } from "./manifest.js";
import { readFiles, thoseThatFit } from "./read-files.js";

/** The files of collected artifacts, by their absolute paths. Only as much as can be stored is read. */
export function artifactFiles(collected: readonly CollectedArtifact[]): LoadedFile[] {
  let room: number = LIMITS.changeBytes;
  let count = 0;
  return collected.flatMap(({ source, files }) =>
    files.map((file) => {
      const fits = count++ < LIMITS.changedFiles && sizeOf(file) <= room;
      if (fits) room -= sizeOf(file);
      const path = posix.join(posix.dirname(source), file.path);
      return { path, kind: file.kind, mode: modeOf(file), size: sizeOf(file), bytes: fits ? bytesOf(file) : undefined };
    }),
  );
}

/** Equal for two versions of a task that set the same work and give a separate verifier the same part of it. */
export function handoverHash({ instruction, environmentHash, protectedGlobs, verifier }: Task): string {
  return hashJson([instruction, environmentHash, protectedGlobs, verifier.collect, verifier.separate?.artifacts]);
}

/** Reads the artifacts of a task that is graded in the agent's own sandbox, in any kind of sandbox. */
export async function readArtifacts(task: Task, sandbox: Sandbox, signal: AbortSignal): Promise<LoadedFile[]> {
  const root = rootOf(task, sandbox);
  const found = new Map<string, ListedFile>();
  const ofServices: Artifact[] = [];
  for (const artifact of withDefaultArtifact(task.verifier.artifacts ?? [])) {
    if (artifact.service !== MAIN) {
      ofServices.push(artifact);
      continue;
    }
    const source = posix.resolve("/", artifact.source);
    // With no isolation, a path outside the work directory is the user's own file.
    if (!SANDBOXES[sandbox.kind].isolates && !`${source}/`.startsWith(`${sandbox.workdir}/`)) continue;
    const isExcluded = exclusionOf(artifact);
    for (const [path, file] of (await listTree(root, source, signal)).files) {
      if (path === source || !isExcluded(posix.relative(source, path))) found.set(path, file);
    }
  }
  const files = [...found.values()].sort((a, b) => byName(a.path, b.path));
  const contents = await readFiles(root, thoseThatFit(files, LIMITS.changeBytes).slice(0, LIMITS.changedFiles), signal);
  const downloaded = await withSpool(async (spool) => {
    const collected: CollectedArtifact[] = [];
    for (const artifact of ofServices) collected.push(await downloadArtifact(sandbox, artifact, spool));
    return artifactFiles(collected);
  });
  return [...files.map((file) => ({ ...file, bytes: contents.get(file.path) })), ...downloaded];
}

export function packArtifacts(files: readonly LoadedFile[], keep: Keep, cuts: Cut[]): StoredFile[] {
  const first = files.slice(0, LIMITS.changedFiles);
  const fitting = new Set(thoseThatFit(first, LIMITS.changeBytes));
  const lacking = files.filter((file, at) =>
    file.kind === "directory" ? at >= first.length : !file.bytes || !fitting.has(file),
  );
  if (lacking.length > 0) {
    const limits = `${shownLimit("changeBytes")} and ${shownLimit("changedFiles")} files`;
    cuts.push({ part: "artifacts", reason: `The artifacts are cut at ${limits}, and lack ${namesOf(lacking)}.` });
  }
  return first.map((file) => storedFile(fitting.has(file) ? file : { ...file, bytes: undefined }, keep));
}
