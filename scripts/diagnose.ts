import { repeated } from "../experiments/flags.js";
import type { DiagnoseOptions } from "../index.js";
import { command, oneSource, pngFlag, tableFlags } from "./cli/flags.js";
import { main } from "./cli/main.js";

const program = command("diagnose")
  .requiredOption("--from <source>", "a stored run, or a file or folder of trajectories", oneSource)
  .option("--harness <label>", "only this harness's trials")
  .option("--model <name>", "only this model's trials; repeatable", repeated);

await main<DiagnoseOptions>(tableFlags(pngFlag(program)), async ({ lab, options, show }) => {
  const answer = await lab.diagnose(options);
  return show.answer(answer, { ...answer.finding });
});
