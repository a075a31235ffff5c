import { randomBytes } from "node:crypto";
import { lstatSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { staysInside } from "../../candidates/edit/layer.js";
import { codeOf, InputError, messageOf } from "../../lib/errors.js";
import { LIMITS } from "../../lib/input/limits.js";
import { overLimit } from "../../lib/input/read-bytes.js";

/** A path in the project that cannot be read or written as a plain file. */
export class UnusableFileError extends InputError {
  constructor(file: string, cause: string) {
    super(`Cannot use ${file}: ${cause}.`);
  }
}

/** A model has written in the folder, so a link in it could lead anywhere on the host. */
function withSafePath<Result>(folder: string, path: string, use: (file: string) => Result): Result {
  const file = join(folder, path);
  try {
    if (staysInside(folder, path)) return use(file);
  } catch (error) {
    throw new UnusableFileError(file, codeOf(error) === "EACCES" ? "permission denied" : messageOf(error));
  }
  throw new UnusableFileError(file, "it must be a plain file in plain folders. Links are never followed");
}

/** Null if there is no such file. */
export function readProjectFile(folder: string, path: string): Buffer | null {
  return withSafePath(folder, path, (file) => {
    const stats = lstatSync(file, { throwIfNoEntry: false });
    if (stats && stats.size > LIMITS.textFileBytes) throw new Error(overLimit("textFileBytes"));
    return stats ? readFileSync(file) : null;
  });
}

/** Writes atomically. A file that is replaced keeps its mode. */
export function writeProjectFile(folder: string, path: string, bytes: string | Uint8Array, mode = 0o666): void {
  withSafePath(folder, path, (file) => {
    const temporary = `${file}.${randomBytes(6).toString("hex")}`;
    mkdirSync(dirname(file), { recursive: true });
    try {
      writeFileSync(temporary, bytes, { flag: "wx", mode: lstatSync(file, { throwIfNoEntry: false })?.mode ?? mode });
      renameSync(temporary, file);
    } finally {
      rmSync(temporary, { force: true });
    }
  });
}

export function requireFolder(directory: string): void {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory())
    throw new InputError(`${directory} is not a folder. Check the path, or make it with \`work init\`.`);
}
