import { groupBy } from "../../lib/collections.js";
import { readEvidence } from "../../store/evidence.js";
import { readInputs, taskKey } from "../../store/journal/inputs.js";
import type { StoreView, ViewedRun } from "../../store/store-view.js";
import type { SourceTrial } from "../results/trajectories.js";
import { armKey } from "../run/run-state.js";
import { sharedOpening, type TrialText } from "./blinding.js";

/** Makes a function that reads what one of these trials did, with an instruction that is the same in every arm. */
export function trialReader(
  store: string,
  view: StoreView,
  run: ViewedRun,
  trials: readonly SourceTrial[],
): (trial: SourceTrial) => Promise<TrialText> {
  const tasks = readInputs(store, run.name, "tasks");
  const traced = trials.filter(({ trial }) => run.traced.has(trial));
  const byTask = groupBy(traced, ({ row }) => row.task);
  const openings = new Map<string, Promise<string>>();

  async function openingOf(task: string): Promise<string> {
    const oneOfEachArm = new Map(byTask.get(task)?.map(({ row, trial }) => [armKey(row), trial]));
    const details = await view.details(run.name, [...oneOfEachArm.values()]);
    return sharedOpening(Array.from(details.values(), ({ events }) => events).filter(({ length }) => length > 0));
  }

  function instructionOf({ task, taskHash }: SourceTrial["row"]): string | Promise<string> {
    const instruction = tasks[taskKey(task, taskHash)]?.instruction;
    if (instruction !== undefined) return instruction;
    const opening = openings.get(task) ?? openingOf(task);
    openings.set(task, opening);
    return opening;
  }

  return async ({ trial, row }) => ({
    instruction: await instructionOf(row),
    events: run.traced.has(trial) ? ((await view.details(run.name, [trial])).get(trial)?.events ?? []) : [],
    evidence: readEvidence(store, run.name, trial),
  });
}
