import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, relative, resolve } from "node:path";
import { InputError, messageOf } from "../../lib/errors.js";
import { hashBytes } from "../../lib/hash.js";
import { LIMITS, shownLimit } from "../../lib/input/limits.js";
import { readBytes } from "../../lib/input/read-bytes.js";
import { isWithin } from "../../lib/paths.js";
import { HARNESS_FILE } from "../config/find-harness.js";
import { travellingFiles } from "./list-files.js";
import type { Blobs, Program, ProgramFile } from "./program.js";

/** `files` as harness.json gives them, with the folder of the harness that does. */
export interface NamedFiles {
  folder: string;
  paths: readonly string[];
}

export interface DeclaredProgram {
  files?: NamedFiles;
  install?: string;
}

/** The files on this machine that one of the named paths stands for, by their path in the program's folder. */
async function filesNamed(named: string, harness: string): Promise<[string, string][]> {
  const path = resolve(harness, named);
  if (isAbsolute(named) || !isWithin(path, harness) || (existsSync(path) && !isWithin(realpathSync(path), harness)))
    throw new Error(`"${named}" is not a path inside the harness's folder.`);
  if (!existsSync(path)) throw new Error(`"${named}" does not exist.`);
  if (path === resolve(harness, HARNESS_FILE)) throw new Error(`${HARNESS_FILE} itself does not travel.`);
  const real = realpathSync(path);
  if (!statSync(real).isDirectory()) return [[relative(harness, path), real]];
  const files = await travellingFiles(real, harness);
  if (files.length === 0) throw new Error(`"${named}" holds no file that travels. Name an ignored file itself.`);
  return files.map((file) => [relative(harness, resolve(path, relative(real, file))), file]);
}

function readEntry(name: string, path: string, harness: string): { bytes: Buffer; mode: ProgramFile["mode"] } {
  const stats = lstatSync(path);
  if (!stats.isSymbolicLink())
    return { bytes: readBytes(path, { limit: "programBytes" }), mode: stats.mode & 0o100 ? "executable" : "file" };
  const target = readlinkSync(path);
  if (isAbsolute(target) || !isWithin(resolve(dirname(path), target), harness))
    throw new Error(`${name} is a link to ${target}, which is not a relative path inside the harness's folder.`);
  return { bytes: Buffer.from(target), mode: "link" };
}

async function readFiles({ folder, paths }: NamedFiles, blobs: Blobs): Promise<Program["files"]> {
  const harness = realpathSync(folder);
  const sources = new Map<string, string>();
  for (const named of paths) for (const [name, path] of await filesNamed(named, harness)) sources.set(name, path);
  const files = new Map<string, ProgramFile>();
  let size = 0;
  for (const [name, path] of sources) {
    const { bytes, mode } = readEntry(name, path, harness);
    size += bytes.length;
    if (size > LIMITS.programBytes)
      throw new Error(`they hold more than the limit of ${shownLimit("programBytes")}. Let "install" fetch the rest.`);
    const hash = hashBytes(bytes);
    blobs[hash] = bytes.toString("base64");
    files.set(name, { hash, mode });
  }
  return Object.fromEntries(files);
}

/** Reads the files into `blobs`. Undefined if neither key is given. `place` names the component in an error. */
export async function readProgram(
  { files, install }: DeclaredProgram,
  blobs: Blobs,
  place: string,
): Promise<Program | undefined> {
  if (!files && install === undefined) return undefined;
  try {
    return { files: files ? await readFiles(files, blobs) : {}, ...(install !== undefined && { install }) };
  } catch (error) {
    throw new InputError(`${place}, "files": ${messageOf(error)}`);
  }
}
