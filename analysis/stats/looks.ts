/** Each further look at growing data is another chance of a false verdict, so intervals widen to allow for it. */

import { InputError } from "../../lib/errors.js";
import { plural } from "../../lib/text/wording.js";
import { criticalZ, Z_95 } from "./normal.js";
import { checkedScope, type Precision, type Scope } from "./scope.js";

export const LOOKS = 5;

/** O'Brien and Fleming's constant for five looks at a two-sided level of 5%. */
const LAST_BOUNDARY = 2.04;

export interface Boundary {
  /** Which interim analysis ("look") this is, from 1 to 5, in a run that may stop early. It sets `z`. */
  look?: number;
  /** Where looks add repeats and not tasks: the share of the plan's precision that this look has. */
  information?: number;
  /** How many times the run grew after it had given an answer. */
  extensions?: number;
  /** How many standard errors an interval reaches. By default 1.96. */
  z?: number;
  /** The run has planned trials that did not end. They could change any verdict, so none is given. */
  unfinished?: boolean;
}

/** How many tasks, taken in random order, are complete at looks 1 to 5. Under five tasks some sizes repeat. */
export function lookSizes(taskCount: number): number[] {
  return Array.from({ length: LOOKS }, (_, at) => Math.ceil(((at + 1) * taskCount) / LOOKS));
}

/** The z of a look, for its decision and for its intervals. */
export function boundaryAt(look: number, information: number = look / LOOKS): number {
  if (!Number.isInteger(look) || look < 1 || look > LOOKS)
    throw new InputError(`A look is from 1 to ${LOOKS}, not ${look}.`);
  return LAST_BOUNDARY / Math.sqrt(information);
}

/** A run's first answer is tested at 5%, and its k-th extension at 1% / k. */
export function levelAfter(extensions: number): number {
  return extensions === 0 ? 0.05 : 0.01 / extensions;
}

export function zOf({ look, information, extensions = 0, z = Z_95 }: Boundary): number {
  const once = look === undefined ? z : boundaryAt(look, information);
  return extensions === 0 ? once : (once * criticalZ(levelAfter(extensions))) / Z_95;
}

export function precisionOf(options: Boundary & { scope?: Scope }): Required<Precision> {
  const { look = LOOKS, information } = options;
  return { scope: checkedScope(options.scope), z: zOf(options), partial: look < LOOKS && information === undefined };
}

/** What a finding records of how its intervals were made. */
export interface Basis extends Required<Precision> {
  look: number | null;
  information: number | null;
  extensions: number;
}

export function basisOf(options: Boundary & { scope?: Scope }): Basis {
  const { look = null, information = null, extensions = 0 } = options;
  return { ...precisionOf(options), look, information, extensions };
}

/** Whether an estimate this many standard errors from zero is too unlikely to end in a verdict. */
export function isFutile(zScore: number, information: number): boolean {
  return information >= 0.4 && information < 1 && Math.abs(zScore) < 2.5 * information - 0.5;
}

export function boundaryWarnings(boundary: Boundary): string[] {
  const { look, extensions = 0 } = boundary;
  const z = zOf(boundary);
  if (z === Z_95) return [];
  const causes: string[] = [];
  if (extensions > 0) causes.push(`was extended ${plural(extensions, "time")} after it had given an answer`);
  if (look === LOOKS) causes.push(`went through all ${LOOKS} looks`);
  else if (look !== undefined) causes.push(`stopped early, at look ${look} of ${LOOKS}`);
  const reach = `Intervals reach ${z.toFixed(2)} standard errors in place of 1.96`;
  if (causes.length === 0) return [`${reach}.`];
  const bias = " An estimate that stops a run tends to be more extreme than the truth.";
  return [`The run ${causes.join(", and ")}. ${reach}, to allow for that.${(look ?? LOOKS) < LOOKS ? bias : ""}`];
}
