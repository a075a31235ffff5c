import { repeated, wholeFrom } from "../experiments/flags.js";
import type { ProposeOptions } from "../index.js";
import { plural } from "../lib/text/wording.js";
import { invocation } from "./cli/catalogue.js";
import { command, embeddingFlags, filterFlags, oneSource, tableFlags } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";

const program = filterFlags(tableFlags(command("propose")))
  .option("--from <source>", "a stored run, or trajectories that import reads", oneSource)
  .option("--harness <h>", "the harness to change: a name, a folder or a candidate's id")
  .option("--count <n>", "the most candidates to write (default: 3)", wholeFrom(1))
  .option("--model <name>", "whose trials to read, where the source has several models", repeated)
  .option("--tasks <path>", "flag a candidate that quotes their tests; repeatable (default: the bundled set)", repeated)
  .optionsGroup("Proposer:")
  .option("--proposer-model <name>", "PROFILE/MODEL to write the changes (default: rules, which need no model)")
  .option("--base-url <url>", "send the proposer's name, as typed, to this OpenAI-compatible endpoint")
  .option("--api-key-env <var>", "the variable that holds that endpoint's key")
  .option("--retries <n>", "for each call (default: 2)", wholeFrom(0));

await main<ProposeOptions>(embeddingFlags(program), async ({ lab, options, terminal }) => {
  const { figuresText } = await import("../candidates/propose/prediction.js");
  // The configured endpoint and key go with the configured model, which need not be the proposer.
  const configured = [lab.loadConfig().model ?? []].flat();
  const { baseUrl, apiKeyEnv } = program.opts<ProposeOptions>();
  const isOther = configured.length > 0 && !configured.includes(options.proposerModel ?? "");
  const { candidates, skipped, diagnosis } = await lab.propose({ ...options, ...(isOther && { baseUrl, apiKeyEnv }) });

  const read = `${plural(diagnosis.trajectories, "trajectory", "trajectories")} with ${plural(diagnosis.patterns.length, "pattern")}`;
  terminal.headline(`${candidates.length > 0 ? plural(candidates.length, "candidate") : "No candidate"} from ${read}.`);
  for (const { id, manifest } of candidates) {
    const { components, prediction } = manifest.parent ?? manifest;
    terminal.say(`\n${id}: ${components.join(", ")}\n  ${manifest.rationale}\n  Predicted: ${figuresText(prediction)}`);
    for (const flag of manifest.flags) terminal.say(`  Flag: ${flag}`);
  }
  if (skipped.length > 0) terminal.say(`\nSkipped:\n${skipped.map(({ reason }) => `- ${reason}`).join("\n")}`);
  if (candidates.length > 0) {
    const treatments = candidates.map(({ id }) => `--treatment ${id}`).join(" ");
    terminal.say(`\nTo measure: ${invocation("compare")} --control ${options.harness} ${treatments}`);
  } else if (!options.proposerModel) terminal.say("\nThe rules have nothing more to offer. Try --proposer-model.");
  terminal.document({ candidates, skipped });
  return EXIT.done;
});
