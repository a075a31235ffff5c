import { plural } from "../lib/text/wording.js";
import { command, taskFlags } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

await main(taskFlags(command("check-tasks")), async ({ lab, options, terminal }) => {
  const checked = await lab.checkTasks(options);
  const broken = checked.tasks.filter(({ ok }) => !ok);
  const all = plural(checked.tasks.length, "task");
  terminal.headline(
    broken.length === 0
      ? `Checked ${all}: each solution passes, and doing nothing fails.`
      : `Checked ${all}, and found a problem in ${broken.length}.`,
  );
  for (const { task, problem } of broken) terminal.say(`\n${task}: ${problem}`);
  terminal.document(checked);
  return broken.length === 0 ? EXIT.done : EXIT.unfinished;
});
