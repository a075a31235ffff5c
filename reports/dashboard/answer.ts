import { rerunName } from "../../experiments/results/source.js";
import { MODEL_NAMES } from "../../harness/models/model-names.js";
import { inNaturalOrder } from "../../lib/collections.js";
import { InputError, messageOf, suggest } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import { recent } from "../../store/recent.js";
import type { RunOverview } from "../../store/run.js";
import type { StoreView } from "../../store/store-view.js";
import { chartSvg } from "../charts/svg.js";
import type { Block } from "../report.js";
import { candidatesPage } from "./candidates.js";
import { checkNames, viewsOf } from "./choices.js";
import type { GridPage, GridTrial, PageBlock, Pages, Reply, ReportPage, RunSummary, RunsPage } from "./pages.js";
import { QUESTIONS, type Query, type QuestionView } from "./routes.js";
import { type RunView, runViewOf } from "./run-view.js";
import { type TrialPage, type Trimming, trialPage } from "./trajectory/page.js";
import { ANSWERS } from "./views.js";

export type Page = Pages[keyof Pages];

export interface AnswerSettings {
  trimming: Trimming;
  /** How the user calls a command, for the hints of an empty store. */
  invocation?: (command: "compare" | "run-benchmark" | "import") => string;
}

export interface Answerer {
  /** It never throws: whatever goes wrong with a page is its `problem`. */
  answer(query: Query): Promise<Reply<Page>>;
  /** A value that changes whenever the answer might have. It is far cheaper to compute than the answer. */
  stamp(query: Query): Promise<string>;
}

const VIEWS: readonly string[] = ["runs", "candidates", "run", "grid", "trial", ...QUESTIONS];
const MAX_CHART_CHARACTERS = 16 * 2 ** 20;

function summaryOf(overview: RunOverview, running: boolean): RunSummary {
  return { ...overview, running, harnesses: overview.harnesses.length };
}

async function runsPage(
  view: StoreView,
  { invocation = (name) => `harness-lab ${name}` }: AnswerSettings,
): Promise<RunsPage> {
  const { runs, notices } = await view.runs();
  const start = [
    {
      command: `${invocation("compare")} --control baseline --treatment check-before-finish`,
      does: "Compare two shipped harnesses, offline and free",
    },
    {
      command: `${invocation("run-benchmark")} --harness baseline --model ${MODEL_NAMES.local}`,
      does: "Run a harness on a model of yours",
    },
    { command: `${invocation("import")} results.csv`, does: "Bring in a table, a Harbor job or an Inspect log" },
  ];
  return {
    runs: runs.map((run) => summaryOf(run, run.running)),
    candidates: view.candidates().candidates.length,
    start: runs.length === 0 ? start : [],
    notices,
  };
}

function gridPage({ rows, arms, armOf, trialOf }: RunView): GridPage {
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
  return { arms, tasks, trials };
}

async function storedTrialPage(
  view: StoreView,
  runView: RunView,
  trial: string,
  trimming: Trimming,
): Promise<TrialPage> {
  const { name } = runView.run;
  const row = runView.rowOf(trial);
  if (!row) throw new InputError(`The run "${name}" has no finished trial "${trial}".`);
  const detail = runView.run.traced.has(trial) ? (await view.details(name, [trial])).get(trial) : undefined;
  const { events = [], graderOutput = null, forkStep = null } = detail ?? {};
  const siblings = runView
    .siblingsOf(row)
    .map((other) => ({ ...runView.armOf(other), trial: runView.trialOf(other), passed: other.passed }));
  return trialPage(
    { run: name, trial, arm: runView.armOf(row), row, events, graderOutput, forkStep, siblings },
    trimming,
  );
}

export function createAnswerer(view: StoreView, settings: AnswerSettings): Answerer {
  const charts = recent<string>(MAX_CHART_CHARACTERS, (svg) => svg.length);

  async function rendered(block: Block): Promise<PageBlock> {
    if (block.kind !== "chart") return block;
    const { spec, ...rest } = block;
    const key = hashJson(JSON.stringify(spec));
    const svg = charts.get(key) ?? (await chartSvg(spec));
    charts.set(key, svg);
    return { ...rest, svg };
  }

  async function reportPage(runView: RunView, query: Query & { view: QuestionView }): Promise<ReportPage> {
    const whyNot = viewsOf(runView)[query.view];
    if (whyNot) throw new InputError(whyNot);
    if (runView.rows.length === 0) throw new InputError("No trial of this run has ended yet.");
    checkNames(runView, query);
    const { report, findings, choices } = await ANSWERS[query.view](runView, query, view);
    const blocks: PageBlock[] = [];
    for (const block of report.blocks) blocks.push(await rendered(block));
    return { ...report, blocks, findings, choices };
  }

  async function pageOf(query: Query): Promise<Page> {
    if (!VIEWS.includes(query.view))
      throw new InputError(`There is no view "${query.view}". ${suggest(query.view, VIEWS)}`);
    if (query.view === "runs") return runsPage(view, settings);
    if (query.view === "candidates") return candidatesPage(view);
    if (!query.run) throw new InputError("This link names no run.");
    const runView = runViewOf(await view.run(query.run));
    const { overview, running } = runView.run;
    if (query.view === "run") return { ...summaryOf(overview, running), arms: runView.arms, views: viewsOf(runView) };
    if (query.view === "grid") return gridPage(runView);
    if (query.view === "trial") return storedTrialPage(view, runView, query.trial ?? "", settings.trimming);
    return reportPage(runView, query);
  }

  return {
    answer: (query) =>
      pageOf(query).then(
        (page) => ({ page }),
        (error: unknown) => ({ problem: messageOf(error) }),
      ),
    async stamp(query) {
      if (query.view === "runs" || query.view === "candidates") return view.version();
      const rerun = query.view === "gate" ? await view.journalled(rerunName(query.run)) : null;
      return `${(await view.run(query.run)).stamp} ${rerun?.stamp}`;
    },
  };
}
