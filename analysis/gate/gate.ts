import { InputError } from "../../lib/errors.js";
import { plural } from "../../lib/text/wording.js";
import { withArmLabels } from "../compare/arm-labels.js";
import { requireEffect } from "../compare/compare.js";
import {
  type Completeness,
  completenessOf,
  completenessWarnings,
  disagreementWarning,
  obstacleOf,
  type TaskList,
  taskList,
} from "../compare/completeness.js";
import { type Forking, forkingOf, inactivityWarnings } from "../compare/forking.js";
import { type ArmNames, pairTasks, requireSample, type Sample, sampleOf, selectArms } from "../compare/pairs.js";
import { kindOf, type Metric, type MetricKind, PASSED, resolveMetric } from "../metric.js";
import type { TrialRow } from "../rows.js";
import { PROVISIONAL_WARNING, ranApart } from "../stats/drift.js";
import { type ArmMeans, type Effect, type Estimate, judge, type Withheld } from "../stats/effect.js";
import { ROUNDING } from "../stats/interval.js";
import { type Basis, type Boundary, basisOf, boundaryWarnings, precisionOf } from "../stats/looks.js";
import { tasksToAccept } from "../stats/planning.js";
import { type BothScopes, holdsTasksFixed, inBothScopes, type Scope } from "../stats/scope.js";
import { agreed, sampleWithFailures } from "../stats/second-count.js";
import { type Settlement, settlementOf } from "../stats/settlement.js";
import { type Evidence, type GateCheck, isMostlyPassed, runChecks } from "./checks.js";
import { agreedChecks } from "./counts.js";
import { type GatePolicy, gatePolicySchema } from "./policy.js";

export interface GateOptions extends ArmNames, Boundary {
  policy?: GatePolicy;
  /** An outcome from 0 to 1. `passed` by default. */
  metric?: string;
  /** Which effect the checks are about. `these-tasks` by default. */
  scope?: Scope;
  /** Fresh trials of `suspectTasks` in both arms, under the same harness names. Never the trials that picked them. */
  rerun?: readonly TrialRow[];
}

/**
 * The finding of `gate`. `onTheseTasks` and `onSimilarTasks` are the overall effect, with the verdict that `compare`
 * gives at this margin.
 */
export interface GateFinding extends ArmNames, Completeness, Basis, BothScopes<Effect> {
  decision: "accept" | "warn" | "reject";
  /** Present where missing trials are why the decision is `warn`. */
  withheld?: Withheld;
  /** Present where the arms come from different runs. The decision is then never `accept`. */
  provisional?: true;
  /** Checks that the policy turns off are left out. */
  findings: GateCheck[];
  /** The control's model. */
  model: string;
  treatmentModel: string;
  metric: MetricKind;
  policy: GatePolicy;
  tasks: number;
  /** Over all tasks. */
  effect: Estimate & ArmMeans;
  /** Null unless the overall check is unclear for want of trials. */
  toSettle: Settlement | null;
  suspects: TaskList;
  forking: Forking | null;
  warnings: string[];
}

