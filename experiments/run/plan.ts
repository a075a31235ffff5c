import { randomBytes } from "node:crypto";
import { labelWithModel } from "../../analysis/compare/arm-labels.js";
import { type Allocation, PILOT_REPEATS } from "../../analysis/stats/allocation.js";
import { largestSize } from "../../analysis/stats/interval.js";
import type { SkippedTask, Task } from "../../benchmark/task.js";
import type { SandboxChoice } from "../../benchmark/trial/choose-sandbox.js";
import { type Harness, ownModelOf, withoutLooseFiles } from "../../harness/config/harness.js";
import { componentsNeedingTests } from "../../harness/loop/build-agent.js";
import { isBuiltin } from "../../harness/models/builtin/variants.js";
import type { ModelSource } from "../../harness/models/model.js";
import type { ResolveOptions } from "../../harness/models/resolve.js";
import { modelResolver } from "../../harness/models/resolver.js";
import { ifIsolating, SANDBOXES } from "../../harness/sandboxes/registry.js";
import { requireImagePrices } from "../../harness/tools/images.js";
import { agentsOf } from "../../harness/workflow/config/assemble.js";
import { checkRoleModels, roleModelsOf } from "../../harness/workflow/roles/model-bindings.js";
import { inNaturalOrder } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import { LIMITS } from "../../lib/input/limits.js";
import { seededRandom, shuffled } from "../../lib/random.js";
import { listed, plural } from "../../lib/text/wording.js";
import { checkRunName, journalPath } from "../../store/paths.js";
import { type Observers, type RunOptions, type Settings, settingsOf } from "../options.js";
import { type ON_WORKERS, placeTasks, queueTasks } from "../tasks/place-tasks.js";
import { reusableRun } from "./reuse.js";
import { protocolsOf, type RunState, readState } from "./run-state.js";
import { type Arm, type Group, makeGroup } from "./sibling-group.js";

/** Everything checked that can be checked without a model call or a write. */
export interface Plan {
  name: string;
  /** With `autoRepeats`, `repeats` are the pilot's. */
  settings: Settings & { repeats: number };
  /** After a pilot, each task gets repeats of its own. */
  autoRepeats: boolean;
  /** In seeded random order, so that any first part of them is a fair sample. */
  tasks: Task[];
  skipped: SkippedTask[];
  arms: Arm[];
  models: ModelSource[];
  /** The models that a workflow's roles name for themselves. */
  roleModels: ModelSource[];
  /** The same name gives the same source. */
  sourceOf(name: string): ModelSource;
  sandbox: SandboxChoice | typeof ON_WORKERS;
  /** The run as it was stored when the plan was made. */
  state: RunState;
  /** The control, where it is taken from another run and is not among `arms`. */
  storedControl?: { run: string; harness: string; model: string; state: RunState };
  /** Caveats for the report. */
  notices: string[];
}

/** A part of a plan's trials. Each field defaults to the whole plan's. */
export interface Batch {
  tasks?: readonly Task[];
  arms?: readonly Arm[];
  repeats?: readonly number[];
  /** In place of `repeats`, how many each task has. */
  allocation?: Allocation;
}

export function warn(options: Observers, message: string): void {
  options.onEvent?.({ kind: "warning", message });
}

function freshName(): string {
  const time = new Date().toISOString().replace(/[-:]/g, "").replace("T", "-").slice(0, 15);
  return `${time}-${randomBytes(2).toString("hex")}`;
}

function harnessNotices(harnesses: readonly Harness[], tasks: readonly Task[]): string[] {
  const untested = tasks
    .filter((task) => task.testCommand === null)
    .map((task) => task.name)
    .sort(inNaturalOrder);
  const idle = [...new Set(harnesses.flatMap(({ content }) => componentsNeedingTests(content)))];
  const unequal = new Set(harnesses.map(({ content }) => hashJson(content.limits))).size > 1;
  return [
    ...(untested.length > 0 && idle.length > 0
      ? [`${listed(idle)} cannot act on ${plural(untested.length, "task")} with no test_command: ${listed(untested)}.`]
      : []),
    ...(unequal ? ["The harnesses have different limits, so a difference may come from those."] : []),
  ];
}

