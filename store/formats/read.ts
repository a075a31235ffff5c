import { stat } from "node:fs/promises";
import { basename, dirname, normalize, relative } from "node:path";
import { codeOf, InputError, messageOf } from "../../lib/errors.js";
import { checkEncoding } from "../../lib/input/decoding.js";
import { labelArms } from "./arm-labels.js";
import { collect, collectAmongOthers, emptyCollection, finishCollection } from "./collection.js";
import { type Content, contentOf } from "./content.js";
import { takeExportedRuns } from "./exported-run.js";
import { filesAmong, filesIn, filesInTar, filesUnder } from "./files/folder.js";
import type { Files, SourceFile } from "./files/source-file.js";
import type { OutcomesFormat, TrajectoryFormat, TrialsFormat } from "./format.js";
import { FORMATS, formatOf, isSideFile, mayHoldResults } from "./registry.js";
import { numberRepeats } from "./repeats.js";
import { type ReadOptions, type Results, resultsOf } from "./results.js";
import { readTable } from "./tables/table.js";
import { withTrialColumns } from "./tables/trial-columns.js";

export type { ReadOptions, Results, TrialDetails } from "./results.js";

/** Beside a single trajectory, only files with such names are opened. The last is SWE-bench's MODEL.RUN.json. */
const OUTCOMES_NAME = /outcome|result|report|\.(?!traj|atif)[^.]+\.json$/i;

/** Reads a file, a folder or an archive of results, in any format that docs/results.md lists. */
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
  const readFolder = async (folder: string): Promise<Results> =>
    readFiles(await filesUnder(folder, mayHoldResults, warnings), path, options, warnings);
  if (entry.isDirectory()) return readFolder(path);
  if (!entry.isFile()) throw new InputError(`${path} is a pipe or a device. Save its content to a file first.`);
  const content = await contentOf({ path }, options);
  const format = await formatOf(content);
  if (!format) {
    const { syntax, file, members } = content;
    const list = syntax === "tar" ? await filesInTar(file, mayHoldResults) : filesAmong(members, mayHoldResults);
    return readFiles(list, path, options, warnings);
  }
  if (format.holds === "folder") return readFolder(await format.folderOf(content));
  if (format.holds === "table") {
    return readTable(await withTrialColumns(await format.open(content, options), options), options);
  }
  return readOne(content, format, options);
}

function byPath(files: SourceFile[]): Files {
  return new Map(files.map((file) => [file.path, file]));
}

async function readFiles(list: SourceFile[], path: string, options: ReadOptions, warnings: string[]): Promise<Results> {
  const context = { files: byPath(list), options, warnings };
  const files = [...context.files.keys()];
  for (const format of FORMATS) {
    const trials = format.holds === "folder" ? await format.read(context) : [];
    if (trials.length > 0) return { ...resultsOf(format.name, trials, warnings), files };
  }
  const collection = emptyCollection(context);
  for (const file of list) if (!isSideFile(relative(path, file.path))) await collectAmongOthers(collection, file);
  return { ...finishCollection(collection, path, true), files };
}

async function readOne(
  content: Content,
  format: OutcomesFormat | TrajectoryFormat | TrialsFormat,
  options: ReadOptions,
): Promise<Results> {
  const { file } = content;
  const isTrajectory = format.holds === "trajectory";
  const ownFolder = format.holds === "trials" ? await format.folderOf?.(content) : undefined;
  const folder = isTrajectory ? dirname(file.path) : ownFolder;
  const beside = folder === undefined ? [] : await filesIn(folder, mayHoldResults);
  const collection = emptyCollection({ files: byPath(beside), options, warnings: [] });
  await collect(collection, content, format);
  const others = beside.filter((other) => isTrajectory && other.path !== file.path);
  for (const other of others.filter(({ path }) => OUTCOMES_NAME.test(basename(path)))) {
    await collectAmongOthers(collection, other, ({ holds }) => holds === "table" || holds === "outcomes");
  }
  const sideFiles = beside.map(({ path }) => path).filter(isSideFile);
  const files = [...collection.outcomes.map(({ path }) => path), ...collection.parts, ...sideFiles];
  return { ...finishCollection(collection, file.path, !isTrajectory), files };
}
