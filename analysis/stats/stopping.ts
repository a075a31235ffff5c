import type { Comparison } from "../compare/compare.js";
import type { ComparisonSet } from "../compare/compare-several.js";
import type { GateFinding } from "../gate/gate.js";
import { isFutile, LOOKS } from "./looks.js";

/** For a finding made with `look`: whether every treatment has a verdict, or too little prospect of one. */
export function shouldStopCompare(finding: Comparison | ComparisonSet): boolean {
  const { look } = finding;
  if (look === null) return false;
  const comparisons = "comparisons" in finding ? finding.comparisons : [finding];
  return (
    look === LOOKS || comparisons.every((each) => each.verdict !== "inconclusive" || isFutile(each.effect.zScore, look))
  );
}

/** For a finding made with `look`. A gate never gives up: an unclear result is no reason to let a change through. */
export function shouldStopGate({ look, decision, findings }: GateFinding): boolean {
  if (look === null) return false;
  const isSettled = findings.some(({ check, result }) => check === "overall" && result !== "unclear");
  return look === LOOKS || decision === "reject" || isSettled;
}
