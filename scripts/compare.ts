import { repeated, wholeFrom } from "../experiments/flags.js";
import type { CompareOptions } from "../index.js";
import { acrossRunsFlags, command, verdictFlags } from "./cli/flags.js";
import { main } from "./cli/main.js";

const program = command("compare")
  .option("--control <h>", "the harness to beat: a name, a folder, or with --from a label")
  .option("--treatment <h>", "a changed harness; repeatable (with --from, by default all others)", repeated)
  .option("--noise", "add an unshared second copy of the control, to show the noise floor")
  .option(
    "--pilot <n>",
    "run only this many tasks, price the plan and recommend a size; the same --name keeps those trials",
    wholeFrom(1),
  )
  .option("--stop-early", "look five times, and stop once the answer is clear or out of reach");

const NO_FINDING = {
  tasks: 0,
  verdict: "inconclusive",
  onTheseTasks: null,
  onSimilarTasks: null,
  passRate: null,
  tokens: null,
  usage: null,
};

await main<CompareOptions>(acrossRunsFlags(verdictFlags(program)), async ({ lab, options, show }) => {
  if (options.dryRun) return show.preview(await lab.preview.compare(options));
  const answer = await lab.compare(options);
  return show.answer(answer, { ...(answer.finding ?? NO_FINDING), predictionErrors: answer.predictionErrors });
});
