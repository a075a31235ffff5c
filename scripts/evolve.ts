import { Option } from "commander";
import { wholeFrom } from "../experiments/flags.js";
import type { EvolveOptions } from "../index.js";
import { command, embeddingFlags, pngFlag, runFlags } from "./cli/flags.js";
import { main } from "./cli/main.js";

const program = command("evolve")
  .requiredOption("--harness <h>", "the harness to improve: a name or a folder")
  .option("--rounds <n>", "of proposing and screening (default: 3)", wholeFrom(1))
  .option("--count <n>", "the most candidates in a round (default: 3)", wholeFrom(1))
  .addOption(
    new Option(
      "--objective <what>",
      "cost means no worse, and cheaper in dollars if nine in ten trials have a cost, else in tokens (default: pass-rate)",
    ).choices(["pass-rate", "cost"]),
  )
  .option("--proposer-model <name>", "the model that writes the changes (default: rules, which need no model)")
  .option("--policy <file>", "the gate's policy")
  .option("--no-accept", "leave a confirmed candidate for `candidates accept`");

await main<EvolveOptions>(embeddingFlags(runFlags(pngFlag(program))), async ({ lab, options, show }) => {
  if (options.dryRun) return show.preview(await lab.preview.evolve(options));
  const answer = await lab.evolve(options);
  return show.answer(answer, { ...answer.finding });
});
