import { text } from "node:stream/consumers";
import { flag, repeated, wholeFrom } from "../experiments/flags.js";
import type { ShellOptions } from "../index.js";
import { command, oneSource } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const program = command("shell")
  .argument("<task>", "a task's name, or its folder")
  .option("--exec <script>", "run this and exit with its code (default: an interactive shell, or what is piped in)")
  .optionsGroup("As a trial left it:")
  .option("--from <run>", "the stored run that holds the trial", oneSource)
  .option("--trial <id>", "the trial's id")
  .option("--arm <name>", "or its harness, or HARNESS@MODEL")
  .option("--repeat <n>", "and its repeat", wholeFrom(1))
  .optionsGroup("Tasks and sandbox (default: as in the run):")
  .addOption(flag("--tasks", "where to find the task; repeatable"))
  .addOption(flag("--sandbox"))
  .addOption(flag("--image"))
  .option("--network <name>", "a network for the task to join as it is: host, none or one of Docker's")
  .option("--allow-env <var>", "let the task read this variable of yours; repeatable", repeated);

await main<Omit<ShellOptions, "task">>(program, async ({ lab, options, args, terminal }) => {
  const exec = options.exec ?? (process.stdin.isTTY ? undefined : await text(process.stdin));
  if (exec === undefined && options.json) throw new lab.InputError("--json needs a command. Give one with --exec.");
  const session = await lab.openShell({
    ...options,
    task: args[0] ?? "",
    exec,
    onOutput: options.json ? undefined : (stream, bytes) => process[stream].write(bytes),
    onReady({ task, trial }) {
      if (exec !== undefined) return;
      terminal.headline(`This is ${task}, ${trial ? `as the trial ${trial} left it` : "as an agent finds it"}.`);
      terminal.say(
        "Run the tests:  $TESTS_DIR/test.sh; cat $VERIFIER_DIR/reward.*\nOn exit, the sandbox is removed.\n",
      );
    },
  });
  terminal.document(session);
  return exec === undefined ? EXIT.done : (session.exitCode ?? EXIT.unfinished);
});
