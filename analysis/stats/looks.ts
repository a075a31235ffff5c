import { InputError } from "../../lib/errors.js";
import { Z_95 } from "./normal.js";

export const LOOKS = 5;

/** O'Brien and Fleming's constant for five looks at a two-sided level of 5%. */
const LAST_BOUNDARY = 2.04;

/** `compare` gives up at a look when its estimate is fewer standard errors from zero than this. */
const FUTILITY: Readonly<Record<number, number>> = { 2: 0.5, 3: 1, 4: 1.5 };

export interface Boundary {
  /** Which interim analysis ("look") this is, from 1 to 5, in a run that may stop early. It sets `z`. */
  look?: number;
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
export function boundaryAt(look: number): number {
  if (!Number.isInteger(look) || look < 1 || look > LOOKS)
    throw new InputError(`A look is from 1 to ${LOOKS}, not ${look}.`);
  return LAST_BOUNDARY * Math.sqrt(LOOKS / look);
}

export function zOf({ look, z = Z_95 }: Boundary): number {
  return look === undefined ? z : boundaryAt(look);
}

export function isFutile(zScore: number, look: number): boolean {
  return Math.abs(zScore) < (FUTILITY[look] ?? 0);
}

export function boundaryWarnings(boundary: Boundary): string[] {
  const { look } = boundary;
  const z = zOf(boundary);
  if (z === Z_95) return [];
  const reach = `Intervals reach ${z.toFixed(2)} standard errors in place of 1.96`;
  if (look === undefined) return [`${reach}.`];
  if (look === LOOKS) return [`The run went through all ${LOOKS} looks. ${reach}, to allow for the earlier ones.`];
  const bias = "An estimate that stops a run tends to be more extreme than the truth.";
  return [`The run stopped early, at look ${look} of ${LOOKS}. ${reach}, to allow for that. ${bias}`];
}
