// Decides which files travel when a harness names a folder.
import { existsSync, lstatSync } from "node:fs";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../lib/errors.js";
import { runGit } from "../../lib/git.js";
import { HARNESS_FILE } from "../config/find-harness.js";

/** Secrets, installed packages and our own files, which stay behind even where no .gitignore lists them. */
const LEFT_OUT = /(^|\/)(\.env(\.[^/]*)?|\.git|\.harness-lab|\.DS_Store|node_modules|__pycache__)(\/|$)/;
/** These mark a task, whose grader the agent must not see, a store, and a virtual environment. */
const FOLDER_MARKS = ["task.toml", "store.duckdb", "journal.jsonl", "pyvenv.cfg"];

async function isInRepository(folder: string): Promise<boolean> {
  try {
    await runGit(folder, ["rev-parse", "--show-toplevel"]);
    return true;
  } catch (error) {
    // Git has one exit code for every fatal error. After any other, the repository's rules would go unheeded.
    if (/not a git repository/.test(messageOf(error))) return false;
    throw error;
  }
}

function isIgnored(folder: string, view: readonly string[]): Promise<boolean> {
  return runGit(folder, [...view, "check-ignore", "--quiet", folder]).then(
    () => true,
    () => false,
  );
}

async function listedByGit(folder: string, view: readonly string[]): Promise<string[]> {
  const listing = await runGit(folder, [...view, "ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  return [...new Set(listing.toString().split("\0").slice(0, -1))].map((path) => path.replace(/\/$/, ""));
}

/**
 * What git does not ignore under `folder`. Outside a repository, the .gitignore files from `harness` down still count.
 * If the folder is itself ignored, as a build's output may be, only those inside it do.
 */
async function notIgnored(folder: string, harness: string): Promise<string[]> {
  if ((await isInRepository(folder)) && !(await isIgnored(folder, []))) return listedByGit(folder, []);
  const empty = await mkdtemp(join(tmpdir(), "harness-lab-git-"));
  try {
    await runGit(empty, ["init", "--bare", "--template="]);
    const viewFrom = (top: string): string[] => [`--git-dir=${empty}`, `--work-tree=${top}`];
    const top = (await isIgnored(folder, viewFrom(harness))) ? folder : harness;
    return await listedByGit(folder, viewFrom(top));
  } finally {
    await rm(empty, { recursive: true, force: true });
  }
}

/** The absolute paths of the files and links that travel with `folder`, which is `harness` or lies inside it. */
export async function travellingFiles(folder: string, harness: string): Promise<string[]> {
  const marked = new Map<string, boolean>();
  function isMarked(inner: string): boolean {
    const found = marked.get(inner) ?? FOLDER_MARKS.some((mark) => existsSync(join(folder, inner, mark)));
    marked.set(inner, found);
    return found;
  }
  const files: string[] = [];
  for (const name of await notIgnored(folder, harness)) {
    const path = join(folder, name);
    if (LEFT_OUT.test(name) || path === join(harness, HARNESS_FILE)) continue;
    const parts = name.split("/");
    if (parts.some((_, depth) => depth > 0 && isMarked(parts.slice(0, depth).join("/")))) continue;
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isFile() || stats?.isSymbolicLink()) files.push(path);
    if (!stats?.isDirectory() || isMarked(name)) continue;
    // Git lists a submodule, or another repository, as one entry.
    if ((await readdir(path)).length === 0) throw new Error(`${name} is a submodule whose files are not there.`);
    if (existsSync(join(path, ".git"))) for (const inner of await travellingFiles(path, harness)) files.push(inner);
  }
  return files;
}
