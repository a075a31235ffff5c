import { InputError, messageOf } from "../../lib/errors.js";
import { gitText } from "../../lib/git.js";
import { listTree, type TreeEntry } from "../load/git-tree.js";

export interface Commit {
  id: string;
  parents: string[];
  date: string;
  message: string;
}

export interface Change {
  commit: Commit;
  before: TreeEntry[];
  after: TreeEntry[];
  /** The paths that were added, edited or deleted. A rename counts as one addition and one deletion. */
  paths: string[];
}

/** The repository's top folder, or a bare one itself. */
export async function findRepository(folder: string): Promise<string> {
  try {
    const gitFolder = await gitText(folder, ["rev-parse", "--absolute-git-dir"]);
    return await gitText(folder, ["rev-parse", "--show-toplevel"]).catch(() => gitFolder);
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`--git takes a git repository on this machine, and ${folder} is none. ${messageOf(error)}`);
  }
}

/** Newest first. */
export async function listCommits(repository: string, range: string): Promise<Commit[]> {
  const args = ["rev-list", "--date-order", "--encoding=UTF-8", "--format=%P%n%cI%n%B%x00", "--end-of-options"];
  const listing = await gitText(repository, [...args, range, "--"]).catch((error: unknown) => {
    throw new InputError(`${repository} has no commits at "${range}". ${messageOf(error)}`);
  });
  const commits = [...listing.matchAll(/commit (\w+)\n([^\n]*)\n([^\n]*)\n([^\0]*)\0/g)].map(
    ([, id = "", parents = "", date = "", message = ""]) => ({
      id,
      date,
      parents: parents.split(" ").filter(Boolean),
      message: message.replace(/\r\n?/g, "\n").trim(),
    }),
  );
  if (commits.length === 0) throw new InputError(`The range "${range}" holds no commit. Write it as OLD..NEW.`);
  return commits;
}

/** Compares a commit with its first parent. `keep` says which files count as part of the repository. */
export async function changeOf(repository: string, commit: Commit, keep: (path: string) => boolean): Promise<Change> {
  const filesOf = async (id: string | undefined): Promise<TreeEntry[]> =>
    id ? (await listTree(repository, id)).filter(({ path }) => keep(path)) : [];
  const [before, after] = await Promise.all([filesOf(commit.parents[0]), filesOf(commit.id)]);
  const versions = (tree: TreeEntry[]) => new Map(tree.map(({ path, mode, object }) => [path, mode + object]));
  const old = versions(before);
  const current = versions(after);
  const paths = [...new Set([...old.keys(), ...current.keys()])].filter((path) => old.get(path) !== current.get(path));
  return { commit, before, after, paths: paths.sort() };
}

const PLAIN_DIFF = ["diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--no-commit-id"];

/** Lines added and removed, by path. A binary file and a plain rename have none. */
export async function changedLines(repository: string, commit: Commit): Promise<Map<string, number>> {
  const listing = await gitText(repository, [...PLAIN_DIFF, "--numstat", "-z", commit.id]);
  const rows = listing.matchAll(/([\d-]+)\t([\d-]+)\t(?:\0[^\0]*\0)?([^\0]*)\0/g);
  return new Map([...rows].map(([, added, removed, path = ""]) => [path, Number(added) + Number(removed) || 0]));
}

export function patchOf(repository: string, commit: Commit, paths: readonly string[]): Promise<string> {
  return gitText(repository, ["--literal-pathspecs", ...PLAIN_DIFF, "--patch", commit.id, "--", ...paths]);
}