/** A shipped CLI is installed as a layer on the task's image, so it needs Docker. */
export function sandboxFor(harnesses: readonly Harness[], wanted: Settings["sandbox"]): Settings["sandbox"] {
  const withShippedCli = harnesses.find(({ content }) => agentsOf(content).some((agent) => "name" in agent));
  if (!withShippedCli) return wanted;
  if (wanted === undefined || SANDBOXES[wanted].runsImages) return wanted ?? "docker";
  throw new InputError(
    `${withShippedCli.name} is installed into the task's image, which needs Docker, and the sandbox is ${wanted}. Use --sandbox docker, or run a copy of your own with "agent": { "command": ... }.`,
  );
}

/** The models that a harness runs on: its own, or else those of the settings. */
export function modelNamesOf(harness: Harness, { model }: Pick<Settings, "model">): string[] {
  const own = ownModelOf(harness);
  if (own !== undefined) return [own];
  return model.length > 0 ? [...new Set(model)] : ["builtin"];
}

function requireDistinct(arms: readonly Arm[]): void {
  const labels = arms.map(({ harness, model }) => labelWithModel({ harness: harness.name, model: model.name }));
  const twice = labels.find((label, at) => labels.indexOf(label) < at);
  if (twice) throw new InputError(`The arm ${twice} is named twice. To measure luck alone, use compare --noise.`);
}

/** Plans every harness on each of its models. `unshared` names the harnesses that measure noise. */
export async function planRun(
  wanted: readonly Harness[],
  options: RunOptions & Pick<ResolveOptions, "protocols"> & { takesAuto?: boolean },
  unshared: readonly string[] = [],
): Promise<Plan> {
  const asked = settingsOf(options);
  const autoRepeats = asked.repeats === "auto";
  if (autoRepeats && !options.takesAuto)
    throw new InputError("Only compare and gate take --repeats auto. Give this command a number, such as --repeats 3.");
  const given = { ...asked, repeats: asked.repeats === "auto" ? PILOT_REPEATS : asked.repeats };
  const label = options.name === undefined ? options.reuse : undefined;
  const name = checkRunName(options.name ?? freshName());
  const onWarning = (message: string): void => warn(options, message);
  const modelsOf = (harness: Harness): string[] => modelNamesOf(harness, given);
  const names = [...new Set(wanted.flatMap(modelsOf))];
  const state = await readState(journalPath(given.store, name));
  const sourceOf = modelResolver({ ...given, protocols: options.protocols ?? protocolsOf(state), onWarning });
  // A run that began before a harness's loose files were hashed still leaves them out, so that its hashes match.
  const harnesses = state.header && !state.header.hashesFiles ? wanted.map(withoutLooseFiles) : wanted;
  const models = names.map(sourceOf);
  const arms = models.flatMap((model) =>
    harnesses
      .filter((harness) => modelsOf(harness).includes(model.name))
      .map((harness) => ({ harness, model, unshared: unshared.includes(harness.name) })),
  );
  requireDistinct(arms);
  const roleModels = [...new Set(harnesses.flatMap(({ content }) => roleModelsOf(content)))].map(sourceOf);
  // From the end, so that an ablation's refusal names the treatment and not a mixture.
  for (const harness of harnesses.toReversed())
    for (const model of modelsOf(harness)) checkRoleModels(harness, sourceOf(model), sourceOf);
  for (const { content } of harnesses) {
    if (given.budgetUsd !== undefined || content.limits.costUsd !== null) requireImagePrices(content, sourceOf);
  }
  const storedSandbox = state.header?.sandbox;
  const resumed = given.sandbox ?? (storedSandbox === "workers" ? undefined : ifIsolating(storedSandbox));
  const settings = given.queue ? given : { ...given, sandbox: sandboxFor(harnesses, resumed) };
  const ownCode = harnesses.every(({ shipped }) => shipped) && names.every(isBuiltin);
  const search = { ...options, name: label === undefined ? name : undefined };
  const { tasks, skipped, sandbox, notices } = await (given.queue
    ? queueTasks(settings, search)
    : placeTasks(settings, ownCode, search));
  const trials = tasks.length * arms.length * settings.repeats;
  if (trials > LIMITS.trials)
    throw new InputError(
      `This plan has ${trials} trials, and a run holds ${LIMITS.trials} at most. Lower --repeats, or split the tasks between runs.`,
    );
  notices.push(...harnessNotices(harnesses, tasks));
  const unused = given.model.filter((model) => !names.includes(model));
  if (unused.length > 0) notices.push(`No arm runs on ${listed(unused)}, since each names a model of its own.`);
  let why = sandbox.why;
  if (!given.queue && !given.sandbox && settings.sandbox) why = resumed ? "as the run began" : "an agent CLI needs it";
  options.onEvent?.({ kind: "sandbox", sandbox: sandbox.kind, why });
  for (const notice of notices) onWarning(notice);
  const order = shuffled(tasks, seededRandom(settings.seed, "tasks"));
  const run =
    label === undefined
      ? { name, state }
      : await reusableRun(label, { settings, arms, roleModels, tasks, sandbox: sandbox.kind });
  const plan = {
    ...run,
    settings,
    autoRepeats,
    tasks: order,
    skipped,
    arms,
    models,
    roleModels,
    sourceOf,
    sandbox,
    notices,
  };
  if (label !== undefined && countTrials(groupsOf(plan), plan.state).done === trials) {
    // The scheduler is silent when it has nothing to do, and the caller has not been told which run this is.
    options.onEvent?.({ kind: "start", run: plan.name, ...countTrials(groupsOf(plan), plan.state) });
    options.onEvent?.({ kind: "end" });
  }
  return plan;
}

