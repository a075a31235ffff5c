import { Command, InvalidArgumentError, type Option } from "commander";
import { flag, numberWhere, repeated } from "../../experiments/flags.js";
import { COMMANDS, type CommandName, invocation } from "./catalogue.js";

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
    .addOption(flag("--store"))
    .option("--json", "print one JSON document on stdout, and all else on stderr")
    .addHelpText("after", `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.join("\n")}`)
    .showHelpAfterError("See --help for the flags and an example.")
    .exitOverride();
}

export function sandboxFlags(program: Command): Command {
  return program
    .addOption(flag("--sandbox"))
    .addOption(flag("--image"))
    .option("--network <name>", "a network for tasks to join as it is: host, none or one of Docker's")
    .addOption(flag("--concurrency"));
}

export function filterFlags(program: Command): Command {
  return program.addOption(flag("--task-name")).addOption(flag("--category"));
}

export function taskFlags(program: Command, wording?: string): Command {
  return sandboxFlags(
    filterFlags(program.optionsGroup("Tasks and sandbox:").addOption(flag("--tasks", wording))),
  ).option("--allow-env <var>", "let tasks read this variable of yours; repeatable", repeated);
}

export function modelFlags(program: Command): Command {
  return program
    .optionsGroup("Model:")
    .addOption(flag("--model"))
    .addOption(flag("--base-url"))
    .addOption(flag("--api-key-env"));
}

export function runFlags(program: Command): Command {
  return modelFlags(taskFlags(program))
    .optionsGroup("Run:")
    .addOption(flag("--name"))
    .option("--same-model", "resume although the model's address has changed: it is the same model")
    .addOption(flag("--repeats"))
    .addOption(flag("--seed"))
    .addOption(flag("--retries"))
    .addOption(flag("--budget-usd"))
    .addOption(flag("--budget-tokens"))
    .addOption(flag("--queue"))
    .addOption(flag("--remove-images"))
    .option("--no-fork", "buy every reply, even where siblings ask the same")
    .option("--dry-run", "print the plan and its cost, and run nothing");
}

export function tableFlags(program: Command): Command {
  return program.addOption(flag("--column")).addOption(flag("--encoding"));
}

export function pngFlag(program: Command): Command {
  return program.addOption(flag("--png"));
}

/** For a question that new trials or existing results can answer. */
export function questionFlags(program: Command, from: Option = flag("--from").argParser(oneSource)): Command {
  return runFlags(
    tableFlags(pngFlag(program))
      // The filters only choose which tasks to run. With --from they would be ignored, so they are refused.
      .addOption(from.conflicts(["taskName", "category"]))
      .addOption(flag("--metric")),
  );
}

/** For a question whose arms may come from different runs. */
export function acrossRunsFlags(program: Command): Command {
  const wording = "read a results file or a stored run, and run no trial; repeatable, and RUN:label then names an arm";
  return questionFlags(program.addOption(flag("--control-from")), flag("--from", wording).argParser(repeated));
}

/** For a question whose verdicts are better, worse, equivalent or inconclusive. */
export function verdictFlags(program: Command): Command {
  const share = numberWhere((value) => value > 0 && value < 1, "a share between 0 and 1: 0.05 is 5 points");
  return program
    .addOption(flag("--scope"))
    .option(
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
