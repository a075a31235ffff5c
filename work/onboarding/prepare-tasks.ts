// Finds, makes and checks the tasks of the first experiment.
import { existsSync, readdirSync, rmdirSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { TaskCheck } from "../../benchmark/check-task.js";
import { isGitUrl } from "../../benchmark/load/git-source.js";
import type { Settings } from "../../experiments/options.js";
import { checkTasks } from "../../experiments/tasks/check-tasks.js";
import { outputGuard } from "../../store/output-guard.js";
import { writeExampleTask } from "./example-task.js";
import { makeTasksWithin } from "./history-tasks.js";
import type { InitOptions } from "./options.js";
import type { Found } from "./survey.js";

export interface PreparedTasks {
  /** The folders and git URLs that hold the user's own tasks. Empty if there are none. */
  sources: string[];
  checks: TaskCheck[];
  /** The one that the user gave, as an option or as an answer. */
  testCommand?: string;
  /** The folder of the example task, if one was written. */
  example: string | null;
  notes: string[];
}

type Options = InitOptions & Settings & { minutes: number };

const NO_HISTORY = "There is no git history to make tasks from.";
const NO_TEST_COMMAND =
  'The committed files do not say how to run the tests. Run init again with --test-command "COMMAND", and with --setup "COMMAND" if they need dependencies.';

const hasEntries = (folder: string): boolean =>
  existsSync(folder) && readdirSync(folder).some((name) => !name.startsWith("."));

/** The user's own test command. It is asked for only if the repository's files give none. */
async function givenTestCommand(found: Found, { testCommand, ask }: Options): Promise<string | undefined> {
  if (testCommand || found.testCommand || found.commits === 0) return testCommand;
  return (await ask?.("Which command runs the tests? Leave it empty to skip:")) || undefined;
}

async function readHistory(found: Found, out: string, options: Options): Promise<string | null> {
  if (found.commits === 0) return NO_HISTORY;
  if (!options.testCommand && !found.testCommand) return NO_TEST_COMMAND;
  const isNew = !existsSync(out);
  const note = await makeTasksWithin(options.minutes, { ...options, git: found.top, out });
  if (isNew && existsSync(out) && readdirSync(out).length === 0) rmdirSync(out);
  return note;
}

async function askForExample({ ask }: Options): Promise<string | undefined> {
  const answer = await ask?.("There is no task yet. Write an example task for you to edit? [y/N]");
  return /^y/i.test(answer ?? "") ? "example" : undefined;
}

/**
 * The history is read only if there are no tasks yet, or if `wantsMore`. New tasks go in the folder that holds the
 * others or else beside the repository, where the project's own test runner does not find them.
 */
export async function prepareTasks(
  found: Found,
  options: Options,
  { wantsMore, hasSandbox }: { wantsMore: boolean; hasSandbox: boolean },
): Promise<PreparedTasks> {
  const named = options.tasks.map((source) => (isGitUrl(source) ? source : resolve(source)));
  const onlyFolder = named.length === 1 && !named.some(isGitUrl) ? named[0] : undefined;
  const out = resolve(options.out ?? onlyFolder ?? resolve(found.top, "..", `${basename(found.top)}-tasks`));
  outputGuard(options.store)(out);
  const others = named.filter((source) => source !== out);
  const hasTasks = (): boolean => others.length > 0 || hasEntries(out);
  const readsHistory = hasSandbox && (wantsMore || !hasTasks());
  const testCommand = readsHistory ? await givenTestCommand(found, options) : options.testCommand;
  const note = readsHistory ? await readHistory(found, out, { ...options, testCommand }) : null;
  const notes = note ? [note] : [];
  const name = options.newTask ?? (hasTasks() ? undefined : await askForExample(options));
  const example = name ? await writeExampleTask(out, name) : null;
  if (example) notes.push(`${name} is a toy task. Make it your own, or delete it, before you pay for a run.`);
  if (name && !example) notes.push(`${resolve(out, name)} exists already, and was left as it is.`);
  const sources = hasEntries(out) ? [...others, out] : others;
  if (sources.length === 0 || !hasSandbox) return { sources, checks: [], testCommand, example, notes };
  const { tasks: checks } = await checkTasks({ ...options, tasks: sources, repeats: 1 });
  return { sources, checks, testCommand, example, notes };
}
