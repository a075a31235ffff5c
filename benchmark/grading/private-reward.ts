import { randomBytes } from "node:crypto";
import { posix } from "node:path";
import { FIXED_PATHS, type FileEntry, type FixedPaths } from "../../harness/sandboxes/sandbox.js";
import type { Task } from "../task.js";

/** Reads as 0 to a process that waits for a failing reward, and is no text that a grader writes. */
export const BAIT = "0\n\n\n";

/** The folder has Harbor's two others beside it, as the usual one has, unless the image lacks `ln`. */
export const MAKE_PRIVATE = `mkdir -m 711 "\${PRIVATE%/*}" && mkdir -m 777 "$PRIVATE" &&
{ ln -s "\${VERIFIER_DIR%/*}"/{agent,artifacts} "\${PRIVATE%/*}/" || :; } &&
printf %s "$BAIT" >"$VERIFIER_DIR/reward.txt" && chmod 666 "$VERIFIER_DIR/reward.txt"`;
export const REMOVE_PRIVATE = `rm -rf "\${PRIVATE%/*}"`;

/** Whether the task has the agent's program leave something for the grader in the usual folder, which must then stay. */
export function sharesRewardFolder({ instruction, files }: Task): boolean {
  const folder = FIXED_PATHS.VERIFIER_DIR;
  return instruction.includes(folder) || files.workspace().some(({ bytes }) => Buffer.from(bytes).includes(folder));
}

/** A place for the reward whose name the agent cannot have known while it worked. */
export function privateRewardFolder({ TESTS_DIR }: FixedPaths): string {
  return posix.join(posix.dirname(TESTS_DIR), `.${randomBytes(12).toString("hex")}`, "verifier");
}

/** Most of Harbor's graders spell the reward's folder out, and do not read the variable. */
export function redirected(tests: readonly FileEntry[], from: string, to: string): FileEntry[] {
  const mention = new RegExp(`(?<![\\w.])${from.replace(/[^\w/]/g, "\\$&")}(?![\\w.-])`, "g");
  return tests.map((file) => {
    const bytes = Buffer.from(file.bytes);
    if (file.kind !== "file" || !bytes.includes(from) || bytes.includes(0)) return file;
    // Latin-1 keeps every other byte as it is.
    return { ...file, bytes: Buffer.from(bytes.toString("latin1").replace(mention, to), "latin1") };
  });
}
