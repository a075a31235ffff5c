import { repeated } from "../experiments/flags.js";
import { MODEL_NAMES } from "../harness/models/model-names.js";
import type { BenchmarkOptions } from "../index.js";
import { invocation } from "./cli/catalogue.js";
import { command, pngFlag, runFlags } from "./cli/flags.js";
import { main } from "./cli/main.js";

const REAL_MODEL = `
To measure a real model (a hosted one costs money):
  OPENAI_API_KEY=... ${invocation("run-benchmark")} --model ${MODEL_NAMES.cheap} --budget-tokens 2000000
  ${invocation("run-benchmark")} --model ${MODEL_NAMES.local}
Other servers and prices: docs/models.md`;

const program = command("run-benchmark").option(
  "--harness <h>",
  "a harness's name or folder; repeatable (default: baseline and check-before-finish)",
  repeated,
);

await main<BenchmarkOptions>(runFlags(pngFlag(program)), async ({ lab, options, terminal, show }) => {
  if (options.dryRun) return show.preview(await lab.preview.runBenchmark(options));
  const answer = await lab.runBenchmark(options);
  const exitCode = show.answer(answer, { ...answer.finding });
  if (answer.rows.every((row) => row.model === "builtin")) terminal.say(REAL_MODEL);
  return exitCode;
});
