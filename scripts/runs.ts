import { Argument } from "commander";
import { dollars, fileSize, listed, plural, quantity } from "../lib/text/wording.js";
import { command } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";
import type { Context } from "./cli/session.js";

type Flags = { dryRun?: boolean };

async function list({ lab, options, terminal }: Context<Flags>): Promise<void> {
  const { runs, notes } = await lab.listRuns(options);
  terminal.document({ runs, notes });
  terminal.headline(`The store holds ${runs.length === 0 ? "no run" : plural(runs.length, "run")}.`);
  for (const { run, question, arms, answer, running, trials, costUsd, tokens, bytes } of runs) {
    const price = costUsd ? dollars(costUsd) : tokens !== null && `${quantity(tokens)} tokens`;
    const facts = [running && "under way", plural(trials, "trial"), price, fileSize(bytes)].filter(Boolean);
    terminal.say(`\n${run}: ${question} of ${listed(arms, 4)} (${facts.join(", ")})\n${answer}`);
  }
  for (const note of notes) terminal.say(`\n${note}`);
}

async function remove({ lab, options, terminal }: Context<Flags>, run: string): Promise<void> {
  const deletion = await lab.deleteRun(run, options);
  terminal.headline(`Deleted ${listed(deletion.deleted)}, which freed ${fileSize(deletion.freedBytes)}.`);
  terminal.document(deletion);
}

async function clean({ lab, options, terminal }: Context<Flags>): Promise<void> {
  const cleaned = await lab.cleanUp(options);
  const { sandboxes, images, caches, notes } = cleaned;
  const counts = `${plural(sandboxes, "leftover sandbox", "leftover sandboxes")}, ${plural(images.length, "image")} and ${plural(caches.length, "cache")}`;
  terminal.headline(`${options.dryRun ? "Would remove" : "Removed"} ${counts}.`);
  const lines = [...images, ...caches.map(({ path, bytes }) => `${path} (${fileSize(bytes)})`), ...notes];
  if (lines.length > 0) terminal.say(`\n${lines.map((line) => `- ${line}`).join("\n")}`);
  terminal.document(cleaned);
}

const ACTIONS = { list, delete: remove, clean };

const program = command("runs")
  .addArgument(
    new Argument(
      "[action]",
      "delete removes a run's trials and reports; clean removes leftover sandboxes, images and caches",
    )
      .choices(Object.keys(ACTIONS))
      .default("list"),
  )
  .argument("[run]", "for delete, the run's name")
  .option("--dry-run", "for clean, only say what would be removed");

await main<Flags>(program, async (context) => {
  const [action = "list", run] = context.args as [(keyof typeof ACTIONS)?, string?];
  const { InputError } = context.lab;
  if (action === "delete" && run === undefined) throw new InputError("delete needs a run's name, which list shows.");
  if (action !== "delete" && run !== undefined) throw new InputError(`${action} takes no run's name.`);
  if (action !== "clean" && context.options.dryRun) throw new InputError("Only clean takes --dry-run.");
  await ACTIONS[action](context, run ?? "");
  return EXIT.done;
});
