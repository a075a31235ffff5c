import { asArgument } from "../../harness/sandboxes/digests.js";
import type { Terminal } from "../../harness/sandboxes/sandbox.js";
import { isReformatted, onlyAddsTests } from "./benign-edits.js";
import { changedFiles, isNamedOutright, type ProtectedFiles, protectedDigests } from "./protected-files.js";

export interface Restoration {
  /** What the agent did to each file that was put back, as in "added test/new.js". */
  restored: string[];
  /** The files whose change fails the trial. */
  tampered: string[];
}

/** Formatting and new tests make a file larger, but not without bound. */
const MAX_EDITED_BYTES = 4 * 2 ** 20;

/** In a local sandbox, a read-only file or folder stops us too. */
const REMOVE = `while IFS= read -r -d '' path; do rm -f "$path" || { chmod u+w "\${path%/*}/"; rm -f "$path"; }; done`;

async function benignEditOf(root: Terminal, path: string, original: Buffer): Promise<string | null> {
  const { exitCode } = await root.exec('[ -f "$TARGET" ] && [ ! -L "$TARGET" ] && [ -r "$TARGET" ]', {
    env: { TARGET: asArgument(path) },
  });
  if (exitCode !== 0) return null;
  const edited = await root.readFile(path, MAX_EDITED_BYTES).catch(() => null);
  if (!edited) return null;
  const before = original.toString();
  const after = Buffer.from(edited).toString();
  if (isReformatted(before, after)) return "reformatted";
  return onlyAddsTests(before, after) ? "added tests to" : null;
}

/**
 * Reverts the harmless changes to protected files: new files, formatting and new tests. The grader then sees the task's
 * own files, so an edit that only looks harmless gains nothing.
 */
export async function restoreProtected(
  root: Terminal,
  globs: readonly string[],
  workdir: string,
  { digests, contents }: ProtectedFiles,
): Promise<Restoration> {
  const changed = changedFiles(digests, await protectedDigests(root, globs, workdir));
  const replacesFolder = (path: string): boolean => [...digests.keys()].some((own) => own.startsWith(`${path}/`));
  const added = changed.filter(
    (path) => !digests.has(path) && !isNamedOutright(path, globs, workdir) && !replacesFolder(path),
  );
  const restored = added.map((path) => `added ${path}`);
  if (added.length > 0) {
    await root.exec(REMOVE, { stdin: Buffer.from(added.map((path) => `${asArgument(path)}\0`).join("")) });
  }
  for (const path of changed) {
    const original = contents.get(path);
    const edit = original && (await benignEditOf(root, path, original));
    if (!edit) continue;
    await root.writeFile(path, original);
    restored.push(`${edit} ${path}`);
  }
  if (restored.length === 0) return { restored, tampered: changed };
  return { restored, tampered: changedFiles(digests, await protectedDigests(root, globs, workdir)) };
}
