import { basename, join, relative, resolve, sep } from "node:path";
import type { TrialRow } from "../../../analysis/rows.js";
import { isWithin } from "../../../lib/paths.js";
import { extraOf, listSome, type Trial, withFallback } from "../results.js";
import { discardedScores, isInfrastructureException, markUngraded } from "../tools/infrastructure-errors.js";

/** The placeholder for a label that an outcomes file lacks, until a trajectory or a default gives it. */
export const NO_LABEL = "\0";

export type FileTrial = Trial & { path: string };

/** A table or a SWE-bench report. It gives the outcomes of the trajectories in `folder` and below. */
export interface OutcomeFile {
  format: string;
  path: string;
  /** Where its trajectories are. It is the file's own folder, except in a SWE-bench submission. */
  folder: string;
  /** Set where the file tells only part of a run: the outcome of one task, or which tasks passed. */
  partial?: "one-task" | "no-failures";
  /** The harness that the file's name suggests. */
  name: string;
  trials: Trial[];
  /** For rows that have no label and no trajectory. */
  defaults: { harness: string | undefined; model: string };
}

const FILE_COLUMN = /^(file|file_?name|path|traj(ectory)?(_file|_path)?)$/i;

/**
 * Gives trajectories their outcomes, in place, and returns the outcomes that have no trajectory. Where a row could
 * mean several trajectories it takes none: a wrong outcome is worse than a missing one.
 */
export function joinOutcomes(
  trajectories: FileTrial[],
  sources: OutcomeFile[],
  root: string,
  warnings: string[],
): Trial[] {
  const discarded: TrialRow[] = [];
  const joined = new Set<FileTrial>();
  const covered = new Set<string>();
  const unmatched: Trial[] = [];
  // The deepest file takes precedence. Within a folder a table, which has more detail, comes before a report.
  const rank = ({ folder, format }: OutcomeFile): number =>
    resolve(folder).split(sep).length * 2 + Number(format !== "swe-bench");
  for (const source of sources.toSorted((a, b) => rank(b) - rank(a))) {
    const { folder } = source;
    const inScope = trajectories.filter(({ path }) => isWithin(path, folder));
    const find = finder(inScope, source);
    const defaults = {
      harness: onlyLabel(inScope, "harness") ?? source.defaults.harness ?? nameAmong(sources, source, root),
      model: onlyLabel(inScope, "model") ?? source.defaults.model,
    };
    const unclear: string[] = [];
    const coveredKeys: string[] = [];
    const firstUnmatched = unmatched.length;
    for (const outcome of source.trials) {
      const found = find(outcome.row);
      const free = found.filter((trial) => !joined.has(trial));
      const [match] = free;
      if (match && free.length === 1) {
        joined.add(match);
        // An outage leaves an empty patch, which the report then lists as a failure.
        const isCutShort = outcome.row.passed === false && isCutShortByInfrastructure(match.row);
        const { error } = match.row;
        match.row = merged(outcome.row, match.row);
        match.setup ??= outcome.setup;
        if (isCutShort) {
          match.row.error = error;
          markUngraded(match.row);
          discarded.push(match.row);
        }
        continue;
      }
      if (match) unclear.push(outcome.row.task);
      const row = { ...outcome.row, ...labels(outcome.row, defaults) };
      const key = JSON.stringify([folder, row.task, row.harness, row.model]);
      const isCovered = found.length > 0 && !match && found.every((trial) => covered.has(trial.path));
      if (!isCovered && !covered.has(key)) unmatched.push({ ...outcome, row });
      if (inScope.length > 0) coveredKeys.push(key);
    }
    for (const trial of unmatched.slice(firstUnmatched)) {
      const { harness, model } = trial.row;
      trial.setup ??= inScope.find(({ row }) => row.harness === harness && row.model === model)?.setup;
    }
    for (const key of [...coveredKeys, ...[...joined].map(({ path }) => path)]) covered.add(key);
    if (unclear.length > 0) {
      warnings.push(
        `${source.path}: several trajectories fit ${listSome([...new Set(unclear)])}, so they stay ungraded. ` +
          'Keep each run in its own folder with its outcomes, or name the trajectories in a "file" column.',
      );
    }
  }
  warnings.push(...discardedScores(discarded));
  return unmatched;
}

/** An error before the model's first reply, such as an image that cannot be pulled, is never the agent's doing. */
function isCutShortByInfrastructure({ passed, error, toolCalls }: TrialRow): boolean {
  return passed === null && error !== null && (toolCalls === null || isInfrastructureException(error));
}

/** Two files of one name that have a task in common are two runs, as old/results.csv and new/results.csv are. */
function nameAmong(sources: OutcomeFile[], source: OutcomeFile, root: string): string {
  const { folder } = source;
  const tasks = new Set(source.trials.map(({ row }) => row.task));
  const isAmbiguous = sources.some(
    (other) =>
      other.name === source.name &&
      other.defaults.model === source.defaults.model &&
      other.folder !== folder &&
      other.trials.some(({ row }) => tasks.has(row.task)),
  );
  return isAmbiguous ? join(relative(root, folder), source.name).replaceAll(sep, "/") : source.name;
}

function finder(trials: FileTrial[], source: OutcomeFile): (row: TrialRow) => FileTrial[] {
  const plain = (path: string): string => path.replace(/\.gz$/, "");
  const byKey = new Map<string, FileTrial[]>();
  for (const trial of trials) {
    for (const key of [`path ${plain(trial.path)}`, `name ${plain(basename(trial.path))}`, `task ${trial.row.task}`]) {
      byKey.set(key, [...(byKey.get(key) ?? []), trial]);
    }
  }
  const { folder } = source;
  return (row) => {
    const named = Object.entries(row.extra).find(([header]) => FILE_COLUMN.test(header))?.[1];
    const file = typeof named === "string" ? plain(named.replaceAll("\\", "/")) : "";
    const exact = file && byKey.get(`path ${join(folder, file)}`);
    if (exact) return exact;
    let found = (file && byKey.get(`name ${basename(file)}`)) || byKey.get(`task ${row.task}`) || [];
    // A row that names another file is another trial of the same task.
    if (/\.json$/.test(file) && !byKey.has(`name ${basename(file)}`)) return [];
    const harness = row.harness === NO_LABEL ? (source.defaults.harness ?? source.name) : row.harness;
    const clues = [
      (trial: FileTrial) => trial.row.harness === harness || relative(folder, trial.path).split(sep)[0] === harness,
      (trial: FileTrial) => trial.row.model === row.model || trial.row.model.endsWith(`/${row.model}`),
    ];
    for (const clue of clues) if (found.some(clue)) found = found.filter(clue);
    return found;
  };
}

function labels(row: TrialRow, fallback: Pick<TrialRow, "harness" | "model">): Pick<TrialRow, "harness" | "model"> {
  return {
    harness: row.harness === NO_LABEL ? fallback.harness : row.harness,
    model: row.model === NO_LABEL ? fallback.model : row.model,
  };
}

/** The outcome's values win, except for the stop reason, which the trajectory has already mapped to our names. */
function merged(outcome: TrialRow, seen: TrialRow): TrialRow {
  return {
    ...withFallback(outcome, seen),
    ...labels(outcome, seen),
    stopReason: seen.stopReason ?? outcome.stopReason,
    extra: extraOf(Object.entries({ ...seen.extra, ...outcome.extra }).filter(([header]) => !FILE_COLUMN.test(header))),
  };
}

function onlyLabel(trials: Trial[], label: "harness" | "model"): string | undefined {
  const first = trials[0]?.row[label];
  return trials.every(({ row }) => row[label] === first) ? first : undefined;
}
