import type { ImportOptions } from "../index.js";
import { quoteIfNeeded } from "../lib/text/shell-quote.js";
import { plural } from "../lib/text/wording.js";
import { invocation } from "./cli/catalogue.js";
import { command, tableFlags } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const program = command("import")
  .argument("<path>", "a table, a Harbor job, trajectories or an Inspect log: see docs/results.md")
  .option("--name <run>", "the run to store them as (default: the file's name)")
  .option("--harness <label>", "for results that name no harness")
  .option("--model <label>", "for results that name no model");

await main<ImportOptions>(tableFlags(program), async ({ lab, options, args, terminal }) => {
  // The config file's model is the one to run, and says nothing of these results.
  const imported = await lab.importResults(args[0] ?? "", { ...options, model: program.opts().model });
  const { run, trials, added, warnings } = imported;
  for (const message of warnings) terminal.progress({ kind: "warning", message });
  const target = `the run ${run}${added === trials ? "" : `, which holds ${plural(trials, "trial")}`}`;
  terminal.headline(added > 0 ? `Added ${plural(added, "trial")} to ${target}.` : `Nothing new for ${target}.`);
  const store = program.opts().store ? ` --store ${quoteIfNeeded(options.store)}` : "";
  terminal.say(`Next: ${invocation("report")} --from ${quoteIfNeeded(run)}${store}`);
  terminal.document(imported);
  return EXIT.done;
});
