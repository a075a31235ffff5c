// Copies a harness folder out of a commit. Only git's objects are read, so no hook or filter runs and no checkout changes.
import { existsSync, realpathSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, symlink } from "node:fs/promises";
import { basename, dirname, join, posix, relative } from "node:path";
import { listTree, readEntries, type TreeEntry } from "../benchmark/load/git-tree.js";
import { HARNESS_FILE } from "../harness/config/find-harness.js";
import { codeOf, InputError, messageOf } from "../lib/errors.js";
import { cacheFolder } from "../lib/files/cache-folder.js";
import { type FileEntry, writeTree } from "../lib/files/tree.js";
import { runGit } from "../lib/git.js";
import { hashJson } from "../lib/hash.js";
import { isWithin } from "../lib/paths.js";

export interface HarnessCopy {
  folder: string;
  /** Where to look for a parent that is given by name: the store's harnesses as they were, and then as they are. */
  searchFolders: string[];
}

async function gitLine(folder: string, args: readonly string[]): Promise<string> {
  return (await runGit(folder, args)).toString().replace(/\n$/, "");
}

/** Resolves the links in a path whose end may have been deleted since the commit. */
function resolveExisting(path: string): { existing: string; real: string } {
  let existing = path;
  while (!existsSync(existing)) existing = dirname(existing);
  return { existing, real: join(realpathSync(existing), relative(existing, path)) };
}

/** The paths that a link or a harness.json may lead to. Any text in the JSON counts, as one too many does no harm. */
function pathsNamedBy({ path, kind, bytes }: FileEntry, stored: string): string[] {
  const folder = posix.dirname(path);
  const text = Buffer.from(bytes).toString();
  if (kind === "link") return [posix.join(folder, text)];
  if (posix.basename(path) !== HARNESS_FILE) return [];
  // A module's imports can reach any file of the repository.
  if (/"module"\s*:/.test(text)) return ["."];
  return [...text.matchAll(/("extends"\s*:\s*)?"((?:[^"\\]|\\.)*)"/g)].flatMap(([, isParent, value = ""]) => {
    const named = value.replace(/(^|\/)(SKILL\.md|harness\.json)$/, "");
    const bases = isParent ? [folder, posix.dirname(folder), stored] : [folder];
    return bases.map((base) => posix.join(base, named, "."));
  });
}

/** Reads the folder and what it leads to, and leaves the rest of a large repository alone. */
async function readReachable(top: string, tree: TreeEntry[], folder: string, stored: string): Promise<FileEntry[]> {
  const unread = new Set(tree.filter(({ writable }) => writable));
  const found: FileEntry[][] = [];
  let wanted = [folder];
  while (wanted.length > 0) {
    const entries = [...unread].filter(({ path }) =>
      wanted.some((one) => one === "." || `${path}/`.startsWith(`${one}/`) || one.startsWith(`${path}/`)),
    );
    for (const entry of entries) unread.delete(entry);
    const files = await readEntries(top, entries);
    found.push(files);
    wanted = [...new Set(files.flatMap((file) => pathsNamedBy(file, stored)))];
  }
  return found.flat();
}

/** Gives the copy an index, so that a file which was committed despite a .gitignore still counts as tracked. */
async function writeIndex(root: string, tree: readonly TreeEntry[], commit: string): Promise<void> {
  await runGit(root, ["init", "--template=", `--object-format=${commit.length === 64 ? "sha256" : "sha1"}`]);
  const stdin = tree.map(({ mode, object, path }) => `${mode} ${object}\t${path}\0`).join("");
  await runGit(root, ["update-index", "-z", "--index-info"], { stdin });
}

/** Installed packages are in no commit, so a module of the copy imports those of the checkout. */
async function linkPackages(top: string, root: string, folder: string): Promise<void> {
  const parts = folder === "." ? [] : folder.split("/");
  for (let depth = 0; depth <= parts.length; depth++) {
    const path = join(...parts.slice(0, depth), "node_modules");
    if (!existsSync(join(top, path))) continue;
    await symlink(join(top, path), join(root, path)).catch((error: unknown) => {
      if (codeOf(error) !== "EEXIST") throw error;
    });
  }
}

async function copyFolder(path: string, ref: string, storedHarnesses: string): Promise<HarnessCopy> {
  const { existing, real } = resolveExisting(path);
  const shownTop = await gitLine(existing, ["rev-parse", "--show-toplevel"]).catch((error: unknown) => {
    throw new Error(`git finds no repository at ${existing}. ${messageOf(error)}`);
  });
  const top = realpathSync(shownTop);
  const commit = await gitLine(top, ["rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`]).catch(() => {
    throw new Error(`${top} has no commit "${ref}". In a shallow clone, fetch it first.`);
  });
  const folder = relative(top, real) || ".";
  const stored = relative(top, resolveExisting(storedHarnesses).real);
  const place = join(cacheFolder("commits"), hashJson([top, commit, folder, stored]));
  const root = join(place, basename(top));
  if (!existsSync(place)) {
    const tree = await listTree(top, commit);
    if (!tree.some((entry) => entry.path === posix.join(folder, HARNESS_FILE)))
      throw new Error(`that commit has no ${posix.join(folder, HARNESS_FILE)}.`);
    const files = await readReachable(top, tree, folder, stored);
    const copied = new Set(files.map((file) => file.path));
    const tracked = tree.filter((entry) => copied.has(entry.path));
    await mkdir(dirname(place), { recursive: true });
    const draft = await mkdtemp(`${place}-draft-`);
    try {
      const draftRoot = join(draft, basename(top));
      await writeTree(draftRoot, files);
      await writeIndex(draftRoot, tracked, commit);
      await rename(draft, place).catch((error: unknown) => {
        // Another process may have copied the same commit first.
        if (!existsSync(place)) throw error;
      });
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }
  await linkPackages(top, root, folder);
  const storedThen = isWithin(join(top, stored), top) ? [join(root, stored)] : [];
  return { folder: join(root, folder), searchFolders: [...storedThen, storedHarnesses] };
}

/** A copy of the harness at the absolute `path`, as it was at `ref`. The copy is made once for each commit. */
export async function harnessAtCommit(path: string, ref: string, storedHarnesses: string): Promise<HarnessCopy> {
  try {
    return await copyFolder(path, ref, storedHarnesses);
  } catch (error) {
    throw new InputError(`Cannot read the harness ${path}#${ref}: ${messageOf(error)}`);
  }
}
