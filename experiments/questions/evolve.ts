import { FIRST_LEVEL, fewestToConfirm, type Objective } from "../../analysis/evolution.js";
import type { Task } from "../../benchmark/task.js";
import type { Harness } from "../../harness/config/harness.js";
import { isBuiltin } from "../../harness/models/builtin/variants.js";
import { resolveModel } from "../../harness/models/resolve.js";
import { probeForNeeds } from "../../harness/workflow/roles/model-needs.js";
import { InputError } from "../../lib/errors.js";
import { plural, pStatement } from "../../lib/text/wording.js";
import { lockRun } from "../../store/journal/run-lock.js";
import { checkRunName, createStore, journalPath } from "../../store/paths.js";
import { acceptCandidate, loadCandidate } from "../candidates/manage.js";
import { type EmbeddingOptions, embedderOf, proposerSource } from "../candidates/propose-from.js";
import { Halted } from "../evolution/campaign.js";
import { type CampaignFile, readCampaign, resumeOrStartCampaign } from "../evolution/campaign-file.js";
import { openCampaignRunner } from "../evolution/campaign-runner.js";
import { CONFIRMATION_REPEATS, confirmFinalist, deservesAcceptance } from "../evolution/confirmation.js";
import { type Evolution, evolutionOf } from "../evolution/finding.js";
import { holdoutUses, splitTasks } from "../evolution/holdout.js";
import { search } from "../evolution/search.js";
import { loadHarnesses, splitModel } from "../harnesses.js";
import { type RunOptions, settingsOf } from "../options.js";
import { campaignEntries, commandEntries } from "../results/provenance.js";
import { capsOf } from "../run/budget.js";
import { describeMove, movedModels } from "../run/endpoints.js";
import { planRun, warn } from "../run/plan.js";
import { protocolsOf, readState, totalSpend } from "../run/run-state.js";
import { requireOneModel } from "./compare.js";
import { type GateOptions, policyOf } from "./gate.js";
import { type Preview, previewOf, required, type Study } from "./study.js";

/** The options of `evolve`. */
export interface EvolveOptions extends RunOptions, EmbeddingOptions, Pick<GateOptions, "policy"> {
  harness?: string;
  /** 3 by default. */
  rounds?: number;
  /** The most candidates in a round. 3 by default. */
  count?: number;
  /** `pass-rate` by default. */
  objective?: Objective;
  /** Without one, the rules propose. */
  proposerModel?: string;
  /** False leaves a confirmed candidate for `candidates accept`. */
  accept?: boolean;
}

const LONGEST_SUFFIX = "-round-1000";

const hashesOf = (tasks: readonly Task[]): Record<string, string> =>
  Object.fromEntries(tasks.map(({ name, hash }) => [name, hash]));

async function prepare(options: EvolveOptions) {
  const { rounds = 3, count = 3, objective = "pass-rate", proposerModel } = options;
  const named = required(options.harness, "--harness");
  const { store } = settingsOf(options);
  const { reference } = splitModel(named, store);
  const [original] = (await loadHarnesses([named], store)) as [Harness];
  // A campaign that is resumed keeps the protocols of its first stage.
  const firstStage = options.name && (await readState(journalPath(store, `${checkRunName(options.name)}-start`)));
  const protocols = firstStage ? protocolsOf(firstStage) : undefined;
  // Code that a proposing model writes is untrusted, so the harness no longer counts as shipped.
  const harness = { ...original, shipped: original.shipped && proposerModel === undefined };
  const basePlan = await planRun([harness], { ...options, protocols });
  requireOneModel(basePlan, "evolve");
  const [moved] = firstStage && !basePlan.settings.sameModel ? movedModels(firstStage.notes, basePlan.models) : [];
  if (moved) throw new InputError(`The campaign "${basePlan.name}" cannot be resumed: ${describeMove(moved)}.`);
  checkRunName(basePlan.name + LONGEST_SUFFIX);
  const split = splitTasks(store, basePlan.tasks);
  const plan = { ...basePlan, tasks: split.tasks };
  const holdout = plan.tasks.filter((task) => task.split === "holdout");
  const searched = plan.tasks.filter((task) => task.split !== "holdout");
  if (holdout.length === 0 || searched.length === 0) {
    throw new InputError(
      `evolve needs tasks to search on and tasks to hold out, and has ${searched.length} and ${holdout.length}.`,
    );
  }
  const { seed, repeats } = plan.settings;
  const terms = {
    harness: { name: original.name, hash: original.hash },
    model: plan.models[0]?.name ?? "",
    objective,
    seed,
    repeats,
    searchTasks: hashesOf(searched),
    holdoutTasks: hashesOf(holdout),
  };
  const file = resumeOrStartCampaign(terms, plan.name, readCampaign(store, plan.name));
  const use =
    holdoutUses(store, Object.keys(terms.holdoutTasks)).filter(({ campaign }) => campaign !== plan.name).length + 1;
  const needed = fewestToConfirm(FIRST_LEVEL / use);
  const notices = [
    ...(split.declared
      ? []
      : [`No task declares a split, so ${holdout.length} of ${plan.tasks.length} are held out, by name.`]),
    ...(holdout.length < needed
      ? [`Nothing can be confirmed on ${plural(holdout.length, "holdout task")}: it takes ${needed} at the very least.`]
      : []),
  ];
  for (const notice of notices) warn(options, notice);
  plan.notices.push(...notices);
  const proposer = proposerModel === undefined ? undefined : proposerSource(proposerModel, options);
  const confirming = (objective === "cost" ? plan.tasks : holdout).length * 2 * CONFIRMATION_REPEATS;
  const maxTrials = searched.length * repeats * (1 + rounds * (count + 1)) + confirming;
  const setup = { plan, original, reference, file, proposer, embedder: embedderOf(options), count, options };
  return { setup, rounds, policy: policyOf(options), split, searched, maxTrials };
}

