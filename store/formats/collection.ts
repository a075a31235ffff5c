import { basename, dirname, relative, sep } from "node:path";
import { InputError } from "../../lib/errors.js";
import { DecodingError } from "../../lib/input/decoding.js";
import { type Content, contentOf } from "./content.js";
import { orWarn } from "./files/json.js";
import type { SourceFile } from "./files/source-file.js";
import type { Format, OutcomesFormat, ReadContext, TableFormat, TrajectoryFormat, TrialsFormat } from "./format.js";
import { FORMATS, formatOf } from "./registry.js";
import { type Results, resultsOf, type Trial, UNKNOWN_MODEL } from "./results.js";
import { findColumns, missingFields } from "./tables/columns.js";
import { type FileTrial, joinOutcomes, NO_LABEL, type OutcomeFile } from "./tables/outcomes.js";
import { readTable, type Table } from "./tables/table.js";
import { withTrialColumns } from "./tables/trial-columns.js";
import { joinSubmissions } from "./tools/swe-bench-submission.js";

/** Trajectories, trials and outcomes, gathered file by file. */
export interface Collection extends ReadContext {
  /** The names of the formats that gave trajectories or trials. */
  formats: Set<string>;
  trajectories: FileTrial[];
  /** Paths of the files that continue another, or hold its subagents. */
  parts: Set<string>;
  trials: Map<Format, Trial[]>;
  outcomes: OutcomeFile[];
}

export function emptyCollection(context: ReadContext): Collection {
  return { ...context, formats: new Set(), trajectories: [], parts: new Set(), trials: new Map(), outcomes: [] };
}

/** Adds what one file holds. Throws if the file is broken. */
export async function collect(
  into: Collection,
  content: Content,
  format: OutcomesFormat | TrajectoryFormat | TrialsFormat,
): Promise<void> {
  const { file } = content;
  if (format.holds === "outcomes") {
    into.outcomes.push({ format: format.name, path: file.path, ...(await format.read(content, into)) });
    return;
  }
  if (format.holds === "trajectory") {
    const { row, setup, parts = [] } = await format.read(content, into);
    for (const part of parts) into.parts.add(part);
    into.trajectories.push({ path: file.path, row, setup, details: detailsReader(file, format, into) });
  } else {
    const trials = into.trials.get(format) ?? [];
    for (const trial of await format.read(content, into)) trials.push(trial);
    into.trials.set(format, trials);
  }
  into.formats.add(format.name);
}

/** A function of its own, because a closure made beside the parsed file would keep that file in memory. */
function detailsReader(file: SourceFile, format: TrajectoryFormat, { files, options }: ReadContext): Trial["details"] {
  return async () => {
    const content = await contentOf(file, options);
    const { id, startedAt, testsPassed, testsFailed, events } = await format.read(content, {
      files,
      options,
      warnings: [],
    });
    return { id, startedAt, testsPassed, testsFailed, events };
  };
}

/** Adds a file that lies in a folder. One that is broken is named and skipped. */
export async function collectAmongOthers(
  into: Collection,
  file: SourceFile,
  wanted: (format: Format) => boolean = () => true,
): Promise<void> {
  const content = await orWarn(into.warnings, () => contentOf(file, into.options));
  const format = content && (await orWarn(into.warnings, () => formatOf(content)));
  if (!content || !format || format.holds === "folder" || !wanted(format)) return;
  if (format.holds === "table") await collectTable(into, content, format);
  else await orWarn(into.warnings, () => collect(into, content, format));
}

/** A table of something else is skipped. A bad value in a table of outcomes stops the reading, as it does elsewhere. */
async function collectTable(into: Collection, content: Content, format: TableFormat): Promise<void> {
  const { path } = content.file;
  const options = { ...into.options, harness: NO_LABEL, model: NO_LABEL };
  // Folders of trajectories hold other JSON too, such as predictions and settings.
  const isStray = /\.jsonl?(\.gz)?$/i.test(path) && !/(traj|outcome|result)[^\\/]*$/i.test(path);
  let table: Table;
  try {
    table = await format.open(content, options);
    if (isStray && missingFields(findColumns(table.headers, options, path), options).length > 0) return;
    table = await withTrialColumns(table, options);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    if (!isStray || error instanceof DecodingError) into.warnings.push(`Skipped: ${error.message}`);
    return;
  }
  const { rows, setups, warnings, details } = await readTable(table, options);
  into.warnings.push(...warnings);
  const trials = rows.map((row, index) => ({ row, setup: setups[index], details: () => details(index) }));
  const defaults = { harness: into.options.harness, model: into.options.model ?? UNKNOWN_MODEL };
  const name = basename(path).replace(/\.\w+(\.gz)?$/, "");
  into.outcomes.push({ format: table.format, path, folder: dirname(path), name, trials, defaults });
}

/** A trial that crashed before its agent was made records no model or set-up. It belongs with the nearest that do. */
function placeUnstarted(trajectories: FileTrial[]): void {
  const started = trajectories.filter(({ row }) => row.toolCalls !== null);
  for (const trial of trajectories) {
    if (trial.row.toolCalls !== null || trial.setup || trial.row.error === null) continue;
    const distance = (other: FileTrial): number => relative(trial.path, other.path).split(sep).length;
    const [nearest] = started
      .filter(({ row }) => row.harness === trial.row.harness && [UNKNOWN_MODEL, row.model].includes(trial.row.model))
      .sort((a, b) => distance(a) - distance(b));
    trial.setup = nearest?.setup;
    trial.row.model = nearest?.row.model ?? trial.row.model;
  }
}

/** `withoutTrajectory` says whether an outcome that has no trajectory is a trial too. */
export function finishCollection(from: Collection, path: string, withoutTrajectory: boolean): Results {
  const { warnings, formats } = from;
  const trajectories = from.trajectories.filter((trial) => !from.parts.has(trial.path));
  const outcomes = joinSubmissions(from.outcomes, trajectories, warnings);
  const alone = joinOutcomes(trajectories, outcomes, path, warnings);
  placeUnstarted(trajectories);
  const whole = FORMATS.filter((format) => format.holds === "trials").flatMap((format) => {
    const found = from.trials.get(format) ?? [];
    return format.distinct?.(found, warnings) ?? found;
  });
  const trials = [...trajectories, ...whole, ...(withoutTrajectory ? alone : [])];
  if (trials.length === 0) {
    // A list of formats would mislead where the file is in one of them, and the warning says why it gave no trial.
    if (from.outcomes.length > 0 && warnings.length > 0) throw new InputError(warnings.slice(0, 5).join("\n"));
    const expected = new Intl.ListFormat("en-GB").format(FORMATS.map(({ title }) => title));
    throw new InputError([`${path} holds no results. We read ${expected}.`, ...warnings.slice(0, 5)].join("\n"));
  }
  const unscored = trajectories.filter(({ row }) => row.passed === null && row.error === null).length;
  if (unscored > 0) {
    warnings.push(
      `Ungraded for lack of an outcome: ${unscored} of ${trajectories.length} trajectories. ` +
        "Outcomes are read from a table (outcomes.csv, with task and passed) or a SWE-bench report beside them.",
    );
  }
  if (formats.size === 0) for (const { format } of from.outcomes) formats.add(format);
  return resultsOf([...formats].join("+"), trials, [...new Set(warnings)]);
}
