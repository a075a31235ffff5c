import { createHash } from "node:crypto";
import type { TrialRow } from "../../analysis/rows.js";
import { InputError } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import { type ArmSetup, labelArms, setupKey } from "../formats/arm-labels.js";
import { type ExportedRun, exportedRunsIn } from "../formats/exported-run.js";
import type { Results } from "../formats/results.js";
import { journalSize } from "../journal/journal.js";
import { journalPath } from "../paths.js";
import { eventCells, rowCells } from "./cells.js";
import type { Connection } from "./connection.js";
import { inTransaction, withDatabase } from "./database.js";
import { readRows, through } from "./read-runs.js";
import { withWriters } from "./table-writer.js";

export interface ImportTarget {
  name: string;
  /** The user chose the name. Otherwise it may be changed to keep two sources apart. */
  chosen: boolean;
  /** The source's absolute path. */
  source: string;
}

export interface Imported {
  run: string;
  /** In the run now. */
  trials: number;
  added: number;
  /** All of them, the reader's included. */
  warnings: string[];
}

interface Existing {
  run: string;
  kind: string;
  source: string | null;
  fingerprint: string | null;
  /** A JSON list of the set-ups that its arms have. Runs from earlier releases have none. */
  setups: string | null;
}

class Conflict extends InputError {}

function fingerprintOf(rows: readonly TrialRow[]): string {
  const hash = createHash("sha256");
  for (const row of rows) hash.update(JSON.stringify(Object.values(row)));
  return hash.digest("hex").slice(0, 16);
}

/** What an analysis would read of a row, as the store keeps it: counts are whole there. */
function outcomeOf(row: TrialRow): string {
  const counts = [row.tokens, row.toolCalls].map((count) => count && Math.round(count));
  const labels = [row.category, row.split].map((label) => label?.toWellFormed());
  return JSON.stringify([row.passed, row.reward, row.costUsd, row.seconds, counts, labels, row.extra]);
}

/** Whether a run holds an agent's trials from a table or an earlier release, which recorded no set-up. */
function armsWithoutSetup(rows: readonly TrialRow[], setups: readonly ArmSetup[]): (arm: ArmSetup) => boolean {
  const arms = new Set(rows.map(({ harness, model }) => JSON.stringify([harness, model])));
  for (const { label, model } of setups) arms.delete(JSON.stringify([label, model]));
  return ({ name, model }) => arms.has(JSON.stringify([name, model]));
}

/** Adds the trials that the run lacks. A trial is known by its id in its source, or else by its labels and repeat. */
async function addTrials(
  db: Connection,
  run: string,
  results: Results,
  earlier: ArmSetup[],
): Promise<Imported & { setups: ArmSetup[] }> {
  const stored = await readRows(through(db), run);
  const arms = labelArms(results.setups, earlier);
  const hasNoSetup = armsWithoutSetup(stored.rows, earlier);
  const warnings = new Set(arms.warnings);
  const known = new Map(stored.rows.map((row, index) => [stored.trials[index], outcomeOf(row)]));
  const withOwnId = new Set<string>();
  let added = 0;
  await withWriters(db, ["attempts", "attempt_events"], async (tables) => {
    for (const [index, read] of results.rows.entries()) {
      const arm = results.setups[index];
      const row = arm ? { ...read, harness: arms.labels.get(arm) ?? read.harness } : read;
      if (arm && row.harness !== arm.name && hasNoSetup(arm)) {
        throw new Conflict(
          `The run "${run}" holds "${arm.name}" with no record of its version, and these results have several. ` +
            "Nothing was imported. Choose another --name.",
        );
      }
      const { id, startedAt, testsPassed, testsFailed, events } = await results.details(index);
      const labels = [run, row.task, row.harness, row.model];
      let trial = hashJson([...labels, id ?? row.repeat]);
      // A source may give one id to every repeat.
      if (withOwnId.has(trial)) trial = hashJson([...labels, id, row.repeat]);
      else if (id !== null) withOwnId.add(trial);
      const before = known.get(trial);
      if (before === outcomeOf(row)) continue;
      if (before !== undefined) {
        const which = `"${row.harness}" on "${row.task}", repeat ${row.repeat}`;
        throw new Conflict(
          `The run "${run}" holds another result for ${which}. Nothing was imported. Choose another --name.`,
        );
      }
      if (arm && hasNoSetup(arm)) {
        warnings.add(
          `The run "${run}" has no record of the version of "${arm.name}", and the new trials join that arm. ` +
            "To have versions compared, import all the sources under a new --name.",
        );
      }
      const counts = { tests_passed: testsPassed, tests_failed: testsFailed };
      tables.attempts.add(Object.assign(rowCells(row), { run, trial, attempt: 1, started_at: startedAt }, counts));
      let step = 0;
      for (const [at, event] of events.entries()) {
        if (event.kind === "model_call") step++;
        tables.attempt_events.add({ run, trial, attempt: 1, seq: at + 1, step, ...eventCells(event) });
      }
      added++;
    }
  });
  // The reader named the arms as if the run were empty.
  const superseded = labelArms(results.setups).warnings;
  const labelled = [...arms.labels].map(([arm, label]) => ({ ...arm, label }));
  const setups = new Map([...earlier, ...labelled].map((arm) => [setupKey(arm), arm]));
  return {
    run,
    trials: known.size + added,
    added,
    warnings: [...results.warnings.filter((warning) => !superseded.includes(warning)), ...warnings],
    setups: [...setups.values()],
  };
}

