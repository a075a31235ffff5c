import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { HARNESS_FILE } from "../harness/config/find-harness.js";
import { isOnPath } from "../harness/sandboxes/local/on-path.js";
import { InputError, messageOf } from "../lib/errors.js";
import { gitText } from "../lib/git.js";

const FALLBACK_IDENTITY = { "user.name": "harness-lab", "user.email": "harness-lab@localhost" };

export function requireGit(action: string): void {
  if (!isOnPath("git"))
    throw new InputError(`${action} needs git, and there is none on PATH. Install it, and try again.`);
}

/** Paths are never read as patterns. */
function git(folder: string, words: string[]): Promise<string> {
  return gitText(folder, ["--literal-pathspecs", ...words]);
}

/** The commit of the repository that has this harness committed. Null if none has, or if there is no git. */
export async function headOf(folder: string): Promise<string | null> {
  if (!isOnPath("git") || !existsSync(folder)) return null;
  try {
    await git(folder, ["rev-parse", "--verify", `HEAD:./${HARNESS_FILE}`]);
    return await git(folder, ["rev-parse", "HEAD"]);
  } catch {
    return null;
  }
}

export function topOf(folder: string): Promise<string> {
  return git(folder, ["rev-parse", "--show-toplevel"]);
}

export async function hasUncommitted(folder: string, paths: readonly string[]): Promise<boolean> {
  return (await git(folder, ["status", "--porcelain", "--untracked-files=all", "--ignored", "--", ...paths])) !== "";
}

export async function initRepository(folder: string): Promise<void> {
  if (existsSync(join(folder, ".git"))) return;
  mkdirSync(folder, { recursive: true });
  await git(folder, ["init", "--quiet"]);
  // The user's own settings may ask for a signature, which a run that nobody watches cannot give.
  await git(folder, ["config", "commit.gpgsign", "false"]);
}

/** Commits these paths alone, and leaves whatever else is staged as it is. A failure leaves the index as it was. */
export async function commitPaths(folder: string, paths: readonly string[], message: string): Promise<string> {
  const identity: string[] = [];
  for (const [key, fallback] of Object.entries(FALLBACK_IDENTITY)) {
    if (!(await git(folder, ["config", "--get", key]).catch(() => ""))) identity.push("-c", `${key}=${fallback}`);
  }
  try {
    await git(folder, ["add", "--force", "--verbose", "--", ...paths]);
    await git(folder, [...identity, "commit", "--only", `--message=${message}`, "--", ...paths]);
  } catch (error) {
    await git(folder, ["reset", "--quiet", "--", ...paths]).catch(() => {});
    throw new InputError(`git could not commit in ${folder}, so nothing was changed: ${messageOf(error).trim()}`);
  }
  return git(folder, ["rev-parse", "HEAD"]);
}
