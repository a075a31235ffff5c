import { hasGradedPair, pairTasks } from "../../analysis/compare/pairs.js";
import { experienceSummary } from "../../candidates/propose/experience.js";
import { figuresText } from "../../candidates/propose/prediction.js";
import { checkedCampaign } from "../../experiments/evolution/campaign-file.js";
import { messageOf } from "../../lib/errors.js";
import type { StoreView, ViewedRun } from "../../store/store-view.js";
import { campaignDecisions, type Decision } from "../evolution/decisions.js";
import { answerRun, questionOf } from "../run-answers.js";
import { compareLinks, linkGroup, stepLink } from "./links.js";
import type { CandidateInfo, CandidatesPage, DrillDownGroup, DrillDownLink } from "./pages.js";
import { type RunView, runViewOf } from "./run-view.js";

/** The run's comparison of the candidate, and the tasks that it moved there. */
function measuredIn(
  runView: RunView,
  { id, parent, base }: CandidateInfo,
  summary: string | undefined,
): DrillDownGroup[] {
  const { name, notes } = runView.run;
  const model = runView.arms.find(({ harness }) => harness === id)?.model;
  const rows = runView.rows.filter((row) => row.model === model);
  const control = [notes.asked?.control, parent, base, ...runView.arms.map(({ harness }) => harness)].find(
    (other) => other && other !== id && hasGradedPair(rows, { control: other, treatment: id }),
  );
  if (!control) {
    const alone: DrillDownLink = {
      label: name,
      detail: "Its trials",
      tone: "neutral",
      to: { view: "grid", run: name },
    };
    return linkGroup(`Measured in ${name}`, [alone]);
  }
  const names = { control, treatment: id };
  const whole: DrillDownLink = {
    label: `Against ${control}`,
    detail: summary ?? `The comparison on ${pairTasks(rows, names).pairs.length} tasks`,
    tone: "neutral",
    to: { view: "compare", run: name, ...names },
  };
  const moves = compareLinks(runView, rows, [{ ...names, metric: { name: "passed" } }]);
  const more = moves.reduce((total, group) => total + group.more, 0);
  return linkGroup(`Measured in ${name}`, [whole, ...moves.flatMap((group) => group.leads)]).map((group) => ({
    ...group,
    more: group.more + more,
  }));
}

function evolveDecisions(view: StoreView, notices: string[]): Decision[] {
  const { campaigns, notices: unread } = view.campaigns();
  notices.push(...unread);
  return campaigns.flatMap(({ name, content }) => {
    try {
      return campaignDecisions(name, checkedCampaign(content, `campaigns/${name}.json`));
    } catch (error) {
      notices.push(`The campaign "${name}" cannot be read, so its decisions are not shown. ${messageOf(error)}`);
      return [];
    }
  });
}

async function gateDecisions(view: StoreView, { name, notes, running }: ViewedRun): Promise<Decision[]> {
  if (running || questionOf(notes) !== "gate") return [];
  const { arms, verdict, answer } = await answerRun(view, name);
  // Its label can end in a model's name.
  const [candidate = ""] = arms[1]?.split("@") ?? [];
  const rejected = verdict === "warn" ? null : verdict === "reject";
  return verdict ? [{ candidate, rejected, reason: `The gate of ${name}: ${answer}` }] : [];
}

export async function candidatesPage(view: StoreView): Promise<CandidatesPage> {
  const { candidates, notices } = view.candidates();
  if (candidates.length === 0) return { candidates: [], notices };
  const entries = candidates.map(({ id, status, patch, manifest }) => {
    const { proposer, components, rationale } = manifest;
    const info: CandidateInfo = {
      id,
      status,
      patch,
      proposer,
      components,
      rationale,
      decisions: [],
      findings: [],
      base: manifest.base.name,
      parent: manifest.parent?.id ?? manifest.prunedFrom,
      prediction: figuresText(manifest.prediction),
    };
    return { info, evidence: manifest.evidence };
  });
  const decisions = evolveDecisions(view, notices);
  const experience = await view.experience();
  // Evidence names a trial but not its run. A trial's id is unique in the store, so the runs are searched for it.
  const sought = new Set(entries.flatMap(({ evidence }) => evidence.flatMap(({ examples }) => examples)));
  const found = new Map<unknown, DrillDownLink[]>();
  for (const { name, harnesses } of (await view.runs()).runs.toReversed()) {
    const measured = entries.filter(({ info }) => harnesses.includes(info.id));
    if (measured.length === 0 && sought.size === 0) continue;
    const run = await view.run(name).catch(() => null);
    if (!run) {
      notices.push(`The run "${name}" could not be read, so no candidate leads to it.`);
      continue;
    }
    for (const example of [...sought].filter(({ trial }) => run.traced.has(trial))) {
      found.set(example, stepLink(runViewOf(run), example));
      sought.delete(example);
    }
    if (measured.length > 0) decisions.push(...(await gateDecisions(view, run)));
    for (const { info } of measured) {
      const record = experience.find((one) => one.candidate === info.id && one.run === name);
      info.findings.push(...measuredIn(runViewOf(run), info, record && experienceSummary(record)));
    }
  }
  for (const { info, evidence } of entries) {
    const groups = evidence.flatMap(({ pattern, examples }) =>
      linkGroup(
        `Evidence: ${pattern}`,
        examples.flatMap((example) => found.get(example) ?? []),
      ),
    );
    info.findings.unshift(...groups);
    const own = decisions.filter(({ candidate }) => candidate === info.id);
    info.decisions = own.map(({ reason }) => reason);
    const latest = own.findLast(({ rejected }) => rejected !== null);
    if (info.status === "proposed" && latest?.rejected) info.status = "rejected";
  }
  return { candidates: entries.map(({ info }) => info), notices };
}
