import { rerunName } from "../../experiments/results/source.js";
import { inNaturalOrder } from "../../lib/collections.js";
import { InputError, messageOf, suggest } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import { recent } from "../../store/recent.js";
import type { StoreView } from "../../store/store-view.js";
import { chartSvg } from "../charts/svg.js";
import type { Block } from "../report.js";
import { questionOf, type RunQuestion } from "../run-answers.js";
import { candidatesPage } from "./candidates.js";
import { checkNames, gridControl, replacementNotes, viewsOf } from "./choices.js";
import type { GridPage, GridTrial, PageBlock, Pages, Reply, ReportPage, RunPage } from "./pages.js";
import { QUESTIONS, type Query, type QuestionView } from "./routes.js";
import { answersPages, type CommandHints, runsPage, summaryOf } from "./run-list.js";
import { type RunView, runViewOf } from "./run-view.js";
import type { Trimming } from "./trajectory/page.js";
import { runningPage, storedTrialPage } from "./trajectory/stored.js";
import { ANSWERS } from "./views.js";

export type Page = Pages[keyof Pages];

export interface AnswerSettings extends CommandHints {
  trimming: Trimming;
}

export interface Answerer {
  /** It never throws: whatever goes wrong with a page is its `problem`. */
  answer(query: Query): Promise<Reply<Page>>;
  /** A value that changes whenever the answer might have. It is far cheaper to compute than the answer. */
  stamp(query: Query): Promise<string>;
}

const VIEWS: readonly string[] = ["runs", "answers", "candidates", "run", "running", "grid", "trial", ...QUESTIONS];
const OWN_VIEWS: Record<RunQuestion, QuestionView> = {
  compare: "compare",
  gate: "gate",
  ablate: "attribution",
  sweep: "transfer",
  leaderboard: "leaderboard",
  benchmark: "leaderboard",
};
const MAX_CHART_CHARACTERS = 16 * 2 ** 20;

function runPage(runView: RunView): RunPage {
  const { run, arms, notes } = runView;
  const ownView = OWN_VIEWS[questionOf(notes)];
  return { ...summaryOf(run.overview, run.running), arms, ownView, views: viewsOf(runView) };
}

function gridPage(runView: RunView): GridPage {
  const { rows, arms, armOf, trialOf } = runView;
  const byTask = new Map<string, GridPage["tasks"][number]>();
  for (const { task: name, category, split } of rows) {
    const known = byTask.get(name);
    if (!known?.category) byTask.set(name, { name, category, split: known?.split ?? split });
  }
  const tasks = [...byTask.values()].sort((a, b) => inNaturalOrder(a.name, b.name));
  const taskPlaces = new Map(tasks.map(({ name }, at) => [name, at]));
  const armPlaces = new Map(arms.map((arm, at) => [arm, at]));
  const trials = rows.map(
    (row): GridTrial => [
      taskPlaces.get(row.task) ?? 0,
      armPlaces.get(armOf(row)) ?? 0,
      row.repeat,
      row.passed,
      trialOf(row),
    ],
  );
  return { arms, control: gridControl(runView), tasks, trials };
}

export function createAnswerer(view: StoreView, settings: AnswerSettings): Answerer {
  const charts = recent<string>(MAX_CHART_CHARACTERS, (svg) => svg.length);
  const answersPage = answersPages(view);

  async function rendered(block: Block): Promise<PageBlock> {
    if (block.kind !== "chart") return block;
    const { spec, ...rest } = block;
    const key = hashJson(JSON.stringify(spec));
    const svg = charts.get(key) ?? (await chartSvg(spec));
    charts.set(key, svg);
    return { ...rest, svg };
  }

  async function reportReply(runView: RunView, query: Query & { view: QuestionView }): Promise<Reply<ReportPage>> {
    const whyNot = viewsOf(runView)[query.view];
    if (whyNot) throw new InputError(whyNot);
    if (runView.rows.length === 0) throw new InputError("No trial of this run has ended yet.");
    const { choices, answer } = ANSWERS[query.view](runView, query, view);
    try {
      checkNames(runView, query, choices);
      const { report, findings } = await answer();
      const blocks: PageBlock[] = [];
      for (const block of report.blocks) blocks.push(await rendered(block));
      const notes = [...replacementNotes(query, choices), ...report.notes];
      return { page: { ...report, notes, blocks, findings, choices } };
    } catch (error) {
      return { problem: messageOf(error), choices };
    }
  }

  async function replyTo(query: Query): Promise<Reply<Page>> {
    if (!VIEWS.includes(query.view))
      throw new InputError(`There is no view "${query.view}". ${suggest(query.view, VIEWS)}`);
    if (query.view === "runs") return { page: await runsPage(view, settings) };
    if (query.view === "answers") return { page: await answersPage() };
    if (query.view === "candidates") return { page: await candidatesPage(view) };
    if (!query.run) throw new InputError("This link names no run.");
    const runView = runViewOf(await view.run(query.run));
    const { trimming } = settings;
    if (query.view === "run") return { page: runPage(runView) };
    if (query.view === "running") return { page: await runningPage(view, runView, trimming) };
    if (query.view === "grid") return { page: gridPage(runView) };
    if (query.view === "trial") return { page: await storedTrialPage(view, runView, query.trial ?? "", trimming) };
    return reportReply(runView, query);
  }

  return {
    answer: (query) => replyTo(query).catch((error: unknown) => ({ problem: messageOf(error) })),
    async stamp(query) {
      if (query.view === "runs" || query.view === "answers" || query.view === "candidates") return view.version();
      const run = await view.run(query.run);
      // A step of a running trial changes no result, so the run's own stamp stays as it is.
      if (run.running && (query.view === "running" || query.view === "trial")) return view.version();
      const rerun = query.view === "gate" ? await view.journalled(rerunName(query.run)) : null;
      return `${run.stamp} ${rerun?.stamp}`;
    },
  };
}
