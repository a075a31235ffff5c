import { InputError } from "../../lib/errors.js";
import { journalPath } from "../../store/paths.js";
import { viewStore } from "../../store/store-view.js";
import { loadHarnesses } from "../harnesses.js";
import { type RunOptions, settingsOf } from "../options.js";
import { executeDesign, required, type Study } from "../questions/study.js";
import { selectTrials, type TrialSelection } from "../results/select-trials.js";
import { rerunName } from "../results/source.js";
import { findFolderOf, findHarnessOf, sandboxSettingsOf } from "./inputs.js";
import { type Plan, planRun, warn } from "./plan.js";
import { changesSince } from "./resume.js";
import { armKey, protocolsOf, type RunState, readState } from "./run-state.js";

/** The options of `rerunTask`. The run's own seed, forking, arms and models replace those given. */
export interface RerunOptions extends RunOptions, TrialSelection {
  run: string;
  /** Where to find a harness of which the run has no copy. */
  harness?: string | string[];
}

/** A model's address can hold a secret, so a run stores only a hash of it. */
function withAddressAdvice(error: unknown, { notes }: RunState, { baseUrl }: RerunOptions): unknown {
  const isAboutAddress = error instanceof InputError && error.message.includes("--base-url");
  if (!isAboutAddress || baseUrl !== undefined || !notes.endpoints) return error;
  return new InputError(`A run does not store its model's address or key. Give them again. ${error.message}`);
}

/** Plans the selected arms on the task, and refuses if anything but the task's image is not as it was. */
async function planRerun(options: RerunOptions, original: RunState, task: string, arms: Set<string>): Promise<Plan> {
  const { run } = options;
  const { header } = original;
  const taskRecord = original.tasks.get(task);
  const given = settingsOf(options);
  const { store } = given;
  if (!header || !taskRecord)
    throw new InputError(`The run "${run}" was imported or has lost its journal, so its settings are unknown.`);
  const sandboxSettings = sandboxSettingsOf(run, header, given);
  const named = await loadHarnesses([options.harness ?? []].flat(), store);
  const records = [...original.arms.values()].filter((arm) => arms.has(armKey(arm)));
  const plan = await planRun(await Promise.all(records.map((arm) => findHarnessOf(store, run, arm, named))), {
    ...options,
    tasks: await findFolderOf(run, taskRecord, { ...given, ...sandboxSettings }),
    taskName: [],
    category: [],
    model: [],
    repeats: 1,
    // Trials that are watched run here, one after another.
    queue: undefined,
    concurrency: 1,
    seed: header.seed,
    fork: header.fork,
    ...sandboxSettings,
    protocols: protocolsOf(original),
  }).catch((error: unknown) => Promise.reject(withAddressAdvice(error, original, options)));
  if (plan.state.header || plan.name === rerunName(run))
    throw new InputError(
      `A rerun is a new run, and "${plan.name}" is taken or kept for a gate. Choose another --name.`,
    );
  const changes = changesSince(original, plan, new Map());
  if (changes.length > 0)
    throw new InputError(
      `The run "${run}" cannot be repeated as it was: ${changes.join("; ")}. Give the settings that it had.`,
    );
  return plan;
}

/**
 * Runs one task of a stored run again, as a new run, once in each selected arm. It takes the first selected repeat,
 * whose number seeds `builtin`. `onTrialEvent` is told of each step as it happens.
 */
export async function rerunTask(options: RerunOptions): Promise<Study<unknown> & { run: string }> {
  const { store } = settingsOf(options);
  const run = await viewStore(store).run(required(options.run, "A run"));
  const rows = selectTrials(run, options).map(({ row }) => row);
  const [first] = rows;
  const isNamed = options.task !== undefined || options.trial !== undefined;
  if (!first || !isNamed || rows.some(({ task }) => task !== first.task))
    throw new InputError("A rerun takes one task. Name it after the run, or name one of its trials with --trial.");
  const original = await readState(journalPath(store, run.name));
  const plan = await planRerun(options, original, first.task, new Set(rows.map(armKey)));
  plan.notices.push(`This run repeats ${first.task} of the run "${run.name}".`);
  const imageIn = ({ tasks }: RunState): string | null | undefined => tasks.get(first.task)?.image;
  const study = await executeDesign(
    {
      plan,
      batch: { repeats: [first.repeat] },
      async analyse(trials) {
        // An image is known only once it is built, and the user may have no way to get the earlier one back.
        const image = imageIn(await readState(journalPath(store, plan.name)));
        if (image !== (imageIn(original) ?? image)) {
          const notice = `The image of ${first.task} is not the one that "${run.name}" had.`;
          plan.notices.push(notice);
          warn(options, notice);
        }
        return trials.evidence();
      },
    },
    options,
  );
  return { ...study, run: plan.name };
}
