import { execFileSync } from "node:child_process";
import { lstatSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { requireGit } from "../../candidates/git.js";
import { InputError } from "../../lib/errors.js";

/** A repository's files at one moment, by their path from its top. */
export interface Tree {
  paths: string[];
  /** Follows links, but never out of the tree: the text goes to a model, and a pull request chooses the link. */
  resolve(path: string): string | null;
  /** Takes a resolved path. Null if no file is there. */
  read(path: string): Buffer | null;
}

const MAX_LINKS = 8;
const LINK_MODE = "120000";

function git(folder: string, ...words: string[]): Buffer {
  return execFileSync("git", ["-c", "core.fsmonitor=false", ...words], {
    cwd: folder,
    maxBuffer: 2 ** 30,
    stdio: "pipe",
  });
}

const fields = (output: Buffer): string[] => output.toString().split("\0").slice(0, -1);

function treeOf(paths: string[], linkAt: (path: string) => string | null, read: (path: string) => Buffer | null): Tree {
  const known = new Set(paths);
  function resolve(path: string, links = 0): string | null {
    if (links > MAX_LINKS || path.startsWith("../")) return null;
    const parts = path.split("/");
    for (let depth = 1; depth <= parts.length; depth++) {
      const head = parts.slice(0, depth).join("/");
      const target = known.has(head) ? linkAt(head) : null;
      if (target === null) continue;
      if (target.startsWith("/")) return null;
      return resolve(posix.join(posix.dirname(head), target, ...parts.slice(depth)).replace(/\/$/, ""), links + 1);
    }
    return path;
  }
  return { paths, resolve: (path) => resolve(path), read: (path) => (known.has(path) ? read(path) : null) };
}

export function repositoryTop(folder: string): string {
  requireGit("--base");
  try {
    return realpathSync(git(folder, "rev-parse", "--show-toplevel").toString().replace(/\n$/, ""));
  } catch {
    throw new InputError(`--base reads the repository that you are in, and ${folder} is in none.`);
  }
}

export function treeAt(top: string, ref: string): Tree {
  let listing: Buffer;
  try {
    const commit = git(top, "rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`).toString().trim();
    listing = git(top, "ls-tree", "-r", "-z", commit);
  } catch {
    throw new InputError(`--base ${ref}: ${top} has no such commit. In a shallow clone, fetch it first.`);
  }
  const blobs = new Map(
    fields(listing).flatMap((line) => {
      const [, mode, id = "", path] = /^(\d+) blob (\w+)\t(.+)$/s.exec(line) ?? [];
      return path ? [[path, { mode, id }] as const] : [];
    }),
  );
  const read = (path: string): Buffer => git(top, "cat-file", "blob", String(blobs.get(path)?.id));
  return treeOf(
    [...blobs.keys()],
    (path) => (blobs.get(path)?.mode === LINK_MODE ? read(path).toString() : null),
    read,
  );
}

/** New files count, unless git ignores them. */
export function workingTree(top: string): Tree {
  const paths = new Set(fields(git(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard")));
  const statsOf = (path: string) => lstatSync(join(top, path), { throwIfNoEntry: false });
  const isHere = (path: string): boolean => realpathSync(dirname(join(top, path))) === dirname(join(top, path));
  return treeOf(
    [...paths],
    (path) => (statsOf(path)?.isSymbolicLink() ? readlinkSync(join(top, path)) : null),
    (path) => (statsOf(path)?.isFile() && isHere(path) ? readFileSync(join(top, path)) : null),
  );
}
