import { percent, plural, points } from "../../lib/text/wording.js";
import type { GatePolicy } from "../gate/policy.js";
import { differenceInterval } from "./interval.js";
import { boundaryAt, LOOKS } from "./looks.js";
import { normalCdf, Z_95 } from "./normal.js";
import { detectableEffect, POWER, type Size, type Spread } from "./power.js";

/** Rounded from pairs of harnesses on one model among public Terminal-Bench 2 results. */
export const ASSUMED_SPREAD: Spread = { between: 0.08, within: 0.14, pad: 1 };

const ASSUMPTION =
  `This assumes that two trials of a task disagree ${percent(ASSUMED_SPREAD.within, 0)} of the time, and that the ` +
  `effect varies between tasks with a standard deviation of ${Math.round(100 * Math.sqrt(ASSUMED_SPREAD.between))} ` +
  "points, as in public Terminal-Bench 2 results. Forked trials of a change that acts late can do better.";

export interface PlannedSize extends Size {
  /** Whether the run may stop early, which widens its last interval a little. */
  stopEarly?: boolean;
}

export interface SizeForecast extends Size {
  /** The change in pass rate that is found with the chance `power`. Null where no change is large enough. */
  detectable: number | null;
  power: number;
  message: string;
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

/** What a comparison of this size can detect, before any trial has run. */
export function forecastCompare(size: PlannedSize): SizeForecast {
  const forecast = forecastOf(size);
  const message =
    forecast.detectable === null
      ? `${sizeWords(size)} is too small to detect even a very large change in pass rate.`
      : `${sizeWords(size)} has an ${percent(POWER, 0)} chance to detect a change of ${roundPoints(forecast.detectable)} in pass rate.`;
  return { ...forecast, message };
}

export function forecastGate(size: PlannedSize, policy: GatePolicy): GateForecast {
  const { tasks, repeats } = size;
  const z = lastZ(size);
  const forecast = forecastOf(size);
  const needed = tasksToAccept(policy, z);
  const acceptsIdentical = tasks >= needed;
  const canAccept =
    acceptsIdentical || (tasks > 0 && differenceInterval(Array(tasks).fill(1), z).low >= -policy.margin);
  const squares = (tasks * ASSUMED_SPREAD.within) / repeats;
  const slack = policy.margin * (tasks + 2) - z * Math.sqrt(squares + 2);
  const passChance = canAccept ? normalCdf(slack / Math.sqrt(squares)) : 0;
  const unchangedAcceptance = policy.overall === "off" ? 1 : passChance;

  const catches =
    forecast.detectable === null
      ? "is too small to catch even a very large drop"
      : `has an ${percent(POWER, 0)} chance to catch a drop of ${roundPoints(forecast.detectable)}`;
  const needs = `ruling out a drop of ${points(policy.margin)} takes at least ${plural(needed, "task")}`;
  let accepts = `It can never accept: ${needs}.`;
  if (acceptsIdentical) {
    accepts = `It would accept an unchanged harness about ${percent(unchangedAcceptance, 0)} of the time, and more often with forking.`;
  } else if (canAccept) {
    accepts = `It can never accept identical results, only an improvement: ${needs}.`;
  }
  const message =
    policy.overall === "off"
      ? "The policy turns the overall check off, so the gate accepts whenever no other check fails."
      : `${sizeWords(size)} ${catches}. ${accepts}`;
  return { ...forecast, message, canAccept, acceptsIdentical, tasksToAccept: needed, unchangedAcceptance };
}

/** When no task moves, only the padding is left, and the interval reaches z·√2 / (tasks + 2). */
export function tasksToAccept(policy: GatePolicy, z: number = Z_95): number {
  return policy.overall === "off" ? 1 : Math.max(1, Math.ceil((z * Math.SQRT2) / policy.margin - 2));
}

function sizeWords({ tasks, repeats }: Size): string {
  return `A run of ${plural(tasks, "task")} × ${plural(repeats, "repeat")}`;
}

function forecastOf(size: PlannedSize): Omit<SizeForecast, "message"> {
  const effect = detectableEffect(size, ASSUMED_SPREAD, lastZ(size));
  const { tasks, repeats } = size;
  return { tasks, repeats, detectable: effect < 1 ? effect : null, power: POWER, assumption: ASSUMPTION };
}

function lastZ({ stopEarly }: PlannedSize): number {
  return stopEarly ? boundaryAt(LOOKS) : Z_95;
}

function roundPoints(effect: number): string {
  return points(Number(effect.toPrecision(2)));
}
