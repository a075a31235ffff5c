import { repeated, wholeFrom } from "../experiments/flags.js";
import type { MadeTasks, MakeTasksOptions } from "../index.js";
import { quoteIfNeeded } from "../lib/text/shell-quote.js";
import { plural } from "../lib/text/wording.js";
import { invocation } from "./cli/catalogue.js";
import { command, sandboxFlags } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const MEANINGS: Record<MadeTasks["dropped"][number]["reason"], string> = {
  merge: "a merge",
  root: "has no parent (the first commit, or a shallow clone's)",
  "no-source": "changes only tests and documents",
  "no-tests": "adds or edits no test file (--test-files)",
  "too-large": "too many lines (--max-lines), files or bytes",
  "useless-message": "the message does not say what to do (--model)",
  submodule: "changes a submodule",
  "unusable-files": "has a file name that cannot be written",
  "setup-failed": "the set-up or the install step fails",
  "fails-after": "the tests fail even with the change",
  "passes-before": "no test goes from failing to passing",
  flaky: "two runs of the tests disagree",
  unverifiable: "the command succeeds without running its tests to their end",
  unfair: "its tests need what no instruction should give, or the request gives the fix away",
  "no-instruction": "the model wrote no instruction",
};

const program = command("make-tasks")
  .requiredOption("--git <dir>", "the repository; it is only read")
  .option(
    "--test-command <cmd>",
    "runs the tests from the top folder (default: from the repository's files, with a set-up)",
  )
  .option("--out <dir>", "where the tasks go; nothing in it is replaced (default: NAME-tasks, beside the repository)")
  .optionsGroup("Commits:")
  .option("--range <revisions>", "such as main or v1.0..v2.0 (default: HEAD)")
  .option(
    "--limit <n>",
    "stop once the newest N usable commits have a task, counting those in --out (default: 20)",
    wholeFrom(1),
  )
  .option(
    "--test-files <glob>",
    "which files are tests; repeatable, and a leading ! makes an exception (default: the usual names)",
    repeated,
  )
  .option("--max-lines <n>", "drop commits that change more lines of source (default: 400)", wholeFrom(1))
  .option("--timeout <seconds>", "for one run of the tests (default: 600)", wholeFrom(1))
  .optionsGroup("Dependencies:")
  .option("--setup <cmd>", "installs them into an image, with the network, such as: npm ci")
  .option("--install <cmd>", "then installs or builds the project itself, such as: pip install -e .")
  .option("--secret <var>", "a variable of yours that only the set-up gets; repeatable", repeated)
  .option("--dependency-files <glob>", "more files that the set-up needs; repeatable", repeated)
  .optionsGroup("Instructions (default: the commit messages):")
  .option("--model <name>", "writes them from each commit's diff; PROFILE/MODEL")
  .option("--base-url <url>", "send the model's name, as typed, to this OpenAI-compatible endpoint")
  .option("--api-key-env <var>", "the variable that holds the endpoint's key");

await main<MakeTasksOptions>(sandboxFlags(program.optionsGroup("Sandbox:")), async ({ lab, options, terminal }) => {
  const made = await lab.makeTasks({
    ...options,
    // The config file's model is the one to test. Nobody asked for it to be sent this repository's diffs.
    model: program.opts().model,
    onEvent(event) {
      if (event.kind === "suggested") {
        return terminal.say(`From the repository's files:\n  ${event.flags.join("\n  ")}`);
      }
      if (event.kind !== "commit") return terminal.progress(event);
      terminal.say(
        `${event.commit.slice(0, 8)}  ${(event.dropped ?? "task").padEnd(14)} ${event.subject.slice(0, 70)}`,
      );
    },
  });
  const { tasks, dropped, unread } = made;
  const added = tasks.filter(({ existing }) => !existing).length;
  const kept = tasks.length > added ? `, beside ${tasks.length - added} already there` : "";
  terminal.headline(`Made ${plural(added, "task")} from ${plural(tasks.length + dropped.length, "commit")}${kept}.`);
  const counts = Object.entries(MEANINGS)
    .map(([reason, meaning]) => [reason, String(dropped.filter((one) => one.reason === reason).length), meaning])
    .filter(([, count]) => count !== "0");
  if (counts.length > 0) terminal.table(["Dropped", "Commits", "Why"], counts);
  const failed = dropped.find(({ reason }) => ["fails-after", "setup-failed", "unverifiable"].includes(reason));
  if (failed && unread === 0) terminal.say(`\n${failed.reason}, at ${failed.commit.slice(0, 8)}:\n${failed.detail}`);
  if (dropped.length > 0 && !options.json) terminal.say("\n--json gives the reason for each commit.");
  if (unread > 0) terminal.say(`--limit left ${plural(unread, "older commit")} unread.`);
  if (tasks.length > 0)
    terminal.say(`Next: ${invocation("run-benchmark")} --tasks ${quoteIfNeeded(options.out ?? made.out)}`);
  terminal.document(made);
  return tasks.length > 0 ? EXIT.done : EXIT.unfinished;
});
