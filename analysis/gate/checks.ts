import { groupBy, inNaturalOrder, knownMean } from "../../lib/collections.js";
import { capitalised, listed, percent, plural, times } from "../../lib/text/wording.js";
import { requireEffect } from "../compare/compare.js";
import { isTooMany, missingShareOf } from "../compare/completeness.js";
import { type Sample, sampleOf, type TaskPair } from "../compare/pairs.js";
import { subgroupsOf } from "../compare/subgroups.js";
import { COST, type Metric, PASSED, SECONDS, TOKENS } from "../metric.js";
import {
  type Estimate,
  estimateEffect,
  estimateInScope,
  estimateMean,
  type Judgement,
  judge,
  judgeTogether,
  type Standard,
} from "../stats/effect.js";
import { effectText, sizeText } from "../stats/effect-wording.js";
import { ROUNDING } from "../stats/interval.js";
import type { Precision } from "../stats/scope.js";
import { sampleWithFailures } from "../stats/second-count.js";
import type { CheckLevel, GatePolicy } from "./policy.js";

export interface GateCheck {
  check: "overall" | "category" | "holdout" | "previouslyPassing" | "cost" | "latency";
  /** Which one, for a category check. */
  category: string | null;
  level: CheckLevel;
  result: "pass" | "fail" | "unclear";
  message: string;
  /** A difference, or for cost and latency the ratio minus 1. Null where nothing could be tested. */
  effect: { delta: number; low: number; high: number } | null;
  /** Present where the check fails under one count of the missing trials, and the failure could not be confirmed. */
  unconfirmedFailure?: true;
}

export interface Evidence {
  /** Every task that either arm tried. */
  pairs: TaskPair[];
  /** How missing trials are counted. */
  missing: "left-out" | "as-failures";
  metric: Metric;
  standard: Standard & Precision;
  policy: GatePolicy;
  suspects: string[];
  /** Fresh trials of the suspects. */
  rerun: TaskPair[] | null;
}

type CheckIdentity = Pick<GateCheck, "check" | "category" | "level">;
/** `control` is the control's score, where the test has one. */
type Test = Estimate & { subject: CheckIdentity; where: string; control?: number };

/** Whether a task with this pass rate in the control counts as previously passing. */
export const isMostlyPassed = (passRate: number): boolean => passRate > 0.5;

/** Every check that the policy has on, under one count of the missing trials. */
export function runChecks(evidence: Evidence): GateCheck[] {
  const sample = sampleIn(evidence, evidence.pairs, evidence.metric);
  const checks = [overallCheck(evidence, sample), ...subgroupChecks(evidence, sample), ...resourceChecks(evidence)];
  return checks.filter((found) => found.level !== "off");
}

function sampleIn({ missing }: Evidence, pairs: readonly TaskPair[], metric: Metric): Sample {
  return missing === "left-out" ? sampleOf(pairs, metric) : sampleWithFailures(pairs, metric);
}

function testOf(sample: Sample, subject: CheckIdentity, where: string, { metric, standard }: Evidence): Test {
  return { ...requireEffect(sample, metric, standard), subject, where };
}

function overallCheck(evidence: Evidence, sample: Sample): GateCheck {
  const { standard, policy } = evidence;
  const subject: CheckIdentity = { check: "overall", category: null, level: policy.overall };
  const where = `on ${plural(sample.pairs.length, "task")}`;
  return conclude(judge(testOf(sample, subject, where, evidence), standard), standard);
}

/** The holdout, the categories and the rerun: one family under Holm's correction. */
function subgroupChecks(evidence: Evidence, sample: Sample): GateCheck[] {
  const { metric, standard, policy } = evidence;
  const groups = subgroupsOf(sample.pairs).map(([category, pairs]): Test | GateCheck => {
    const subject: CheckIdentity =
      category === null
        ? { check: "holdout", category, level: policy.holdout }
        : { check: "category", category, level: policy.categories };
    if (pairs.length === 0) return untested(subject, "No task is marked as holdout.");
    if (category !== null && pairs.length < policy.minCategoryTasks) {
      return untested(subject, `With ${plural(pairs.length, "task")}, ${category} is too small to test.`);
    }
    const where = `on ${plural(pairs.length, `${category ?? "holdout"} task`)}`;
    return testOf(sampleIn(evidence, pairs, metric), subject, where, evidence);
  });
  const wanted = [...groups, rerunTest(evidence)].filter(
    (each) => ("subject" in each ? each.subject : each).level !== "off",
  );
  const tested = judgeTogether(
    wanted.filter((each) => "subject" in each),
    standard,
  ).map((each) => conclude(each, standard));
  return [...tested, ...wanted.filter((each) => "result" in each)];
}

