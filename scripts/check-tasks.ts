import { flag, wholeFrom } from "../experiments/flags.js";
import { plural } from "../lib/text/wording.js";
import { command, taskFlags } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const program = taskFlags(command("check-tasks"))
  .addOption(flag("--remove-images"))
  .option("--repeats <n>", "grade each task this many times, to find flaky graders", wholeFrom(1));

await main(program, async ({ lab, options, terminal }) => {
  // A config file's `repeats` counts trials, so only the flag applies here.
  const { repeats = 1 } = program.opts<{ repeats?: number }>();
  const checked = await lab.checkTasks({ ...options, repeats });
  const broken = checked.tasks.filter(({ ok }) => !ok);
  const all = plural(checked.tasks.length, "task");
  const times = repeats === 1 ? "" : ` ${repeats} times`;
  terminal.headline(
    broken.length === 0
      ? `Checked ${all}${times}: each solution passes, and doing nothing fails.`
      : `Checked ${all}${times}, and found a problem in ${broken.length}.`,
  );
  for (const { task, problem } of broken) terminal.say(`\n${task}: ${problem}`);
  terminal.document(checked);
  return broken.length === 0 ? EXIT.done : EXIT.unfinished;
});
