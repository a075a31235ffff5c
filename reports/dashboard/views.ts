/** Each view turns its menus into a question's options, and draws the answer that the command would give. */

import { hasSteps, matchTrial, summariseMatches } from "../../analysis/patterns/diagnose.js";
import type { MatchedTrial, Trajectory } from "../../analysis/patterns/diagnosis.js";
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
import { gapsReport } from "../leaderboard/gaps.js";
import { leaderboardSection } from "../leaderboard/leaderboard.js";
import type { Block, Report } from "../report.js";
import { questionOf } from "../run-answers.js";
import { transferReport } from "../transfer/transfer.js";
import { choice, componentsOf, metricChoice, pairChoices, scopeChoice, transferChoices } from "./choices.js";
import { attributionLinks, compareLinks, gateLinks, patternLinks, transferLinks } from "./links.js";
import type { Choice, DrillDownGroup } from "./pages.js";
import { ACROSS_MODELS, type Asking, EVERY_ONE, EVERY_OTHER, type QuestionView } from "./routes.js";
import { type RunView, runViewOf } from "./run-view.js";

/** The menus come before the answer, so that a page with no answer has them too. */
interface Posed {
  choices: Choice[];
  answer(): Promise<{ report: Report; findings: DrillDownGroup[] }>;
}

type Question = (runView: RunView, asking: Asking, view: StoreView) => Posed;

const TRIALS_AT_ONCE = 25;

const sourceOn = (runView: RunView, model: string): Source =>
  runView.source(model === EVERY_ONE || model === ACROSS_MODELS ? undefined : model);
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

const leaderboard: Question = (runView, asking, view) => {
  const model = choice("model", "Model", orEvery(modelsOf(runView)), asking.model);
  const answer: Posed["answer"] = async () => {
    const source = sourceOn(runView, model.value);
    const { rows, context } = source;
    const { comparison } = await summariseSource(source, (keep) => trajectoriesIn(runView, view, rows.filter(keep)));
    const report = benchmarkReport(rows, context, comparison);
    const arms = runView.arms.filter((arm) => [EVERY_ONE, arm.model].includes(model.value));
    const colourOf = (label: string): string =>
      arms.find((arm) => [arm.label, arm.harness].includes(label))?.colour ?? INK;
    const ranking = answerLeaderboard(source, undefined, true);
    const findings = comparison ? compareLinks(runView, rows, comparison.comparisons) : [];
    if (ranking && questionOf(source.notes) === "leaderboard")
      return { report: gapsReport(ranking, context), findings };
    const standings = ranking ? leaderboardSection(ranking, ranking.metric, colourOf) : [];
    // The grid is a view of its own.
    const [first = [], ...rest] = sectionsOf(report.blocks).filter(
      (blocks) => !blocks.some((block) => block.kind === "chart" && block.name === "tasks"),
    );
    return {
      report: { ...report, blocks: [...first, ...standings, ...rest.flat()] },
      findings,
    };
  };
  return { choices: [model], answer };
};

async function* trajectoriesIn(
  runView: RunView,
  view: StoreView,
  rows: readonly TrialRow[],
): AsyncIterable<Trajectory> {
  for (let start = 0; start < rows.length; start += TRIALS_AT_ONCE) {
    const some = rows.slice(start, start + TRIALS_AT_ONCE);
    const details = await view.details(runView.run.name, some.map(runView.trialOf));
    for (const row of some) {
      const trial = runView.trialOf(row);
      yield { trial, row, events: details.get(trial)?.events ?? [] };
    }
  }
}

const compare: Question = (runView, asking, view) => {
  const [model, control, treatment] = pairChoices(runView, asking, "compare");
  const source = sourceOn(runView, model.value);
  const metric = metricChoice(runView, source.rows, asking, "compare");
  const scope = scopeChoice(runView, asking, "compare");
  const answer: Posed["answer"] = async () => {
    const named = treatment.value === EVERY_OTHER ? undefined : treatment.value;
    const options = { control: control.value, treatment: named, metric: metric.value, scope: scope.value };
    const finding = required(
      await compareSource(source, options, (keep) => trajectoriesIn(runView, view, source.rows.filter(keep))),
    );
    return {
      report: compareReport(finding, source.context),
      findings: compareLinks(runView, source.rows, finding.comparisons),
    };
  };
  return { choices: [control, treatment, model, metric, scope], answer };
};

