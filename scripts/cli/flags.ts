import { Command, InvalidArgumentError, Option } from "commander";
import { MODEL_NAMES } from "../../harness/models/model-names.js";
import { COMMANDS, type CommandName, invocation } from "./catalogue.js";

export function numberWhere(holds: (value: number) => boolean, expected: string): (text: string) => number {
  return (text) => {
    const value = text.trim() === "" ? Number.NaN : Number(text);
    if (Number.isFinite(value) && holds(value)) return value;
    throw new InvalidArgumentError(`Expected ${expected}.`);
  };
}

export function wholeFrom(least: number): (text: string) => number {
  return numberWhere((value) => Number.isSafeInteger(value) && value >= least, `a whole number, ${least} or more`);
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function columnMapping(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, ours, theirs] = /^([^=]+)=(.+)$/s.exec(value) ?? [];
  if (!ours || !theirs) throw new InvalidArgumentError("Expected OURS=THEIRS, such as task=problem_id.");
  return { ...earlier, [ours.trim()]: theirs };
}

/**
 * Refuses a second `--from`. Otherwise the last would win, and an answer about one source would look like one about
 * both.
 */
export function oneSource(value: string, earlier: string | undefined): string {
  if (earlier === undefined) return value;
  throw new InvalidArgumentError(
    "This command reads one --from. To read several results together, import them under one --name, and give that.",
  );
}

/** A command with the flags that all have. */
export function command(name: CommandName): Command {
  const { job, examples } = COMMANDS[name];
  const lines = examples.map((example) => `  ${invocation(name)} ${example}`.trimEnd());
  return new Command(invocation(name))
    .description(job)
    .option("--store <dir>", "where runs and reports are kept (default: .harness-lab)")
    .option("--json", "print one JSON document on stdout, and all else on stderr")
    .addHelpText("after", `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.join("\n")}`)
    .showHelpAfterError("See --help for the flags and an example.")
    .exitOverride();
}

export function sandboxFlags(program: Command): Command {
  return program
    .addOption(
      new Option("--sandbox <kind>", "by default, the first that works").choices(["docker", "bubblewrap", "host"]),
    )
    .option("--image <name>", "the Docker image for tasks that bring none")
    .option("--network <name>", "a network for tasks to join as it is: host, none or one of Docker's")
    .option("--concurrency <n>", "sandboxes at once (default: 4, or one for each core offline)", wholeFrom(1));
}

export function filterFlags(program: Command): Command {
  return program
    .option("--task-name <glob>", "only tasks with such a name, or with a leading ! none; repeatable", repeated)
    .option("--category <name>", "only tasks of this category; repeatable", repeated);
}

export function taskFlags(program: Command): Command {
  const places = "a task, a folder of them or a git URL[#REF[:FOLDER]]; repeatable (default: the bundled set)";
  return sandboxFlags(
    filterFlags(program.optionsGroup("Tasks and sandbox:").option("--tasks <path>", places, repeated)),
  ).option("--allow-env <var>", "let tasks read this variable of yours; repeatable", repeated);
}

export function modelFlags(program: Command): Command {
  return program
    .optionsGroup("Model:")
    .option("--model <name>", `PROFILE/MODEL, such as ${MODEL_NAMES.cheap}; repeatable (default: builtin)`, repeated)
    .option("--base-url <url>", "send the model's name, as typed, to this OpenAI-compatible endpoint")
    .option("--api-key-env <var>", "the variable that holds the endpoint's key");
}

export function runFlags(program: Command): Command {
  return modelFlags(taskFlags(program))
    .optionsGroup("Run:")
    .option("--name <run>", "the same name resumes or extends a run (default: a fresh one)")
    .option("--same-model", "resume although the model's address has changed: it is the same model")
    .option("--repeats <n>", "trials of each task in each arm (default: 1)", wholeFrom(1))
    .option(
      "--seed <n>",
      "for the order of trials, and for builtin (default: 0)",
      numberWhere(Number.isSafeInteger, "a whole number"),
    )
    .option("--retries <n>", "for each model call and each ungraded trial (default: 2)", wholeFrom(0))
    .option(
      "--budget-usd <x>",
      "stop once the run has spent this",
      numberWhere((value) => value > 0, "dollars above 0, such as 2.50"),
    )
    .option("--budget-tokens <n>", "stop once the run has bought this many", wholeFrom(1))
    .option("--queue <url>", "send the trials to workers, through this Redis")
    .option("--no-fork", "buy every reply, even where siblings ask the same")
    .option("--dry-run", "print the plan, and run nothing");
}

export function columnFlag(program: Command): Command {
  return program.option(
    "--column <ours=theirs>",
    "the header that holds one of our columns; repeatable",
    columnMapping,
  );
}

export function pngFlag(program: Command): Command {
  return program.option("--png", "also write each chart of the report as a PNG");
}

/** For a question that new trials or existing results can answer. */
export function questionFlags(program: Command): Command {
  const from = "read a results file or a stored run, and run no trial; --model then selects rows";
  return runFlags(
    columnFlag(pngFlag(program))
      // The filters only choose which tasks to run. With --from they would be ignored, so they are refused.
      .addOption(new Option("--from <source>", from).argParser(oneSource).conflicts(["taskName", "category"]))
      .option("--metric <name>", "the outcome that verdicts are about (default: passed, or with --from the run's own)"),
  );
}

export function marginFlag(program: Command): Command {
  const share = numberWhere((value) => value > 0 && value < 1, "a share between 0 and 1: 0.05 is 5 points");
  return program.option(
    "--margin <x>",
    "an effect within this counts as equivalent (default: 0.05, or with --from the run's own)",
    share,
  );
}

export function embeddingFlags(program: Command): Command {
  return program
    .optionsGroup("Recalling experience (default: a local embedding):")
    .option("--embedding-model <name>", "as the endpoint knows it")
    .option("--embedding-url <url>", "an OpenAI-compatible endpoint, such as http://127.0.0.1:11434/v1")
    .option("--embedding-key-env <var>", "the variable that holds its key");
}
