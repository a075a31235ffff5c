import type { Probe } from "../../harness/models/model.js";
import { InputError } from "../../lib/errors.js";
import { dollars, plural, whole } from "../../lib/text/wording.js";
import type { Settings } from "../options.js";
import type { Plan } from "./plan.js";
import type { Spend } from "./run-state.js";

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

/** Refuses a cap on cost or tokens if the endpoint does not report them, since the cap would never take effect. */
export function checkCapsCanHold(
  { settings, arms }: Pick<Plan, "arms"> & { settings: Settings },
  model: string,
  probe: Probe,
): void {
  if (probe.unreachable) return;
  const limits = arms.map(({ harness }) => harness.content.limits);
  const costCap =
    settings.budgetUsd !== undefined ? "--budget-usd" : limits.some(({ costUsd }) => costUsd) && "limits.costUsd";
  if (costCap && !probe.reportsCost) {
    throw new InputError(
      `${costCap} cannot be kept: the cost of ${model} is unknown. Set "prices" in its profile in harness-lab.config.json, or use --budget-tokens.`,
    );
  }
  const tokenCap =
    settings.budgetTokens !== undefined ? "--budget-tokens" : limits.some(({ tokens }) => tokens) && "limits.tokens";
  if (tokenCap && !probe.reportsUsage)
    throw new InputError(`${tokenCap} cannot be kept: ${model} reports no token counts.`);
}
