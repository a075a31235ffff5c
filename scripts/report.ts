import { repeated } from "../experiments/flags.js";
import type { BenchmarkOptions } from "../index.js";
import { command, oneSource, pngFlag, tableFlags } from "./cli/flags.js";
import { main } from "./cli/main.js";

const program = command("report")
  .requiredOption("--from <source>", "a stored run, or a results file", oneSource)
  .option("--model <name>", "only this model's trials; repeatable", repeated);

await main<BenchmarkOptions>(tableFlags(pngFlag(program)), async ({ lab, options, show }) => {
  const answer = await lab.runBenchmark(options);
  return show.answer(answer, { ...answer.finding });
});
