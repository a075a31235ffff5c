import { harnessFolder, loadHarnesses, resolveGitRef, splitModel } from "../../experiments/harnesses.js";
import type { Harness } from "../../harness/config/harness.js";
import { assembleWorkflow } from "../../harness/workflow/config/assemble.js";
import { progressOf } from "../../harness/workflow/items/progress.js";
import { InputError } from "../../lib/errors.js";
import { harnessPaths, vetSettings } from "../protection/guard.js";
import { promptOf, toRemember, type WorkOptions, type WorkSettings, workSettings } from "../settings.js";
import { latestRun, NO_USAGE, type RunRecord, readFacts, runFolder, STATE_VERSION } from "./state.js";

export interface ChosenRun {
  /** If its state is `done`, the command asks for what is already done. */
  record: RunRecord;
  harness: Harness;
  settings: WorkSettings;
  /** Paths in the folder that hold settings. */
  vetted: string[];
  /** The run that this one replaces, if it was not done. */
  unfinished: RunRecord | null;
}

/** Whether the command continues the latest run. It throws rather than abandon an unfinished one. */
function resumesLastRun(
  directory: string,
  last: RunRecord,
  requested: RunRecord,
  { resume }: WorkSettings,
  endless: boolean,
): boolean {
  const samePrompt = last.prompt === requested.prompt;
  const sameHarness = last.harness.hash === requested.harness.hash;
  if (last.state === "done" && resume === undefined) return samePrompt && sameHarness && !endless;
  if (samePrompt && (sameHarness || (resume !== undefined && last.harness.agenda === requested.harness.agenda)))
    return true;
  const { current, returned } = progressOf(readFacts(runFolder(directory, last.run)));
  // A backlog that has paused between two items keeps all that it needs in the folder, so a later run takes it up.
  if (last.state === "paused" && last.prompt === "" && !current && !returned && resume === undefined) return false;
  const cause =
    samePrompt || (!sameHarness && requested.prompt === "")
      ? `another harness, or ${last.harness.name} as it was then`
      : "another prompt";
  const resumeHint =
    samePrompt && last.harness.agenda === requested.harness.agenda ? " To go on with this one, pass --resume." : "";
  const isEdited = !sameHarness && last.harness.reference === requested.harness.reference;
  const originalHint = isEdited ? "" : " To resume it as it was, name only the folder.";
  throw new InputError(
    `Run ${last.run} in ${directory} is unfinished, and has ${cause}.${resumeHint}${originalHint} To start anew from the files as they are, pass --fresh.`,
  );
}

/** `--harness HARNESS@MODEL` is short for the two flags. */
function withNamedModel(options: WorkOptions): WorkOptions {
  const { harness, store } = workSettings(options);
  const { reference, model } = splitModel(harness ?? "", store);
  if (model === undefined) return options;
  if ((options.model ?? model) !== model)
    throw new InputError(`${harness} and --model ${options.model} name two models. Leave one out.`);
  return { ...options, harness: reference, model };
}

/** Reads the command and the folder's state, and writes nothing. */
export async function chooseRun(directory: string, given: WorkOptions): Promise<ChosenRun> {
  const last = latestRun(directory);
  const options = withNamedModel(given);
  const explicit = workSettings(options);
  const reference = explicit.harness ?? last?.harness.reference;
  if (reference === undefined)
    throw new InputError(`${directory} has no run to resume. Pass --harness, such as reviewed, team or backlog.`);
  const isOver = last?.state === "done" && !(last.outOfRounds && explicit.resume !== undefined);
  if (explicit.resume !== undefined && (explicit.fresh || !last || isOver))
    throw new InputError(explicit.fresh ? "Pass --resume or --fresh, not both." : `${directory} has no run to resume.`);
  const resolved = await resolveGitRef(reference, explicit.store);
  const vetted = vetSettings(directory, harnessPaths(directory, resolved, explicit.store), explicit.trust ?? false);
  const [harness] = (await loadHarnesses([reference], explicit.store)) as [Harness];
  const endless = assembleWorkflow(harness.content).agenda.needsNoPrompt ?? false;
  // Reuse the last run's prompt unless this command starts other work, for which the user did not write it.
  const isOtherHarness = last?.harness.hash !== harness.hash;
  const isNew = endless ? (isOver || isOtherHarness) && explicit.resume === undefined : isOver && isOtherHarness;
  const prompt = promptOf(explicit) ?? (isNew ? "" : (last?.prompt ?? ""));
  if (prompt === "" && !endless)
    throw new InputError(`${harness.name} must be told what to do. Pass --prompt TEXT or --prompt-file FILE.`);
  const now = new Date().toISOString();
  const requested: RunRecord = {
    version: STATE_VERSION,
    run: (last?.run ?? 0) + 1,
    prompt,
    harness: {
      name: harness.name,
      hash: harness.hash,
      reference: harness.shipped ? harness.name : harnessFolder(resolved, explicit.store),
      agenda: (harness.content.workflow?.agenda as { kind: string } | undefined)?.kind ?? null,
    },
    settings: {},
    state: "running",
    why: null,
    role: null,
    models: {},
    usage: NO_USAGE,
    commits: [],
    startedAt: now,
    updatedAt: now,
  };
  const resumed =
    last && !explicit.fresh && resumesLastRun(directory, last, requested, explicit, endless) ? last : null;
  // A command that resumes a run or names no harness inherits the last run's settings. Any other uses only its own.
  const inherits = resumed || explicit.harness === undefined;
  const settings = inherits
    ? workSettings(options, last?.settings)
    : workSettings({ ...options, model: options.model ?? harness.content.model });
  const record = { ...(resumed ?? requested), harness: requested.harness, settings: toRemember(settings) };
  if (record.state === "done" && !isOver) record.state = "running";
  return { record, harness, settings, vetted, unfinished: resumed || isOver ? null : last };
}
