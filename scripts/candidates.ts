import { readFileSync } from "node:fs";
import { Argument } from "commander";
import type { Committed } from "../candidates/accept.js";
import { quoteIfNeeded } from "../lib/text/shell-quote.js";
import { listed, plural } from "../lib/text/wording.js";
import { invocation } from "./cli/catalogue.js";
import { command } from "./cli/flags.js";
import { EXIT, main } from "./cli/main.js";
import type { Context } from "./cli/session.js";

type Flags = { extends?: string };

async function scaffold({ lab, options, terminal, show }: Context<Flags>, name: string): Promise<void> {
  const made = await lab.newHarness(name, options);
  show.path(`Wrote ${made.files.join(", ")} in`, made.path);
  const control = quoteIfNeeded(options.extends ?? "baseline");
  terminal.say(`Edit them, then: ${invocation("compare")} --control ${control} --treatment ${quoteIfNeeded(name)}`);
  terminal.document(made);
}

async function list({ lab, options, terminal }: Context<Flags>): Promise<void> {
  const candidates = lab.listCandidates(options.store, options);
  terminal.document({ candidates });
  if (candidates.length === 0) return terminal.say(`There is no candidate yet. ${invocation("propose")} writes them.`);
  terminal.headline(`The store holds ${plural(candidates.length, "candidate")}.`);
  terminal.say();
  terminal.table(
    ["Candidate", "Base", "Status", "Proposer", "Components"],
    candidates.map(({ id, status, manifest: { base, proposer, components, flags } }) => [
      id,
      base.name,
      flags.length > 0 ? `${status}, flagged` : status,
      proposer,
      listed(components, 3),
    ]),
  );
}

async function describe({ lab, options, terminal, show }: Context<Flags>, id: string): Promise<void> {
  const { experienceSummary } = await import("../candidates/propose/experience.js");
  const { figuresText } = await import("../candidates/propose/prediction.js");
  const candidate = lab.loadCandidate(options.store, id);
  const { components, base, parent, rationale, evidence, prediction, citations, flags } = candidate.manifest;
  const experience = await lab.listExperience(options.store, id);
  const patch = readFileSync(candidate.patchPath, "utf8");
  terminal.headline(`${id} changes ${listed(components)} in ${base.name}, and is ${candidate.status}.`);
  const lines = [
    ...(parent ? [`Builds on: ${parent.id}, adding ${listed(parent.components)}`] : []),
    `Why: ${rationale}`,
    ...evidence.flatMap(({ pattern, trials, examples }) => [
      `Evidence: ${pattern} in ${plural(trials, "trial")}`,
      ...examples.map(({ task, trial, step }) => `  ${task}, trial ${trial}, step ${step}`),
    ]),
    ...citations.map(({ experience: cited, summary }) => `Cites ${cited}: ${summary}`),
    `Predicted: ${figuresText(prediction)}`,
    ...experience.map((one) => `Measured in ${one.run}: ${experienceSummary(one)}`),
    ...flags.map((flag) => `Flag: ${flag}`),
  ];
  terminal.say(`\n${lines.join("\n")}\n`);
  // `say` would squeeze the indentation after a + or a -.
  if (!options.json) console.log(patch.replace(/[^\P{Cc}\n\t]/gu, ""));
  show.path("Folder", candidate.folder);
  terminal.document({ ...candidate, experience, patch });
}

function showCommit({ terminal, show }: Context<Flags>, headline: string, done: Committed): void {
  terminal.headline(headline);
  show.path("\nHarness", done.folder);
  terminal.say(`Commit: ${done.commit.slice(0, 10)} in ${done.repository}`);
  terminal.document(done);
}

async function accept(context: Context<Flags>, id: string): Promise<void> {
  const done = await context.lab.acceptCandidate(context.options.store, id);
  showCommit(context, `Accepted ${id}: the harness ${done.harness} now has its change.`, done);
}

async function revert(context: Context<Flags>, id: string): Promise<void> {
  const done = await context.lab.revertCandidate(context.options.store, id);
  showCommit(context, `Reverted ${id} in ${done.harness}.`, done);
}

const ACTIONS = { new: scaffold, list, show: describe, accept, revert };

const program = command("candidates")
  .addArgument(
    new Argument("<action>", "new scaffolds a harness; the others act on proposed changes").choices(
      Object.keys(ACTIONS),
    ),
  )
  .argument("[name]", "a candidate's id; for new, a name to keep it in the store, or a path with a slash")
  .option("--extends <h>", "for new, the harness to start from (default: baseline)");

await main<Flags>(program, async (context) => {
  const [action, name = ""] = context.args as [keyof typeof ACTIONS, string?];
  if (name === "" && action !== "list") {
    const wanted = action === "new" ? "a name" : `a candidate's id, which ${invocation("candidates")} list shows`;
    throw new context.lab.InputError(`${action} needs ${wanted}.`);
  }
  await ACTIONS[action](context, name);
  return EXIT.done;
});
