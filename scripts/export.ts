import { Option } from "commander";
import { repeated } from "../experiments/flags.js";
import type { ExportOptions } from "../index.js";
import { plural } from "../lib/text/wording.js";
import { command, oneSource, tableFlags } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const program = command("export")
  .requiredOption("--from <source>", "a stored run, or a results file", oneSource)
  .addOption(
    new Option("--format <format>", "a row for each trial; for atif its trajectory; for swe-bench its patch")
      .choices(["atif", "csv", "parquet", "swe-bench"])
      .makeOptionMandatory(),
  )
  .requiredOption("--out <path>", "a file; for atif a folder; for swe-bench a .jsonl file or a folder")
  .option("--model <name>", "only this model's trials; repeatable", repeated)
  .option("--no-redact", "an exact copy, with likely secrets and local paths left in");

await main<ExportOptions>(tableFlags(program), async ({ lab, options, terminal, show }) => {
  const exported = await lab.exportResults(options);
  for (const message of exported.warnings) terminal.progress({ kind: "warning", message });
  show.path(`Wrote ${plural(exported.trials, "trial")}`, exported.out);
  const { removed } = exported;
  if (removed) {
    const hint = removed.secrets + removed.paths > 0 ? " --no-redact gives an exact copy." : "";
    terminal.say(
      `Removed ${plural(removed.secrets, "likely secret")} and ${plural(removed.paths, "local path")}.${hint}`,
    );
  }
  terminal.document(exported);
  return EXIT.done;
});
