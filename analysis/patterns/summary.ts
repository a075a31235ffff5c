import { countOf, groupBy, knownSum } from "../../lib/collections.js";
import { holm } from "../stats/effect.js";
import { associationOf } from "./association.js";
import { PATTERNS } from "./catalogue.js";
import {
  type Diagnosis,
  type MatchedTrial,
  PATTERN_NAMES,
  type Pattern,
  type PatternEvidence,
  type PatternName,
} from "./diagnosis.js";

const MAX_EVIDENCE = 5;
const LEVEL = 0.05;

/** One match from each of a few trials: different tasks before repeats, failures before passes, the costliest first. */
function evidenceOf(showing: readonly MatchedTrial[]): PatternEvidence[] {
  const cost = ({ matches }: MatchedTrial): number => knownSum(matches, ({ tokens }) => tokens) ?? 0;
  const sorted = showing.toSorted(
    (a, b) => Number(b.passed === false) - Number(a.passed === false) || cost(b) - cost(a),
  );
  const tasks = [...groupBy(sorted, ({ task }) => task).values()];
  return [...tasks.flatMap((trials) => trials.slice(0, 1)), ...tasks.flatMap((trials) => trials.slice(1))]
    .slice(0, MAX_EVIDENCE)
    .flatMap(({ trial, task, matches }) =>
      matches.slice(0, 1).map(({ step, excerpt }) => ({ trial, task, step, excerpt })),
    );
}

/** The component that most of the matches point to. */
function componentOf(name: PatternName, showing: readonly MatchedTrial[]): string {
  const usual = PATTERNS[name].component;
  const votes = groupBy(
    showing.flatMap(({ matches }) => matches),
    ({ component }) => component ?? usual,
  );
  return [...votes].sort(([, a], [, b]) => b.length - a.length)[0]?.[0] ?? usual;
}

function patternOf(name: PatternName, all: readonly MatchedTrial[]): Pattern {
  const trials = all.map((trial) => ({ ...trial, matches: trial.matches.filter((one) => one.name === name) }));
  const showing = trials.filter(({ matches }) => matches.length > 0);
  const among = (outcome: boolean): number | null => {
    const count = countOf(trials, ({ passed }) => passed === outcome);
    return count === 0 ? null : countOf(showing, ({ passed }) => passed === outcome) / count;
  };
  const graded = trials.flatMap(({ task, passed, matches }) =>
    passed === null ? [] : [{ task, passed, shows: matches.length > 0 }],
  );
  return {
    name,
    trials: showing.length,
    amongFailures: among(false),
    amongPasses: among(true),
    association: name === "false-claim" ? null : associationOf(graded),
    tokens: knownSum(
      showing.flatMap(({ matches }) => matches),
      ({ tokens }) => tokens,
    ),
    cause: PATTERNS[name].cause,
    component: componentOf(name, showing),
    evidence: evidenceOf(showing),
  };
}

/** Whether it is more common among failures than chance would explain. */
export function goesWithFailure({ association }: Pattern): boolean {
  return association != null && association.delta > 0 && association.p < LEVEL;
}

/**
 * Sorts the patterns most worth fixing first. A false claim is a failure by definition, so its gap between failures and
 * passes says nothing, and it ranks after the patterns that have a gap.
 */
function byPriority(a: Pattern, b: Pattern): number {
  const gap = ({ name, amongFailures, amongPasses }: Pattern): number =>
    name === "false-claim" ? Number.MIN_VALUE : Math.max(0, (amongFailures ?? 0) - (amongPasses ?? 0));
  const clear = Number(goesWithFailure(b)) - Number(goesWithFailure(a));
  return clear || gap(b) - gap(a) || (b.tokens ?? 0) - (a.tokens ?? 0) || b.trials - a.trials;
}

export function summariseMatches(matchedTrials: Iterable<MatchedTrial>): Diagnosis {
  const trials = [...matchedTrials];
  const patterns = PATTERN_NAMES.map((name) => patternOf(name, trials)).filter((pattern) => pattern.trials > 0);
  const tested = patterns.flatMap(({ association }) => association ?? []);
  const adjusted = holm(tested.map(({ p }) => p));
  for (const [index, association] of tested.entries()) association.p = adjusted[index] ?? 1;
  return {
    trajectories: trials.length,
    failures: countOf(trials, ({ passed }) => passed === false),
    passes: countOf(trials, ({ passed }) => passed === true),
    patterns: patterns.sort(byPriority),
  };
}
