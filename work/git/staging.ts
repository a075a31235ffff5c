import { accessSync, constants, copyFileSync, existsSync, lstatSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { PRIVATE_FOLDER, pathPrefixes, realPath, stateFolder } from "../folder.js";
import type { Secrets } from "../protection/secrets.js";
import { rawPath } from "../protection/walk.js";
import { fromByteString, type Repository } from "./repository.js";

/** The files that are never staged. */
export interface Exclusions {
  /** Untracked paths at or beneath one of these stay untracked. */
  skipped: ReadonlySet<string>;
  secrets: Secrets;
}

export interface Staged {
  /** An index of ours that holds the folder as it is. */
  index: string;
  tree: string;
  /** What the user's index holds, without its secrets. Null if it has conflicts. */
  userTree: string | null;
  /** Changed files that git cannot store. */
  leftOut: string[];
  /** Changed files that are secret, or hold a secret's value. */
  withheld: string[];
  /** Untracked files that git once ignored, and no longer does. */
  onceIgnored: string[];
  /** Whether the user's index differs from `userTree`, because it holds a secret. */
  hasStagedSecret: boolean;
}

const indexPath = (directory: string): string => join(stateFolder(directory), "index");
const nulTerminated = (paths: readonly string[]): string => paths.map((path) => `${path}\0`).join("");

/** Git trusts an entry only if its file is older than the index, so a copy must not look newer. */
export function copyIndex(from: string, to: string, mode = 0): void {
  const { atime, mtimeMs } = statSync(from);
  copyFileSync(from, to, mode);
  utimesSync(to, atime, Math.floor(mtimeMs / 1000));
}

function kindOf(directory: string, path: string): "file" | "gone" | "unreadable" {
  const place = rawPath(directory, path);
  try {
    const stats = lstatSync(place, { throwIfNoEntry: false });
    if (stats?.isFile()) accessSync(place, constants.R_OK);
    return stats?.isFile() || stats?.isSymbolicLink() ? "file" : "gone";
  } catch {
    return "unreadable";
  }
}

/** A nested repository's files count as plain ones. Git looks into it once the index has any entry beneath it. */
async function untracked({ git, list }: Repository, index: string, isSkipped: (path: string) => boolean) {
  const placeholders: string[] = [];
  for (;;) {
    const all = await list(["ls-files", "-z", "--others", "--exclude-standard", `--exclude=/${PRIVATE_FOLDER}`], {
      index,
    });
    const found = all.filter((path) => !isSkipped(path));
    const nested = found.filter((path) => path.endsWith("/")).map((path) => `${path}.harness-lab-decoy`);
    const fresh = nested.filter((path) => !placeholders.includes(path));
    if (fresh.length === 0) {
      if (placeholders.length > 0)
        await git(["update-index", "--force-remove", "-z", "--stdin"], { index, stdin: nulTerminated(placeholders) });
      return found.filter((path) => !path.endsWith("/"));
    }
    const blob = await git(["hash-object", "--stdin"]);
    const stdin = nulTerminated(fresh.map((path) => `100644 ${blob}\t${path}`));
    await git(["update-index", "-z", "--index-info"], { index, stdin });
    placeholders.push(...fresh);
  }
}

async function needingFilters({ list, requiredFilters }: Repository, paths: string[]): Promise<Set<string>> {
  if (requiredFilters.length === 0) return new Set();
  const fields = await list(["check-attr", "-z", "--stdin", "filter"], { stdin: nulTerminated(paths) });
  return new Set(paths.filter((_, at) => requiredFilters.includes(fields[3 * at + 2] ?? "")));
}

/** Puts the committed version back in place of each staged secret, and returns whether there was any. */
async function unstageSecrets({ git, list }: Repository, index: string, secrets: Secrets): Promise<boolean> {
  const head = await git(["rev-parse", "--verify", "HEAD^{tree}"]).catch(() => git(["mktree"]));
  const fields = await list(["diff-index", "--cached", "-z", "--raw", "--no-renames", head], { index });
  const entries: string[] = [];
  for (let at = 0; at < fields.length; at += 2) {
    const [oldMode, newMode = "", oldBlob, newBlob] = (fields[at] as string).slice(1).split(" ");
    const path = fields[at + 1] as string;
    if (newMode.startsWith("100") && (await secrets.mustWithhold(path, newBlob)))
      entries.push(`${oldMode} ${oldBlob}\t${path}`);
  }
  if (entries.length > 0) await git(["update-index", "-z", "--index-info"], { index, stdin: nulTerminated(entries) });
  return entries.length > 0;
}

/**
 * What `git add -A` would stage, in an index of our own. That command itself would run git inside nested repositories,
 * under settings that a model wrote. A secret is judged before git reads it, so no object ever holds one.
 */
export async function stageAll(repository: Repository, { skipped, secrets }: Exclusions): Promise<Staged> {
  const { directory, gitFolder, git, list } = repository;
  const index = indexPath(directory);
  for (const stale of [index, `${index}.lock`]) rmSync(stale, { force: true });
  if (existsSync(join(gitFolder, "index"))) copyIndex(join(gitFolder, "index"), index);
  const hasStagedSecret = await unstageSecrets(repository, index, secrets);
  const userTree = await git(["write-tree"], { index }).catch(() => null);
  const update = async (flags: string[], paths: string[]): Promise<void> => {
    if (paths.length === 0) return;
    await git(["update-index", ...flags, "-z", "--stdin"], { index, stdin: nulTerminated(paths) });
  };

  const fields = await list(["diff-files", "-z", "--raw", "--no-renames", "--ignore-submodules=dirty"], { index });
  const changed = fields.flatMap((head, at) =>
    at % 2 === 0 && !head.startsWith(":160000") ? [{ path: fields[at + 1] as string, gone: head.endsWith("D") }] : [],
  );
  const gone = new Set(
    changed.filter(({ path, gone }) => gone || kindOf(directory, path) === "gone").map(({ path }) => path),
  );
  await update(["--force-remove"], [...gone]);
  const onceIgnored = new Set<string>();
  const added = await untracked(repository, index, (path) => {
    const step = pathPrefixes(fromByteString(path)).find((one) => skipped.has(one));
    if (step !== undefined) onceIgnored.add(step);
    return step !== undefined;
  });
  const edited = changed.map(({ path }) => path).filter((path) => !gone.has(path));
  const paths = [...new Set([...edited, ...added])];
  const leftOut = await needingFilters(repository, paths);
  for (const path of paths) if (kindOf(directory, path) === "unreadable") leftOut.add(path);
  const withheld = new Set<string>();
  for (const path of paths) if (!leftOut.has(path) && (await secrets.mustWithhold(path))) withheld.add(path);
  const storable = paths.filter((path) => !leftOut.has(path) && !withheld.has(path));
  await update(["--add", "--remove", "--replace"], storable);
  return {
    index,
    userTree,
    tree: await git(["write-tree"], { index }),
    leftOut: [...leftOut].map(fromByteString),
    withheld: [...withheld].map(fromByteString),
    onceIgnored: [...onceIgnored],
    hasStagedSecret,
  };
}

/**
 * Tells whether git stored a file's current content at the latest staging. Files in a submodule count as stored, since
 * it is mounted read-only.
 */
export async function storedByGit({ directory, list }: Repository): Promise<(path: string) => boolean> {
  const index = indexPath(directory);
  const held = new Set<string>();
  const submodules: string[] = [];
  for (const entry of await list(["ls-files", "-z", "-v", "--stage"], { index })) {
    const path = entry.slice(entry.indexOf("\t") + 1);
    if (entry.startsWith("160000 ", 2)) submodules.push(`${path}/`);
    // Any other tag marks a file that has a conflict, or whose changes git is told to overlook.
    else if (entry.startsWith("H ")) held.add(path);
  }
  for (const path of await list(["diff-files", "-z", "--name-only", "--ignore-submodules"], { index }))
    held.delete(path);
  return (path) => held.has(path) || submodules.some((folder) => path.startsWith(folder));
}

/**
 * Lists the submodules and each nested repository's .git, as of the latest staging. Our commits could not restore them.
 */
export async function innerRepositories(repository: Repository): Promise<string[]> {
  const index = indexPath(repository.directory);
  const entries = await repository.list(["ls-files", "-z", "--stage"], { index });
  const pathOf = (entry: string): string => fromByteString(entry.slice(entry.indexOf("\t") + 1));
  const folders = new Set(entries.flatMap((entry) => pathPrefixes(pathOf(entry)).slice(0, -1)));
  const submodules = entries.filter((entry) => entry.startsWith("160000 ")).map(pathOf);
  return [...submodules, ...[...folders].map((folder) => `${folder}/.git`)]
    .map((path) => join(repository.directory, path))
    .filter((path) => existsSync(path) && realPath(path) === path);
}

/** What is staged, changed or untracked, and may be committed. */
export async function dirtyPaths(repository: Repository, exclusions: Exclusions): Promise<string[]> {
  const { git, list } = repository;
  const { tree, userTree } = await stageAll(repository, exclusions);
  const head = await git(["rev-parse", "--verify", "HEAD^{tree}"]).catch(() => git(["mktree"]));
  const differing = (other: string) => list(["diff-tree", "-r", "-z", "--name-only", "--no-renames", head, other]);
  return [...new Set([...(await differing(tree)), ...(await differing(userTree ?? tree))])].map(fromByteString).sort();
}
