// Keeps a run's tasks and harnesses so that they can be found again, and finds them.

import { resolve } from "node:path";
import type { Task } from "../../benchmark/task.js";
import { type Harness, makeHarness, withoutLooseFiles } from "../../harness/config/harness.js";
import { ifIsolating } from "../../harness/sandboxes/registry.js";
import { InputError } from "../../lib/errors.js";
import { addInputs, type Inputs, readInputs, taskKey } from "../../store/journal/inputs.js";
import type { ArmRecord, RunRecord, TaskRecord } from "../../store/journal/records.js";
import { loadHarnesses } from "../harnesses.js";
import type { Settings } from "../options.js";
import { findTasks } from "../tasks/find-tasks.js";
import type { Plan } from "./plan.js";

export function taskInputs(tasks: readonly Task[]): Inputs["tasks"] {
  return Object.fromEntries(
    tasks.map((task) => [
      taskKey(task.name, task.hash),
      {
        directory: resolve(task.directory),
        instruction: (task.steps ?? [task]).map(({ instruction }) => instruction).join("\n\n"),
      },
    ]),
  );
}

/** A stored run's sandbox, network, image and allowed variables, where `given` does not name others. */
export function sandboxSettingsOf(
  run: string,
  header: RunRecord,
  given: Settings,
): Pick<Settings, "sandbox" | "network" | "image" | "allowEnv"> {
  const stored = readInputs(given.store, run, "settings");
  return {
    // As in a resume, the host is never chosen for the user.
    sandbox: given.sandbox ?? (header.sandbox === "workers" ? undefined : ifIsolating(header.sandbox)),
    network: given.network ?? header.network ?? undefined,
    image: given.image ?? stored.image,
    allowEnv: [...new Set([...given.allowEnv, ...(stored.allowEnv ?? [])])],
  };
}

export function storeInputs({ name, settings, tasks, arms }: Plan): void {
  const harnesses = arms.map(({ harness: { hash, reference, shipped, content } }) => {
    const needsFiles = Object.keys({ ...content.blobs, ...content.commandFiles }).length > 0;
    return [hash, { reference, shipped, content: needsFiles ? undefined : content }] as const;
  });
  addInputs(settings.store, name, {
    tasks: taskInputs(tasks),
    harnesses: Object.fromEntries(harnesses),
    settings: { image: settings.image, allowEnv: settings.allowEnv },
  });
}

/** What `load` gives, or nothing if the place no longer holds it. */
async function ifLoadable<Item>(load: () => Promise<Item[]>): Promise<Item[]> {
  try {
    return await load();
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

/** An arm's harness as it ran: the run's own copy, or else one with the same hash among `given` or where it once lay. */
export async function findHarnessOf(store: string, run: string, arm: ArmRecord, given: Harness[]): Promise<Harness> {
  const { content, shipped, reference = arm.harness } = readInputs(store, run, "harnesses")[arm.harnessHash] ?? {};
  const copies = content ? [{ ...makeHarness(arm.harness, content, shipped), reference }] : [];
  const others = content ? [] : await ifLoadable(() => loadHarnesses([reference], store));
  // A run of the first release hashed harnesses without their loose files.
  const found = [...copies, ...given, ...others]
    .flatMap((harness) => [harness, withoutLooseFiles(harness)])
    .find(({ hash }) => hash === arm.harnessHash);
  if (found) return { ...found, name: arm.harness, model: arm.model };
  throw new InputError(
    `The run "${run}" has no copy of the harness ${arm.harness}, and ${reference} ${others.length > 0 ? "has changed" : "cannot be loaded"}. ` +
      "Name it as it was, with --harness FOLDER or --harness FOLDER#GITREF.",
  );
}

/** The folder of a task as it ran: where it lay then, or else among the tasks of the settings. */
export async function findFolderOf(run: string, { task, hash }: TaskRecord, settings: Settings): Promise<string> {
  const directory = readInputs(settings.store, run, "tasks")[taskKey(task, hash)]?.directory;
  let hasChanged = false;
  for (const tasks of directory ? [[directory], settings.tasks] : [settings.tasks]) {
    const search = { ...settings, tasks, taskName: [task], category: [] };
    const loaded = await ifLoadable(async () => (await findTasks(search)).tasks.filter(({ name }) => name === task));
    const same = loaded.find((one) => one.hash === hash);
    if (same) return same.directory;
    hasChanged ||= loaded.length > 0;
  }
  const problem = hasChanged
    ? `The task ${task} has changed since the run "${run}".`
    : `The task ${task} of the run "${run}" was not found${directory ? ` in ${directory}` : ""}.`;
  throw new InputError(`${problem} Name a copy of it as it was, with --tasks.`);
}