const attribution: Question = (runView, asking) => {
  // In an ablation of ours, the model can be one of the components.
  const model = choice("model", "Model", runView.notes.ablation ? [EVERY_ONE] : modelsOf(runView), asking.model);
  const source = sourceOn(runView, model.value);
  const metric = metricChoice(runView, source.rows, asking, "ablate");
  const scope = scopeChoice(runView, asking, "ablate");
  const answer: Posed["answer"] = async () => {
    const components = source.notes.ablation ? undefined : componentsOf(runView);
    if (components)
      source.context.notices.push(`These 0/1 columns were taken for components: ${components.join(", ")}.`);
    const finding = required(answerAblation(source, { components, metric: metric.value, scope: scope.value }));
    return {
      report: attributionReport(finding, source.context),
      findings: attributionLinks(runView, source.rows, finding),
    };
  };
  return { choices: runView.notes.ablation ? [metric, scope] : [model, metric, scope], answer };
};

const gate: Question = (runView, asking, view) => {
  const [model, control, treatment] = pairChoices(runView, asking, "gate");
  const source = sourceOn(runView, model.value);
  const metric = metricChoice(runView, source.rows, asking, "gate");
  const scope = scopeChoice(runView, asking, "gate");
  const answer: Posed["answer"] = async () => {
    const rerun = runView.run.kind === "run" ? await view.journalled(rerunName(runView.run.name)) : null;
    if (rerun) source.rerun = rerunOf(rerun);
    if (!source.notes.policy)
      source.context.notices.push("This run stores no gate policy, so the default one is applied.");
    const study = await gateSource(source, {
      control: control.value,
      treatment: treatment.value,
      metric: metric.value,
      scope: scope.value,
    });
    const finding = required(study.finding);
    return {
      report: gateReport(finding, study.context),
      // A stored control's trials are in another run, so there is no pair to open.
      findings: finding.provisional ? [] : gateLinks(runView, source.rows, finding, rerun && runViewOf(rerun)),
    };
  };
  return { choices: [control, treatment, model, metric, scope], answer };
};

const transfer: Question = (runView, asking) => {
  const [model, control, treatment] = transferChoices(runView, asking);
  const source = runView.source();
  const metric = metricChoice(runView, source.rows, asking, "sweep");
  const scope = scopeChoice(runView, asking, "sweep");
  const answer: Posed["answer"] = async () => {
    if (!askedOf(source.notes, "sweep").sourceModel)
      source.context.notices.push(
        `This run does not say which model the change was tuned on, so ${model.value} is taken.`,
      );
    const names = { control: control.value, treatment: treatment.value, sourceModel: model.value };
    const finding = required(sweepSource(source, { ...names, metric: metric.value, scope: scope.value }));
    return {
      report: transferReport(finding, source.context),
      findings: transferLinks(runView, finding),
    };
  };
  return { choices: [control, treatment, model, metric, scope], answer };
};

/**
 * Pattern matches are cached by row. A row outlives the pages made from it, so a live run's trajectories are each read
 * once.
 */
const matchesByRow = new WeakMap<TrialRow, MatchedTrial | null>();

const patterns: Question = (runView, asking, view) => {
  const model = choice("model", "Model", orEvery(modelsOf(runView)), asking.model);
  const source = sourceOn(runView, model.value);
  const onModel = source.rows;
  const harness = choice(
    "treatment",
    "Harness",
    orEvery([...new Set(onModel.map((row) => row.harness))]),
    asking.treatment,
  );
  const answer: Posed["answer"] = async () => {
    const rows = onModel.filter((row) => [EVERY_ONE, row.harness].includes(harness.value));
    const unread = rows.filter((row) => !matchesByRow.has(row) && runView.run.traced.has(runView.trialOf(row)));
    for await (const trajectory of trajectoriesIn(runView, view, unread))
      matchesByRow.set(trajectory.row, hasSteps(trajectory) ? matchTrial(trajectory) : null);
    const finding = summariseMatches(rows.flatMap((row) => matchesByRow.get(row) ?? []));
    if (finding.trajectories === 0) throw new InputError("None of these trials has a trajectory.");
    const context = { ...runProvenance(runView.run, rows, undefined), notices: source.context.notices };
    const without = rows.length - finding.trajectories;
    if (without > 0) context.notices.push(`Left out: ${plural(without, "trial")} with no trajectory.`);
    return {
      report: diagnosisReport(finding, rows, context),
      findings: patternLinks(runView, finding),
    };
  };
  return { choices: [harness, model], answer };
};

export const ANSWERS: Record<QuestionView, Question> = { leaderboard, compare, attribution, gate, transfer, patterns };
