import type { Caps } from "../../harness/workflow/roles/model-needs.js";
import { dollars, plural, whole } from "../../lib/text/wording.js";
import type { Settings } from "../options.js";
import type { Spend } from "./run-state.js";
import type { Arm } from "./sibling-group.js";

/** Why no more model calls may be made, or null. A budget covers the whole run, earlier invocations included. */
export function budgetSpent({ budgetUsd, budgetTokens }: Settings, spend: Spend): string | null {
  if (budgetUsd !== undefined) {
    if (spend.unknownCost) return "A reply came without a cost, so --budget-usd cannot be kept.";
    if (spend.costUsd >= budgetUsd) return `The budget of ${dollars(budgetUsd)} ran out.`;
  }
  if (budgetTokens === undefined) return null;
  if (spend.unknownTokens) return "A reply came without a token count, so --budget-tokens cannot be kept.";
  return spend.tokens >= budgetTokens ? `The budget of ${whole(budgetTokens)} tokens ran out.` : null;
}

/** What the figures of spend leave out, if anything. */
export function lostCallsNotice({ lostCalls }: Spend): string[] {
  if (!lostCalls) return [];
  return [
    `Up to ${plural(lostCalls, "call")} broke off, or ${lostCalls === 1 ? "was" : "were"} under way when a process ended, and may have been billed. The run's spend and its budget leave that out.`,
  ];
}

/** The budget that remains for a further run which shares it with earlier ones. */
export function budgetLeft(
  { budgetUsd, budgetTokens }: Settings,
  spend: Spend | null,
): Pick<Settings, "budgetUsd" | "budgetTokens"> {
  return {
    budgetUsd: budgetUsd && Math.max(0, budgetUsd - (spend?.costUsd ?? 0)),
    budgetTokens: budgetTokens && Math.max(0, budgetTokens - (spend?.tokens ?? 0)),
  };
}

/** The caps that a run's budget and its arms' own limits set. */
export function capsOf(budget: Pick<Settings, "budgetUsd" | "budgetTokens">, arms: readonly Arm[]): Caps {
  const limits = arms.map(({ harness }) => harness.content.limits);
  const caps: Caps = {};
  if (limits.some(({ costUsd }) => costUsd)) caps.cost = "limits.costUsd";
  if (limits.some(({ tokens }) => tokens)) caps.tokens = "limits.tokens";
  if (budget.budgetUsd !== undefined) caps.cost = "--budget-usd";
  if (budget.budgetTokens !== undefined) caps.tokens = "--budget-tokens";
  return caps;
}