/** Whether a change may be merged. */
export function judgeGate(allRows: readonly TrialRow[], options: GateOptions): GateFinding {
  const { control, treatment, policy = gatePolicySchema.parse({}) } = options;
  const rows = selectArms(allRows, [control, treatment]);
  const metric = resolveMetric(rows, options.metric);
  if (metric.scale === "relative") {
    throw new InputError(
      `A gate judges an outcome from 0 to 1, not ${metric.name}. Its policy has checks for cost and latency.`,
    );
  }
  const asked = { ...options, scope: options.scope ?? "these-tasks" };
  const precision = precisionOf(asked);
  const standard = { metric, margin: policy.margin, ...precision };
  const pairing = pairTasks(rows, options);
  const sample = requireSample(pairing, metric, options);
  const completeness = completenessOf(pairing, sample, metric, precision);
  const suspects = suspectsAmong(sampleOf(pairing.pairs, PASSED));
  const evidence: Evidence = {
    pairs: pairing.pairs,
    missing: "left-out",
    metric,
    standard,
    policy,
    suspects,
    rerun: options.rerun ? pairTasks(withArmLabels(options.rerun, [control, treatment]), options).pairs : null,
  };
  const first = runChecks(evidence);
  const second = runChecks({
    ...evidence,
    pairs: pairing.all,
    missing: "as-failures",
    // A rerun is of the first count's suspects, so the second count keeps them.
    suspects: [...new Set([...suspects, ...suspectsAmong(sampleWithFailures(pairing.all, PASSED))])],
  });
  const obstacle = obstacleOf(completeness.missingShare, options.unfinished);
  const findings = agreedChecks(first, second, completeness, obstacle);
  const isDisputed = decide(first) !== decide(second) || findings.some((found) => found.unconfirmedFailure);
  const withheld = obstacle ?? (isDisputed ? "counts-disagree" : null);
  const shown = decide(findings);
  const provisional = ranApart(pairing.pairs);
  const decision = shown === "accept" && (withheld || provisional) ? "warn" : shown;
  const forking = forkingOf(rows, pairing.pairs);
  const tasks = sample.pairs.length;
  const answers = inBothScopes((scope) => {
    const judged = (count: Sample): Effect => judge(requireEffect(count, metric, { ...precision, scope }), standard);
    return agreed(judged(sample), judged(sampleWithFailures(pairing.all, metric)), obstacle);
  });
  const effect = requireEffect(sample, metric, precision);
  const isOpen = decision === "warn" && !withheld && findings.some(isUnclearOverall) && effect.control > policy.margin;
  const question = { ...standard, delta: effect.delta, extensions: options.extensions, oneSided: true };
  const needed = holdsTasksFixed(precision) ? 0 : tasksToAccept(policy, { ...precision, scope: "similar-tasks" });
  const tooFew = `With ${plural(tasks, "task")} even identical results cannot be accepted: this policy needs ${needed}.`;
  return {
    decision,
    ...(decision === "warn" && withheld && { withheld }),
    ...(provisional && { provisional }),
    findings,
    control,
    treatment,
    model: pairing.model,
    treatmentModel: sample.pairs[0]?.treatment[0]?.model ?? pairing.model,
    metric: kindOf(metric),
    policy,
    ...basisOf(asked),
    tasks,
    effect,
    ...answers,
    toSettle: isOpen && !provisional ? settlementOf(sample, metric, question) : null,
    suspects: taskList(suspects),
    forking,
    ...completeness,
    warnings: [
      ...(provisional ? [PROVISIONAL_WARNING] : []),
      ...(decision === "warn" && tasks < needed ? [tooFew] : []),
      ...inactivityWarnings(forking, `The change in ${treatment}`),
      ...boundaryWarnings(options),
      ...completenessWarnings(completeness, pairing, options, metric),
      ...(decision === "warn" && withheld === "counts-disagree"
        ? disputeWarnings(findings, completeness, treatment, metric)
        : []),
    ],
  };
}

/**
 * The tasks that the control mostly passed and whose pass rate fell by 50 points or more. Many are picked by chance, so
 * only a fresh rerun can confirm them.
 */
export function suspectTasks(rows: readonly TrialRow[], names: ArmNames): string[] {
  return suspectsAmong(sampleOf(pairTasks(selectArms(rows, [names.control, names.treatment]), names).pairs, PASSED));
}

function suspectsAmong({ pairs, control, treatment }: Sample): string[] {
  const isSuspect = (before = 0, after = 0): boolean => isMostlyPassed(before) && before - after >= 0.5 - ROUNDING;
  return pairs.filter((_, at) => isSuspect(control[at], treatment[at])).map((pair) => pair.task);
}

function disputeWarnings(
  findings: readonly GateCheck[],
  found: Completeness,
  treatment: string,
  metric: Metric,
): string[] {
  const failures = findings.filter(({ check, unconfirmedFailure }) => unconfirmedFailure && check !== "overall");
  return [
    ...(found.ungraded.asFailures ? [disagreementWarning(found, treatment, metric)] : []),
    ...failures.map(({ check, category, message }) => `The ${category ?? check} check may have failed. ${message}`),
  ];
}

function isUnclearOverall({ check, result }: GateCheck): boolean {
  return check === "overall" && result === "unclear";
}

function decide(findings: readonly GateCheck[]): GateFinding["decision"] {
  const failed = findings.filter((found) => found.result === "fail");
  if (failed.some((found) => found.level === "reject")) return "reject";
  return failed.length > 0 || findings.some(isUnclearOverall) ? "warn" : "accept";
}
