import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { TrialRow } from "../../analysis/rows.js";
import { boundaryAt } from "../../analysis/stats/looks.js";
import { isBuiltin } from "../../harness/models/builtin/variants.js";
import { resolveModel } from "../../harness/models/resolve.js";
import { InputError, suggest } from "../../lib/errors.js";
import { hashBytes } from "../../lib/hash.js";
import { type ExportedRun, exportedRunsIn } from "../../store/formats/exported-run.js";
import { type ReadOptions, type Results, readResults } from "../../store/formats/read.js";
import { blankRow } from "../../store/formats/results.js";
import { journalSize } from "../../store/journal/journal.js";
import type { RunNotes } from "../../store/journal/records.js";
import { journalPath } from "../../store/paths.js";
import { readRun, type StoredRun } from "../../store/stored-runs.js";
import { type RunOptions, settingsOf } from "../options.js";
import { armKey } from "../run/run-state.js";
import { commandEntries, fileEntries, runEntries } from "./provenance.js";
import { type Evidence, type Rerun, whyUnfinished } from "./run-notes.js";
import { trialNotices } from "./trial-notices.js";

/** Where rows came from, the caveats that go with them, and what it takes to get them again. */
export interface Provenance {
  source: string;
  notices: string[];
  facts: [name: string, value: string][];
  /** All of the source's arms in its own order, whichever of them a question is about. It fixes their colours. */
  arms?: { harness: string; model: string }[];
}

export interface SourceOptions extends RunOptions, Pick<ReadOptions, "columns" | "encoding"> {
  /** A file or folder that `import` reads, or else a stored run. No trial is run, and `model` selects rows. */
  from?: string;
}

/** What a run says of itself, whether it is stored or exported. Another tool's results say nothing. */
interface RunMetadata extends Omit<Evidence, "rows"> {
  seed: number;
  /** The arms that it planned, in order. */
  arms: { harness: string; model: string }[];
  /** The rerun that its gate already paid for. Without it, a rejected change could be accepted on a second reading. */
  rerun?: Rerun;
}

/** What a question needs of a source. Several sources that were joined have it too. */
export type SourceRows = RunMetadata & { rows: TrialRow[]; context: Provenance; stored?: StoredRun };

export type Source = SourceRows &
  ({ stored: StoredRun; results?: undefined } | { stored?: undefined; results: Results });

const MAX_WARNINGS = 10;

/** Results that were exported and read back keep builtin's caveat. */
function builtinNotices(rows: readonly TrialRow[]): string[] {
  const models = new Set(rows.map(({ model }) => model).filter((model) => isBuiltin(model)));
  return [...models].flatMap((model) => resolveModel(model, { retries: 0 }).notice ?? []);
}

function armsIn(rows: readonly { harness: string; model: string }[]): NonNullable<Provenance["arms"]> {
  const models = new Map<string, Set<string>>();
  for (const { harness, model } of rows) models.set(harness, (models.get(harness) ?? new Set<string>()).add(model));
  return [...models].flatMap(([harness, own]) => [...own].map((model) => ({ harness, model })));
}

export function runProvenance(run: StoredRun, rows: readonly TrialRow[], command: string | undefined): Provenance {
  const arms = armsIn(run.arms.length > 0 ? run.arms : run.rows);
  return {
    source: run.name,
    notices: [...builtinNotices(rows), ...(run.kind === "run" ? trialNotices(run.notes, rows) : [])],
    facts: [...commandEntries(command), ...runEntries(run, rows)],
    arms,
  };
}

/** Rows are stored as they finish. In a fixed order, the same results give the same report. */
export function inPlanOrder(rows: readonly TrialRow[], arms: readonly string[]): TrialRow[] {
  const sorted = rows.toSorted((a, b) => {
    if (a.task === b.task) return a.repeat - b.repeat;
    return a.task < b.task ? -1 : 1;
  });
  const byArm = new Map(arms.map((arm): [string, TrialRow[]] => [arm, []]));
  for (const row of sorted) byArm.get(armKey(row))?.push(row);
  return [...byArm.values()].flat();
}

function selectModels(rows: TrialRow[], wanted: readonly string[]): TrialRow[] {
  if (wanted.length === 0) return rows;
  const known = new Set<string>();
  for (const row of rows) known.add(row.model);
  const unknown = wanted.find((model) => !known.has(model));
  if (unknown !== undefined) throw new InputError(`No trial has the model "${unknown}". ${suggest(unknown, known)}`);
  return rows.filter((row) => wanted.includes(row.model));
}

/**
 * Reads `from` as a path, or else as a stored run. A run often has the name of a folder, such as its harness's, so a
 * path that holds no results falls back to the run.
 */
async function readFileOrRun(
  from: string,
  store: string,
  { columns, encoding }: SourceOptions,
): Promise<Results | StoredRun> {
  if (!existsSync(from)) return readRun(store, from);
  try {
    return await readResults(from, { columns, encoding });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return readRun(store, from).catch(() => Promise.reject(error));
  }
}

/** A run's name has at most 100 characters. Where the suffix would not fit, a hash stands for the end of the name. */
export function rerunName(run: string): string {
  const stem = run.length <= 94 ? run : `${[...run].slice(0, 40).join("")}-${hashBytes(run)}`;
  return `${stem}-rerun`;
}

export function rerunOf({ name, rows, notes }: StoredRun): Rerun {
  return { name, rows, unfinished: whyUnfinished(notes, rows.length) };
}

export async function readRerun(store: string, run: string): Promise<Rerun | undefined> {
  const name = rerunName(run);
  return journalSize(journalPath(store, name)) === 0 ? undefined : rerunOf(await readRun(store, name));
}

