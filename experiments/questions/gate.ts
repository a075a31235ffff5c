import { withArmLabels } from "../../analysis/compare/arm-labels.js";
import { type ArmNames, hasGradedPair, pairTasks, requireSample, selectArms } from "../../analysis/compare/pairs.js";
import { type GateFinding, type GateOptions as Judging, judgeGate, suspectTasks } from "../../analysis/gate/gate.js";
import { type GatePolicy, gatePolicySchema } from "../../analysis/gate/policy.js";
import { isSpent, PASSED } from "../../analysis/metric.js";
import { forecastGate } from "../../analysis/stats/planning.js";
import type { Scope } from "../../analysis/stats/scope.js";
import { shouldStopGate } from "../../analysis/stats/stopping.js";
import { differingComponents, type Harness } from "../../harness/config/harness.js";
import { InputError } from "../../lib/errors.js";
import { parseInput, readJson } from "../../lib/input/input-files.js";
import { listed } from "../../lib/text/wording.js";
import { readArms, type WithHistory, withHistory } from "../across-runs/read-arms.js";
import {
  type StoredControlOptions,
  withControlArm,
  withControlRows,
  withStoredControl,
} from "../across-runs/stored-control.js";
import { loadHarnesses } from "../harnesses.js";
import { settingsOf } from "../options.js";
import type { SourcesOptions } from "../results/join-sources.js";
import { askedNotes, askedOf, type Evidence, type Rerun, scopeAskedOf } from "../results/run-notes.js";
import { readRerun, type SourceRows } from "../results/source.js";
import { planRun, warn } from "../run/plan.js";
import { totalSpend } from "../run/run-state.js";
import { requireOneModel } from "./compare.js";
import { rerunSuspects, tasksToRerun } from "./gate-rerun.js";
import { analyseInLooks, replayed } from "./looks.js";
import { repositoryArms } from "./repository-arms.js";
import {
  arePlanned,
  boundaryOf,
  checkVerdictSettings,
  type Design,
  executeDesign,
  labelsIn,
  labelsOf,
  noteOrder,
  plannedSize,
  required,
  type Study,
  studyOf,
} from "./study.js";

/** The options of `gate`. */
export interface GateOptions extends SourcesOptions, StoredControlOptions {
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
  /** Which effect the checks are about. `these-tasks` by default. */
  scope?: Scope;
  stopEarly?: boolean;
}

export function policyOf({ policy = {} }: Pick<GateOptions, "policy">): GatePolicy {
  if (typeof policy !== "string") return parseInput(gatePolicySchema, policy, "The gate policy");
  return parseInput(gatePolicySchema, readJson(policy, { mayBePipe: true }), policy);
}

function isGraded(rows: Evidence["rows"], names: ArmNames): boolean {
  return hasGradedPair(withArmLabels(rows, [names.control, names.treatment]), names);
}

/** Null if too few trials were graded. */
function judgeEvidence(evidence: Evidence, judging: Judging): GateFinding | null {
  return isGraded(evidence.rows, judging)
    ? judgeGate(evidence.rows, { ...judging, ...boundaryOf(evidence, [judging.control, judging.treatment]) })
    : null;
}

/** The part of a rerun that bears on these rows. */
function freshTrials(rows: Evidence["rows"], judging: Judging, rerun: Rerun | undefined): Evidence["rows"] | undefined {
  const suspects = new Set(suspectTasks(rows, judging));
  const models = new Set(rows.map((row) => row.model));
  return rerun?.rows.filter((row) => suspects.has(row.task) && models.has(row.model));
}

/** Whether the gate that made this run had suspects to rerun, and lacks fresh trials of any. */
function lacksRerun(evidence: Evidence, judging: Judging, rerun: Rerun | undefined): boolean {
  const { rows, notes } = evidence;
  const { control, treatments, metric, scope } = gateAskedOf(notes);
  if (!notes.policy || control !== judging.control || treatments?.[0] !== judging.treatment) return false;
  const asRun = judgeEvidence(evidence, { ...judging, policy: notes.policy, metric, scope });
  const owed = asRun ? tasksToRerun(rows, asRun) : [];
  if (owed.length === 0) return false;
  const tried = new Set(rerun?.rows.map((row) => row.task));
  if (!rerun || rerun.unfinished || owed.some((task) => !tried.has(task))) return true;
  return rerun.rows.every((row) => row.passed === null);
}

/** The one answer of a gate, for the live command, `--from` and the dashboard. It adds its caveats to `context`. */
function answerGate(
  evidence: Evidence & Pick<SourceRows, "context" | "rerun">,
  judging: Judging,
  run: string,
): Pick<Study<GateFinding>, "finding" | "incomplete"> {
  const { rows, context, rerun } = evidence;
  if (!isGraded(rows, judging)) return { finding: null, incomplete: evidence.unfinished };
  let { unfinished } = evidence;
  if (!unfinished && lacksRerun(evidence, judging, rerun)) {
    unfinished = `The rerun of the suspects did not finish. With a larger budget or a working endpoint, --name ${run} resumes it.`;
    context.notices.push(`Unfinished: ${unfinished}`);
  }
  if (rerun) context.facts.push(["Rerun of suspects", rerun.name]);
  const fresh = freshTrials(rows, judging, rerun);
  return { finding: judgeEvidence({ ...evidence, unfinished }, { ...judging, rerun: fresh }), incomplete: unfinished };
}

