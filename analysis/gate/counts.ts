import { percent } from "../../lib/text/wording.js";
import { type Completeness, isMostlyGraded } from "../compare/completeness.js";
import type { Withheld } from "../stats/effect.js";
import { type GateCheck, withheld } from "./checks.js";

const keyOf = ({ check, category }: GateCheck): string => JSON.stringify([check, category]);

/**
 * Merges the checks made with missing trials left out (`first`) and counted as failures (`second`). A check keeps its
 * result only if the missing trials cannot have decided it.
 */
export function agreedChecks(
  first: readonly GateCheck[],
  second: readonly GateCheck[],
  { ungraded, missingShare }: Completeness,
  obstacle: Withheld | null,
): GateCheck[] {
  const secondCount = new Map(second.map((check) => [keyOf(check), check]));
  const blocked =
    obstacle === "unfinished"
      ? "The run is unfinished, so harm is not ruled out."
      : `${percent(missingShare)} of an arm's trials are ungraded or were never run, too many to judge.`;

  const isComplete = ({ check }: GateCheck): boolean =>
    ungraded.share === 0 && (check === "overall" || check === "holdout" || check === "category");

  const agreedCheck = (found: GateCheck): GateCheck => {
    const other = secondCount.get(keyOf(found)) ?? found;
    if (found.result === "fail") {
      // Harm on the tasks that both arms tried is harm, whatever the other tasks would have shown.
      if (isMostlyGraded(ungraded) && (other.result === "fail" || isComplete(found))) return found;
      // Ungraded trials must not protect a change that would be harmful even if all of them had gone its way.
      if (found.check === "overall" && (ungraded.countedFor?.high ?? 0) < 0) {
        const message = `${found.message} It holds even with every ungraded trial counted in the change's favour.`;
        return { ...found, message };
      }
    }
    const hasResult = found.effect !== null || found.result !== "unclear";
    if (!hasResult && other.result !== "fail") return found;
    // If no task is a suspect even with every missing trial counted as failed, the check passes however many are
    // missing.
    const hasNoSuspect = found.effect === null && found.result === "pass" && other.result === "pass";
    if (hasNoSuspect && obstacle !== "unfinished") return found;
    if (!obstacle && found.result === other.result) return found;
    const both = `${found.message} With the missing trials counted as failures: ${other.message}`;
    const unclear = withheld(found, obstacle ? blocked : both);
    return other.result === "fail" ? { ...unclear, unconfirmedFailure: true } : unclear;
  };

  // A category with no graded trial in one arm exists only in the second count.
  const known = new Set(first.map(keyOf));
  const unseen = second
    .filter((check) => !known.has(keyOf(check)))
    .map((check) => withheld({ ...check, effect: null }, `No task of ${check.category} is graded in both arms.`));
  return [...first.map(agreedCheck), ...unseen];
}
