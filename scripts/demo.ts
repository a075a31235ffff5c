import { flag } from "../experiments/flags.js";
import { invocation } from "./cli/catalogue.js";
import { command, pngFlag } from "./cli/flags.js";
import { main } from "./cli/main.js";

const QUESTION = `Does it do harm to save tokens by cutting each tool's output to 200 characters?
This runs an agent with that change (short-output) and without it (baseline), on each bundled task that is marked easy.
`;

const program = pngFlag(command("demo"))
  .addOption(flag("--seed"))
  .addOption(flag("--sandbox"))
  .addOption(flag("--image"))
  .addOption(flag("--concurrency"))
  .addOption(flag("--repeats"))
  .addOption(flag("--name"))
  .option("--dry-run", "print the plan, and run nothing");

await main<object>(program, async ({ lab, options, terminal, show }) => {
  const { demoOptions } = await import("../experiments/questions/demo.js");
  const { image, repeats } = program.opts();
  const question = { ...demoOptions(options), image, repeats };
  if (options.dryRun) return show.preview(await lab.preview.compare(question));
  terminal.say(QUESTION);
  const answer = await lab.compare(question);
  const exitCode = show.answer(answer, { ...answer.finding });
  terminal.say(`\nNext, on a repository of your own: ${invocation("init")} PATH`);
  return exitCode;
});
