/** Each view turns its menus into a question's options, and draws the answer that the command would give. */

import { hasSteps, sightTrial, summariseMatches } from "../../analysis/patterns/diagnose.js";
import type { MatchedTrial } from "../../analysis/patterns/diagnosis.js";
import type { TrialRow } from "../../analysis/rows.js";
import { answerAblation } from "../../experiments/questions/ablate.js";
import { summariseSource } from "../../experiments/questions/benchmark.js";
import { compareSource } from "../../experiments/questions/compare.js";
import { gateSource } from "../../experiments/questions/gate.js";
import { answerLeaderboard } from "../../experiments/questions/leaderboard.js";
import { sweepSource } from "../../experiments/questions/sweep.js";
import { askedOf } from "../../experiments/results/run-notes.js";
import { rerunName, rerunOf, runProvenance, type Source } from "../../experiments/results/source.js";
import { InputError } from "../../lib/errors.js";
import { plural } from "../../lib/text/wording.js";
import type { StoreView } from "../../store/store-view.js";
import { attributionReport } from "../ablation/attribution.js";
import { benchmarkReport } from "../benchmark/benchmark.js";
import { INK } from "../charts/theme.js";
import { compareReport } from "../compare/compare.js";
import { diagnosisReport } from "../diagnosis/diagnosis.js";
import { gateReport } from "../gate/gate.js";
import { leaderboardSection } from "../leaderboard/leaderboard.js";
import type { Block, Report } from "../report.js";
import { transferReport } from "../transfer/transfer.js";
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
import { attributionLeads, compareLeads, gateLeads, patternLeads, transferLeads } from "./links.js";
import type { LeadGroup } from "./pages.js";
import type { Asking, QuestionView } from "./routes.js";
import { type RunView, runViewOf } from "./run-view.js";

export interface Answered {
  report: Report;
  findings: LeadGroup[];
  choices: Choice[];
}

type Question = (subject: RunView, asking: Asking, view: StoreView) => Promise<Answered>;

const TRIALS_AT_ONCE = 25;

const sourceOn = (subject: RunView, model: string): Source => subject.source(model === EVERY_ONE ? undefined : model);
const modelsOf = ({ arms }: RunView): string[] => [...new Set(arms.map(({ model }) => model))];
const orEvery = (names: string[]): string[] => (names.length > 1 ? [EVERY_ONE, ...names] : names);

function required<Finding>(finding: Finding | null): Finding {
  if (!finding) throw new InputError("Too few trials were graded to answer.");
  return finding;
}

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
  const source = sourceOn(subject, model.value);
  const { rows, context } = source;
  const { comparison } = summariseSource(source);
  const report = benchmarkReport(rows, context, comparison);
  const arms = subject.arms.filter((arm) => [EVERY_ONE, arm.model].includes(model.value));
  const colourOf = (label: string): string =>
    arms.find((arm) => [arm.label, arm.harness].includes(label))?.colour ?? INK;
  const ranking = answerLeaderboard(source, undefined, true);
  const standings = ranking ? leaderboardSection(ranking, ranking.metric, colourOf) : [];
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
  const [model, control, treatment] = pairChoices(subject, asking, "compare");
  const source = sourceOn(subject, model.value);
  const metric = metricChoice(subject, source.rows, asking, "compare");
  const named = treatment.value === EVERY_OTHER ? undefined : treatment.value;
  const finding = required(
    await compareSource(source, { control: control.value, treatment: named, metric: metric.value }),
  );
  return {
    report: compareReport(finding, source.context),
    findings: compareLeads(subject, source.rows, finding.comparisons),
    choices: [control, treatment, model, metric],
  };
};

const attribution: Question = async (subject, asking) => {
  const model = choice("model", "Model", modelsOf(subject), asking.model);
  const source = sourceOn(subject, model.value);
  const metric = metricChoice(subject, source.rows, asking, "ablate");
  const components = source.notes.ablation ? undefined : componentsOf(subject);
  if (components) source.context.notices.push(`These 0/1 columns were taken for components: ${components.join(", ")}.`);
  const finding = required(answerAblation(source, { components, metric: metric.value }));
  return {
    report: attributionReport(finding, source.context),
    findings: attributionLeads(subject, source.rows, finding),
    choices: [model, metric],
  };
};

const gate: Question = async (subject, asking, view) => {
  const [model, control, treatment] = pairChoices(subject, asking, "gate");
  const source = sourceOn(subject, model.value);
  const metric = metricChoice(subject, source.rows, asking, "gate");
  const again = subject.run.kind === "run" ? await view.journalled(rerunName(subject.run.name)) : null;
  if (again) source.rerun = rerunOf(again);
  if (!source.notes.policy)
    source.context.notices.push("This run stores no gate policy, so the default one is applied.");
  const study = await gateSource(source, { control: control.value, treatment: treatment.value, metric: metric.value });
  const finding = required(study.finding);
  return {
    report: gateReport(finding, study.context),
    findings: gateLeads(subject, source.rows, finding, again && runViewOf(again)),
    choices: [control, treatment, model, metric],
  };
};

const transfer: Question = async (subject, asking) => {
  const [model, control, treatment] = transferChoices(subject, asking);
  const source = subject.source();
  const metric = metricChoice(subject, source.rows, asking, "sweep");
  if (!askedOf(source.notes, "sweep").sourceModel && !asking.model)
    source.context.notices.push(
      `This run does not say which model the change was tuned on, so ${model.value} is taken.`,
    );
  const names = { control: control.value, treatment: treatment.value, sourceModel: model.value };
  const finding = required(sweepSource(source, { ...names, metric: metric.value }));
  return {
    report: transferReport(finding, source.context),
    findings: transferLeads(subject, finding),
    choices: [control, treatment, model, metric],
  };
};

/** A row outlives the pages made from it, so following a run reads each trajectory once. */
const sightings = new WeakMap<TrialRow, MatchedTrial | null>();

const patterns: Question = async (subject, asking, view) => {
  const model = choice("model", "Model", orEvery(modelsOf(subject)), asking.model);
  const source = sourceOn(subject, model.value);
  const onModel = source.rows;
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
  const finding = summariseMatches(rows.flatMap((row) => sightings.get(row) ?? []));
  if (finding.trajectories === 0) throw new InputError("None of these trials has a trajectory.");
  const context = { ...runProvenance(subject.run, rows, undefined), notices: source.context.notices };
  const without = rows.length - finding.trajectories;
  if (without > 0) context.notices.push(`Left out: ${plural(without, "trial")} with no trajectory.`);
  return {
    report: diagnosisReport(finding, rows, context),
    findings: patternLeads(subject, finding),
    choices: [harness, model],
  };
};

export const ANSWERS: Record<QuestionView, Question> = { leaderboard, compare, attribution, gate, transfer, patterns };
