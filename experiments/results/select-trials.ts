import { existsSync } from "node:fs";
import { isNamed, labelArms } from "../../analysis/compare/arm-labels.js";
import { inNaturalOrder } from "../../lib/collections.js";
import { InputError, suggest } from "../../lib/errors.js";
import { listed } from "../../lib/text/wording.js";
import type { StoredRun } from "../../store/run.js";
import type { StoreView, ViewedRun } from "../../store/store-view.js";
import { armKey } from "../run/run-state.js";
import type { SourceTrial } from "./trajectories.js";

export interface TrialSelection {
  task?: string;
  /** Harnesses, or HARNESS@MODEL. */
  arm?: string | string[];
  repeat?: number;
  /** Trials' ids. */
  trial?: string | string[];
}

/** For a command that takes no file of results where others do. */
export function findStoredRun(view: StoreView, name: string): Promise<ViewedRun> {
  return view.run(name).catch((error: unknown) => {
    if (!(error instanceof InputError && existsSync(name))) throw error;
    throw new InputError(`This command reads a stored run, so import ${name} first. ${error.message}`);
  });
}

/** Keeps the trials that match any of the names, and refuses a name that matches none. */
function narrowed(
  trials: SourceTrial[],
  names: readonly string[],
  matches: (trial: SourceTrial, name: string) => boolean,
  refusal: (name: string) => string,
): SourceTrial[] {
  const unknown = names.find((name) => !trials.some((trial) => matches(trial, name)));
  if (unknown !== undefined) throw new InputError(refusal(unknown));
  return names.length === 0 ? trials : trials.filter((trial) => names.some((name) => matches(trial, name)));
}

/** A run's trials that match, by task and repeat. Arms are in the order in which they were named, or else in the run's. */
export function selectTrials(run: StoredRun, { task, arm = [], repeat, trial = [] }: TrialSelection): SourceTrial[] {
  const all = run.rows.map((row, index) => ({ row, index, trial: run.trials[index] ?? "" }));
  const arms = [arm].flat();
  const none = `The run "${run.name}" has no ended trial`;
  const ofTask = narrowed(
    all,
    task === undefined ? [] : [task],
    ({ row }, name) => row.task === name,
    (name) => `${none} of the task "${name}". ${suggest(name, new Set(run.rows.map((row) => row.task)))}`,
  );
  const ofArms = narrowed(
    ofTask,
    arms,
    ({ row }, name) => isNamed(row, name),
    (name) => `${none} of the arm "${name}". ${suggest(name, new Set(labelArms(ofTask.map(({ row }) => row))))}`,
  );
  const ofRepeat = narrowed(
    ofArms,
    repeat === undefined ? [] : [String(repeat)],
    ({ row }, name) => String(row.repeat) === name,
    (name) => `${none} of repeat ${name}. It has ${listed([...new Set(ofArms.map(({ row }) => String(row.repeat)))])}.`,
  );
  const selected = narrowed(
    ofRepeat,
    [trial].flat(),
    (one, id) => one.trial === id,
    (id) =>
      `${none} "${id}"${ofRepeat === all ? "" : " among those selected"}. ${suggest(
        id,
        ofRepeat.map((one) => one.trial),
      )}`,
  );
  const planned = run.arms.map(armKey);
  const named = ({ row }: SourceTrial): number => arms.findIndex((name) => isNamed(row, name));
  return selected.sort(
    (a, b) =>
      inNaturalOrder(a.row.task, b.row.task) ||
      a.row.repeat - b.row.repeat ||
      named(a) - named(b) ||
      planned.indexOf(armKey(a.row)) - planned.indexOf(armKey(b.row)) ||
      inNaturalOrder(armKey(a.row), armKey(b.row)),
  );
}
