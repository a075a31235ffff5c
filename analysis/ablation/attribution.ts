import { groupBy } from "../../lib/collections.js";
import { listed, percent, plural, whole as wholeNumber } from "../../lib/text/wording.js";
import { type Claims, countClaims } from "../compare/claims.js";
import type { VerdictOptions } from "../compare/compare.js";
import { isTooMany, obstacleOf, type TaskList, taskWarnings } from "../compare/completeness.js";
import { type Activity, activityOf, inactivityWarnings, type TokenUse, tokenUse } from "../compare/forking.js";
import { requireOneModel, type TaskPair } from "../compare/pairs.js";
import { kindOf, type MetricKind, resolveMetric } from "../metric.js";
import type { TrialRow } from "../rows.js";
import { checkedMargin, type Estimate, type Judgement, judgeTogether } from "../stats/effect.js";
import { type Basis, basisOf, boundaryWarnings } from "../stats/looks.js";
import { type BothScopes, inBothScopes, inScope, type Scope } from "../stats/scope.js";
import { agreed } from "../stats/second-count.js";
import { type AttributionMethod, type Contrast, type Design, designOf } from "./contrasts.js";
import { estimateContrast } from "./estimates.js";
import { chooseSubset, type SubsetChoice } from "./smallest-subset.js";
import {
  maskOf,
  type SubsetMeans,
  type SubsetOutcomes,
  subsetMeansWithFailures,
  subsetOutcomes,
} from "./subset-outcomes.js";
import { bySize, MAX_FOR_EVERY_SUBSET, type Mask, namesOf, wholeMask } from "./subsets.js";

export interface MissingSubset {
  components: string[];
  reason: string;
}

export interface AttributionOptions extends VerdictOptions {
  components: readonly string[];
  /** The components that are on in a trial, or null to leave the trial out. */
  subsetOf: (row: TrialRow) => readonly string[] | null;
  /** Subsets that were not run because they are no valid harness, and why. */
  invalid?: readonly MissingSubset[];
}

interface Unmeasured {
  delta: null;
  low: null;
  high: null;
  verdict: "inconclusive";
}

/** An estimate in the chosen scope, with both scopes beside it. */
export interface Judged extends Estimate, Judgement, BothScopes<Estimate & Judgement> {}

export type ComponentShare = (Judged | Unmeasured) & {
  name: string;
  /** The plain average of what adding it does, over the subsets that lack it. */
  mainEffect: number | null;
  /** How often adding it altered what the model saw. Null without forking. */
  activity: Activity | null;
};

/** What two components do together beyond the sum of what each does alone. */
export interface Interaction extends Judged {
  names: [string, string];
}

/** The finding of `ablate` and `attribute`: each component's share of the effect. */
export interface Attribution extends SubsetChoice, Basis {
  /** Judged together, under Holm's correction. A component that no two subsets isolate has null figures. */
  components: ComponentShare[];
  /** The pairs that could be measured. They get a Holm's correction of their own. */
  interactions: Interaction[];
  /** All components against none. */
  total: Judged | null;
  method: AttributionMethod;
  /** A warning that says what the shares are confounded with. Null for exact Shapley values. */
  confounding: string | null;
  missingSubsets: MissingSubset[];
  /** For each subset whose trials say what the agent claimed, smallest first. */
  claims: (Claims & { components: string[] })[];
  model: string;
  metric: MetricKind;
  margin: number;
  tasks: number;
  droppedTasks: TaskList;
  changedTasks: TaskList;
  /** Null without forking. */
  forking: TokenUse | null;
  warnings: string[];
}

/** The contrast that measures one quantity with one count's subsets. It is empty where they cannot. */
type ContrastIn = (design: Design) => Contrast;

const UNMEASURED: Unmeasured = { delta: null, low: null, high: null, verdict: "inconclusive" };

