import { Command, InvalidArgumentError, Option } from "commander";
import { overConfig, settingsOf } from "../../experiments/options.js";
import type { SourceOptions } from "../../experiments/results/source.js";
import { SANDBOX_KINDS } from "../../harness/sandboxes/sandbox.js";
import { InputError } from "../../lib/errors.js";
import { loadConfig } from "../../work/load-config.js";

/** A flag of one notebook. The key `sourceModel` gives `--source-model`. */
export interface OwnFlag {
  help: string;
  default?: string;
}

export type OwnValues<Own> = { [Key in keyof Own]: Own[Key] extends { default: string } ? string : string | undefined };

export interface NotebookSetup<Own extends Record<string, OwnFlag>> {
  /** For `--help`. */
  description?: string;
  flags?: Own;
  /** Lets `--from` be repeated. */
  severalSources?: boolean;
}

export interface Invocation<Own> {
  options: SourceOptions & { store: string; model: string[]; tasks: string[]; metric?: string };
  sources: string[];
  own: OwnValues<Own>;
  out?: string;
  code: boolean;
}

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function number(text: string): number {
  if (text.trim() !== "" && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError("Expected a number.");
}

function columnMapping(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, ours, theirs] = /^([^=]+)=(.+)$/s.exec(value) ?? [];
  if (!ours || !theirs) throw new InvalidArgumentError("Expected OURS=THEIRS, such as task=problem_id.");
  return { ...earlier, [ours.trim()]: theirs };
}

/** The commands' flags that a study needs, by the same names. The config file has the other settings. */
export function notebookCommand(name: string, setup: NotebookSetup<Record<string, OwnFlag>>): Command {
  const program = new Command(name).description(setup.description ?? "").exitOverride();
  for (const [key, flag] of Object.entries(setup.flags ?? {})) {
    program.option(
      `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)} <value>`,
      flag.help,
      flag.default,
    );
  }
  const from = `a results file or folder, or a stored run; no trial runs${setup.severalSources ? "; repeatable" : ""}`;
  return program
    .showHelpAfterError("See --help for the flags.")
    .option("--out <path>", "a .md file, or a folder for it (default: in the store's reports/notebooks)")
    .option("--code", "render the code cells too")
    .option("--png", "also write each chart as a PNG")
    .option("--store <dir>", "where runs and reports are kept (default: .harness-lab)")
    .option("--metric <name>", "the outcome that verdicts are about (default: passed)")
    .optionsGroup("Existing results:")
    .addOption(new Option("--from <source>", from).argParser(repeated).conflicts(["tasks", "taskName", "category"]))
    .option("--column <ours=theirs>", "the header that holds one of our columns; repeatable", columnMapping)
    .optionsGroup("Model:")
    .option("--model <name>", "PROFILE/MODEL; with --from it selects rows; repeatable (default: builtin)", repeated)
    .option("--base-url <url>", "send the model's name, as typed, to this OpenAI-compatible endpoint")
    .option("--api-key-env <var>", "the variable that holds the endpoint's key")
    .optionsGroup("Run:")
    .option("--tasks <path>", "a task, a folder of them or a git URL; repeatable (default: bundled tasks)", repeated)
    .option("--task-name <glob>", "only tasks with such a name, or with a leading ! none; repeatable", repeated)
    .option("--category <name>", "only tasks of this category; repeatable", repeated)
    .option("--repeats <n>", "trials of each task in each arm (default: 1)", number)
    .option("--seed <n>", "for the order of trials, and for builtin (default: 0)", number)
    .option("--retries <n>", "for each model call and each ungraded trial (default: 2)", number)
    .option("--concurrency <n>", "sandboxes at once", number)
    .addOption(new Option("--sandbox <kind>", "by default, the first that works").choices(SANDBOX_KINDS))
    .option("--image <name>", "the Docker image for tasks that bring none")
    .option("--queue <url>", "send the trials to workers, through this Redis")
    .option("--budget-usd <x>", "stop once a run has spent this", number)
    .option("--budget-tokens <n>", "stop once a run has bought this many", number)
    .option("--name <run>", "the run to fill (default: named after the notebook and what it runs)");
}

/** The parsed flags over the config file. */
export function invocationOf<Own extends Record<string, OwnFlag>>(
  program: Command,
  setup: NotebookSetup<Own>,
): Invocation<Own> {
  const { out, code = false, column, ...all } = program.opts();
  const isOwn = ([key]: [string, unknown]): boolean => Object.hasOwn(setup.flags ?? {}, key);
  const typed = Object.fromEntries(Object.entries(all).filter((entry) => !isOwn(entry)));
  const sources: string[] = typed.from ?? [];
  if (sources.length > 1 && !setup.severalSources)
    throw new InputError("This notebook reads one --from. Put the results in one folder, and name that.");
  const merged = { ...overConfig(typed, loadConfig()), from: sources[0], columns: column };
  const { store, model, tasks } = settingsOf(merged);
  const own = Object.fromEntries(Object.entries(all).filter(isOwn)) as OwnValues<Own>;
  return { options: { ...merged, store, model, tasks }, sources, own, out, code };
}
