import { stat } from "node:fs/promises";
import { basename, dirname, normalize, relative } from "node:path";
import { codeOf, InputError, messageOf } from "../../lib/errors.js";
import { checkEncoding } from "../../lib/input/decoding.js";
import { labelArms } from "./arm-labels.js";
import { collect, collectAmongOthers, emptyCollection, finishCollection } from "./collection.js";
import { takeExportedRuns } from "./exported-run.js";
import { filesIn, filesInTar, filesUnder, mayHoldResults } from "./files/folder.js";
import type { Files, SourceFile } from "./files/source-file.js";
import { type Identified, identify } from "./identify.js";
import { numberRepeats } from "./repeats.js";
import { type ReadOptions, type Results, resultsOf } from "./results.js";
import { readTable } from "./tables/table.js";
import { readHarbor } from "./tools/harbor.js";
import { isTerminalBenchSideFile, terminalBenchRunFolder } from "./tools/terminal-bench.js";

export type { ReadOptions, Results, TrialDetails } from "./results.js";

/** Beside a single trajectory, only files with such names are opened. The last is SWE-bench's MODEL.RUN.json. */
const OUTCOMES_NAME = /outcome|result|report|\.(?!traj|atif)[^.]+\.json$/i;

/** Reads a file, a folder or an archive of results, in any format that docs/formats.md lists. */
export async function readResults(path: string, options: ReadOptions = {}): Promise<Results> {
  if (options.encoding !== undefined) checkEncoding(options.encoding);
  const results = await readPath(normalize(path), options);
  // Arms are separated first, because repeats are counted within an arm.
  results.warnings.push(...separateArms(results), ...numberRepeats(results.rows));
  const exportedRuns = takeExportedRuns(results.rows, path);
  return exportedRuns.length > 0 ? { ...results, exportedRuns } : results;
}

/** Relabels rows in place, where one agent's name covers several versions or settings. Returns warnings. */
function separateArms({ rows, setups }: Results): string[] {
  const { labels, warnings } = labelArms(setups);
  for (const [arm, label] of labels) arm.label = label;
  for (const [index, row] of rows.entries()) row.harness = setups[index]?.label ?? row.harness;
  return warnings;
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
  const found = await identify(file, options);
  if (found.kind === "tar") return readFiles(await filesInTar(file), path, options, warnings);
  if (found.kind === "zip") {
    const members = [...found.members].filter(([name]) => mayHoldResults(name)).map(([, member]) => member);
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
  if (trials.length > 0) return { ...resultsOf("harbor", trials, warnings), files: [...files.keys()] };
  const collection = emptyCollection(files, options, warnings);
  for (const file of list) {
    if (!isTerminalBenchSideFile(relative(path, file.path))) await collectAmongOthers(collection, file);
  }
  return { ...finishCollection(collection, path, true), files: [...files.keys()] };
}

async function readOne(file: SourceFile, found: Identified, options: ReadOptions): Promise<Results> {
  const isTrajectory = found.kind === "atif" || found.kind === "mini-swe-agent";
  const runFolder = found.kind === "terminal-bench" ? terminalBenchRunFolder(file.path, found.value) : null;
  const beside = isTrajectory || runFolder ? await filesIn(runFolder ?? dirname(file.path)) : [];
  const collection = emptyCollection(byPath(beside), options, []);
  await collect(collection, file, found);
  const others = beside.filter((other) => isTrajectory && other.path !== file.path);
  for (const other of others.filter(({ path }) => OUTCOMES_NAME.test(basename(path)))) {
    await collectAmongOthers(collection, other, (kind) => kind === "table" || kind === "swe-bench");
  }
  const sideFiles = beside.map(({ path }) => path).filter(isTerminalBenchSideFile);
  const files = [...collection.outcomes.map(({ path }) => path), ...collection.parts, ...sideFiles];
  return { ...finishCollection(collection, file.path, !isTrajectory), files };
}
