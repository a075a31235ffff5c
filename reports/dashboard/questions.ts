import type { SightedTrial } from "../../analysis/diagnosis.js";
import { judgeGate } from "../../analysis/gate.js";
import { rankArms } from "../../analysis/leaderboard.js";
import { zOf } from "../../analysis/looks.js";
import { PASSED } from "../../analysis/metric.js";
import { hasSteps, sightTrial, summariseSightings } from "../../analysis/patterns/diagnose.js";
import type { TrialRow } from "../../analysis/rows.js";
import { assessTransfer } from "../../analysis/transfer.js";
import { plural } from "../../analysis/wording.js";
import { attributeSource } from "../../experiments/questions/ablate.js";
import { summariseStored } from "../../experiments/questions/benchmark.js";
import { compareSource } from "../../experiments/questions/compare.js";
import { policyOf } from "../../experiments/questions/gate.js";
import { rerunName, rerunOfSuspects } from "../../experiments/questions/gate-rerun.js";
import type { Source } from "../../experiments/source.js";
import type { StoreView } from "../../experiments/store/store-view.js";
import { InputError } from "../../harness/errors.js";
import { attributionReport } from "../attribution.js";
import { benchmarkReport } from "../benchmark.js";
import { INK } from "../charts/theme.js";
import { compareReport } from "../compare.js";
import { diagnosisReport } from "../diagnosis.js";
import { gateReport } from "../gate.js";
import { leaderboardSection } from "../leaderboard.js";
import type { Block, Report } from "../report.js";
import { transferReport } from "../transfer.js";
import {
  type Choice,
  choice,
  componentsOf,
  EVERY_ONE,
  EVERY_OTHER,
  metricChoice,
  pairChoices,
  transferChoices,
} from "./choices.js";
import { attributionLeads, compareLeads, gateLeads, patternLeads, transferLeads } from "./leads.js";
import type { LeadGroup } from "./pages.js";
import type { Asking, QuestionView } from "./routes.js";
import { type Subject, subjectOf } from "./subject.js";

export interface Answered {
  report: Report;
  findings: LeadGroup[];
  choices: Choice[];
}

type Question = (subject: Subject, asking: Asking, view: StoreView) => Promise<Answered>;

const TRIALS_AT_ONCE = 25;

const ofModel = ({ rows }: Subject, model: string): TrialRow[] =>
  model === EVERY_ONE ? rows : rows.filter((row) => row.model === model);
const sourceOf = (subject: Subject, rows: TrialRow[]): Source => ({
  stored: subject.run,
  rows,
  context: subject.context(rows),
});
const seedOf = ({ run }: Subject): number => Number(run.settings.seed ?? 0);
const modelsOf = ({ arms }: Subject): string[] => [...new Set(arms.map(({ model }) => model))];
const orEvery = (names: string[]): string[] => (names.length > 1 ? [EVERY_ONE, ...names] : names);

function sectionsOf(blocks: readonly Block[]): Block[][] {
  const sections: Block[][] = [];
  for (const block of blocks) {
    if (block.kind === "heading" || sections.length === 0) sections.push([]);
    sections.at(-1)?.push(block);
  }
  return sections;
}

const leaderboard: Question = async (subject, asking) => {
  const model = choice("model", "Model", orEvery(modelsOf(subject)), asking.model);
  const rows = ofModel(subject, model.value);
  const source = sourceOf(subject, rows);
  // An import has no first arm to compare the others with.
  const comparison = subject.run.arms.length > 0 ? summariseStored(source, seedOf(subject)).comparison : null;
  const report = benchmarkReport(rows, source.context, comparison);
  const arms = subject.arms.filter((arm) => [EVERY_ONE, arm.model].includes(model.value));
  const name = model.value === EVERY_ONE ? "label" : "harness";
  const labelled = name === "label" ? rows.map((row) => ({ ...row, harness: subject.armOf(row).label })) : rows;
  const ranks = rankArms(labelled, PASSED, zOf({ look: subject.run.notes.look ?? undefined }));
  const colourOf = (label: string): string => arms.find((arm) => arm[name] === label)?.colour ?? INK;
  const standings = ranks.standings.length > 1 ? leaderboardSection(ranks, PASSED, colourOf) : [];
  // The grid is a view of its own.
  const [first = [], ...rest] = sectionsOf(report.blocks).filter(
    (blocks) => !blocks.some((block) => block.kind === "chart" && block.name === "tasks"),
  );
  return {
    report: { ...report, blocks: [...first, ...standings, ...rest.flat()] },
    findings: comparison ? compareLeads(subject, rows, comparison.comparisons) : [],
    choices: [model],
  };
};

