import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { TrialRow } from "../analysis/rows.js";
import { InputError, suggest } from "../harness/errors.js";
import { isBuiltin } from "../harness/models/builtin/variants.js";
import { resolveModel } from "../harness/models/resolve.js";
import { changedModelNotices } from "./endpoints.js";
import { commandFacts, fileFacts, runFacts } from "./facts.js";
import { type ReadOptions, type Results, readResults } from "./formats/read.js";
import { type RunOptions, settingsOf } from "./options.js";
import { armKey } from "./run-state.js";
import { readRun, type StoredRun } from "./store/stored-runs.js";

/** Where rows came from, the caveats that go with them, and what it takes to get them again. */
export interface Provenance {
  source: string;
  notices: string[];
  facts: [name: string, value: string][];
  /** All of the source's arms in its own order, whichever of them a question is about. It fixes their colours. */
  arms?: { harness: string; model: string }[];
}

import { trialNotices } from "./trial-notices.js";

export interface SourceOptions extends RunOptions, Pick<ReadOptions, "columns"> {
  /** A file or folder that `import` reads, or else a stored run. No trial is run, and `model` selects rows. */
  from?: string;
}

export type Source = { rows: TrialRow[]; context: Provenance } & (
  | { stored: StoredRun; results?: undefined }
  | { stored?: undefined; results: Results }
);

const MOST_WARNINGS = 10;

/** Results that were exported and read back keep builtin's caveat. */
function builtinNotices(rows: readonly TrialRow[]): string[] {
  const models = new Set(rows.flatMap(({ model }) => (isBuiltin(model) ? model : [])));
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
    notices: [...builtinNotices(rows), ...changedModelNotices(run.notes), ...trialNotices(run, rows)],
    facts: [...commandFacts(command), ...runFacts(run, rows)],
    arms,
  };
}

/** Rows are stored as they finish. In a fixed order, the same results give the same report. */
export function inPlanOrder(rows: readonly TrialRow[], arms: readonly string[]): TrialRow[] {
  const sorted = rows.toSorted((a, b) => (a.task === b.task ? a.repeat - b.repeat : a.task < b.task ? -1 : 1));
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

/** A run is often named after a folder, such as its harness's, which must not hide it. */
async function readFileOrRun(
  from: string,
  store: string,
  columns: ReadOptions["columns"],
): Promise<Results | StoredRun> {
  if (!existsSync(from)) return readRun(store, from);
  try {
    return await readResults(from, { columns });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return readRun(store, from).catch(() => Promise.reject(error));
  }
}

/** Reads the rows that `from` names. It stores nothing. */
export async function readSource(from: string, options: SourceOptions = {}): Promise<Source> {
  const { store, model } = settingsOf(options);
  const results = await readFileOrRun(from, store, options.columns);
  if ("kind" in results) {
    const ordered = results.kind === "run" ? inPlanOrder(results.rows, results.arms.map(armKey)) : results.rows;
    const rows = selectModels(ordered, model);
    const context = runProvenance(results, rows, options.command);
    if (existsSync(from)) context.notices.push(`./${from} cannot be read as results, so this is the stored run.`);
    return { stored: results, rows, context };
  }
  const rows = selectModels(results.rows, model);
  const facts = [...commandFacts(options.command), ...(await fileFacts(from, results.rows, rows))];
  const { warnings } = results;
  const more = warnings.length > MOST_WARNINGS ? [`And ${warnings.length - MOST_WARNINGS} more such warnings.`] : [];
  const notices = [...builtinNotices(rows), ...warnings.slice(0, MOST_WARNINGS), ...more];
  return {
    results,
    rows,
    context: {
      source: basename(resolve(from)),
      notices,
      facts,
      arms: armsIn(results.rows),
    },
  };
}
