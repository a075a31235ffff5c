import { existsSync, lstatSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { z } from "zod";
import { InputError, messageOf } from "../lib/errors.js";
import { writeAtomically } from "../lib/files/write-atomically.js";
import { parseInput, readJson } from "../lib/input/input-files.js";
import { packagePath } from "../lib/package-files.js";
import { isWithin } from "../lib/paths.js";
import { lockFolder } from "../store/journal/run-lock.js";
import { DEFAULT_STORE } from "../store/paths.js";

/** This folder is hidden from the sandbox, so a store kept in it is hidden too. */
export const PRIVATE_FOLDER = DEFAULT_STORE;
const SYSTEM_FOLDER =
  /^\/(private\/)?((bin|boot|dev|etc|lib(32|64)?|proc|sbin|sys|System)(\/.*)?|home|Users|opt|run|tmp|usr|var)$/;
const OUR_CODE = [
  "analysis",
  "benchmark",
  "bin",
  "candidates",
  "dist",
  "experiments",
  "harness",
  "lib",
  "node_modules",
  "reports",
  "scripts",
  "store",
  "work",
];
const KEY_FOLDERS = [".ssh", ".gnupg", ".aws", ".docker", ".kube"];

export const stateFolder = (directory: string): string => join(directory, PRIVATE_FOLDER, "work");

/** The absolute path with links resolved. Its last parts need not exist yet. */
export function realPath(path: string): string {
  const absolute = resolve(path);
  return existsSync(absolute) ? realpathSync(absolute) : join(realPath(dirname(absolute)), basename(absolute));
}

/** `a/b/c` gives `a`, `a/b` and `a/b/c`. */
export const pathPrefixes = (path: string): string[] =>
  path.split("/").map((_, index, names) => names.slice(0, index + 1).join("/"));

export function refuseLinks(directory: string, path: string): void {
  for (const step of pathPrefixes(path)) {
    if (lstatSync(join(directory, step), { throwIfNoEntry: false })?.isSymbolicLink())
      throw new InputError(`${join(directory, step)} is a link, which work will not follow. Replace or remove it.`);
  }
}

function dangerOf(directory: string): string | null {
  const home = realPath(homedir());
  if (isWithin(home, directory)) return "it holds your home folder";
  if (SYSTEM_FOLDER.test(directory) || directory === realPath(tmpdir())) return "it belongs to the system";
  if (KEY_FOLDERS.some((name) => isWithin(directory, join(home, name)))) return "it holds your keys";
  if (directory.split("/").includes(".git")) return "it is part of a repository's own files";
  const ours = realPath(packagePath());
  const isOurs = directory === ours || OUR_CODE.some((name) => isWithin(directory, join(ours, name)));
  return isOurs ? "it holds the harness-lab that is running" : null;
}

/** The real path of a folder that may be handed to a model. It need not exist. */
export function projectFolder(given: string): string {
  if (given.trim() === "") throw new InputError("The folder's name is empty. For the current folder, pass a dot.");
  const directory = realPath(given);
  const danger = dangerOf(directory);
  if (danger) throw new InputError(`A model may not work in ${directory}: ${danger}. Name a folder for the project.`);
  if (!existsSync(directory)) return directory;
  if (!statSync(directory).isDirectory()) throw new InputError(`${directory} is a file. Name the project's folder.`);
  refuseLinks(directory, relative(directory, stateFolder(directory)));
  return directory;
}

export function existingFolder(given: string): string {
  const directory = projectFolder(given);
  if (!existsSync(directory)) throw new InputError(`There is no folder ${directory}.`);
  return directory;
}

/** Creates the folder and its state folder if needed, and locks it. Returns a function that releases the lock. */
export function lockProject(directory: string): () => void {
  const state = stateFolder(directory);
  try {
    mkdirSync(state, { recursive: true });
    writeAtomically(join(state, ".gitignore"), "*\n");
  } catch (error) {
    throw new InputError(`Cannot write in ${directory}: ${messageOf(error)}.`);
  }
  return lockFolder(
    state,
    (pid) => `Process ${pid} is at work in ${directory}. Wait for it, or end it with work stop.`,
  );
}

export const writeJson = (path: string, value: unknown, mode?: number): void =>
  writeAtomically(path, `${JSON.stringify(value, null, 2)}\n`, mode);

export function readStored<Schema extends z.ZodType>(path: string, schema: Schema): z.output<Schema> | null {
  return existsSync(path) ? parseInput(schema, readJson(path), path) : null;
}
