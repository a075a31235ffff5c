/** `--control-from`: a run buys only its treatments, and takes its control's trials from an earlier run. */

import { isTooMany, missingShareOfArm } from "../../analysis/compare/completeness.js";
import { PASSED } from "../../analysis/metric.js";
import type { Origin, TrialRow } from "../../analysis/rows.js";
import { groupBy } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { listed, percent, plural } from "../../lib/text/wording.js";
import { blankRow } from "../../store/formats/results.js";
import type { ArmRecord, ControlTrial, StoredControl } from "../../store/journal/records.js";
import { journalPath } from "../../store/paths.js";
import { readRun, type StoredRun } from "../../store/stored-runs.js";
import type { Observers } from "../options.js";
import type { Design } from "../questions/study.js";
import { type Evidence, whyUnfinished } from "../results/run-notes.js";
import type { SourceRows } from "../results/source.js";
import { changedModelNotices, describeMove, movedModels } from "../run/endpoints.js";
import { type Plan, warn } from "../run/plan.js";
import { armChanges, armRecord, requireSameControl } from "../run/resume.js";
import { armKey, type RunState, readState } from "../run/run-state.js";

export interface StoredControlOptions {
  /** A stored run whose trials of the control are reused. The answer is then provisional. */
  controlFrom?: string;
}

function refuseConflicts(plan: Plan, { noise, pilot }: { noise?: boolean; pilot?: number }): void {
  const conflicts = { "--noise": noise, "--pilot": pilot !== undefined, "--repeats auto": plan.autoRepeats };
  const [flag] = Object.entries(conflicts).find(([, isGiven]) => isGiven) ?? [];
  if (flag)
    throw new InputError(`${flag} needs fresh trials of the control, and --control-from runs none. Leave one out.`);
}

/** The stored arm that is the control: one with its hash, under whatever name, or else the one with its name. */
function matchingArm(wanted: ArmRecord, run: string, { arms }: RunState): ArmRecord {
  const onModel = [...arms.values()].filter(({ model }) => model === wanted.model);
  const namesake = onModel.find(({ harness }) => harness === wanted.harness);
  const equal = [namesake, ...onModel].find((arm) => arm?.harnessHash === wanted.harnessHash);
  const found = equal ?? namesake;
  if (found) return found;
  const held = listed([...arms.values()].map(({ harness, model }) => `${harness} on ${model}`));
  throw new InputError(`The run "${run}" has no trials of ${wanted.harness} on ${wanted.model}. It has ${held}.`);
}

/** Why these trials, by task, could give no verdict on the plan's tasks. */
function gapsIn(byTask: ReadonlyMap<string, TrialRow[]>, { notes, rows }: StoredRun, { tasks }: Plan): string[] {
  if (whyUnfinished(notes, rows.length)) return ["it is unfinished"];
  const lacking = tasks.map(({ name }) => name).filter((name) => !byTask.has(name));
  if (lacking.length > 0) return [`it has no trials of ${listed(lacking.sort())}`];
  const ungraded = missingShareOfArm([...byTask.values()], PASSED);
  return isTooMany(ungraded) ? [`${percent(ungraded)} of the control's trials are ungraded`] : [];
}

/** A resumed run keeps the trials that it copied, so that its control does not grow unnoticed. */
function copyTrials(byTask: ReadonlyMap<string, TrialRow[]>, earlier: readonly ControlTrial[] = []): ControlTrial[] {
  const copied = new Set(earlier.map(([task]) => task));
  const rows = [...byTask.values()].flat().filter((row) => !copied.has(row.task));
  const trials = rows.map(
    (row): ControlTrial => [
      row.task,
      row.repeat,
      row.passed,
      row.reward,
      row.tokens,
      row.costUsd,
      row.seconds,
      row.toolCalls,
    ],
  );
  return [...earlier, ...trials.sort((a, b) => a[1] - b[1])];
}

/**
 * The design without its first arm, the control, whose trials come from `controlFrom`. Throws unless the harness and the
 * model are as they were there. `declarePlan` checks the tasks, the sandbox and the images.
 */
export async function withStoredControl<Finding>(
  design: Design<Finding>,
  options: StoredControlOptions & Observers & { noise?: boolean; pilot?: number },
): Promise<Design<Finding>> {
  const { controlFrom: run } = options;
  const { plan } = design;
  const [control, ...arms] = plan.arms;
  if (run === undefined || !control) return design;
  refuseConflicts(plan, options);
  const { store, sameModel } = plan.settings;
  const stored = await readRun(store, run);
  const state = await readState(journalPath(store, run));
  if (!state.header)
    throw new InputError(`The run "${run}" was imported or has lost its journal, so its hashes cannot be checked.`);
  const wanted = armRecord(control, plan);
  const found = matchingArm(wanted, run, state);
  const names = new Set(plan.tasks.map(({ name }) => name));
  const byTask = groupBy(stored.rows, (row) =>
    armKey(row) === armKey(found) && names.has(row.task) ? row.task : null,
  );
  const called = [control.model, ...Object.keys(wanted.roleModels ?? {}).map(plan.sourceOf)];
  requireSameControl(run, [
    ...armChanges({ ...wanted, harness: found.harness }, { arms: new Map([[armKey(found), found]]) }),
    ...(sameModel ? [] : movedModels(state.notes, called).map(describeMove)),
    ...gapsIn(byTask, stored, plan),
  ]);
  const { harness, model } = wanted;
  const trials = copyTrials(byTask, plan.state.notes.storedControl?.trials);
  const storedControl: StoredControl = { run, harness, model, trials };
  const count = plural(trials.filter(([task]) => names.has(task)).length, "trial");
  const notice = `The control is not run: its ${count} come from the run ${run}, so the answer is provisional.`;
  warn(options, notice);
  return {
    ...design,
    plan: {
      ...plan,
      arms,
      models: plan.models.filter((source) => arms.some((arm) => arm.model === source)),
      storedControl: { run, harness, model, state },
      notices: [...plan.notices, notice, ...changedModelNotices(state.notes)],
    },
    notes: { ...design.notes, storedControl },
    // A forecast assumes equal, interleaved arms.
    forecast: undefined,
    analyse: (bought) =>
      design.analyse({ ...bought, evidence: async (part) => withControlRows(await bought.evidence(part)) }),
  };
}

/** The evidence with the trials of its stored control, if it has one, on the tasks that its own trials are of. */
export function withControlRows<Found extends Pick<Evidence, "rows" | "notes">>(evidence: Found): Found {
  const { storedControl } = evidence.notes;
  if (!storedControl) return evidence;
  const { run, harness, model, trials } = storedControl;
  const ownRows = new Map(evidence.rows.map((row) => [row.task, row]));
  const origin: Origin = { source: run, hasEveryRepeat: true };
  const rows = trials.flatMap(([task, repeat, passed, reward, tokens, costUsd, seconds, toolCalls]): TrialRow[] => {
    const own = ownRows.get(task);
    if (!own) return [];
    const { category, split, taskHash } = own;
    const outcome = { repeat, passed, reward, tokens, costUsd, seconds, toolCalls };
    return [{ ...blankRow(task, harness, model), category, split, taskHash, ...outcome, origin }];
  });
  return { ...evidence, rows: rows.concat(evidence.rows) };
}

/** A source in which its stored control, if it has one, is an arm like the others. */
export function withControlArm(source: SourceRows): SourceRows {
  const { storedControl } = source.notes;
  if (!storedControl) return source;
  const arms = [{ harness: storedControl.harness, model: storedControl.model }, ...source.arms];
  return { ...withControlRows(source), arms, context: { ...source.context, arms } };
}
