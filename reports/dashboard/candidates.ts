import { hasGradedPair, pairTasks } from "../../analysis/compare/pairs.js";
import { experienceSummary } from "../../candidates/propose/experience.js";
import { figuresText } from "../../candidates/propose/prediction.js";
import type { StoreView } from "../../store/store-view.js";
import { compareLeads, leadGroup, stepLead } from "./links.js";
import type { CandidateInfo, CandidatesPage, Lead, LeadGroup } from "./pages.js";
import { type RunView, runViewOf } from "./run-view.js";

/** The run's comparison of the candidate, and the tasks that it moved there. */
function measuredIn(subject: RunView, { id, parent, base }: CandidateInfo, summary: string | undefined): LeadGroup[] {
  const { name, notes } = subject.run;
  const model = subject.arms.find(({ harness }) => harness === id)?.model;
  const rows = subject.rows.filter((row) => row.model === model);
  const control = [notes.asked?.control, parent, base, ...subject.arms.map(({ harness }) => harness)].find(
    (other) => other && other !== id && hasGradedPair(rows, { control: other, treatment: id }),
  );
  if (!control) {
    const alone: Lead = { label: name, detail: "Its trials", tone: "neutral", to: { view: "grid", run: name } };
    return leadGroup(`Measured in ${name}`, [alone]);
  }
  const names = { control, treatment: id };
  const whole: Lead = {
    label: `Against ${control}`,
    detail: summary ?? `The comparison on ${pairTasks(rows, names).pairs.length} tasks`,
    tone: "neutral",
    to: { view: "compare", run: name, ...names },
  };
  const moves = compareLeads(subject, rows, [{ ...names, metric: { name: "passed" } }]);
  const more = moves.reduce((total, group) => total + group.more, 0);
  return leadGroup(`Measured in ${name}`, [whole, ...moves.flatMap(({ leads }) => leads)]).map((group) => ({
    ...group,
    more: group.more + more,
  }));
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
      findings: [],
      base: manifest.base.name,
      parent: manifest.parent?.id ?? manifest.prunedFrom,
      prediction: figuresText(manifest.prediction),
    };
    return { info, evidence: manifest.evidence };
  });
  const experience = await view.experience();
  // Evidence names trials and not their run. An id is unique in the store.
  const sought = new Set(entries.flatMap(({ evidence }) => evidence.flatMap(({ examples }) => examples)));
  const found = new Map<unknown, Lead[]>();
  for (const { name, harnesses } of (await view.runs()).runs.toReversed()) {
    const measured = entries.filter(({ info }) => harnesses.includes(info.id));
    if (measured.length === 0 && sought.size === 0) continue;
    const run = await view.run(name).catch(() => null);
    if (!run) {
      notices.push(`The run "${name}" could not be read, so no candidate leads to it.`);
      continue;
    }
    for (const example of [...sought].filter(({ trial }) => run.traced.has(trial))) {
      found.set(example, stepLead(runViewOf(run), example));
      sought.delete(example);
    }
    for (const { info } of measured) {
      const record = experience.find((one) => one.candidate === info.id && one.run === name);
      info.findings.push(...measuredIn(runViewOf(run), info, record && experienceSummary(record)));
    }
  }
  for (const { info, evidence } of entries) {
    const groups = evidence.flatMap(({ pattern, examples }) =>
      leadGroup(
        `Evidence: ${pattern}`,
        examples.flatMap((example) => found.get(example) ?? []),
      ),
    );
    info.findings.unshift(...groups);
  }
  return { candidates: entries.map(({ info }) => info), notices };
}
