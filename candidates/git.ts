import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { isOnPath } from "../benchmark/trial/choose-sandbox.js";
import { HARNESS_FILE } from "../harness/config/find-harness.js";
import { InputError, messageOf } from "../lib/errors.js";

const NO_HOOKS = { "core.hooksPath": "/dev/null", "core.fsmonitor": "false" };
const FALLBACK_IDENTITY = { "user.name": "harness-lab", "user.email": "harness-lab@localhost" };
/** simple-git drops every other GIT_ variable, such as the GIT_DIR and GIT_INDEX_FILE of a hook that called us. */
const IDENTITY_VARIABLES = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];

export function requireGit(action: string): void {
  if (!isOnPath("git"))
    throw new InputError(`${action} needs git, and there is none on PATH. Install it, and try again.`);
}

/** Throws on any exit code but 0. Paths are never read as patterns. */
async function git(folder: string, words: string[], settings: Record<string, string> = {}): Promise<string> {
  const { simpleGit } = await import("simple-git");
  const config = { ...NO_HOOKS, ...settings };
  return simpleGit({
    baseDir: folder,
    config: Object.entries(config).map(([key, value]) => `${key}=${value}`),
    allowConfig: [...Object.keys(config), "commit.gpgsign"],
    allowEnvironment: IDENTITY_VARIABLES,
    trimmed: true,
    errors: (error, { exitCode, stdErr, stdOut }) =>
      error ?? (exitCode === 0 ? undefined : Buffer.concat([...stdErr, ...stdOut])),
  }).raw(["--literal-pathspecs", ...words]);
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
  const identity: Record<string, string> = {};
  for (const [key, fallback] of Object.entries(FALLBACK_IDENTITY)) {
    if (!(await git(folder, ["config", "--get", key]).catch(() => ""))) identity[key] = fallback;
  }
  try {
    await git(folder, ["add", "--force", "--verbose", "--", ...paths]);
    await git(folder, ["commit", "--only", `--message=${message}`, "--", ...paths], identity);
  } catch (error) {
    await git(folder, ["reset", "--quiet", "--", ...paths]).catch(() => {});
    throw new InputError(`git could not commit in ${folder}, so nothing was changed: ${messageOf(error).trim()}`);
  }
  return git(folder, ["rev-parse", "HEAD"]);
}