/** A repeat's groups all come before the next repeat's, so a run that is cut short has covered its tasks evenly. */
export function groupsOf(plan: Plan, batch: Batch = {}): Group[] {
  const { tasks = plan.tasks, arms = plan.arms, allocation } = batch;
  const most = allocation ? largestSize([...allocation.values()]) : plan.settings.repeats;
  const repeats = batch.repeats ?? Array.from({ length: most }, (_, index) => index + 1);
  const siblings = plan.models.map((model) => ({ model, arms: arms.filter((arm) => arm.model === model) }));
  // Arms on different models are in different groups, which must take turns at going first as siblings do.
  const inSeededOrder = (task: Task, repeat: number): typeof siblings =>
    siblings.length > 1 ? shuffled(siblings, seededRandom(plan.settings.seed, "models", task.name, repeat)) : siblings;
  // A task's image can be removed early only if its repeats run one after another.
  const turns = plan.settings.removeImages
    ? tasks.flatMap((task) => repeats.map((repeat) => ({ task, repeat })))
    : repeats.flatMap((repeat) => tasks.map((task) => ({ task, repeat })));
  return turns
    .filter(({ task, repeat }) => repeat <= (allocation?.get(task.name) ?? repeat))
    .flatMap(({ task, repeat }) =>
      inSeededOrder(task, repeat)
        .filter((some) => some.arms.length > 0)
        .map((some) => makeGroup(plan.name, task, some.model, repeat, some.arms)),
    );
}

export function countTrials(
  groups: readonly Group[],
  state: RunState,
): { total: number; done: number; passed: number } {
  const trials = groups.flatMap((group) => group.trials);
  const graded = trials.map(({ id }) => state.trials.get(id)).filter((trial) => trial?.graded);
  return { total: trials.length, done: graded.length, passed: graded.filter((trial) => trial?.passed).length };
}