/** The question is about these very tasks and no wider set, so the unit is a pair of trials, not a task. */
function rerunTest({ pairs, suspects, rerun, missing, metric, standard, policy }: Evidence): Test | GateCheck {
  const subject: CheckIdentity = { check: "previouslyPassing", category: null, level: policy.previouslyPassing };
  if (suspects.length === 0) {
    const message = pairs.some(({ control }) => isMostlyPassed(knownMean(control, PASSED.read) ?? 0))
      ? "No task that passed before fails now."
      : "No task passed most of its trials before, so this check shows nothing.";
    return { ...untested(subject, message), result: "pass" };
  }
  const read: Metric["read"] = (row) => metric.read(row) ?? (missing === "as-failures" ? 0 : null);
  const differences = (rerun ?? []).flatMap((pair) => differencesByRepeat(pair, read));
  if (differences.length === 0) {
    const found = `${plural(suspects.length, "task")} passed before and did worse now: ${listed(suspects.toSorted(inNaturalOrder))}.`;
    return untested(subject, `${found} Luck does that too, and only a fresh rerun can tell.`);
  }
  const where = `in ${plural(differences.length, "fresh pair")} of trials of ${plural(rerun?.length ?? 0, "suspect task")}`;
  return { ...estimateMean(differences, standard.z), subject, where };
}

function differencesByRepeat({ control, treatment }: TaskPair, read: Metric["read"]): number[] {
  const byRepeat = groupBy(treatment, (row) => row.repeat);
  return control.flatMap((row) => {
    const sibling = byRepeat.get(row.repeat)?.pop();
    const before = read(row);
    const after = sibling ? read(sibling) : null;
    return before === null || after === null ? [] : after - before;
  });
}

function conclude(test: Test & Judgement, { metric, margin }: Standard): GateCheck {
  const { subject, where, delta, low, high, control = 1 } = test;
  const found = (result: GateCheck["result"], meaning: string): GateCheck => {
    const message = `${effectText(test, metric)} ${where}: ${meaning}.`;
    return { ...subject, result, message, effect: { delta, low, high } };
  };
  if (test.verdict === "worse") return found("fail", "a drop that luck does not explain");
  // A control that scores less than the margin cannot drop by more, so the margin alone would pass any change.
  if (control <= margin && low <= -control) return found("unclear", "the control scores too little for harm to show");
  if (low >= -margin) return found("pass", `a drop above ${sizeText(margin, metric)} is ruled out`);
  if (test.lostToCorrection) return found("unclear", "a drop, but not after correcting for the number of checks");
  const seen = delta < -ROUNDING ? "a drop that may be luck, and" : "no harm shown, but";
  return found("unclear", `${seen} a drop of up to ${sizeText(low, metric)} is possible`);
}

/** Dollars, unless they are zero or known for fewer trials than tokens are. */
export function costMetric(pairs: readonly TaskPair[], z: number): Metric {
  const isKnown = (resource: Metric): boolean => estimateEffect(sampleOf(pairs, resource), resource, z) !== null;
  if (!isKnown(TOKENS)) return COST;
  return isKnown(COST) && missingShareOf(pairs, COST) <= missingShareOf(pairs, TOKENS) ? COST : TOKENS;
}

function resourceChecks(evidence: Evidence): GateCheck[] {
  const { pairs, standard, policy } = evidence;
  const cost = costMetric(pairs, standard.z);
  const resources = [
    { check: "cost", noun: cost === COST ? "cost" : "token use", resource: cost, margin: policy.costMargin },
    { check: "latency", noun: "latency", resource: SECONDS, margin: policy.latencyMargin },
  ] as const;
  return resources.map(({ check, noun, resource, margin }): GateCheck => {
    const subject: CheckIdentity = { check, category: null, level: policy[check] };
    const measured = estimateEffect(sampleOf(pairs, resource), resource, standard.z);
    const found = measured && estimateInScope(sampleIn(evidence, pairs, resource), resource, standard);
    if (!found) return untested(subject, `${capitalised(noun)} is unknown or zero in an arm.`);
    const { delta, low, high } = found;
    let result: GateCheck["result"] = "unclear";
    if (high <= margin) result = "pass";
    else if (low > 0) result = "fail";
    const meaning = {
      pass: `a rise above ${percent(margin, 0)} is ruled out`,
      fail: "a rise that luck does not explain",
      unclear: `no rise shown, but one above ${percent(margin, 0)} is possible`,
    }[result];
    const figures = `${times(delta + 1)} the ${noun} (${times(low + 1)} to ${times(high + 1)})`;
    const judged: GateCheck = { ...subject, result, message: `${figures}: ${meaning}.`, effect: { delta, low, high } };
    const missingShare = missingShareOf(pairs, resource);
    if (!isTooMany(missingShare)) return judged;
    return withheld(judged, `${figures}, but it is unknown for ${percent(missingShare)} of an arm, too much to judge.`);
  });
}

function untested(subject: CheckIdentity, message: string): GateCheck {
  return { ...subject, result: "unclear", message, effect: null };
}

/** The check with no result, because of missing trials. A failure that is withheld still keeps the gate from accepting. */
export function withheld(found: GateCheck, message: string): GateCheck {
  const unclear: GateCheck = { ...found, result: "unclear", message };
  return found.result === "fail" ? { ...unclear, unconfirmedFailure: true } : unclear;
}
