import { basename, relative, sep } from "node:path";
import { InputError } from "../../lib/errors.js";
import { DecodingError } from "../../lib/input/decoding.js";
import { readAtif } from "./atif/read.js";
import { orWarn, readJson } from "./files/json.js";
import type { Files, SourceFile } from "./files/source-file.js";
import { type Identified, identify } from "./identify.js";
import { blankDetails, type ReadOptions, type Results, resultsOf, type Trial, UNKNOWN_MODEL } from "./results.js";
import { findColumns } from "./tables/columns.js";
import { type FileTrial, joinOutcomes, NO_LABEL, type OutcomeFile } from "./tables/outcomes.js";
import { readTable, type Table } from "./tables/table.js";
import { type InspectTrial, readInspectJson, readInspectZip } from "./tools/inspect.js";
import { readMiniSweAgent } from "./tools/mini-swe-agent.js";
import { readSweBenchReport, sweBenchLabels } from "./tools/swe-bench.js";
import { distinctTerminalBenchTrials, readTerminalBench, type TerminalBenchTrial } from "./tools/terminal-bench.js";
import type { Trajectory } from "./trajectory.js";

/** Trajectories, logs and outcomes, gathered file by file. */
export interface Collection {
  files: Files;
  options: ReadOptions;
  warnings: string[];
  formats: Set<string>;
  trajectories: FileTrial[];
  /** Paths of the files that continue another, or hold its subagents. */
  parts: Set<string>;
  samples: Map<string, InspectTrial>;
  terminalBench: TerminalBenchTrial[];
  outcomes: OutcomeFile[];
}

export function emptyCollection(files: Files, options: ReadOptions, warnings: string[]): Collection {
  const gathered = { trajectories: [], parts: new Set<string>(), samples: new Map(), terminalBench: [], outcomes: [] };
  return { files, options, warnings, formats: new Set(), ...gathered };
}

/** Adds a trajectory, a log or a report. Throws if the file is broken. */
export async function collect(into: Collection, file: SourceFile, found: Identified): Promise<void> {
  const { files, options, warnings } = into;
  if (found.kind === "atif") {
    const trajectory = await readAtif(file, files, warnings, options, found.value);
    for (const part of trajectory.parts) into.parts.add(part);
    into.trajectories.push(lazyTrial(file, trajectory, into, rereadAtif));
    into.formats.add("atif");
  } else if (found.kind === "mini-swe-agent") {
    into.trajectories.push(lazyTrial(file, readMiniSweAgent(found.value, file.path, options), into, rereadMini));
    into.formats.add("mini-swe-agent");
  } else if (found.kind === "terminal-bench") {
    for (const trial of await readTerminalBench(file, found.value, files, options)) into.terminalBench.push(trial);
    into.formats.add("terminal-bench");
  } else if (found.kind === "swe-bench") {
    const rows = readSweBenchReport(found.value, file.path, NO_LABEL, warnings);
    const named = sweBenchLabels(file.path);
    const defaults = { harness: options.harness, model: options.model ?? named.model };
    const trials = rows.map((row) => ({ row, details: async () => blankDetails() }));
    into.outcomes.push({ format: "swe-bench", path: file.path, name: named.harness, trials, defaults });
  } else if (found.kind === "inspect" || found.kind === "inspect-json") {
    const trials = await ("members" in found
      ? readInspectZip(found.members, file.path, options, warnings)
      : readInspectJson(found.value, file.path, options, warnings));
    // Logs are named by their time, so a retry's sample replaces the earlier one.
    for (const trial of trials) into.samples.set(trial.key, trial);
    into.formats.add("inspect");
  }
}

type Reread = (file: SourceFile, from: Collection) => Promise<Trajectory>;
const rereadAtif: Reread = (file, { files, options }) => readAtif(file, files, [], options);
const rereadMini: Reread = async (file, { options }) => readMiniSweAgent(await readJson(file), file.path, options);

/** A function of its own, because a closure made beside the parsed file would keep that file in memory. */
function lazyTrial(file: SourceFile, { row, setup }: Trajectory, from: Collection, reread: Reread): FileTrial {
  const details: Trial["details"] = async () => {
    const { id, startedAt, testsPassed, testsFailed, events } = await reread(file, from);
    return { id, startedAt, testsPassed, testsFailed, events };
  };
  return { path: file.path, row, setup, details };
}

/**
 * Adds a file that lies in a folder. One that is broken, or a table of something else, is named and skipped. A bad
 * value in a table of outcomes stops the reading, as it does in a table on its own.
 */
export async function collectAmongOthers(
  into: Collection,
  file: SourceFile,
  wanted: (kind: Identified["kind"]) => boolean = () => true,
): Promise<void> {
  const found = await orWarn(into.warnings, () => identify(file, into.options));
  if (!found || !wanted(found.kind)) return;
  if (found.kind !== "table") {
    await orWarn(into.warnings, () => collect(into, file, found));
    return;
  }
  const options = { ...into.options, harness: NO_LABEL, model: NO_LABEL };
  // Folders of trajectories hold other JSON too, such as predictions and settings.
  const isStray = /\.jsonl?(\.gz)?$/i.test(file.path) && !/(traj|outcome|result)[^\\/]*$/i.test(file.path);
  const table = await openOutcomes(found.open, file, options).catch((error: unknown) => {
    if (!(error instanceof InputError)) throw error;
    if (!isStray || error instanceof DecodingError) into.warnings.push(`Skipped: ${error.message}`);
  });
  if (!table) return;
  const { format, rows, setups, warnings, details } = await readTable(table, options);
  into.warnings.push(...warnings);
  const trials = rows.map((row, index) => ({ row, setup: setups[index], details: () => details(index) }));
  const defaults = { harness: into.options.harness, model: into.options.model ?? UNKNOWN_MODEL };
  const name = basename(file.path).replace(/\.\w+(\.gz)?$/, "");
  into.outcomes.push({ format, path: file.path, name, trials, defaults });
}

async function openOutcomes(
  open: (options: ReadOptions) => Promise<Table>,
  file: SourceFile,
  options: ReadOptions,
): Promise<Table> {
  const table = await open(options);
  findColumns(table.headers, options, file.path);
  return table;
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
  const alone = joinOutcomes(trajectories, from.outcomes, path, warnings);
  placeUnstarted(trajectories);
  const terminalBench = distinctTerminalBenchTrials(from.terminalBench, warnings);
  const trials = [...trajectories, ...from.samples.values(), ...terminalBench, ...(withoutTrajectory ? alone : [])];
  if (trials.length === 0) {
    const expected =
      "Harbor jobs, Terminal-Bench runs, outcome tables, SWE-bench reports, Inspect logs, or mini-swe-agent or ATIF trajectories";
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