const CONFOUNDING: Record<AttributionMethod, string | null> = {
  shapley: null,
  orders:
    "Each share is averaged only over the orders of adding components whose every step was run. The shares sum to the total, but are confounded with interactions that other orders would split differently, and the intervals do not cover that.",
  fraction:
    "They form a fractional design, so each share is a main effect, confounded with interactions of the other components. The shares need not sum to the total.",
  neighbours:
    "No order leads from none to all one component at a time, so each share is averaged over the subsets that differ in that component alone. It is confounded with that component's interactions, and the shares need not sum to the total.",
};

/** Splits the effect of several components among them. The rows must be of one model, unless `model` is a component. */
export function attribute(allRows: readonly TrialRow[], options: AttributionOptions): Attribution {
  const { components: names } = options;
  const whole = wholeMask(names);
  const bySubset = groupBy(allRows, (row) => {
    const subset = options.subsetOf(row);
    return subset && maskOf(subset, names);
  });
  const rows = [...bySubset.values()].flat();
  for (const arm of names.includes("model") ? bySubset.values() : [rows]) requireOneModel(arm);
  const metric = resolveMetric(rows, options.metric);
  const standard = { metric: kindOf(metric), margin: checkedMargin(options.margin), ...basisOf(options) };
  const outcomes = subsetOutcomes(bySubset, metric);
  const design = designOf([...outcomes.means.keys()], names.length);
  const second = subsetMeansWithFailures(bySubset, outcomes);
  const secondDesign = designOf([...second.means.keys()], names.length);
  const obstacle = obstacleOf(outcomes.missingShare, options.unfinished);
  /**
   * Judges a family of contrasts in both scopes, and in each twice: with missing trials left out, and with them counted
   * as failures. A member that cannot be measured the first way is dropped.
   */
  const judgeFamily = <Label>(family: [Label, ContrastIn][]): (Label & Judged)[] => {
    const judgeCount = (means: SubsetMeans, using: Design, scope: Scope): Map<Label, Estimate & Judgement> => {
      const estimates = family
        .map(([label, contrastIn]) => ({ label, contrast: contrastIn(using) }))
        .filter(({ contrast }) => contrast.length > 0)
        .map(({ label, contrast }) => ({ label, ...estimateContrast(means, contrast, { ...standard, scope }) }));
      return new Map(judgeTogether(estimates, standard).map(({ label, ...found }) => [label, found]));
    };
    const judged = inBothScopes((scope) => {
      const secondCount = judgeCount(second, secondDesign, scope);
      return Array.from(judgeCount(outcomes, design, scope), ([label, found]) => ({
        label,
        answer: agreed(found, secondCount.get(label), obstacle),
      }));
    });
    return inScope(judged, standard.scope).map(({ label, answer }, at) => ({
      ...label,
      ...answer,
      ...inBothScopes((scope) => inScope(judged, scope)[at]?.answer ?? answer),
    }));
  };

  const isForked = rows.some((row) => row.path !== null);
  const shares = judgeFamily(names.map((name, at) => [{ name }, (using) => using.share(1 << at)]));
  const components = names.map((name, at): ComponentShare => {
    const share = shares.find((each) => each.name === name);
    const mainEffect = share ? estimateContrast(outcomes, design.mainEffect(1 << at), standard).delta : null;
    return {
      name,
      ...(share ?? UNMEASURED),
      mainEffect,
      activity: isForked ? activityOf(neighbours(outcomes, 1 << at)) : null,
    };
  });
  const pairs = names.flatMap((later, j) =>
    names
      .slice(0, j)
      .map((earlier, i): [Pick<Interaction, "names">, ContrastIn] => [
        { names: [earlier, later] },
        (using) => using.interaction(1 << i, 1 << j),
      ]),
  );
  const interactions = judgeFamily(pairs);
  const hasEnds = outcomes.means.has(0) && outcomes.means.has(whole);
  const allAgainstNone: Contrast = [
    [whole, 1],
    [0, -1],
  ];
  const [total] = judgeFamily([[{}, () => (hasEnds ? allAgainstNone : [])]]);
  const disputed = [
    ...shares.map(({ name, withheld }) => ({ name, withheld })),
    ...interactions.map((each) => ({ name: each.names.join(" × "), withheld: each.withheld })),
    { name: "all together", withheld: total?.withheld },
  ].filter(({ withheld }) => withheld === "counts-disagree");
  const dispute = `These verdicts change when the missing trials are counted as failures, so they are withheld: ${listed(disputed.map(({ name }) => name))}.`;
  const coverage = `Only ${wholeNumber(outcomes.means.size)} of ${plural(whole + 1, "subset")} have results.`;
  const confounding = CONFOUNDING[design.method] && `${coverage} ${CONFOUNDING[design.method]}`;
  const ungraded = `Up to ${percent(outcomes.missingShare)} of a subset's trials are ungraded or were never run, and left out`;
  return {
    components,
    interactions,
    total: total ? { ...floored(total), ...inBothScopes((scope) => floored(inScope(total, scope))) } : null,
    method: design.method,
    confounding,
    ...chooseSubset(outcomes, second, names, standard, obstacle === null),
    missingSubsets: missingSubsets(outcomes, options),
    claims: [...bySubset]
      .sort(([a], [b]) => bySize(a, b))
      .flatMap(([mask, some]) => {
        const claims = countClaims(some);
        return claims ? [{ components: namesOf(mask, names), ...claims }] : [];
      }),
    model: listed([...new Set(rows.map((row) => row.model))]),
    ...standard,
    tasks: outcomes.tasks.length,
    droppedTasks: outcomes.droppedTasks,
    changedTasks: outcomes.changedTasks,
    forking: isForked ? tokenUse(rows) : null,
    warnings: [
      ...(confounding ? [confounding] : []),
      ...components.flatMap(({ name, delta, activity }) =>
        delta === null
          ? `${name} was not measured: no two subsets with results differ in it alone.`
          : inactivityWarnings(activity, name),
      ),
      ...(outcomes.missingShare > 0
        ? [`${ungraded}${isTooMany(outcomes.missingShare) ? ": too many for any verdict" : ""}.`]
        : []),
      ...(disputed.length > 0 ? [dispute] : []),
      ...boundaryWarnings(options),
      ...taskWarnings(outcomes),
    ],
  };
}

