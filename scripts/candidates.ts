import { Argument } from "commander";
import { invocation } from "./cli/catalogue.js";
import { command } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const program = command("candidates")
  .addArgument(new Argument("<action>").choices(["new"]))
  .argument("<name>", "a name, to keep it in the store, or a path with a slash")
  .option("--extends <h>", "the harness to start from (default: baseline)");

await main<{ extends?: string }>(program, async ({ lab, options, args, terminal, show }) => {
  const [, name = ""] = args;
  const made = await lab.newHarness(name, options);
  show.path(`Wrote ${made.files.join(", ")} in`, made.path);
  terminal.say(
    `Edit them, then: ${invocation("compare")} --control ${options.extends ?? "baseline"} --treatment ${name}`,
  );
  terminal.document(made);
  return EXIT.done;
});
