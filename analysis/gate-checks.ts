import { resourceRatio, subgroupsOf } from "./compare.js";
import { isMostlyGraded, type Ungraded } from "./completeness.js";
import { type Estimate, estimateMean, type Judgement, judge, judgeTogether, type Standard } from "./effect.js";
import { effectText, sizeText } from "./effect-wording.js";
import type { CheckLevel, GatePolicy } from "./gate-policy.js";
import { COST, type Metric, SECONDS, TOKENS } from "./metric.js";
import { differencesOf, type Sample, sampleOf, siblingsOf, type TaskPair } from "./pairs.js";
import { capitalised, listed, percent, plural, times } from "./wording.js";

export interface GateCheck {
  check: "overall" | "category" | "holdout" | "previouslyPassing" | "cost" | "latency";
  /** Which one, for a category check. */
  category: string | null;
  level: CheckLevel;
  result: "pass" | "fail" | "unclear";
  message: string;
  /** A difference, or for cost and latency the ratio minus 1. Null where nothing could be tested. */
  effect: { delta: number; low: number; high: number } | null;
}

export interface Evidence {
  sample: Sample;
  metric: Metric;
  standard: Standard;
  policy: GatePolicy;
  ungraded: Ungraded;
  suspects: string[];
  /** Fresh trials of the suspects. */
  rerun: TaskPair[] | null;
}

type Subject = Pick<GateCheck, "check" | "category" | "level">;
type Test = Estimate & { subject: Subject; scope: string };

export function overallCheck({ sample, standard, policy, ungraded }: Evidence): GateCheck {
  const subject: Subject = { check: "overall", category: null, level: policy.overall };
  const scope = `on ${plural(sample.pairs.length, "task")}`;
  const found = conclude(
    judge({ ...estimateMean(differencesOf(sample), standard.z), subject, scope }, standard),
    standard,
  );
  if (isMostlyGraded(ungraded)) return found;
  // Trials that crash must not shield a change whose harm they could not undo.
  if (found.result === "fail" && (ungraded.countedFor?.high ?? 0) < 0) {
    return {
      ...found,
      message: `${found.message} It holds even with every ungraded trial counted in the change's favour.`,
    };
  }
  return withheld(found, ungraded);
}

/** The holdout, the categories and the rerun: one family under Holm's correction. */
export function subgroupChecks(evidence: Evidence): GateCheck[] {
  const { sample, metric, standard, policy, ungraded } = evidence;
  const groups = subgroupsOf(sample.pairs).map(([category, pairs]): Test | GateCheck => {
    const subject: Subject =
      category === null
        ? { check: "holdout", category, level: policy.holdout }
        : { check: "category", category, level: policy.categories };
    if (pairs.length === 0) return untested(subject, "No task is marked as holdout.");
    if (category !== null && pairs.length < policy.minCategoryTasks) {
      return untested(subject, `With ${plural(pairs.length, "task")}, ${category} is too small to test.`);
    }
    const scope = `on ${plural(pairs.length, `${category ?? "holdout"} task`)}`;
    return { ...estimateMean(differencesOf(sampleOf(pairs, metric)), standard.z), subject, scope };
  });
  const wanted = [...groups, rerunTest(evidence)].filter(
    (each) => ("subject" in each ? each.subject : each).level !== "off",
  );
  const tested = judgeTogether(
    wanted.filter((each) => "subject" in each),
    standard,
  ).map((each) => conclude(each, standard));
  return [
    ...tested.map((found) => (isMostlyGraded(ungraded) ? found : withheld(found, ungraded))),
    ...wanted.filter((each) => "result" in each),
  ];
}

/** The question is about these very tasks and no wider set, so the unit is a pair of trials, not a task. */
function rerunTest({ suspects, rerun, metric, standard, policy }: Evidence): Test | GateCheck {
  const subject: Subject = { check: "previouslyPassing", category: null, level: policy.previouslyPassing };
  if (suspects.length === 0) return { ...untested(subject, "No task that passed before fails now."), result: "pass" };
  const differences = (rerun ?? []).flatMap(siblingsOf).flatMap((siblings) => {
    const [control = null, treatment = null] = siblings.map(metric.read);
    return control === null || treatment === null ? [] : treatment - control;
  });
  if (differences.length === 0) {
    const found = `${plural(suspects.length, "task")} passed before and did worse now: ${listed(suspects)}.`;
    return untested(subject, `${found} Luck does that too, and only a fresh rerun can tell.`);
  }
  const scope = `in ${plural(differences.length, "fresh pair")} of trials of ${plural(rerun?.length ?? 0, "suspect task")}`;
  return { ...estimateMean(differences, standard.z), subject, scope };
}

function conclude(test: Test & Judgement, { metric, margin }: Standard): GateCheck {
  const { subject, scope, delta, low, high } = test;
  const found = (result: GateCheck["result"], meaning: string): GateCheck => {
    const message = `${effectText(test, metric)} ${scope}: ${meaning}.`;
    return { ...subject, result, message, effect: { delta, low, high } };
  };
  if (test.verdict === "worse") return found("fail", "a drop that luck does not explain");
  if (low >= -margin) return found("pass", `a drop above ${sizeText(margin, metric)} is ruled out`);
  if (test.lostToCorrection) return found("unclear", "a drop, but not after correcting for the number of checks");
  return found("unclear", `no harm shown, but a drop of up to ${sizeText(low, metric)} is possible`);
}

export function resourceChecks({ sample, standard, policy }: Evidence): GateCheck[] {
  const ratioOf = (resource: Metric) => resourceRatio(sample.pairs, resource, standard.z);
  const [cost, tokens] = [ratioOf(COST), ratioOf(TOKENS)];
  const inDollars = cost !== null && cost.tasks >= (tokens?.tasks ?? 0);
  const resources = [
    {
      check: "cost",
      noun: inDollars || !tokens ? "cost" : "token use",
      found: inDollars ? cost : tokens,
      margin: policy.costMargin,
    },
    { check: "latency", noun: "latency", found: ratioOf(SECONDS), margin: policy.latencyMargin },
  ] as const;
  return resources.map(({ check, noun, found, margin }) => {
    const subject: Subject = { check, category: null, level: policy[check] };
    if (!found) return untested(subject, `${capitalised(noun)} is unknown or zero in an arm.`);
    const { ratio, low, high } = found;
    const result = high <= 1 + margin ? "pass" : low > 1 ? "fail" : "unclear";
    const meaning = {
      pass: `a rise above ${percent(margin, 0)} is ruled out`,
      fail: "a rise that luck does not explain",
      unclear: `no rise shown, but one above ${percent(margin, 0)} is possible`,
    }[result];
    const message = `${times(ratio)} the ${noun} (${times(low)} to ${times(high)}): ${meaning}.`;
    return { ...subject, result, message, effect: { delta: ratio - 1, low: low - 1, high: high - 1 } };
  });
}

function untested(subject: Subject, message: string): GateCheck {
  return { ...subject, result: "unclear", message, effect: null };
}

function withheld(found: GateCheck, { share }: Ungraded): GateCheck {
  return {
    ...found,
    result: "unclear",
    message: `${percent(share)} of an arm's trials are ungraded, too many to judge.`,
  };
}
