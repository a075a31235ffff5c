import { posix } from "node:path";
import { FileError } from "../sandboxes/sandbox.js";
import type { ToolContext } from "./tool.js";

/** Prints the real work directory, then the real place of TARGET, which need not exist. macOS has no `realpath -m`. */
const RESOLVE = `cd -P . && printf '%s\\0' "$PWD"; local path=$PWD/$TARGET rest= hops=0 link
until [ -d "$path" ]; do
  if [ -L "$path" ]; then
    ((++hops < 40)) && link=$(readlink "$path") || return 1
    case $link in /*) path=$link ;; *) path=\${path%/*}/$link ;; esac
  else rest=/\${path##*/}$rest; path=\${path%/*}; path=\${path:-/}; fi
done
cd -P "$path" && printf '%s' "$PWD$rest"`;

const LONGEST_PATH = 4096;

function isOutside(relative: string): boolean {
  return relative === ".." || relative.startsWith("../");
}

/**
 * Where a path that the model gave really leads, relative to the work directory. Throws a FileError if that is outside
 * it, or if it is to be written and is protected under either name.
 */
export async function workspacePath(given: string, context: ToolContext, use: "read" | "write"): Promise<string> {
  const { sandbox, signal } = context;
  if (given.includes("\0")) throw new FileError("a path cannot hold a NUL byte.");
  if (given.length > LONGEST_PATH) throw new FileError(`a path cannot be over ${LONGEST_PATH} characters long.`);
  const outside = new FileError(`${given} is outside the work directory, ${sandbox.workdir}.`);
  const named = posix.relative(sandbox.workdir, posix.resolve(sandbox.workdir, given));
  if (isOutside(named)) throw outside;
  const { stdout, exitCode } = await sandbox.exec(RESOLVE, { env: { TARGET: named }, signal, inline: true });
  const [root = "", place = ""] = stdout.split("\0");
  if (exitCode !== 0 || place.split("/").includes(".."))
    throw new FileError(`${given} is behind a broken link or a closed folder.`);
  const real = posix.relative(root, place);
  if (isOutside(real)) throw outside;
  if (sandbox.isHidden?.(real)) throw new FileError(`${given} is private to the user, and is hidden from you.`);
  if (use === "write" && (context.isProtected(named) || context.isProtected(real))) {
    throw new FileError(`${given} is protected. Changing it, by any means, fails the task.`);
  }
  return real || ".";
}
