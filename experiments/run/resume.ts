import { describeContent } from "../../harness/config/harness.js";
import { roleModelsOf } from "../../harness/workflow/roles/model-bindings.js";
import { InputError } from "../../lib/errors.js";
import { canonicalJson, hashJson } from "../../lib/hash.js";
import { packageVersion } from "../../lib/package-files.js";
import {
  type ArmRecord,
  JOURNAL_VERSION,
  type JournalRecord,
  type RunRecord,
  type TaskRecord,
} from "../../store/journal/records.js";
import { describeMove, endpointsOf, movedModels } from "./endpoints.js";
import type { Plan } from "./plan.js";
import { armKey, type RunState } from "./run-state.js";
import type { Arm } from "./sibling-group.js";

export function armRecord({ harness, model }: Arm, { sourceOf }: Plan): ArmRecord {
  const roleModels = roleModelsOf(harness.content).map((name) => [name, sourceOf(name).settings]);
  return {
    type: "arm",
    harness: harness.name,
    model: model.name,
    harnessHash: harness.hash,
    modelHash: hashJson(model.settings),
    limitsHash: hashJson(harness.content.limits),
    content: describeContent(harness.content),
    modelSettings: model.settings,
    ...(roleModels.length > 0 && { roleModels: Object.fromEntries(roleModels) }),
    notice: model.notice,
  };
}

export function differingKeys(a: Record<string, unknown>, b: Record<string, unknown>): string[] {
  return [...new Set([...Object.keys(a), ...Object.keys(b)])].filter(
    (key) => canonicalJson(a[key]) !== canonicalJson(b[key]),
  );
}

export function armChanges(arm: ArmRecord, state: Pick<RunState, "arms">): string[] {
  return [...state.arms.values()].flatMap((stored) => [
    ...(stored.harness === arm.harness && stored.harnessHash !== arm.harnessHash
      ? [`the harness ${arm.harness} has changed (${differingKeys(stored.content, arm.content).join(", ")})`]
      : []),
    ...(stored.model === arm.model && stored.modelHash !== arm.modelHash
      ? [
          `the settings of ${arm.model} have changed (${differingKeys(stored.modelSettings, arm.modelSettings).join(", ")})`,
        ]
      : []),
    ...Object.entries(arm.roleModels ?? {}).flatMap(([name, settings]) => {
      const keys = differingKeys(stored.roleModels?.[name] ?? settings, settings).join(", ");
      return keys ? [`the settings of ${name} have changed (${keys})`] : [];
    }),
  ]);
}

function taskChanges(task: TaskRecord, stored: TaskRecord | undefined): string[] {
  if (stored && stored.hash !== task.hash) return [`the task ${task.task} has changed`];
  return stored?.image && task.image && stored.image !== task.image ? [`the image of ${task.task} has changed`] : [];
}

function networkChanges({ network: before }: RunRecord, { network: now }: RunRecord): string[] {
  if (before === undefined || now === undefined || before === now) return [];
  return [before === null ? "it began without --network" : `it began with --network ${before}`];
}

function someOf(changes: readonly string[]): string {
  const more = changes.length > 5 ? `; and ${changes.length - 5} more changes` : "";
  return `${changes.slice(0, 5).join("; ")}${more}`;
}

/** Throws if anything stands in the way of taking a control from `run`. */
export function requireSameControl(run: string, changes: readonly string[]): void {
  if (changes.length === 0) return;
  throw new InputError(
    `The control cannot be taken from "${run}": ${someOf(changes)}. Undo that, or leave out --control-from.`,
  );
}

/** How the sandbox, the network and the tasks differ from those of a stored run. */
function environmentChanges(header: RunRecord, tasks: readonly TaskRecord[], state: RunState): string[] {
  const stored = state.header ?? header;
  // Each worker chooses its sandbox, and each of its results says which.
  const samePlace = stored.sandbox === header.sandbox || [stored.sandbox, header.sandbox].includes("workers");
  return [
    ...(samePlace ? [] : [`it began with --sandbox ${stored.sandbox}`]),
    ...networkChanges(stored, header),
    ...(samePlace ? tasks.flatMap((task) => taskChanges(task, state.tasks.get(task.task))) : []),
  ];
}

/** A control that is run later than its treatment must not pass for one that ran beside it. */
function controlChanges({ storedControl: now }: Plan, { notes, trials }: RunState): string[] {
  const before = notes.storedControl;
  if (!before) return now && trials.size > 0 ? ["it began without --control-from"] : [];
  const isSame = before.run === now?.run && before.harness === now.harness;
  return isSame ? [] : [`it began with --control ${before.harness} --control-from ${before.run}`];
}

type Images = ReadonlyMap<string, string | null>;

function recordsOf(plan: Plan, images: Images): { header: RunRecord; arms: ArmRecord[]; tasks: TaskRecord[] } {
  const { seed, fork } = plan.settings;
  return {
    header: {
      type: "run",
      version: JOURNAL_VERSION,
      run: plan.name,
      seed,
      fork,
      sandbox: plan.sandbox.kind,
      network: plan.sandbox.kind === "workers" ? undefined : (plan.settings.network ?? null),
      createdAt: new Date().toISOString(),
      release: packageVersion(),
      hashesFiles: true,
    },
    arms: plan.arms.map((arm) => armRecord(arm, plan)),
    tasks: plan.tasks.map(({ name, hash }) => ({ type: "task", task: name, hash, image: images.get(name) ?? null })),
  };
}

/** How a plan's settings, arms and tasks differ from those of a stored run. */
export function changesSince(state: RunState, plan: Plan, images: Images): string[] {
  const { header, arms, tasks } = recordsOf(plan, images);
  const stored = state.header ?? header;
  const moved = plan.settings.sameModel ? [] : movedModels(state.notes, [...plan.models, ...plan.roleModels]);
  return [
    ...(stored.seed === header.seed ? [] : [`it began with --seed ${stored.seed}`]),
    ...(stored.fork === header.fork ? [] : [`it began ${stored.fork ? "without" : "with"} --no-fork`]),
    ...new Set(arms.flatMap((arm) => armChanges(arm, state))),
    ...moved.map(describeMove),
    ...environmentChanges(header, tasks, state),
  ];
}

/**
 * The records that a plan adds to its run: all of them for a new run, and for a resumed one its new arms and tasks.
 * Throws if anything that the run holds has changed, since old results would then pass for current ones.
 */
export function declarePlan(plan: Plan, state: RunState, images: Images): JournalRecord[] {
  const { header, arms, tasks } = recordsOf(plan, images);
  const { storedControl } = plan;
  if (storedControl) requireSameControl(storedControl.run, environmentChanges(header, tasks, storedControl.state));
  const endpoints = { ...state.notes.endpoints, ...endpointsOf([...plan.models, ...plan.roleModels]) };
  const changes = [...controlChanges(plan, state), ...changesSince(state, plan, images)];
  if (changes.length > 0) {
    throw new InputError(
      `The run "${plan.name}" cannot be resumed: ${someOf(changes)}. Undo that, or choose another --name.`,
    );
  }
  const hasNewEndpoint = canonicalJson(endpoints) !== canonicalJson(state.notes.endpoints ?? {});
  return [
    ...(state.header ? [] : [header]),
    ...(hasNewEndpoint ? [{ type: "notes" as const, notes: { endpoints } }] : []),
    ...arms.filter((arm) => !state.arms.has(armKey(arm))),
    ...tasks.filter(({ task, image }) => !state.tasks.has(task) || (image && !state.tasks.get(task)?.image)),
  ];
}