/** The first stage is all that can be planned: the rest depends on what it finds. */
export async function previewEvolution(options: EvolveOptions): Promise<Preview> {
  const { setup, searched, maxTrials, rounds } = await prepare(options);
  const first = previewOf({ plan: { ...setup.plan, tasks: searched }, analyse: async () => null });
  const rest = `That is the first stage. With ${plural(rounds, "round")} and the confirmation there are up to ${maxTrials} trials, and more if a finalist is pruned or rerun.`;
  // The range runs from a campaign that ends after its first stage to one that takes every round.
  const costUsd = first.costUsd && { ...first.costUsd, high: (first.costUsd.high * maxTrials) / (first.trials || 1) };
  const costAssumption = costUsd
    ? `${first.costAssumption} The high end is for ${maxTrials} trials, and leaves out the proposer.`
    : first.costAssumption;
  return { ...first, costUsd, costAssumption, notices: [rest, ...first.notices] };
}

/** Returns why the campaign is unfinished, or null. */
async function runCampaign({
  setup,
  rounds,
  policy,
  split,
}: Awaited<ReturnType<typeof prepare>>): Promise<string | null> {
  const { plan, file, proposer, options } = setup;
  if (proposer)
    await probeForNeeds(proposer, [], capsOf(plan.settings, []), options.signal ?? new AbortController().signal);
  createStore(plan.settings.store);
  const release = lockRun(plan.settings.store, plan.name);
  try {
    split.keep();
    options.onEvent?.({ kind: "campaign", name: plan.name });
    const runner = openCampaignRunner(setup);
    await search(runner, file, rounds);
    if (file.finalist) file.verdict = await confirmFinalist(runner, file.finalist, policy);
    runner.save();
    return null;
  } catch (error) {
    if (error instanceof Halted) return `${error.message} --name ${plan.name} resumes the campaign.`;
    throw error;
  } finally {
    release();
  }
}

/** Returns why a candidate that deserves it was not accepted, or null. One that the user has reverted stays so. */
async function acceptFinalist(
  store: string,
  { finalist, verdict }: CampaignFile,
  options: EvolveOptions,
): Promise<string | null> {
  if (!finalist || !verdict || !deservesAcceptance(verdict) || loadCandidate(store, finalist.id).status !== "proposed")
    return null;
  const later = `\`candidates accept ${finalist.id}\` does it.`;
  if (options.accept === false) return `It was not accepted, as asked. ${later}`;
  const test = `one-sided sign-flip ${pStatement(verdict.p)}, at the level ${verdict.level.toPrecision(2)}`;
  const evidence = `Confirmed on ${plural(verdict.holdout.tasks, "holdout task")}: ${test}. Gate: ${verdict.gate.decision}.`;
  return acceptCandidate(store, finalist.id, { evidence }).then(
    () => null,
    (error: unknown) =>
      error instanceof InputError ? `It could not be accepted: ${error.message} Then ${later}` : Promise.reject(error),
  );
}

export async function studyEvolution(options: EvolveOptions): Promise<Study<Evolution> & { finding: Evolution }> {
  const settings = settingsOf(options);
  const { store } = settings;
  const stored = options.name === undefined ? null : readCampaign(store, checkRunName(options.name));
  // A campaign that has used the holdout is over, and accepting may since have changed its harness.
  const prepared = stored?.verdict ? null : await prepare(options);
  const incomplete = prepared && (await runCampaign(prepared));
  const file = prepared?.setup.file ?? (stored as CampaignFile);
  const name = prepared?.setup.plan.name ?? String(options.name);
  const unaccepted = await acceptFinalist(store, file, options);
  const { model } = file.terms;
  const notices = [
    isBuiltin(model) && resolveModel(model, settings).notice,
    incomplete && `Unfinished: ${incomplete}`,
    unaccepted,
    !prepared && "This campaign was finished already, and nothing was run. A new one needs another --name.",
    ...(prepared?.setup.plan.notices ?? []),
  ].filter((notice) => typeof notice === "string");
  const runs = Object.keys(file.spends)
    .filter((stage) => stage !== "proposer")
    .map((stage) => `${name}-${stage}`);
  const entries = await campaignEntries(store, file, runs);
  return {
    finding: evolutionOf(store, file),
    rows: [],
    run: name,
    incomplete,
    spend: totalSpend(Object.values(file.spends)),
    context: { source: name, notices, facts: [...commandEntries(options.command), ...entries] },
    skipped: prepared?.setup.plan.skipped ?? [],
  };
}