/** The notes of the exports that a run is made from. A later export of the same run replaces the earlier one's. */
async function exportedRunsOf(db: Connection, run: string, results: Results): Promise<ExportedRun[] | undefined> {
  const [[settings = "{}"] = []] = (
    await db.runAndReadAll("SELECT settings FROM runs WHERE run = $1", [run])
  ).getRows();
  const all = [...exportedRunsIn(JSON.parse(String(settings))), ...(results.exportedRuns ?? [])];
  return all.length > 0 ? [...new Map(all.map((one) => [one.run, one])).values()] : undefined;
}

/** Stores results whole or not at all. The same results again add nothing, and a source that has grown adds the rest. */
export function storeImport(store: string, results: Results, target: ImportTarget): Promise<Imported> {
  const fingerprint = fingerprintOf(results.rows);
  return withDatabase(store, "write", async (db) => {
    const sql = `SELECT run, kind, settings->>'source' AS source, settings->>'fingerprint' AS fingerprint,
      settings->>'setups' AS setups FROM runs`;
    const runs = (await db.runAndReadAll(sql)).getRowObjects() as unknown as Existing[];
    const importInto = (run: string): Promise<Imported> =>
      inTransaction(db, async () => {
        const earlier: ArmSetup[] = JSON.parse(runs.find((one) => one.run === run)?.setups ?? "[]");
        const { setups, ...imported } = await addTrials(db, run, results, earlier);
        const exportedRuns = await exportedRunsOf(db, run, results);
        const settings = JSON.stringify({
          source: target.source,
          format: results.format,
          fingerprint,
          setups,
          exportedRuns,
        });
        await db.run("DELETE FROM runs WHERE run = $1", [run]);
        await db.run("INSERT INTO runs VALUES ($1, 'import', $2, $3, NULL)", [run, new Date().toISOString(), settings]);
        return imported;
      });
    const sameName = runs.find(({ run }) => run === target.name);
    const isRun = sameName?.kind === "run" || journalSize(journalPath(store, target.name)) > 0;
    if (target.chosen) {
      if (isRun)
        throw new InputError(`"${target.name}" is a run of trials, and cannot take imports. Choose another --name.`);
      return importInto(target.name);
    }
    const sameContent = runs.find((one) => one.fingerprint === fingerprint);
    if (sameContent) return importInto(sameContent.run);
    const suffixedName = `${target.name}-${fingerprint.slice(0, 6)}`;
    if (isRun || (sameName && sameName.source !== target.source)) return importInto(suffixedName);
    return importInto(target.name).catch((error: unknown) =>
      error instanceof Conflict ? importInto(suffixedName) : Promise.reject(error),
    );
  });
}
