/** What a run can show, said before any trial has run. */

import { percent, plural, points } from "../../lib/text/wording.js";
import type { GatePolicy } from "../gate/policy.js";
import { meanRepeatsFor } from "./allocation.js";
import { differenceInterval } from "./interval.js";
import { LOOKS, zOf } from "./looks.js";
import { normalCdf, Z_95 } from "./normal.js";
import { ASSUMED_SPREAD, detectableEffect, expectedError, expectedReach, POWER, type Size } from "./power.js";
import { UNSEEN_FLIPS } from "./repeat-noise.js";
import { type BothScopes, inBothScopes, inScope, type Precision, SCOPE_NAMES, type Scope } from "./scope.js";

const ASSUMPTION =
  `This assumes that two trials of a task disagree ${percent(ASSUMED_SPREAD.within, 0)} of the time, and that the ` +
  `effect varies between tasks with a standard deviation of ${Math.round(100 * Math.sqrt(ASSUMED_SPREAD.between))} ` +
  "points, as in public Terminal-Bench 2 results. Forked trials of a change that acts late can do better.";

export interface PlannedSize extends Size {
  scope?: Scope;
  /** Whether the run may stop early, which widens its last interval a little. */
  stopEarly?: boolean;
  /** How many times the run will have grown after giving an answer. */
  extensions?: number;
  /** Whether the question takes `--repeats auto`. */
  takesAuto?: boolean;
}

/** The change in pass rate that is found with the chance `power`. Null where no change is large enough. */
type Detectable = number | null;

export interface SizeForecast extends Size, BothScopes<Detectable> {
  /** In the question's own scope. */
  detectable: Detectable;
  power: number;
  message: string;
  /** A plan with more repeats, and what it would show. Null if this plan has as many. */
  moreRepeats: { repeats: number; flag: string; message: string } | null;
  assumption: string;
}

export interface GateForecast extends SizeForecast {
  /** Whether even the best possible results would be accepted. */
  canAccept: boolean;
  /** Whether identical results in both arms would be. */
  acceptsIdentical: boolean;
  /** The fewest tasks at which they would. */
  tasksToAccept: number;
  /** The chance that the overall check passes a harness that did not change, without forking. */
  unchangedAcceptance: number;
}

const CHANCE = `an ${percent(POWER, 0)} chance`;

function precisionFor({ scope = "similar-tasks", stopEarly, extensions }: PlannedSize): Precision {
  return { scope, z: zOf({ look: stopEarly ? LOOKS : undefined, extensions }) };
}

function detectableAt(size: PlannedSize): BothScopes<Detectable> {
  return inBothScopes((scope) => {
    const precision = { ...precisionFor(size), scope };
    let effect = detectableEffect(size, ASSUMED_SPREAD, precision);
    // A change that is spread over the tasks also makes sure ones uncertain. On similar tasks, `between` covers that.
    for (let round = 0; scope === "these-tasks" && round < 5 && effect < 1; round++) {
      const within = ASSUMED_SPREAD.within + (effect * (1 - effect)) / 2;
      effect = detectableEffect(size, { ...ASSUMED_SPREAD, within }, precision);
    }
    return effect < 1 ? effect : null;
  });
}

/** `describe` says what a size can show, as a clause with "it" left out. */
function forecastOf(size: PlannedSize, describe: (size: PlannedSize) => string): SizeForecast {
  const { tasks, repeats, takesAuto } = size;
  const both = detectableAt(size);
  const more = { ...size, repeats: meanRepeatsFor(tasks), stopEarly: takesAuto };
  const flag = `--repeats ${takesAuto ? "auto" : more.repeats}`;
  return {
    tasks,
    repeats,
    detectable: inScope(both, precisionFor(size).scope),
    ...both,
    power: POWER,
    message: `A run of ${plural(tasks, "task")} × ${plural(repeats, "repeat")} ${describe(size)}`,
    moreRepeats:
      more.repeats > repeats ? { repeats: more.repeats, flag, message: `With ${flag} it ${describe(more)}` } : null,
    assumption: ASSUMPTION,
  };
}

function roundPoints(effect: number): string {
  return points(Number(effect.toPrecision(2)));
}