/** No metric can fall by more than 100%. */
function floored<Found extends Estimate>(found: Found): Found {
  return { ...found, low: Math.max(-1, found.low) };
}

/** Each task's trials in every two subsets that differ in this component alone. */
function* neighbours({ trials, tasks }: SubsetOutcomes, bit: Mask): Iterable<Pick<TaskPair, "control" | "treatment">> {
  for (const [mask, without] of trials) {
    const added = mask & bit ? undefined : trials.get(mask | bit);
    if (added) for (const task of tasks) yield { control: without.get(task) ?? [], treatment: added.get(task) ?? [] };
  }
}

/** With many components most subsets are left out by design, so only those with a reason of their own are listed. */
function missingSubsets(
  { means, thin }: SubsetOutcomes,
  { components, invalid = [] }: AttributionOptions,
): MissingSubset[] {
  const expected = components.length <= MAX_FOR_EVERY_SUBSET ? [...Array(2 ** components.length).keys()] : [];
  const reasons = new Map<Mask, string>(expected.map((mask) => [mask, "It has no trials."]));
  for (const mask of thin) reasons.set(mask, "Too few of its tasks have a graded trial.");
  for (const subset of invalid) reasons.set(maskOf(subset.components, components), subset.reason);
  return [...reasons]
    .filter(([mask]) => !means.has(mask))
    .sort(([a], [b]) => bySize(a, b))
    .map(([mask, reason]) => ({ components: namesOf(mask, components), reason }));
}