const compare: Question = async (subject, asking) => {
  const [model, control, treatment] = pairChoices(subject, asking, true);
  const source = sourceOf(subject, ofModel(subject, model.value));
  const metric = metricChoice(subject, source.rows, asking);
  const finding = await compareSource(source, {
    ...{ control: control.value, metric: metric.value, seed: seedOf(subject) },
    treatment: treatment.value === EVERY_OTHER ? undefined : treatment.value,
    margin: subject.run.notes.asked?.margin,
  });
  if (!finding) throw new InputError("Too few trials were graded to compare.");
  return {
    report: compareReport(finding, source.context),
    findings: compareLeads(subject, source.rows, finding.comparisons),
    choices: [control, treatment, model, metric],
  };
};

const attribution: Question = async (subject, asking) => {
  const model = choice("model", "Model", modelsOf(subject), asking.model);
  const source = sourceOf(subject, ofModel(subject, model.value));
  const metric = metricChoice(subject, source.rows, asking);
  const { asked, ablation } = subject.run.notes;
  const components = componentsOf(subject);
  if (!ablation) source.context.notices.push(`These 0/1 columns were taken for components: ${components.join(", ")}.`);
  const finding = attributeSource(source, { components, metric: metric.value, margin: asked?.margin });
  return {
    report: attributionReport(finding, source.context),
    findings: attributionLeads(subject, source.rows, finding),
    choices: [model, metric],
  };
};

const gate: Question = async (subject, asking, view) => {
  const [model, control, treatment] = pairChoices(subject, asking, false);
  const { rows, context } = sourceOf(subject, ofModel(subject, model.value));
  const metric = metricChoice(subject, rows, asking, false);
  const { notes, kind, name } = subject.run;
  const names = { control: control.value, treatment: treatment.value };
  const stored = kind === "run" ? await view.journalled(rerunName(name)) : null;
  const again = stored && subjectOf(stored);
  if (again) context.facts.push(["Rerun of suspects", again.run.name]);
  if (again?.unfinished) context.notices.push("The rerun of the suspects has not finished.");
  if (!notes.policy) context.notices.push("This run stores no gate policy, so the default one is applied.");
  const judged = judgeGate(rows, {
    ...{ ...names, policy: policyOf({ policy: notes.policy }), metric: metric.value, look: notes.look ?? undefined },
    rerun: again ? rerunOfSuspects(rows, names, again.rows) : undefined,
  });
  // As in the command: the trials that are missing could be the ones that show the harm.
  const isEarly = judged.decision === "accept" && (subject.unfinished || again?.unfinished);
  const finding = isEarly ? { ...judged, decision: "warn" as const } : judged;
  return {
    report: gateReport(finding, context),
    findings: gateLeads(subject, rows, finding, again),
    choices: [control, treatment, model, metric],
  };
};

const transfer: Question = async (subject, asking) => {
  const [model, control, treatment] = transferChoices(subject, asking);
  const { rows, context } = sourceOf(subject, subject.rows);
  const metric = metricChoice(subject, rows, asking);
  const { asked } = subject.run.notes;
  if (!asked?.sourceModel && !asking.model)
    context.notices.push(`This run does not say which model the change was tuned on, so ${model.value} is taken.`);
  const names = { control: control.value, treatment: treatment.value, sourceModel: model.value };
  const finding = assessTransfer(rows, { ...names, metric: metric.value, margin: asked?.margin });
  return {
    report: transferReport(finding, context),
    findings: transferLeads(subject, finding),
    choices: [control, treatment, model, metric],
  };
};

/** A row outlives the pages made from it, so following a run reads each trajectory once. */
const sightings = new WeakMap<TrialRow, SightedTrial | null>();

const patterns: Question = async (subject, asking, view) => {
  const model = choice("model", "Model", orEvery(modelsOf(subject)), asking.model);
  const onModel = ofModel(subject, model.value);
  const harness = choice(
    "treatment",
    "Harness",
    orEvery([...new Set(onModel.map((row) => row.harness))]),
    asking.treatment,
  );
  const rows = onModel.filter((row) => [EVERY_ONE, row.harness].includes(harness.value));
  const unread = rows.filter((row) => !sightings.has(row) && subject.run.traced.has(subject.trialOf(row)));
  for (let start = 0; start < unread.length; start += TRIALS_AT_ONCE) {
    const some = unread.slice(start, start + TRIALS_AT_ONCE);
    const details = await view.details(subject.run.name, some.map(subject.trialOf));
    for (const row of some) {
      const trial = subject.trialOf(row);
      const trajectory = { trial, row, events: details.get(trial)?.events ?? [] };
      sightings.set(row, hasSteps(trajectory) ? sightTrial(trajectory) : null);
    }
  }
  const finding = summariseSightings(rows.flatMap((row) => sightings.get(row) ?? []));
  if (finding.trajectories === 0) throw new InputError("None of these trials has a trajectory.");
  const context = subject.context(rows);
  const without = rows.length - finding.trajectories;
  if (without > 0) context.notices.push(`Left out: ${plural(without, "trial")} with no trajectory.`);
  return {
    report: diagnosisReport(finding, rows, context),
    findings: patternLeads(subject, finding),
    choices: [harness, model],
  };
};

export const ANSWERS: Record<QuestionView, Question> = { leaderboard, compare, attribution, gate, transfer, patterns };
