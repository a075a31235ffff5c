/** The wording of the two answers: the effect on these tasks, and the effect to expect on similar ones. */

import type { MetricKind } from "../../analysis/metric.js";
import type { Estimate, Judgement } from "../../analysis/stats/effect.js";
import { type ChangeScale, effectText, rangeText, sizeText } from "../../analysis/stats/effect-wording.js";
import { type BothScopes, inScope, SCOPE_NAMES, type Scope } from "../../analysis/stats/scope.js";
import type { Settlement } from "../../analysis/stats/settlement.js";
import { dollars, plural, whole } from "../../lib/text/wording.js";
import { verdictText } from "./effects.js";

export type TwoAnswers = BothScopes<Estimate & Judgement>;

export function otherScope(scope: Scope): Scope {
  return scope === "these-tasks" ? "similar-tasks" : "these-tasks";
}

export function theseTasks(count: number): string {
  return count === 1 ? "this task" : `these ${whole(count)} tasks`;
}

/** "these 20 tasks" for an effect on those alone, and "20 tasks" where they stand for others. */
export function taskCountIn(scope: Scope, count: number): string {
  return scope === "these-tasks" ? theseTasks(count) : plural(count, "task");
}

/** The sentence about similar tasks that follows one about these tasks. */
export function onSimilarText({ onTheseTasks, onSimilarTasks }: TwoAnswers, metric: ChangeScale): string {
  const range = rangeText(onSimilarTasks, metric);
  const { verdict } = onSimilarTasks;
  if (verdict === "inconclusive") {
    return onTheseTasks.verdict === "inconclusive"
      ? `On similar tasks it is inconclusive too (${range}).`
      : `Whether that holds on other tasks is not yet clear (${range}).`;
  }
  if (verdict === onTheseTasks.verdict) return `Expect that on similar tasks too (${range}).`;
  return `On similar tasks, expect it to be ${verdict} (${range}).`;
}

/** A table's cell for the scope that the verdicts are not about. */
export function otherScopeCell(answers: TwoAnswers, scope: Scope, metric: ChangeScale): string {
  const other = inScope(answers, otherScope(scope));
  return `${verdictText(other)} (${rangeText(other, metric)})`;
}

/** The overall effect in the scope that the verdicts are not about. */
export function otherScopeText(answers: TwoAnswers, scope: Scope, metric: ChangeScale): string {
  const other = inScope(answers, otherScope(scope));
  const where = scope === "these-tasks" ? "similar tasks" : `${theseTasks(other.tasks)} alone`;
  return `On ${where}, the change is ${effectText(other, metric)}.`;
}

function price(costUsd: number | null): string {
  return costUsd ? `, about ${dollars(costUsd)}` : "";
}

/** What more repeats would decide, and what only more tasks can. `goal` is what equivalence would mean here. */
export function settlementText(settlement: Settlement, scope: Scope, goal: string): string {
  const { aim, moreTasks, moreRepeats, repeats, tasksCostUsd, repeatsCostUsd } = settlement;
  const where = `On ${SCOPE_NAMES[scope]}`;
  if (moreTasks === null && moreRepeats === null)
    return `${where}, no practical number of trials is likely to settle it.`;
  const outcome = aim === "difference" ? "show the difference" : goal;
  const byRepeats = `about ${plural(moreRepeats ?? 0, "more repeat")} (--repeats ${repeats}${price(repeatsCostUsd)})`;
  if (moreTasks === null) return `${where}, ${byRepeats} would probably ${outcome}.`;
  const cost = tasksCostUsd ? ` (about ${dollars(tasksCostUsd)})` : "";
  const byTasks = `${where}, about ${plural(moreTasks, "more task")}${cost} would probably ${outcome}.`;
  return `${byTasks} ${moreRepeats === null ? "Repeats alone are unlikely to." : `So would ${byRepeats}.`}`;
}

/** Joins the advice for each scope, and says what it assumes. */
export function adviceText(advice: readonly string[]): string {
  if (advice.length === 0) return "";
  return `${advice.join(" ")} That takes the true effect to be near the one seen, and allows for the stricter test of an extended run.`;
}

export function equivalenceGoal(margin: number, metric: MetricKind): string {
  return `show the arms to be within ${sizeText(margin, metric)}`;
}
