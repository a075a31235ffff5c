import { Option } from "commander";
import { flag, repeated, wholeFrom } from "../experiments/flags.js";
import { command } from "./cli/flags.js";
import { main } from "./cli/main.js";
import type { ShowFlags } from "./cli/trials/actions.js";

const RERUN_GROUP = "With --rerun:";

const program = command("show")
  .argument("<run>", "a stored run, as `runs list` names it")
  .argument("[task]", "one of its tasks, to see its failed tests, diffs and steps")
  .option("--arm <name>", "only this harness, or HARNESS@MODEL; repeatable", repeated)
  .option("--repeat <n>", "only this repeat", wholeFrom(1))
  .option("--trial <id>", "only this trial; repeatable", repeated)
  .option("--failed", "leave out the trials that passed")
  .option("--side-by-side", "two arms or trials of a task in two columns, from where they part")
  .option("--full", "cut no text, and list every trial")
  .addOption(
    new Option("--rerun", "run the task again in each selected arm, as a new run, and watch it").conflicts([
      "sideBySide",
      "failed",
    ]),
  )
  .optionsGroup(RERUN_GROUP)
  .addOption(flag("--name", "the new run's name"))
  .addOption(flag("--base-url"))
  .addOption(flag("--api-key-env"))
  .option("--same-model", "go on although the model's address has changed: it is the same model")
  .addOption(flag("--budget-usd"))
  .addOption(flag("--budget-tokens"))
  .addOption(flag("--retries"))
  .addOption(flag("--sandbox", "needed if the run was on the host"))
  .addOption(flag("--image"))
  .option("--allow-env <var>", "let the task read this variable of yours; repeatable", repeated)
  .addOption(flag("--tasks", "where the task is now, if it has moved"))
  .option("--harness <h>", "where a harness is now, if the run has no copy of it; repeatable", repeated);

await main<ShowFlags>(program, async (context) => {
  // It is loaded late, so that --help answers at once.
  const { showRerun, showStored } = await import("./cli/trials/actions.js");
  if (context.options.rerun) return showRerun(context);
  const unused = program.options.find(
    (option) =>
      option.helpGroupHeading === RERUN_GROUP && program.getOptionValueSource(option.attributeName()) === "cli",
  );
  if (unused) throw new context.lab.InputError(`${unused.long} applies only with --rerun.`);
  return showStored(context);
});
