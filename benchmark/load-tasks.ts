import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { InputError, suggest } from "../harness/errors.js";
import { packagePath } from "../harness/package-files.js";
import { withSetupRecipe } from "./make-tasks/setup-recipe.js";
import { loadTask, type SkippedTask, TASK_FILE, type Task } from "./task.js";

export interface TaskSet {
  tasks: Task[];
  skipped: SkippedTask[];
}

/** Deep enough for Harbor's download cache, which nests a task under its source and version. */
const DEEPEST = 4;

export function bundledTasksFolder(): string {
  return packagePath("benchmark", "tasks");
}

export function isBundled(task: Task): boolean {
  return dirname(realpathSync(task.directory)) === realpathSync(bundledTasksFolder());
}

function taskFolders(folder: string, depth: number): string[] {
  if (existsSync(join(folder, TASK_FILE))) return [folder];
  if (existsSync(join(folder, "instruction.md")) && existsSync(join(folder, "tests"))) {
    throw new InputError(`${folder} looks like a task, but has no ${TASK_FILE}. Add one; it may be empty.`);
  }
  if (depth === DEEPEST) return [];
  return readdirSync(folder)
    .filter((name) => !name.startsWith(".") && name !== "node_modules" && name !== "__MACOSX")
    .filter((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.isDirectory())
    .sort()
    .flatMap((name) => taskFolders(join(folder, name), depth + 1));
}

function foldersAt(given: string): string[] {
  const path = resolve(basename(given) === TASK_FILE ? dirname(given) : given);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) {
    const neighbours = statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory()
      ? readdirSync(dirname(path))
      : [];
    throw new InputError(
      `There are no tasks at ${path}: it does not exist. ${neighbours.length ? suggest(basename(path), neighbours) : ""}`,
    );
  }
  const folders = stats.isDirectory() ? taskFolders(path, 0) : [];
  if (folders.length > 0) return folders;
  throw new InputError(
    `There are no tasks at ${path}. Give a folder with a ${TASK_FILE}, or a folder of such folders.`,
  );
}

/** Loads each path, a task or a folder of them. By default, the bundled set. */
export function loadTasks(paths: readonly string[] = [], allowEnv: readonly string[] = []): TaskSet {
  const byName = new Map<string, string>();
  for (const folder of new Set((paths.length > 0 ? paths : [bundledTasksFolder()]).flatMap(foldersAt))) {
    const twin = byName.get(basename(folder));
    if (twin)
      throw new InputError(`${twin} and ${folder} have the same name, and trials are paired by it. Rename one.`);
    byName.set(basename(folder), folder);
  }
  const loaded = [...byName.values()].map((folder) => loadTask(folder, allowEnv));
  return {
    tasks: loaded.filter((one) => "hash" in one).map(withSetupRecipe),
    skipped: loaded.filter((one) => "reason" in one),
  };
}

/** Throws if nothing is left to run. */
export function demandTasks({ tasks, skipped }: TaskSet): void {
  if (tasks.length > 0) return;
  throw new InputError(`No task can run.\n${skipped.map(({ task, reason }) => `${task}: ${reason}.`).join("\n")}`);
}
