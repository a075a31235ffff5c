import { flag, numberWhere, repeated, wholeFrom } from "../experiments/flags.js";
import { command, modelFlags } from "./cli/flags.js";
import { main } from "./cli/main.js";
import type { Flags } from "./cli/work-actions.js";

const above0 = (most: number) => numberWhere((value) => value > 0 && value <= most, `a number above 0, up to ${most}`);

const program = command("work")
  .usage("[init|health|status|stop|archive] <dir> [options]")
  .argument("<dir>", "the project's folder, which is made if need be; alone, it resumes the run there")
  .argument("[dir-after-action]", "the folder, after init, health, status, stop or archive")
  .optionsGroup("What to do:")
  .option("--harness <h>", "such as reviewed, team, backlog or a folder of your own")
  .option("--prompt <text>", "the request")
  .option("--prompt-file <file>", "a file that holds the request")
  .option("--max-runs <n>", "items to close before it pauses (default: all, or one of a backlog)", wholeFrom(1))
  .option("--test-command <command>", "what the run_tests tool runs")
  .option("--resume [note]", "lift a hold: attempts count anew, and the worker is told the note")
  .option("--fresh", "start a new run from the files as they are, though one is unfinished")
  .option("--commit", "commit each accepted step (the default)")
  .option("--no-commit", "leave everything uncommitted, with snapshots under refs/harness-lab/saved")
  .option("--trust", "use a config file or harness in the folder, though a model could have written it")
  .option("--skills <dir>", "for init, a folder with the skills that the planning file lists; repeatable", repeated)
  .optionsGroup("Sandbox:")
  .addOption(flag("--sandbox", "by default, the first that isolates"))
  .addOption(flag("--image", "the Docker image (default: one with Node, pytest and Chromium)"))
  .option("--network [name]", "give it the network, or this Docker network (default: none)")
  .option("--expose <path>", "let it read this secret file, such as .env; a glob or folder too; repeatable", repeated)
  .option("--no-expose", "hide every secret file (the default)")
  .option("--root", "be root in the container, as for apt")
  .option("--no-root", "be yourself in the container (the default)")
  .option("--memory-mb <n>", "the container's memory (default: 4096)", wholeFrom(64));

modelFlags(program)
  .optionsGroup("Limits, for this command:")
  .option("--max-steps <n>", "model calls (default: 10000)", wholeFrom(1))
  .option("--max-hours <x>", "of model and command time (default: 48)", above0(500))
  .option(
    "--command-timeout <seconds>",
    "for a command that asks for none; it may ask for six times this (default: 600, or the harness's)",
    above0(86_400),
  )
  .option(
    "--silence-timeout <seconds>",
    "for a model that sends nothing (default: 3600, or the profile's)",
    above0(86_400),
  )
  .addOption(flag("--retries", "for each model call (default: 5)"))
  .addOption(flag("--budget-usd", "stop once this is spent").argParser(above0(1_000_000)))
  .addOption(flag("--budget-tokens", "stop once this many are bought"));

await main(program, async (context) => (await import("./cli/work-actions.js")).act(context, program.opts<Flags>()));
