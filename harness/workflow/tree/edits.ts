import type { Sandbox } from "../../sandboxes/sandbox.js";
import { type Changes, digestIn, readDigest, type Snapshot } from "./snapshot.js";
import { recall } from "./texts.js";

export interface Side {
  hash: string;
  marks: string[];
  /** Null if it is no text, too large, or lost. */
  text: string | null;
  binary: boolean;
}

/** A side is null where the file does not exist. */
export interface Edit {
  path: string;
  before: Side | null;
  after: Side | null;
}

/** Both sides of some of the changed files. */
export async function readEdits(sandbox: Sandbox, changes: Changes, paths: readonly string[]): Promise<Edit[]> {
  async function sides(snapshot: Snapshot): Promise<(Side | null)[]> {
    const versions = paths.map((path) => {
      const digest = digestIn(snapshot, path);
      return digest === null || sandbox.isHidden?.(path) ? null : { path, ...readDigest(digest) };
    });
    const files = versions.flatMap((one) => (one?.marks.every((mark) => mark === "executable") ? [one] : []));
    const contents = await recall(sandbox, files);
    return versions.map((version) => {
      if (!version) return null;
      const bytes = contents[files.indexOf(version)];
      const binary = bytes?.includes(0) ?? false;
      return { hash: version.hash, marks: version.marks, binary, text: bytes && !binary ? bytes.toString() : null };
    });
  }
  const before = await sides(changes.before);
  const after = await sides(changes.after);
  return paths.map((path, index) => ({ path, before: before[index] ?? null, after: after[index] ?? null }));
}
