import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { InputError, suggest } from "../../lib/errors.js";
import { packagePath } from "../../lib/package-files.js";
import { withSetupRecipe } from "../make-tasks/setup-recipe.js";
import { loadTask, type SkippedTask, TASK_FILE, type Task } from "../task.js";
import { filterTasks, type TaskFilter } from "./filter-tasks.js";
import { isExercise, loadExercise, readExercise } from "./polyglot/exercise.js";
import { readTaskFile } from "./task-file.js";

export interface TaskSet {
  tasks: Task[];
  skipped: SkippedTask[];
}

/** Deep enough for Harbor's download cache, which nests a task under its source and version, and for polyglot. */
const MAX_DEPTH = 4;

export function bundledTasksFolder(): string {
  return packagePath("benchmark", "tasks");
}

export function isBundled(task: Task): boolean {
  return dirname(realpathSync(task.directory)) === realpathSync(bundledTasksFolder());
}

function taskFolders(folder: string, depth: number): string[] {
  if (existsSync(join(folder, TASK_FILE)) || isExercise(folder)) return [folder];
  if (existsSync(join(folder, "instruction.md")) && existsSync(join(folder, "tests"))) {
    throw new InputError(`${folder} looks like a task, but has no ${TASK_FILE}. Add one; it may be empty.`);
  }
  if (depth === MAX_DEPTH) return [];
  return readdirSync(folder)
    .filter((name) => !name.startsWith(".") && name !== "node_modules" && name !== "__MACOSX")
    .filter((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.isDirectory())
    .sort()
    .flatMap((name) => taskFolders(join(folder, name), depth + 1));
}

/** The folders of the tasks at a path, found without loading any. */
export function foldersAt(given: string): string[] {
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
    `There are no tasks at ${path}. Give a folder with a ${TASK_FILE} or an Exercism exercise, or a folder of such folders.`,
  );
}

/** A task that is found but not yet loaded. One that a filter leaves out then costs no time and raises no error. */
export interface FoundTask {
  name: string;
  /** Where it is, for messages. */
  folder: string;
  category(): string | null;
  load(): Task | SkippedTask;
}

function foundAt(folder: string, allowEnv: readonly string[]): FoundTask {
  const file = join(folder, TASK_FILE);
  if (existsSync(file)) {
    const category = (): string | null => readTaskFile(file).metadata.category ?? null;
    return { name: basename(folder), folder, category, load: () => loadTask(folder, allowEnv) };
  }
  const exercise = readExercise(folder);
  const category = (): string | null => exercise.language?.name ?? null;
  return { name: exercise.name, folder, category, load: () => loadExercise(exercise) };
}

/** Loads each path: a task, an Exercism exercise or a folder of them. With no paths and no `others`, the bundled set. */
export function loadTasks(
  paths: readonly string[] = [],
  allowEnv: readonly string[] = [],
  filter: TaskFilter = {},
  others: readonly FoundTask[] = [],
): TaskSet {
  const folders = new Set((paths.length + others.length > 0 ? paths : [bundledTasksFolder()]).flatMap(foldersAt));
  const found = [...folders].map((folder) => foundAt(folder, allowEnv));
  const byName = new Map<string, FoundTask>();
  for (const one of filterTasks([...found, ...others], filter)) {
    const duplicate = byName.get(one.name)?.folder;
    if (duplicate)
      throw new InputError(
        `${duplicate} and ${one.folder} have the same name, and trials are paired by it. Rename one.`,
      );
    byName.set(one.name, one);
  }
  const loaded = [...byName.values()].map(({ load }) => load());
  return {
    tasks: loaded.filter((one) => "hash" in one).map(withSetupRecipe),
    skipped: loaded.filter((one) => "reason" in one),
  };
}

/** Throws if nothing is left to run. */
export function requireTasks({ tasks, skipped }: TaskSet): void {
  if (tasks.length > 0) return;
  const lines = [...new Set(skipped.map(({ reason }) => reason))].map((reason) => {
    const names = skipped.filter((one) => one.reason === reason).map(({ task }) => task);
    return `${names.join(", ")}: ${reason}.`;
  });
  throw new InputError(`No task can run.\n${lines.join("\n")}`);
}
