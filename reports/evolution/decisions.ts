import { costOf } from "../../analysis/evolution.js";
import { PASSED } from "../../analysis/metric.js";
import { effectText } from "../../analysis/stats/effect-wording.js";
import { type Measured, type Screened, screenedIn, type Verdict } from "../../experiments/evolution/campaign.js";
import type { CampaignFile } from "../../experiments/evolution/campaign-file.js";
import { plural, times } from "../../lib/text/wording.js";
import { OBSTACLES } from "./evolution.js";

/** What was decided about a candidate, and on what evidence. */
export interface Decision {
  candidate: string;
  /** Null where the evidence decided nothing. */
  rejected: boolean | null;
  reason: string;
}

function figuresOf(measured: Measured, noun: string): string {
  const cost = costOf(measured);
  const spent = cost ? `, cost ${times(cost.ratio)}` : "";
  return `pass rate ${effectText(measured.passRate, PASSED)}${spent}, on ${plural(measured.tasks, noun)}`;
}

function screening({ id, round, parent, search, position }: Screened, name: string, original: string): Decision {
  const when = `round ${round} of the campaign ${name}`;
  if (!search) return { candidate: id, rejected: null, reason: `No pair of its trials was graded in ${when}.` };
  const against = parent ?? original;
  const figures = figuresOf(search, "search task");
  const reason = position
    ? `Kept in ${when}. Against ${against}: ${figures}.`
    : `Dropped in ${when}, as it was no better on average than ${against}: ${figures}.`;
  return { candidate: id, rejected: position === null, reason };
}

function confirmation(id: string, { obstacle, gate, holdout }: Verdict, name: string): Decision {
  const isGatedOut = !obstacle && gate.decision === "reject";
  const confirmed = isGatedOut ? "was confirmed, but the gate rejects it" : "was confirmed";
  const failedChecks = gate.findings.filter(({ result }) => isGatedOut && result === "fail");
  const outcome = `The finalist of the campaign ${name} ${obstacle ? OBSTACLES[obstacle] : confirmed}: ${figuresOf(holdout, "unseen task")}.`;
  return {
    candidate: id,
    // The other obstacles are ungraded trials, which say nothing against the change.
    rejected: isGatedOut || obstacle === "not-shown-better" || obstacle === "not-shown-no-worse",
    reason: [outcome, ...failedChecks.map(({ message }) => message)].join(" "),
  };
}

/** In the order in which the campaign made them. */
export function campaignDecisions(name: string, file: CampaignFile): Decision[] {
  const { finalist, verdict, terms } = file;
  const screened = screenedIn(file).map((one) => screening(one, name, terms.harness.name));
  return finalist && verdict ? [...screened, confirmation(finalist.id, verdict, name)] : screened;
}
