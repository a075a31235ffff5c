import { realpathSync } from "node:fs";
import { createInterface } from "node:readline";
import { flag, numberWhere, wholeFrom } from "../experiments/flags.js";
import type { Initialised, InitOptions } from "../index.js";
import { nearPath } from "../lib/paths.js";
import { quoteIfNeeded } from "../lib/text/shell-quote.js";
import { dollars, listed, plural } from "../lib/text/wording.js";
import { invocation } from "./cli/catalogue.js";
import { command, sandboxFlags } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";
import type { Terminal } from "./cli/terminal.js";

const program = command("init")
  .argument("[dir]", "your repository", ".")
  .option("--yes", "ask nothing, even at a terminal")
  .optionsGroup("Tasks (make-tasks has more flags):")
  .option("--test-command <cmd>", "runs the tests from the top folder (default: from the repository's files)")
  .option("--setup <cmd>", "installs the dependencies into an image, such as: npm ci")
  .option("--install <cmd>", "then installs or builds the project itself")
  .option("--limit <n>", "make at most this many (default: 20)", wholeFrom(1))
  .option(
    "--minutes <n>",
    "try no more commits after this long (default: 4)",
    numberWhere((value) => value > 0, "minutes above 0"),
  )
  .option("--out <dir>", "where new tasks go (default: NAME-tasks, beside the repository)")
  .addOption(flag("--tasks", "tasks that you have already; repeatable"))
  .option("--new-task <name>", "also write an example task, to edit by hand")
  .optionsGroup("The experiment (default: chosen from what is found):")
  .option("--experiment <kind>", "what to test: instructions, skills, mcp, or draft for a new instruction file")
  .option("--agent <name>", "an agent CLI such as codex or claude-code, or baseline for our own loop")
  .addOption(flag("--model", "PROFILE/MODEL; it is priced, and not called"))
  .addOption(flag("--base-url"))
  .addOption(flag("--api-key-env"))
  .addOption(flag("--budget-usd", "for the command that is printed"))
  .addOption(flag("--budget-tokens", "for the command that is printed"));

/** The end of input counts as an empty answer. The terminal keeps its line editing, and Ctrl-C its usual effect. */
async function ask(question: string): Promise<string> {
  process.stderr.write(`${question} `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value = "" } = process.stdin.readableEnded ? {} : await lines[Symbol.asyncIterator]().next();
  lines.close();
  return value.trim();
}

function commandOf({ folder, experiment }: Initialised): string {
  const compare = [invocation("compare", folder), ...experiment.args.map(quoteIfNeeded)].join(" ");
  return folder === realpathSync(".") ? compare : `cd ${quoteIfNeeded(folder)} && ${compare}`;
}

function showSetUp(terminal: Terminal, { found, sandbox, tasks, written, notes }: Initialised): void {
  const usable = tasks.filter(({ ok }) => ok).length;
  terminal.headline(
    usable > 0
      ? `Ready, with ${plural(usable, "checked task")} of your own. Nothing was spent.`
      : "There is no usable task of your own yet. Nothing was spent.",
  );
  terminal.say();
  const rows = {
    "Test command": found.testCommand,
    "Instruction files": listed(found.instructionFiles),
    Skills: listed(found.skills.map(({ name }) => name)),
    "MCP servers": listed(found.mcpServers.map(({ name }) => name)),
    "Agent CLIs": listed(found.agents, found.agents.length),
    "Keys set": listed(found.keys),
    Sandbox: sandbox,
  };
  terminal.table(
    ["Looked for", "Found"],
    Object.entries(rows).map(([label, value]) => [label, value || "none"]),
  );
  if (written.length > 0) terminal.say(`\n${written.map((path) => `Wrote ${nearPath(path)}`).join("\n")}`);
  const problems = tasks.filter(({ ok }) => !ok).map(({ task, problem }) => `${task} is left out. ${problem}`);
  const lines = [...notes, ...problems];
  if (tasks.length === 0) lines.push("To write a task by hand, run init with --new-task NAME.");
  if (lines.length > 0) terminal.say(`\n${lines.map((line) => `- ${line}`).join("\n")}`);
}

function showExperiment(terminal: Terminal, result: Initialised): void {
  const { question, plan, budget, missingKey } = result.experiment;
  const { costUsd } = plan;
  terminal.headline(`First experiment: ${question}`);
  const size = `${plan.autoRepeats ? "Up to about " : ""}${plural(plan.trials, "trial")} on ${plural(plan.tasks.length, "task")}`;
  const price = costUsd
    ? `about ${dollars(costUsd.low)} to ${dollars(costUsd.high)}.`
    : `unknown. ${plan.costAssumption}`;
  terminal.say(`${size}, with ${plan.arms[0]?.model}. Cost: ${price}`);
  if (costUsd && budget.budgetUsd && budget.budgetUsd < costUsd.high) {
    terminal.say("If the budget runs out, the same command with a higher one resumes the run.");
  }
  if (plan.forecast) terminal.say(plan.forecast.message);
  terminal.say(`\n${missingKey ? `Set ${missingKey} to your key, then run` : "Run"}:\n`);
  terminal.say(`  ${commandOf(result)}`);
}

await main(sandboxFlags(program.optionsGroup("Sandbox:")), async ({ lab, options, args, terminal }) => {
  // Only the typed flags are passed on, since the config file that counts is the repository's.
  const { yes, json, ...typed } = program.opts<InitOptions & { yes?: boolean; json?: boolean }>();
  const mayAsk = process.stdin.isTTY && process.stderr.isTTY && !yes && !json && !process.env.CI;
  let hasNamedSandbox = false;
  const result = await lab.init(args[0], {
    ...typed,
    signal: options.signal,
    ask: mayAsk ? ask : undefined,
    onEvent(event) {
      if (event.kind === "sandbox" && hasNamedSandbox) return;
      hasNamedSandbox ||= event.kind === "sandbox";
      if (event.kind === "start") terminal.say(`Checking ${plural(event.total, "task")}.`);
      if (event.kind !== "commit") return terminal.progress(event);
      terminal.say(
        `${event.commit.slice(0, 8)}  ${(event.dropped ?? "task").padEnd(14)} ${event.subject.slice(0, 70)}`,
      );
    },
  });
  showSetUp(terminal, result);
  showExperiment(terminal, result);
  terminal.document({ ...result, command: commandOf(result), costUsd: result.experiment.plan.costUsd });
  return result.tasks.some(({ ok }) => ok) ? EXIT.done : EXIT.unfinished;
});
