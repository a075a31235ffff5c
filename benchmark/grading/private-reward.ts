import { randomBytes } from "node:crypto";
import { posix } from "node:path";
import { FIXED_PATHS, type FixedPaths } from "../../harness/sandboxes/sandbox.js";
import { bytesOf, containsAny, inMemory } from "../../lib/files/content.js";
import type { TreeFile } from "../../lib/files/tree.js";
import type { Task } from "../task.js";

/**
 * A placeholder reward. A process that waits for a failing reward reads it as 0, and no grader writes this exact text.
 */
export const PLACEHOLDER_REWARD = "0\n\n\n";

/**
 * Creates the private reward folder, with links to Harbor's `agent` and `artifacts` folders beside it if `ln` exists.
 * It also writes $BAIT, the placeholder reward, to the standard folder.
 */
export const MAKE_PRIVATE = `mkdir -m 711 "\${PRIVATE%/*}" && mkdir -m 777 "$PRIVATE" &&
{ ln -s "\${VERIFIER_DIR%/*}"/{agent,artifacts} "\${PRIVATE%/*}/" || :; } &&
printf %s "$BAIT" >"$VERIFIER_DIR/reward.txt" && chmod 666 "$VERIFIER_DIR/reward.txt"`;
export const REMOVE_PRIVATE = `rm -rf "\${PRIVATE%/*}"`;

/**
 * Whether the instruction or workspace mentions the standard reward folder. The agent's program may then leave files
 * there for the grader, so the grader must keep using that folder.
 */
export function sharesRewardFolder({ instruction, files }: Task): boolean {
  const folder = FIXED_PATHS.VERIFIER_DIR;
  return instruction.includes(folder) || files.workspace().some((file) => containsAny(file, [folder]));
}

/** A place for the reward whose name the agent cannot have known while it worked. */
export function privateRewardFolder({ TESTS_DIR }: FixedPaths): string {
  return posix.join(posix.dirname(TESTS_DIR), `.${randomBytes(12).toString("hex")}`, "verifier");
}

/** Rewrites the reward folder's path in the tests, because most Harbor graders hard-code it and ignore the variable. */
export function withRewardFolder(tests: readonly TreeFile[], from: string, to: string): TreeFile[] {
  const mention = new RegExp(`(?<![\\w.])${from.replace(/[^\w/]/g, "\\$&")}(?![\\w.-])`, "g");
  return tests.map((file) => {
    if (file.kind !== "file" || containsAny(file, ["\0"]) || !containsAny(file, [from])) return file;
    // Latin-1 keeps every other byte as it is.
    const text = Buffer.from(bytesOf(file)).toString("latin1");
    return inMemory(file, Buffer.from(text.replace(mention, to), "latin1"));
  });
}
