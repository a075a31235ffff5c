import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError, messageOf, suggest } from "../../lib/errors.js";
import { writeTree } from "../../lib/files/tree.js";
import { gitText, runGit } from "../../lib/git.js";
import { hashJson } from "../../lib/hash.js";
import { listTree, spoolEntries } from "./git-tree.js";

export interface GitSource {
  url: string;
  ref: string;
  /** Empty for the top. */
  folder: string;
  /** The address without credentials, for messages and for the cache's key. */
  shown: string;
}

export interface FetchOptions {
  cache: string;
  /** A commit to take in place of where the ref points now. */
  pinned?: string;
  signal?: AbortSignal;
  onWarning(message: string): void;
}

const ADDRESS = /^((https?|ssh|git|file):\/\/|\w[\w.-]*@\w[\w.-]*:)/i;
const GITHUB_PAGE = /^(https:\/\/github\.com\/[^/]+\/[^/]+)\/tree\/([^/#]+)\/?([^#]*)$/;
const COMMIT = /^[0-9a-f]{40}$/;
/** Links at these paths are copied into the sandbox as links. Any other link would be followed on this machine. */
const COPIED_TO_SANDBOX =
  /(^|\/)(environment|tests|solution|workdir)\/(?!(.*\/)?(task\.toml|instruction\.md|\.env)$|.*compose)/;
const MAX_LOCK_WAITS = 120;

const withoutCredentials = (text: string): string => text.replace(/(?<=https?:\/\/)[^/\s]*@/gi, "");

export function isGitUrl(text: string): boolean {
  return ADDRESS.test(text);
}

/** URL#REF:FOLDER, as Docker writes a build context, or the address of a folder's page on GitHub. */
export function parseGitUrl(text: string): GitSource {
  const [, url = "", ref = "", path = ""] = GITHUB_PAGE.exec(text) ?? /^([^#]*)#?([^:]*):?(.*)$/s.exec(text) ?? [];
  const parts = path.split("/").filter((part) => part !== "" && part !== ".");
  const shown = withoutCredentials(url);
  if (parts.includes("..") || /^[-+^]|[\s*~^?]/.test(ref)) {
    throw new InputError(`Write ${shown} as URL#REF:FOLDER, with a branch, tag or commit, and a folder inside it.`);
  }
  return { url, ref: ref || "HEAD", folder: parts.join("/"), shown };
}

/** Another process may be fetching into the same cache. */
async function fetchRef(repository: string, url: string, refspec: string, signal?: AbortSignal): Promise<void> {
  const args = ["fetch", "--quiet", "--depth=1", "--no-tags", "--no-write-fetch-head", "--", url, refspec];
  for (let waits = 0; ; waits++) {
    try {
      await runGit(repository, ["init", "--quiet", "--bare", "--template="]);
      await runGit(repository, args, { online: true, signal });
      return;
    } catch (error) {
      if (waits === MAX_LOCK_WAITS || !/File exists|cannot lock ref|shallow file has changed/.test(messageOf(error)))
        throw error;
      await sleep(500, undefined, { signal });
    }
  }
}

async function findCommit(repository: string, source: GitSource, options: FetchOptions): Promise<string> {
  const ref = options.pinned ?? source.ref;
  const kept = `refs/sources/${hashJson(ref)}`;
  const resolve = (name: string): Promise<string> =>
    gitText(repository, ["--git-dir=.", "rev-parse", "--verify", "--quiet", `${name}^{commit}`]);
  const cached = await resolve(COMMIT.test(ref) ? ref : kept).catch(() => null);
  if (cached && COMMIT.test(ref)) return cached;
  try {
    await fetchRef(repository, source.url, `+${ref}:${kept}`, options.signal);
    return await resolve(kept);
  } catch (error) {
    options.signal?.throwIfAborted();
    if (error instanceof InputError) throw error;
    const why = withoutCredentials(messageOf(error));
    if (/couldn't find remote ref|not our ref/.test(why)) {
      const form = "The form is URL#REF:FOLDER, and a commit needs all 40 digits.";
      throw new InputError(`${source.shown} has no branch, tag or commit "${ref}". ${form}`);
    }
    if (!cached) throw new InputError(`Cannot fetch tasks from ${source.shown}:\n${why}`);
    options.onWarning(`${source.shown} cannot be reached, so its tasks are those last fetched, at ${cached}.`);
    return cached;
  }
}

async function unpack(repository: string, commit: string, source: GitSource, target: string): Promise<void> {
  const entries = await listTree(repository, `${commit}:${source.folder}`).catch(async () => {
    const folders = await gitText(repository, ["ls-tree", "-r", "-d", "-z", "--name-only", commit]);
    const hint = suggest(source.folder, folders.split("\0").filter(Boolean));
    throw new InputError(`${source.shown} has no folder "${source.folder}" at ${source.ref}. ${hint}`);
  });
  const unsafe = entries.find(({ writable }) => !writable);
  if (unsafe)
    throw new InputError(`${source.shown} has a name that is unsafe or not UTF-8: ${JSON.stringify(unsafe.path)}.`);
  mkdirSync(dirname(target), { recursive: true });
  const draft = realpathSync(mkdtempSync(`${target}-draft-`));
  const spool = `${draft}.spool`;
  try {
    const files = await spoolEntries(repository, entries, spool);
    await writeTree(draft, files);
    const leaves = (path: string): boolean => existsSync(path) && !`${realpathSync(path)}/`.startsWith(`${draft}/`);
    const link = files.find(
      ({ path, kind }) => kind === "link" && !COPIED_TO_SANDBOX.test(path) && leaves(join(draft, path)),
    );
    if (link) throw new InputError(`${source.shown} has a link, ${link.path}, to a file of this machine.`);
    renameSync(draft, target);
  } catch (error) {
    if (!existsSync(target)) throw error;
  } finally {
    for (const path of [draft, spool]) rmSync(path, { recursive: true, force: true });
  }
}

/** Each commit has a folder of its own that never changes, so a moving branch disturbs no run that is under way. */
export async function fetchSource(source: GitSource, options: FetchOptions): Promise<{ path: string; commit: string }> {
  const home = join(options.cache, hashJson(source.shown));
  const repository = join(home, "git");
  mkdirSync(repository, { recursive: true });
  writeFileSync(join(options.cache, ".gitignore"), "*\n");
  const commit = await findCommit(repository, source, options);
  // A lone task is named for its folder.
  const name = (source.folder || source.shown.replace(/(\/?\.git)?(?<!\/)\/*$/, "")).split(/[/:]/).at(-1) ?? "";
  const path = join(home, `${commit}-${hashJson(source.folder)}`, /^\.*$/.test(name) ? "tasks" : name);
  if (!existsSync(path)) await unpack(repository, commit, source, path);
  return { path, commit };
}