function describeDetection(size: PlannedSize): string {
  const { onTheseTasks, onSimilarTasks } = detectableAt(size);
  if (onTheseTasks === null && onSimilarTasks === null)
    return "is too small to detect even a very large change in pass rate.";
  const start = `has ${CHANCE} to detect a change in pass rate of`;
  if (onTheseTasks === null || onSimilarTasks === null) {
    const [where, whereNot] = onTheseTasks === null ? ["similar", "these"] : ["these", "similar"];
    const effect = roundPoints(onTheseTasks ?? onSimilarTasks ?? 1);
    return `${start} ${effect} on ${where} tasks, and is too small to detect any on ${whereNot} tasks.`;
  }
  return `${start} ${roundPoints(onTheseTasks)} on these tasks, and of ${roundPoints(onSimilarTasks)} on similar tasks.`;
}

export function forecastCompare(size: PlannedSize): SizeForecast {
  const forecast = forecastOf(size, describeDetection);
  const floor = detectableAt({ ...size, repeats: Number.POSITIVE_INFINITY }).onSimilarTasks;
  const limit = floor === null ? "shows anything" : `gets below ${roundPoints(floor)}`;
  return {
    ...forecast,
    message: `${forecast.message} On similar tasks no number of repeats ${limit}: only more tasks can.`,
  };
}

function acceptanceAt(size: PlannedSize, policy: GatePolicy): Omit<GateForecast, keyof SizeForecast> {
  const { tasks, repeats } = size;
  const precision = precisionFor(size);
  const needed = tasksToAccept(policy, precision, repeats);
  const acceptsIdentical = tasks >= needed;
  const noSpread = { between: 0, within: 0, pad: 1 };
  const bestLow =
    precision.scope === "these-tasks"
      ? 1 - expectedReach(size, noSpread, 1, precision)
      : differenceInterval(Array(Math.max(1, tasks)).fill(1), precision.z).low;
  const canAccept = acceptsIdentical || (tasks > 0 && bestLow >= -policy.margin);
  const unchanged = { ...ASSUMED_SPREAD, between: 0 };
  // The interval for similar tasks is drawn towards zero by its two made-up tasks.
  const room = policy.margin * (precision.scope === "these-tasks" ? 1 : (tasks + 2) / tasks);
  const slack = room - expectedReach(size, unchanged, 0, precision);
  const passChance = canAccept ? normalCdf(slack / expectedError(size, unchanged, precision)) : 0;
  const unchangedAcceptance = policy.overall === "off" ? 1 : passChance;
  return { canAccept, acceptsIdentical, tasksToAccept: needed, unchangedAcceptance };
}

function describeGate(size: PlannedSize, policy: GatePolicy): string {
  const { scope } = precisionFor(size);
  const detectable = inScope(detectableAt(size), scope);
  const { canAccept, acceptsIdentical, tasksToAccept: needed, unchangedAcceptance } = acceptanceAt(size, policy);
  const catches =
    detectable === null
      ? "is too small to catch even a very large drop"
      : `has ${CHANCE} to catch a drop of ${roundPoints(detectable)} on ${SCOPE_NAMES[scope]}`;
  const orRepeats = scope === "these-tasks" ? ", or more repeats" : "";
  const needs = `ruling out a drop of ${points(policy.margin)} takes at least ${plural(needed, "task")}${orRepeats}`;
  if (acceptsIdentical)
    return `${catches}. It would accept an unchanged harness about ${percent(unchangedAcceptance, 0)} of the time, and more often with forking.`;
  return `${catches}. It can never accept${canAccept ? " identical results, only an improvement" : ""}: ${needs}.`;
}

export function forecastGate(size: PlannedSize, policy: GatePolicy): GateForecast {
  const forecast = { ...forecastOf(size, (planned) => describeGate(planned, policy)), ...acceptanceAt(size, policy) };
  if (policy.overall !== "off") return forecast;
  const message = "The policy turns the overall check off, so the gate accepts whenever no other check fails.";
  return { ...forecast, message, moreRepeats: null };
}

/** The fewest tasks at which identical results pass the overall check. With no task moved, only the padding is left. */
export function tasksToAccept(
  policy: GatePolicy,
  { scope, z }: Precision = { scope: "similar-tasks", z: Z_95 },
  repeats = 1,
): number {
  if (policy.overall === "off") return 1;
  const needed =
    scope === "these-tasks"
      ? (z * Math.sqrt(UNSEEN_FLIPS)) / (repeats * policy.margin)
      : (z * Math.SQRT2) / policy.margin - 2;
  return Math.max(1, Math.ceil(needed));
}
