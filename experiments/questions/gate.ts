import { type GateFinding, type GateOptions as Judging, judgeGate, suspectTasks } from "../../analysis/gate.js";
import { type GatePolicy, gatePolicySchema } from "../../analysis/gate-policy.js";
import { hasGradedPair, selectHarnesses } from "../../analysis/pairs.js";
import { forecastGate } from "../../analysis/planning.js";
import type { TrialRow } from "../../analysis/rows.js";
import { shouldStopGate } from "../../analysis/stopping.js";
import { plural } from "../../analysis/wording.js";
import { InputError } from "../../harness/errors.js";
import { parseInput, readJson } from "../../harness/input-files.js";
import { seedFrom } from "../../harness/random.js";
import { loadHarnesses } from "../harnesses.js";
import { type Settings, settingsOf } from "../options.js";
import { type Plan, planRun, warn } from "../plan.js";
import { readState, type Spend } from "../run-state.js";
import type { Source, SourceOptions } from "../source.js";
import { journalPath } from "../store/paths.js";
import { demandOneModel } from "./compare.js";
import { analyseInLooks, replayed } from "./looks.js";
import { carryOut, checkVerdictSettings, type Design, required, type Study, study, type Trials } from "./study.js";

export interface GateOptions extends SourceOptions {
  control?: string;
  treatment?: string;
  /** A JSON file's path, or its content. */
  policy?: string | Partial<GatePolicy>;
  metric?: string;
  stopEarly?: boolean;
}

function policyOf({ policy = {} }: GateOptions): GatePolicy {
  if (typeof policy !== "string") return parseInput(gatePolicySchema, policy, "The gate policy");
  return parseInput(gatePolicySchema, readJson(policy), policy);
}

function judgeInLooks(trials: Trials, stopEarly: boolean | undefined, judging: Judging): Promise<GateFinding | null> {
  const judge = (rows: TrialRow[], look: number | undefined): GateFinding | null =>
    hasGradedPair(rows, judging) ? judgeGate(rows, { ...judging, look }) : null;
  return analyseInLooks(trials, stopEarly, judge, shouldStopGate);
}

export async function designGate(options: GateOptions): Promise<Design<GateFinding>> {
  const { metric, stopEarly } = options;
  const policy = policyOf(options);
  if (checkVerdictSettings(options).scale === "relative") {
    throw new InputError(
      `A gate judges an outcome from 0 to 1, not ${metric}. Its policy has checks for cost and latency.`,
    );
  }
  const references = [required(options.control, "--control"), required(options.treatment, "--treatment")];
  const harnesses = await loadHarnesses(references, settingsOf(options).store);
  const [control = "", treatment = ""] = harnesses.map(({ name }) => name);
  const plan = await planRun(harnesses, options);
  demandOneModel(plan, "gate");
  return {
    plan,
    forecast: forecastGate({ tasks: plan.tasks.length, repeats: plan.settings.repeats, stopEarly }, policy),
    analyse: (trials) => judgeInLooks(trials, stopEarly, { control, treatment, policy, metric }),
  };
}

function budgetLeft({ budgetUsd, budgetTokens }: Settings, spend: Spend | null): Partial<Settings> {
  return {
    budgetUsd: budgetUsd && Math.max(0, budgetUsd - (spend?.costUsd ?? 0)),
    budgetTokens: budgetTokens && Math.max(0, budgetTokens - (spend?.tokens ?? 0)),
  };
}

/** The suspects were picked for their bad luck, so their fresh trials are a run of their own and never join the first. */
async function rerunSuspects(plan: Plan, first: Study<GateFinding>, options: GateOptions): Promise<Study<GateFinding>> {
  const { finding, rows } = first;
  if (!finding || first.incomplete || finding.decision === "reject" || finding.policy.previouslyPassing === "off")
    return first;
  const suspects = new Set(suspectTasks(rows, finding));
  if (suspects.size === 0) return first;
  const { control, treatment, policy, look } = finding;
  const name = `${plan.name.slice(0, 94)}-rerun`;
  warn(
    options,
    `Rerunning ${plural(suspects.size, "task")} that passed before and failed now, ${policy.rerunRepeats} times in each arm.`,
  );
  const changed = {
    repeats: policy.rerunRepeats,
    seed: seedFrom(plan.settings.seed, "rerun"),
    ...budgetLeft(plan.settings, first.spend),
  };
  const again: Plan = {
    ...plan,
    name,
    settings: { ...plan.settings, ...changed },
    tasks: plan.tasks.filter((task) => suspects.has(task.name)),
    state: await readState(journalPath(plan.settings.store, name)),
  };
  const second = await carryOut({ plan: again, analyse: (trials) => trials.rows() }, options);
  const incomplete =
    second.incomplete &&
    `The rerun of the suspects did not finish. With a larger budget or a working endpoint, --name ${plan.name} resumes it.`;
  first.context.facts.push(["Rerun of suspects", name]);
  if (incomplete) first.context.notices.push(incomplete);
  const judging = { control, treatment, policy, metric: options.metric, look: look ?? undefined, rerun: second.rows };
  return { ...first, finding: judgeGate(rows, judging), incomplete };
}

function judgeSource({ rows, stored }: Source, options: GateOptions): GateFinding | Promise<GateFinding | null> {
  const names = {
    control: required(options.control, "--control"),
    treatment: required(options.treatment, "--treatment"),
  };
  const judging = { ...names, policy: policyOf(options), metric: options.metric };
  const whole = judgeGate(rows, { ...judging, look: stored?.notes.look ?? undefined });
  if (!options.stopEarly || whole.look !== null) return whole;
  return judgeInLooks(replayed(selectHarnesses(rows, Object.values(names)), settingsOf(options).seed), true, judging);
}

export async function studyGate(options: GateOptions): Promise<Study<GateFinding>> {
  if (options.from !== undefined)
    return study(
      options,
      (source) => judgeSource(source, options),
      () => designGate(options),
    );
  const design = await designGate(options);
  if (design.forecast) warn(options, design.forecast.message);
  return rerunSuspects(design.plan, await carryOut(design, options), options);
}
