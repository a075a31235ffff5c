import { flag } from "../experiments/flags.js";
import type { Regrade, RegradeOptions } from "../index.js";
import { groupBy } from "../lib/collections.js";
import { quoteIfNeeded } from "../lib/text/shell-quote.js";
import { plural, whole } from "../lib/text/wording.js";
import { invocation } from "./cli/catalogue.js";
import { command, oneSource, taskFlags } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const IN_NEW_RUN = {
  ungraded: "left ungraded",
  kept: "with the grade kept, since the task is unchanged",
};

const program = taskFlags(
  command("regrade")
    .option("--from <run>", "the stored run whose work to grade again", oneSource)
    .addOption(flag("--name", "of the new run (default: RUN-regraded)")),
  "the changed tasks: a task, a folder of them or a git URL; repeatable (default: where the run had them)",
);

const label = ({ task, harness, repeat, trial }: Omit<Regrade["ungraded"][number], "error">): string =>
  `${task}, ${harness}, repeat ${repeat} (${trial})`;

await main<RegradeOptions>(program, async ({ lab, options, terminal }) => {
  const result = await lab.regrade(options);
  const { run, regraded, checked, changed, changes, skipped, ungraded } = result;
  const total = regraded + skipped.length + ungraded.length;
  terminal.headline(
    `Regraded ${whole(regraded)} of ${plural(total, "trial")} into ${run}, and ${plural(changed, "grade")} changed.`,
  );
  if (regraded > 0) terminal.say(`For ${whole(checked)} of them, the original grader confirmed the restored work.`);
  if (changed > 0) {
    terminal.say();
    terminal.table(
      ["Task", "Harness", "Model", "Repeat", "Reward before", "Now"],
      changes.map(({ task, harness, model, repeat, before, after }) =>
        [task, harness, model, repeat, before ?? "ungraded", after].map(String),
      ),
    );
  }
  for (const [inNewRun, wording] of Object.entries(IN_NEW_RUN)) {
    const alike = skipped.filter((trial) => trial.inNewRun === inNewRun);
    for (const [reason, trials] of groupBy(alike, (trial) => trial.reason)) {
      terminal.say(`\nSkipped, ${wording}. ${reason}\n${trials.map((trial) => `- ${label(trial)}`).join("\n")}`);
    }
  }
  const leftOut = skipped.filter(({ inNewRun }) => inNewRun === "left out");
  for (const [reason, trials] of groupBy(leftOut, (trial) => trial.reason)) {
    const tasks = [...new Set(trials.map(({ task }) => task))].join(", ");
    terminal.say(`\nLeft out, with ${plural(trials.length, "trial")}: ${tasks}. ${reason}`);
  }
  for (const [error, trials] of groupBy(ungraded, (trial) => trial.error)) {
    terminal.say(`\nRestored, but not graded. ${error}\n${trials.map((trial) => `- ${label(trial)}`).join("\n")}`);
  }
  const store = program.opts().store ? ` --store ${quoteIfNeeded(options.store)}` : "";
  terminal.say(`\nFor the new results: ${invocation("report")} --from ${quoteIfNeeded(run)}${store}`);
  terminal.document(result);
  return regraded === 0 || ungraded.length > 0 ? EXIT.unfinished : EXIT.done;
});
