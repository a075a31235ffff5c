import { flag } from "../experiments/flags.js";
import type { GateOptions } from "../index.js";
import { acrossRunsFlags, command } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const program = command("gate")
  .option("--control <h>", "the harness in use: a name, a folder, or with --from a label")
  .option("--treatment <h>", "the changed harness")
  .option(
    "--agent <name>",
    "in place of the two: a CLI, such as codex, with this repository's instruction files and skills",
  )
  .option("--base <ref>", "with --agent: the control has those files as at this commit, the treatment as they are now")
  .option("--policy <file>", "JSON that sets each check to reject, warn or off, and the margins")
  .addOption(flag("--scope", "which effect the checks are about (default: these-tasks, or with --from the run's own)"))
  .option("--strict", "exit with 3 on a warning too")
  .option("--stop-early", "look five times, and stop on a pass or a fail");

await main<GateOptions & { strict?: boolean }>(acrossRunsFlags(program), async ({ lab, options, show }) => {
  if (options.dryRun) return show.preview(await lab.preview.gate(options));
  const answer = await lab.gate(options);
  const finding = answer.finding ?? { decision: "warn", findings: [] };
  const exitCode = show.answer(answer, { ...finding, summary: answer.summaryPath });
  show.path("For a pull request", answer.summaryPath);
  const refused = finding.decision === "reject" || (finding.decision === "warn" && options.strict);
  return exitCode === EXIT.done && refused ? EXIT.rejected : exitCode;
});
