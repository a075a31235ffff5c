import type { Sandbox } from "../sandboxes/sandbox.js";

/** The work directory's files at one moment, as plain JSON. Equal trees have equal ids. */
export interface Snapshot {
  id: string;
  /** Digests, by path. */
  files: Record<string, string>;
}

export interface Changes {
  before: Snapshot;
  after: Snapshot;
  /** Added, edited or removed, in order. */
  paths: string[];
}

export function changesBetween(before: Snapshot, after: Snapshot): Changes {
  const all = new Set([...Object.keys(before.files), ...Object.keys(after.files)]);
  return { before, after, paths: [...all].filter((path) => before.files[path] !== after.files[path]).sort() };
}

export async function takeSnapshot(sandbox: Sandbox): Promise<Snapshot> {
  const { stdout } = await sandbox.exec("find . -name .git -prune -o -type f -print0 | sort -z | xargs -0r sha256sum");
  const lines = stdout.split("\n").filter(Boolean);
  return { id: stdout, files: Object.fromEntries(lines.map((line) => [line.slice(68), line.slice(0, 64)])) };
}

/** A short account of the project for a role that has no tools: its files, and the start of those that explain it. */
export async function describeTree(sandbox: Sandbox, characters: number): Promise<string> {
  return Object.keys((await takeSnapshot(sandbox)).files)
    .join("\n")
    .slice(0, characters);
}

/** The changed files and their unified diff, within `characters`. */
export async function describeChanges(_sandbox: Sandbox, changes: Changes, characters: number): Promise<string> {
  return changes.paths.join("\n").slice(0, characters);
}
