import type { Comparison } from "../compare/compare.js";
import type { ComparisonSet } from "../compare/compare-several.js";
import type { GateFinding } from "../gate/gate.js";
import { isFutile, LOOKS } from "./looks.js";

/** For a finding made with `look`: whether every treatment has a verdict, or too little prospect of one. */
export function shouldStopCompare(finding: Comparison | ComparisonSet): boolean {
  const { look, scope } = finding;
  if (look === null) return false;
  const information = finding.information ?? look / LOOKS;
  const isOver = ({ verdict, effect, onTheseTasks }: Comparison): boolean => {
    if (verdict !== "inconclusive") return true;
    // While the wider question is out of reach, the narrower one may still be worth its repeats.
    const answers = scope === "similar-tasks" ? [effect, onTheseTasks] : [effect];
    return answers.every((answer) => answer.verdict !== "inconclusive" || isFutile(answer.zScore, information));
  };
  return look === LOOKS || ("comparisons" in finding ? finding.comparisons : [finding]).every(isOver);
}

/** For a finding made with `look`. A gate never gives up: an unclear result is no reason to let a change through. */
export function shouldStopGate({ look, decision, findings }: GateFinding): boolean {
  if (look === null) return false;
  const isSettled = findings.some(({ check, result }) => check === "overall" && result !== "unclear");
  return look === LOOKS || decision === "reject" || isSettled;
}
