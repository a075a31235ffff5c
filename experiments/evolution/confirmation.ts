import { compareArms } from "../../analysis/compare/compare.js";
import { type Confirmation, confirm, FIRST_LEVEL, passRateWithRetries } from "../../analysis/evolution.js";
import { judgeGate, suspectTasks } from "../../analysis/gate/gate.js";
import type { GatePolicy } from "../../analysis/gate/policy.js";
import type { TrialRow } from "../../analysis/rows.js";
import { type CampaignRunner, Halted, measured, type SameTokens, type Verdict, type Version } from "./campaign.js";
import { compareContenders } from "./search.js";

export const CONFIRMATION_REPEATS = 5;

const LIMIT_STOPS = new Set(["step_limit", "token_limit", "cost_limit", "time_limit"]);

/**
 * Measures the original with as many tokens as the finalist used, since a gain from more tokens alone is no credit to
 * the change.
 */
async function withSameTokens(
  runner: CampaignRunner,
  holdout: readonly TrialRow[],
  ratio: number,
): Promise<SameTokens> {
  const original = holdout.filter((row) => row.harness === runner.labelOf(null));
  const retryPassRate = passRateWithRetries(original, ratio);
  if (!original.some((row) => LIMIT_STOPS.has(row.stopReason ?? "")))
    return { ratio, raisedLimits: null, retryPassRate };
  // In the same run it forks from the original, so only the steps beyond the old limits are bought.
  const raised = { raisedBy: ratio };
  const rows = await runner.trials("confirm", [null, raised], runner.holdoutTasks, CONFIRMATION_REPEATS);
  const comparison = compareContenders(runner, rows, null, raised);
  return { ratio, raisedLimits: comparison && measured(comparison), retryPassRate };
}

/** Tests the one finalist against the original with fresh trials, on tasks that the search never saw, and gates it. */
export async function confirmFinalist(runner: CampaignRunner, finalist: Version, policy: GatePolicy): Promise<Verdict> {
  // The use is recorded before the trials, so that abandoning a campaign that looks bad still counts.
  const use = await runner.useHoldout(finalist);
  const tasks = runner.objective === "cost" ? [...runner.holdoutTasks, ...runner.searchTasks] : runner.holdoutTasks;
  const rows = await runner.trials("confirm", [null, finalist], tasks, CONFIRMATION_REPEATS);
  const unseen = rows.filter((row) => row.split === "holdout");
  const holdout = compareContenders(runner, unseen, null, finalist);
  if (!holdout) throw new Halted("No holdout task was graded in both arms.");
  const names = { control: holdout.control, treatment: holdout.treatment };
  const confirmation = confirm(rows, names, runner.objective, FIRST_LEVEL / use);

  const suspects = confirmation.confirmed && policy.previouslyPassing !== "off" ? suspectTasks(rows, names) : [];
  const rerun =
    suspects.length > 0 ? await runner.trials("rerun", [null, finalist], suspects, policy.rerunRepeats) : undefined;
  const { decision, findings } = judgeGate(rows, { ...names, policy, rerun, scope: "similar-tasks" });
  const ratio = holdout.tokens?.ratio ?? 0;
  const sameTokens = ratio > 1 ? await withSameTokens(runner, unseen, ratio) : null;
  await runner.remember(finalist, compareArms(rows, names), "confirm");
  // The gate only warns of a failure that it cannot confirm, and a warning alone would let the finalist through.
  const mayHarm = findings.some(({ level, unconfirmedFailure }) => level === "reject" && unconfirmedFailure);
  const outcome: Confirmation =
    confirmation.confirmed && mayHarm
      ? { ...confirmation, confirmed: false, obstacle: "depends-on-ungraded" }
      : confirmation;
  return { ...outcome, use, holdout: measured(holdout), gate: { decision, findings }, sameTokens };
}

export function deservesAcceptance(verdict: Verdict | undefined): boolean {
  return verdict?.confirmed === true && verdict.gate.decision !== "reject";
}
