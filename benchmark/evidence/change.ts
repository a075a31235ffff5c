import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { byName } from "../../lib/collections.js";
import { LIMITS, shownLimit } from "../../lib/input/limits.js";
import { listed, plural } from "../../lib/text/wording.js";
import { type ListedFile, type Listing, listWorkspaceRaw, type RawListing, withoutCommonEntries } from "./listing.js";
import { isInGitFolder } from "./manifest.js";
import { changedOutside, listOutside } from "./outside.js";
import { readFiles, thoseThatFit } from "./read-files.js";

/** A sandbox's files at one moment, without their content. */
export interface Snapshot {
  workspace: RawListing;
  outside: Listing;
  /** The paths that it names were looked at too. */
  instruction: string;
}

/** One path that may have changed. A file that was only touched is among them until its old content is known. */
export type Difference =
  { path: string; before: ListedFile | null; after: ListedFile } | { path: string; before: ListedFile; after: null };

export interface CapturedChange {
  differences: Difference[];
  /** The new content, by path. */
  contents: Map<string, Buffer>;
  outside: string[];
  leftProcess: boolean;
  /** Why it is not whole, in sentences. */
  problems: string[];
}

/** What tools write. These come last, so that a limit cuts them before it cuts the agent's own edits. */
const GENERATED = /(^|\/)(\.git|node_modules|__pycache__|\.\w+_cache|\.?venv|target|build|dist)\//;

export async function takeSnapshot(sandbox: Sandbox, instruction: string, signal: AbortSignal): Promise<Snapshot> {
  const workspace = await listWorkspaceRaw(sandbox, sandbox.workdir, signal);
  return { workspace, outside: await listOutside(sandbox, instruction, signal), instruction };
}

function isUntouched(before: ListedFile, after: ListedFile): boolean {
  if (before.mode !== after.mode) return false;
  if (before.kind === "directory") return true;
  return before.size === after.size && before.modified === after.modified && before.changed === after.changed;
}

/** As in git, a path whose kind changed is deleted and added. */
function differencesOf({ files: start }: Listing, { files: end }: Listing): Difference[] {
  const differences: Difference[] = [];
  for (const [path, before] of start) {
    if (end.get(path)?.kind !== before.kind) differences.push({ path, before, after: null });
  }
  for (const [path, after] of end) {
    const before = start.get(path);
    if (before?.kind !== after.kind) differences.push({ path, before: null, after });
    else if (!isUntouched(before, after)) differences.push({ path, before, after });
  }
  // Edits to the task's own files come before new files, of which there can be any number.
  const rank = ({ path, before }: Difference): number => (GENERATED.test(path) ? 2 : Number(!before));
  return differences
    .map((difference) => ({ difference, rank: rank(difference) }))
    .sort((a, b) => a.rank - b.rank || byName(a.difference.path, b.difference.path))
    .map(({ difference }) => difference);
}

export const namesOf = (files: readonly { path: string }[]): string =>
  listed(
    files.map(({ path }) => JSON.stringify(path)),
    3,
  );

/** Whether a person reading the change would want to see it. */
export const isShown = ({ path, before, after }: Difference): boolean =>
  (after ?? before).kind !== "directory" && !isInGitFolder(path);

/** Compares the sandbox with a snapshot of it, and reads what is new, up to the limits. */
export async function captureChange(sandbox: Sandbox, start: Snapshot, signal: AbortSignal): Promise<CapturedChange> {
  const leftProcess = await sandbox.hasBackground();
  const end = await takeSnapshot(sandbox, start.instruction, signal);
  const all = differencesOf(...withoutCommonEntries(start.workspace, end.workspace));
  const differences = all.slice(0, LIMITS.changedFiles);
  const written = differences.map(({ after }) => after).filter((file) => file !== null);
  const fitting = new Set(thoseThatFit(written, LIMITS.changeBytes));
  const contents = await readFiles(sandbox, [...fitting], signal);

  const tooLarge = written.filter((file) => file.kind !== "directory" && !fitting.has(file));
  const unread = [...fitting].filter(({ path }) => !contents.has(path));
  const problems = [
    all.length > differences.length &&
      `The change has ${plural(all.length, "file")} and folders, and is cut at the limit of ${shownLimit("changedFiles")}.`,
    tooLarge.length > 0 &&
      `The change is cut at the limit of ${shownLimit("changeBytes")}, which leaves out ${namesOf(tooLarge)}.`,
    unread.length > 0 && `The change lacks what could not be read: ${namesOf(unread)}.`,
    end.workspace.errors !== start.workspace.errors && "Part of the work directory could not be listed.",
  ].filter((problem) => problem !== false);
  const outside = changedOutside(start.outside, end.outside, sandbox.workdir);
  return { differences, contents, outside, leftProcess, problems };
}
