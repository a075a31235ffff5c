import { stat } from "node:fs/promises";
import { basename, dirname, normalize } from "node:path";
import { codeOf, InputError, messageOf } from "../../harness/errors.js";
import { collect, collectAmongOthers, emptyCollection, finishCollection } from "./collection.js";
import { filesBeside, filesInTar, filesUnder, mayHoldResults } from "./folder.js";
import { isHarborResultFile, readHarbor } from "./harbor.js";
import { type Identified, identify } from "./identify.js";
import { numberRepeats } from "./repeats.js";
import { type ReadOptions, type Results, resultsOf } from "./results.js";
import type { Files, SourceFile } from "./source-file.js";
import { readTable } from "./table.js";

export type { ReadOptions, Results, TrialDetails } from "./results.js";

/** Beside a single trajectory, only files with such names are opened. The last is SWE-bench's MODEL.RUN.json. */
const OUTCOMES_NAME = /outcome|result|report|\.(?!traj|atif)[^.]+\.json$/i;

/** Reads a file, a folder or an archive of results, in any format that docs/formats.md lists. */
export async function readResults(path: string, options: ReadOptions = {}): Promise<Results> {
  const results = await readPath(normalize(path), options);
  results.warnings.push(...numberRepeats(results.rows));
  return results;
}

async function readPath(path: string, options: ReadOptions): Promise<Results> {
  const entry = await stat(path).catch((error: unknown) => {
    throw new InputError(
      `${path} ${codeOf(error) === "ENOENT" ? "does not exist" : `cannot be read: ${messageOf(error)}`}.`,
    );
  });
  const warnings: string[] = [];
  if (entry.isDirectory()) return readFiles(await filesUnder(path, warnings), path, options, warnings);
  if (!entry.isFile()) throw new InputError(`${path} is a pipe or a device. Save its content to a file first.`);
  const file = { path };
  const found = await identify(file);
  if (found.kind === "tar") return readFiles(await filesInTar(file), path, options, warnings);
  if (found.kind === "zip") {
    const members = [...found.members].flatMap(([name, member]) => (mayHoldResults(name) ? [member] : []));
    return readFiles(members, path, options, warnings);
  }
  if (found.kind === "harbor") return readFiles(await filesUnder(dirname(path), warnings), path, options, warnings);
  if (found.kind === "table") return readTable(await found.open(options), options);
  return readOne(file, found, options);
}

function byPath(files: SourceFile[]): Files {
  return new Map(files.map((file) => [file.path, file]));
}

async function readFiles(list: SourceFile[], path: string, options: ReadOptions, warnings: string[]): Promise<Results> {
  const files = byPath(list);
  const trials = await readHarbor(files, options, warnings);
  if (trials.length > 0) return resultsOf("harbor", trials, warnings);
  const collection = emptyCollection(files, options, warnings);
  for (const file of list) if (!isHarborResultFile(file)) await collectAmongOthers(collection, file);
  return finishCollection(collection, path, true);
}

async function readOne(file: SourceFile, found: Identified, options: ReadOptions): Promise<Results> {
  const isTrajectory = found.kind === "atif" || found.kind === "mini-swe-agent";
  const beside = isTrajectory ? await filesBeside(file.path) : [];
  const collection = emptyCollection(byPath(beside), options, []);
  await collect(collection, file, found);
  for (const other of beside) {
    if (other.path === file.path || !OUTCOMES_NAME.test(basename(other.path))) continue;
    await collectAmongOthers(collection, other, (kind) => kind === "table" || kind === "swe-bench");
  }
  return finishCollection(collection, file.path, !isTrajectory);
}