/** If the run was last compared on a resource, such as tokens or cost, it is gated on its pass rate instead. */
function gateAskedOf(notes: Evidence["notes"]): ReturnType<typeof askedOf> {
  const asked = { ...askedOf(notes, "gate"), scope: scopeAskedOf(notes, "gate") };
  return isSpent(asked.metric) ? { ...asked, metric: undefined } : asked;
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
  const { metric, scope = "these-tasks", stopEarly } = options;
  const policy = policyOf(options);
  if (checkVerdictSettings(options).scale === "relative") {
    throw new InputError(
      `A gate judges an outcome from 0 to 1, not ${metric}. Its policy has checks for cost and latency.`,
    );
  }
  const harnesses = await armsOf(options);
  const [control = "", treatment = ""] = labelsOf(harnesses, options);
  const plan = await planRun(harnesses, { ...options, takesAuto: true });
  requireOneModel(plan, "gate");
  const size = plannedSize(plan);
  const design: Design<GateFinding> = {
    plan,
    notes: { ...askedNotes("gate", { control, treatments: [treatment], metric, scope }), policy },
    forecast: forecastGate({ ...size, scope, stopEarly: size.stopEarly || stopEarly, takesAuto: true }, policy),
    analyse: (trials) =>
      analyseInLooks(
        trials,
        stopEarly,
        (evidence) => judgeEvidence(evidence, { control, treatment, policy, metric, scope }),
        shouldStopGate,
      ),
  };
  return withStoredControl(design, options);
}

/** Options that are not given are those that the run was gated with. */
export async function gateSource(read: SourceRows, options: GateOptions): Promise<Study<GateFinding>> {
  const source = withControlArm(read);
  const { rows, notes, context } = source;
  if (options.agent !== undefined || options.base !== undefined)
    throw new InputError("--agent and --base run new trials. With --from, name the arms by --control and --treatment.");
  const asked = gateAskedOf(notes);
  const [onlyTreatment] = asked.treatments?.length === 1 ? asked.treatments : [];
  const [control = "", treatment = ""] = labelsIn(source, [
    required(options.control ?? asked.control, "--control"),
    required(options.treatment ?? onlyTreatment, "--treatment"),
  ]);
  const policy = policyOf({ policy: options.policy ?? notes.policy });
  const judging = {
    control,
    treatment,
    policy,
    metric: options.metric ?? asked.metric,
    scope: options.scope ?? asked.scope,
  };
  if (!arePlanned(source, [control, treatment]))
    requireSample(pairTasks(selectArms(rows, [control, treatment]), judging), PASSED, judging);
  const { finding, incomplete } = answerGate(source, judging, context.source);
  if (!options.stopEarly || !finding || finding.look !== null || incomplete)
    return studyOf({ ...source, unfinished: incomplete }, noteOrder(finding, source));
  const trials = replayed({ ...source, rows: selectArms(rows, [control, treatment]) }, options.seed ?? source.seed);
  // The stored rerun counts in a replay too, or stopping early would be a way around it.
  const atLook = (evidence: Evidence): GateFinding | null =>
    isGraded(evidence.rows, judging)
      ? judgeEvidence(evidence, { ...judging, rerun: freshTrials(evidence.rows, judging, source.rerun) })
      : null;
  const early = await analyseInLooks(trials, true, atLook, shouldStopGate);
  return studyOf(source, noteOrder(early, source));
}

async function gateStored(options: GateOptions): Promise<Study<GateFinding & WithHistory>> {
  const read = await readArms(options);
  const { source, control, treatments } = read;
  if (treatments.length > 1)
    throw new InputError(`A gate judges one treatment. Choose among ${listed(treatments)} with --treatment.`);
  const gated = await gateSource(source, { ...options, control, treatment: treatments[0] });
  return { ...gated, finding: withHistory(gated.finding, read) };
}

export async function studyGate(options: GateOptions): Promise<Study<GateFinding & WithHistory>> {
  if (options.from !== undefined) return gateStored(options);
  const design = await designGate(options);
  const { plan } = design;
  if (design.forecast) warn(options, design.forecast.message);
  const first = withControlRows(await executeDesign(design, options));
  const { finding, rows, notes, context } = first;
  if (!finding) return first;
  const { control, treatment, policy, scope } = finding;
  const suspects = first.incomplete ? [] : tasksToRerun(rows, finding);
  const size = { repeats: policy.rerunRepeats, spent: first.spend };
  const spent = suspects.length > 0 ? await rerunSuspects(plan, suspects, size, options) : null;
  const rerun = await readRerun(plan.settings.store, plan.name);
  const evidence = { rows, context, rerun, notes, unfinished: first.incomplete };
  return {
    ...first,
    ...answerGate(evidence, { control, treatment, policy, metric: options.metric, scope }, plan.name),
    spend: totalSpend([first.spend ?? [], spent ?? []].flat()),
  };
}