/**
 * Of several runs read together, only what makes a verdict harder is kept: the strictest look, every extension, and any
 * missing trials.
 */
export function strictestOf(runs: readonly Omit<Evidence, "rows">[]): Omit<Evidence, "rows"> {
  const zAt = ({ look, information }: RunNotes): number => (look ? boundaryAt(look, information ?? undefined) : 0);
  const [strictest] = runs.map(({ notes }) => notes).sort((a, b) => zAt(b) - zAt(a));
  const answers = runs.flatMap(({ notes }) => notes.answers ?? []).filter(({ outgrown }) => outgrown);
  const notes: RunNotes = {
    ...(strictest?.look && { look: strictest.look, information: strictest.information }),
    ...(answers.length > 0 && { answers }),
  };
  return { notes, unfinished: runs.find((run) => run.unfinished)?.unfinished ?? null };
}

function metadataOfExports(runs: readonly ExportedRun[], rows: readonly TrialRow[]): RunMetadata {
  const [only] = runs;
  const planned = new Set(only?.arms.map(armKey));
  // Rows that were added to an export are no part of its run's question.
  if (!only || runs.length > 1 || rows.some((row) => !planned.has(armKey(row))))
    return { ...strictestOf(runs), seed: 0, arms: [] };
  const { notes, unfinished, seed, arms, rerun } = only;
  if (!rerun) return { notes, unfinished, seed, arms };
  const fresh = rerun.trials.map(
    ([task, harness, model, repeat, passed, reward]): TrialRow => ({
      ...blankRow(task, harness, model),
      repeat,
      passed,
      reward,
    }),
  );
  return { notes, unfinished, seed, arms, rerun: { name: rerun.name, rows: fresh, unfinished: rerun.unfinished } };
}

/** The inverse of `metadataOfExports`. Null for results that no run of ours made. */
export function exportedRunOf({ context, rows, seed, arms, notes, unfinished, rerun }: Source): ExportedRun | null {
  if (arms.length === 0 && !notes.look && !notes.answers && !unfinished) return null;
  const run = { run: context.source, seed, arms, notes, unfinished };
  if (!rerun) return run;
  const models = new Set(rows.map((row) => row.model));
  const trials = rerun.rows
    .filter((row) => models.has(row.model))
    .map((row): NonNullable<ExportedRun["rerun"]>["trials"][number] => [
      row.task,
      row.harness,
      row.model,
      row.repeat,
      row.passed,
      row.reward,
    ]);
  return { ...run, rerun: { name: rerun.name, trials, unfinished: rerun.unfinished } };
}

function orderedRows(rows: TrialRow[], { arms }: RunMetadata): TrialRow[] {
  return arms.length > 0 ? inPlanOrder(rows, arms.map(armKey)) : rows;
}

/** The hash of a trial's harness, by which `import` keeps apart two harnesses that have one label. */
export function harnessHashOf({ stored }: Source, row: TrialRow): string | undefined {
  const own = stored?.arms.find(({ harness }) => harness === row.harness)?.harnessHash;
  return own ?? row.extra.harness_hash?.toString();
}

export function runNotices({ notes, unfinished }: Omit<Evidence, "rows">): string[] {
  return [...(unfinished ? [`Unfinished: ${unfinished}`] : []), ...(notes.notices ?? [])];
}

/** Results have planned arms only if they are the export of one of our runs. */
function exportNotices({ arms, notes }: RunMetadata, rows: readonly TrialRow[]): string[] {
  return arms.length > 0 ? trialNotices(notes, rows) : [];
}

/** A stored run as questions read it. With `models`, only their rows. */
export function sourceOfRun(run: StoredRun, models: readonly string[] = [], command?: string): Source {
  const { notes, settings, arms } = run;
  const metadata: RunMetadata =
    run.kind === "import"
      ? metadataOfExports(exportedRunsIn(settings), run.rows)
      : { notes, arms, seed: Number(settings.seed ?? 0), unfinished: whyUnfinished(notes, run.rows.length) };
  const rows = selectModels(orderedRows(run.rows, metadata), models);
  const context = runProvenance(run, rows, command);
  if (run.kind === "import") context.notices.push(...exportNotices(metadata, rows));
  context.notices.push(...runNotices(metadata));
  return { ...metadata, stored: run, rows, context };
}

/** Reads the rows that `from` names. It stores nothing. */
export async function readSource(from: string, options: SourceOptions = {}): Promise<Source> {
  if (Array.isArray(from))
    throw new InputError("This question reads one source. Only compare, gate and leaderboard take several.");
  const { store, model } = settingsOf(options);
  const results = await readFileOrRun(from, store, options);
  if ("kind" in results) {
    const source = sourceOfRun(results, model, options.command);
    if (existsSync(from))
      source.context.notices.push(`./${from} cannot be read as results, so this is the stored run.`);
    return results.kind === "run" ? { ...source, rerun: await readRerun(store, results.name) } : source;
  }
  const run = metadataOfExports(results.exportedRuns ?? [], results.rows);
  const rows = selectModels(orderedRows(results.rows, run), model);
  const facts = [...commandEntries(options.command), ...(await fileEntries(from, results.rows, rows))];
  const { warnings } = results;
  const more = warnings.length > MAX_WARNINGS ? [`And ${warnings.length - MAX_WARNINGS} more such warnings.`] : [];
  const notices = [
    ...builtinNotices(rows),
    ...exportNotices(run, rows),
    ...runNotices(run),
    ...warnings.slice(0, MAX_WARNINGS),
    ...more,
  ];
  return {
    ...run,
    results,
    rows,
    context: {
      source: basename(resolve(from)),
      notices,
      facts,
      arms: armsIn(run.arms.length > 0 ? run.arms : results.rows),
    },
  };
}
