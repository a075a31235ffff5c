import { lstatSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { requireGit } from "../../candidates/git.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { gitText, runGit } from "../../lib/git.js";

/** A repository's files at one moment, by their path from its top. */
export interface Tree {
  paths: string[];
  /** Follows links, but never out of the tree: the text goes to a model, and a pull request chooses the link. */
  resolve(path: string): Promise<string | null>;
  /** Takes a resolved path. Null if no file is there. */
  read(path: string): Promise<Buffer | null>;
}

const MAX_LINKS = 8;
const LINK_MODE = "120000";

const fields = (output: Buffer): string[] => output.toString().split("\0").slice(0, -1);

function treeOf(paths: string[], linkAt: (path: string) => Promise<string | null>, read: Tree["read"]): Tree {
  const known = new Set(paths);
  async function resolve(path: string, links = 0): Promise<string | null> {
    if (links > MAX_LINKS || path.startsWith("../")) return null;
    const parts = path.split("/");
    for (let depth = 1; depth <= parts.length; depth++) {
      const head = parts.slice(0, depth).join("/");
      const target = known.has(head) ? await linkAt(head) : null;
      if (target === null) continue;
      if (target.startsWith("/")) return null;
      return resolve(posix.join(posix.dirname(head), target, ...parts.slice(depth)).replace(/\/$/, ""), links + 1);
    }
    return path;
  }
  return { paths, resolve: (path) => resolve(path), read: async (path) => (known.has(path) ? read(path) : null) };
}

export async function repositoryTop(folder: string): Promise<string> {
  requireGit("--base");
  try {
    return realpathSync((await runGit(folder, ["rev-parse", "--show-toplevel"])).toString().replace(/\n$/, ""));
  } catch {
    throw new InputError(`--base reads the repository that you are in, and ${folder} is in none.`);
  }
}

export async function treeAt(top: string, ref: string): Promise<Tree> {
  let listing: Buffer;
  try {
    const commit = await gitText(top, ["rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`]);
    listing = await runGit(top, ["ls-tree", "-r", "-z", commit]);
  } catch {
    throw new InputError(`--base ${ref}: ${top} has no such commit. In a shallow clone, fetch it first.`);
  }
  const blobs = new Map(
    fields(listing).flatMap((line) => {
      const [, mode, id = "", path] = /^(\d+) blob (\w+)\t(.+)$/s.exec(line) ?? [];
      return path ? [[path, { mode, id }] as const] : [];
    }),
  );
  const read = (path: string): Promise<Buffer> =>
    runGit(top, ["cat-file", "blob", String(blobs.get(path)?.id)]).catch((error: unknown) => {
      throw new InputError(
        `--base ${ref}: git cannot read ${path}. In a partial clone, fetch it first: git show ${ref}:${path}\n${messageOf(error)}`,
      );
    });
  return treeOf(
    [...blobs.keys()],
    async (path) => (blobs.get(path)?.mode === LINK_MODE ? (await read(path)).toString() : null),
    read,
  );
}

/** New files count, unless git ignores them. */
export async function workingTree(top: string): Promise<Tree> {
  return folderTree(top, fields(await runGit(top, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"])));
}

/** These files of a folder, as they are on disk. */
export function folderTree(top: string, paths: readonly string[]): Tree {
  const statsOf = (path: string) => lstatSync(join(top, path), { throwIfNoEntry: false });
  const isHere = (path: string): boolean => realpathSync(dirname(join(top, path))) === dirname(join(top, path));
  return treeOf(
    [...new Set(paths)],
    async (path) => (statsOf(path)?.isSymbolicLink() ? readlinkSync(join(top, path)) : null),
    async (path) => (statsOf(path)?.isFile() && isHere(path) ? readFileSync(join(top, path)) : null),
  );
}
