import type { Candidate } from "../../candidates/candidate.js";
import { type Harness, makeHarness } from "../../harness/config/harness.js";
import type { Limits } from "../../harness/loop/meter.js";
import type { Embedder } from "../../harness/models/embeddings.js";
import { chargeOf, type Model, type ModelSource } from "../../harness/models/model.js";
import { InfrastructureError, InputError } from "../../lib/errors.js";
import { seedFrom } from "../../lib/random.js";
import { journalPath } from "../../store/paths.js";
import { deriveCandidate, loadCandidate } from "../candidates/manage.js";
import { recordExperience } from "../candidates/memory.js";
import { proposeCandidates } from "../candidates/propose.js";
import { loadHarnesses } from "../harnesses.js";
import type { RunOptions } from "../options.js";
import { executeDesign } from "../questions/study.js";
import { readSource } from "../results/source.js";
import { budgetLeft, budgetSpent } from "../run/budget.js";
import type { Plan } from "../run/plan.js";
import { countCharge, readState, totalSpend } from "../run/run-state.js";
import { type CampaignRunner, type Contender, Halted, type Version } from "./campaign.js";
import { type CampaignFile, saveCampaign } from "./campaign-file.js";
import { recordHoldoutUse } from "./holdout.js";

export interface CampaignSetup {
  /** The plan of the original harness on all tasks. Each stage's plan is derived from it. */
  plan: Plan;
  original: Harness;
  /** How the user named it. */
  reference: string;
  file: CampaignFile;
  proposer: ModelSource | undefined;
  embedder: Embedder | undefined;
  count: number;
  options: RunOptions;
}

const PROPOSER = "proposer";

const versionOf = ({ id, manifest }: Candidate): Version => ({ id, components: manifest.components });

function raiseLimits(limits: Limits, ratio: number): Limits {
  const whole = (limit: number | null): number | null => limit && Math.ceil(limit * ratio);
  const { steps, tokens, costUsd, seconds } = limits;
  return {
    ...limits,
    steps: whole(steps),
    tokens: whole(tokens),
    costUsd: costUsd && costUsd * ratio,
    seconds: whole(seconds),
  };
}

/** The proposer's calls come out of the campaign's budget too. */
function metered(source: ModelSource, { plan, file }: CampaignSetup, save: () => void): Model {
  const model = source.open(plan.settings.seed);
  return {
    async complete(request, signal) {
      const spent = budgetSpent(plan.settings, totalSpend(Object.values(file.spends)));
      if (spent) throw new InfrastructureError("budget", spent);
      const completion = await model.complete(request, signal);
      file.spends[PROPOSER] ??= totalSpend([]);
      const charge = chargeOf(completion);
      if (charge) countCharge(file.spends[PROPOSER], charge);
      save();
      return completion;
    },
  };
}

/** Does a campaign's work with real trials, candidates and store. */
export function openCampaignRunner(setup: CampaignSetup): CampaignRunner {
  const { plan, original, file, options } = setup;
  const { store, seed, repeats } = plan.settings;
  const { model, objective, searchTasks, holdoutTasks } = file.terms;
  const runOf = (stage: string): string => `${plan.name}-${stage}`;
  const namesIn = (tasks: Record<string, string>): string[] =>
    plan.tasks.map(({ name }) => name).filter((name) => Object.hasOwn(tasks, name));
  const save = (): void => saveCampaign(store, plan.name, file);
  function labelOf(contender: Contender): string {
    if (contender === null) return original.name;
    return "id" in contender ? contender.id : `${original.name} (more tokens)`;
  }

  async function harnessOf(contender: Contender): Promise<Harness> {
    if (contender === null) return original;
    if ("id" in contender) return (await loadHarnesses([contender.id], store))[0] as Harness;
    return makeHarness(labelOf(contender), {
      ...original.content,
      limits: raiseLimits(original.content.limits, contender.raisedBy),
    });
  }

  return {
    objective,
    labelOf,
    save,
    searchTasks: namesIn(searchTasks),
    holdoutTasks: namesIn(holdoutTasks),
    searchRepeats: repeats,
    async trials(stage, contenders, tasks, stageRepeats) {
      const name = runOf(stage);
      const harnesses = await Promise.all(contenders.map(harnessOf));
      const otherStagesSpend = totalSpend(
        Object.entries(file.spends)
          .filter(([key]) => key !== stage)
          .map(([, spend]) => spend),
      );
      const stagePlan: Plan = {
        ...plan,
        name,
        // The builtin model is deterministic for a seed, so each stage needs its own seed to get fresh trials.
        settings: {
          ...plan.settings,
          repeats: stageRepeats,
          seed: seedFrom(seed, stage),
          ...budgetLeft(plan.settings, otherStagesSpend),
        },
        tasks: plan.tasks.filter((task) => tasks.includes(task.name)),
        arms: plan.models.flatMap((source) => harnesses.map((harness) => ({ harness, model: source }))),
        state: await readState(journalPath(store, name)),
      };
      options.onEvent?.({
        kind: "stage",
        stage,
        harnesses: harnesses.map((harness) => harness.name),
        tasks: tasks.length,
      });
      const { rows, spend, incomplete } = await executeDesign(
        { plan: stagePlan, analyse: (trials) => trials.evidence() },
        options,
      );
      file.spends[stage] = spend ?? totalSpend([]);
      save();
      const spent = budgetSpent(plan.settings, totalSpend(Object.values(file.spends)));
      // Drop the advice to resume the stage's run, since the user resumes the whole campaign.
      if (incomplete) throw new Halted(spent ?? incomplete.replace(/ [^.]*--name .*$/, ""));
      return rows;
    },
    async propose(parent, stage) {
      const { candidates, skipped } = await proposeCandidates({
        store,
        model,
        count: setup.count,
        embedder: setup.embedder,
        signal: options.signal,
        onEvent: options.onEvent,
        harness: parent?.id ?? setup.reference,
        source: await readSource(runOf(stage), { store }),
        keep: (row) => row.harness === labelOf(parent),
        tasks: plan.tasks,
        proposer: setup.proposer && metered(setup.proposer, setup, save),
        proposerName: setup.proposer?.name,
      }).catch((error: unknown) =>
        Promise.reject(error instanceof InfrastructureError ? new Halted(error.message) : error),
      );
      file.skipped = [...new Set([...file.skipped, ...skipped.map(({ reason }) => reason)])];
      return candidates.map(versionOf);
    },
    derive: (version, components) =>
      deriveCandidate(store, loadCandidate(store, version.id), components).then(versionOf, (error: unknown) =>
        error instanceof InputError ? null : Promise.reject(error),
      ),
    async remember(version, comparison, stage) {
      // Ungraded trials must not mark a change as a failure, which is then never proposed again.
      if (comparison.effect.withheld) return;
      const { control } = comparison;
      const baseHash = control === original.name ? original.hash : loadCandidate(store, control).manifest.hash;
      const kind = stage === "confirm" ? "confirm" : "screen";
      await recordExperience(store, {
        candidate: loadCandidate(store, version.id),
        comparison,
        stage: kind,
        run: runOf(stage),
        model,
        baseHash,
      });
    },
    useHoldout: async ({ id }) =>
      recordHoldoutUse(store, { campaign: plan.name, candidate: id, tasks: Object.keys(holdoutTasks) }),
  };
}
