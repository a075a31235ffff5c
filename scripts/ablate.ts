import type { AblateOptions } from "../index.js";
import { command, questionFlags, verdictFlags } from "./cli/flags.js";
import { main } from "./cli/main.js";

function commaList(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(",").flatMap((name) => name.trim() || [])];
}

const program = command("ablate")
  .option("--control <h>", "the harness with none of the changes")
  .option("--treatment <h>", "the harness with all of them")
  .option("--sections <file>", "treat each heading's section of this prompt or AGENTS.md as a component")
  .option("--components <a,b,c>", "with --from, the columns that say which components were on", commaList);

await main<AblateOptions>(questionFlags(verdictFlags(program)), async ({ lab, options, show }) => {
  if (options.dryRun) return show.preview(await lab.preview.ablate(options));
  const answer = await lab.ablate(options);
  return show.answer(answer, answer.finding ?? { components: [], interactions: [] });
});
