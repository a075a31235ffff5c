import type { SweepOptions } from "../index.js";
import { command, questionFlags, verdictFlags } from "./cli/flags.js";
import { main } from "./cli/main.js";

const program = command("sweep")
  .option("--control <h>", "the harness to beat: a name, a folder, or with --from a label")
  .option("--treatment <h>", "the changed harness")
  .option("--source-model <name>", "the model that the change was tuned on; --model names the others");

await main<SweepOptions>(questionFlags(verdictFlags(program)), async ({ lab, options, show }) => {
  if (options.dryRun) return show.preview(await lab.preview.sweep(options));
  const answer = await lab.sweep(options);
  return show.answer(answer, answer.finding ?? { classification: "INCONCLUSIVE", models: [] });
});
