import { type GateFinding, type GateOptions as Judging, judgeGate } from "../../analysis/gate.js";
import { type GatePolicy, gatePolicySchema } from "../../analysis/gate-policy.js";
import { hasGradedPair, selectHarnesses } from "../../analysis/pairs.js";
import { forecastGate } from "../../analysis/planning.js";
import type { TrialRow } from "../../analysis/rows.js";
import { shouldStopGate } from "../../analysis/stopping.js";
import { listed } from "../../analysis/wording.js";
import { InputError } from "../../harness/errors.js";
import { differingComponents, type Harness } from "../../harness/harness.js";
import { parseInput, readJson } from "../../harness/input-files.js";
import { loadHarnesses } from "../harnesses.js";
import { settingsOf } from "../options.js";
import { planRun, warn } from "../plan.js";
import type { Source, SourceOptions } from "../source.js";
import { demandOneModel } from "./compare.js";
import { rerunSuspects, storedRerun } from "./gate-rerun.js";
import { analyseInLooks, replayed } from "./looks.js";
import { repositoryArms } from "./repository-arms.js";
import { carryOut, checkVerdictSettings, type Design, required, type Study, study, type Trials } from "./study.js";

export interface GateOptions extends SourceOptions {
  control?: string;
  treatment?: string;
  /** With `base`, in place of the two harnesses: a shipped CLI, given the repository's instruction files and skills. */
  agent?: string;
  /** The commit whose files the control has. The treatment has the working tree's. */
  base?: string;
  /** A folder in that repository. The current one by default. */
  repository?: string;
  /** A JSON file's path, or its content. */
  policy?: string | Partial<GatePolicy>;
  metric?: string;
  stopEarly?: boolean;
}

export function policyOf({ policy = {} }: Pick<GateOptions, "policy">): GatePolicy {
  if (typeof policy !== "string") return parseInput(gatePolicySchema, policy, "The gate policy");
  return parseInput(gatePolicySchema, readJson(policy, { mayBePipe: true }), policy);
}

function judgeInLooks(trials: Trials, stopEarly: boolean | undefined, judging: Judging): Promise<GateFinding | null> {
  const judge = (rows: TrialRow[], look: number | undefined): GateFinding | null =>
    hasGradedPair(rows, judging) ? judgeGate(rows, { ...judging, look }) : null;
  return analyseInLooks(trials, stopEarly, judge, shouldStopGate);
}

async function armsOf(options: GateOptions): Promise<Harness[]> {
  const { agent, base, repository = process.cwd() } = options;
  if (agent === undefined && base === undefined) {
    const references = [required(options.control, "--control"), required(options.treatment, "--treatment")];
    return loadHarnesses(references, settingsOf(options).store);
  }
  if (options.control !== undefined || options.treatment !== undefined)
    throw new InputError("--agent and --base stand in for --control and --treatment. Give one pair or the other.");
  const arms = await repositoryArms(required(agent, "--agent"), required(base, "--base"), repository);
  const changed = differingComponents(arms[0].content, arms[1].content);
  warn(
    options,
    changed.length > 0
      ? `Changed since ${base}: ${listed(changed)}.`
      : `Nothing that ${agent} reads has changed since ${base}, so the two arms are the same.`,
  );
  return arms;
}

export async function designGate(options: GateOptions): Promise<Design<GateFinding>> {
  const { metric, stopEarly } = options;
  const policy = policyOf(options);
  if (checkVerdictSettings(options).scale === "relative") {
    throw new InputError(
      `A gate judges an outcome from 0 to 1, not ${metric}. Its policy has checks for cost and latency.`,
    );
  }
  const harnesses = await armsOf(options);
  const [control = "", treatment = ""] = harnesses.map(({ name }) => name);
  const plan = await planRun(harnesses, options);
  demandOneModel(plan, "gate");
  return {
    plan,
    notes: { asked: { control, treatments: [treatment], metric }, policy },
    forecast: forecastGate({ tasks: plan.tasks.length, repeats: plan.settings.repeats, stopEarly }, policy),
    analyse: (trials) => judgeInLooks(trials, stopEarly, { control, treatment, policy, metric }),
  };
}

/** The trials that are missing could be the ones that show the harm. */
function neverAcceptingUnfinished(judged: Study<GateFinding>): Study<GateFinding> {
  const { finding, incomplete } = judged;
  return incomplete && finding?.decision === "accept"
    ? { ...judged, finding: { ...finding, decision: "warn" } }
    : judged;
}

async function judgeSource(source: Source, options: GateOptions): Promise<GateFinding | null> {
  const { rows, stored } = source;
  const { store, seed } = settingsOf(options);
  if (options.agent !== undefined || options.base !== undefined)
    throw new InputError("--agent and --base run new trials. With --from, name the arms by --control and --treatment.");
  const names = {
    control: required(options.control, "--control"),
    treatment: required(options.treatment, "--treatment"),
  };
  const judging = { ...names, policy: policyOf(options), metric: options.metric };
  const rerun = await storedRerun(source, names, store);
  const whole = judgeGate(rows, { ...judging, rerun, look: stored?.notes.look ?? undefined });
  if (!options.stopEarly || whole.look !== null) return whole;
  return judgeInLooks(replayed(selectHarnesses(rows, Object.values(names)), seed), true, judging);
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
  return neverAcceptingUnfinished(await rerunSuspects(design.plan, await carryOut(design, options), options));
}
