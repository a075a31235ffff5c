import { Command } from "commander";
import { flag, repeated } from "../../experiments/flags.js";
import { overConfig, settingsOf } from "../../experiments/options.js";
import type { SourceOptions } from "../../experiments/results/source.js";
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

/** The commands' flags that a study needs, by the same names. The config file has the other settings. */
export function notebookCommand(name: string, setup: NotebookSetup<Record<string, OwnFlag>>): Command {
  const program = new Command(name).description(setup.description ?? "").exitOverride();
  for (const [key, own] of Object.entries(setup.flags ?? {})) {
    program.option(`--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)} <value>`, own.help, own.default);
  }
  const from = `a results file or folder, or a stored run; no trial runs${setup.severalSources ? "; repeatable" : ""}`;
  return program
    .showHelpAfterError("See --help for the flags.")
    .option("--out <path>", "a .md file, or a folder for it (default: in the store's reports/notebooks)")
    .option("--code", "render the code cells too")
    .addOption(flag("--png", "also write each chart as a PNG"))
    .addOption(flag("--store"))
    .addOption(flag("--metric", "the outcome that verdicts are about (default: passed)"))
    .optionsGroup("Existing results:")
    .addOption(flag("--from", from).argParser(repeated).conflicts(["tasks", "taskName", "category"]))
    .addOption(flag("--column"))
    .addOption(flag("--encoding"))
    .optionsGroup("Model:")
    .addOption(flag("--model", "PROFILE/MODEL; with --from it selects rows; repeatable (default: builtin)"))
    .addOption(flag("--base-url"))
    .addOption(flag("--api-key-env"))
    .optionsGroup("Run:")
    .addOption(flag("--tasks", "a task, a folder of them or a git URL; repeatable (default: bundled tasks)"))
    .addOption(flag("--task-name"))
    .addOption(flag("--category"))
    .addOption(flag("--repeats"))
    .addOption(flag("--seed"))
    .addOption(flag("--retries"))
    .addOption(flag("--concurrency", "sandboxes at once"))
    .addOption(flag("--sandbox"))
    .addOption(flag("--image"))
    .addOption(flag("--queue"))
    .addOption(flag("--budget-usd", "stop once a run has spent this"))
    .addOption(flag("--budget-tokens", "stop once a run has bought this many"))
    .addOption(flag("--name", "the run to fill (default: named after the notebook and what it runs)"));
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
