import type { Block, Report } from "../report.js";
import type { RunAnswer } from "../run-answers.js";
import type { Asking, QuestionView, Route } from "./routes.js";
import type { TrialPage } from "./trajectory/page.js";

/** Every string in a page, except `svg`, is untrusted plain text. Unknown is null. */
export interface RunSummary {
  name: string;
  kind: "run" | "import";
  createdAt: string | null;
  /** A live process holds it. */
  running: boolean;
  harnesses: number;
  models: string[];
  tasks: number;
  trials: number;
  /** How many trials its latest plan has, if that is known. */
  planned: number | null;
  ungraded: number;
  tokens: number | null;
  costUsd: number | null;
}

export interface RunsPage {
  /** Newest first. */
  runs: RunSummary[];
  candidates: number;
  /** For an empty store: the commands to start with. */
  start: { command: string; does: string }[];
  /** Runs that could not be read, and in a single file what was left out. */
  notices: string[];
}

/** Apart from the list of runs, which need not wait for every analysis. */
export interface AnswersPage {
  answers: (RunAnswer & { run: string })[];
}

export interface RunningPage {
  /** `latest` is one line on what the trial did last. */
  trials: { trial: string; task: string; arm: ArmInfo; repeat: number; steps: number; latest: string }[];
}

export interface ArmInfo {
  harness: string;
  model: string;
  label: string;
  /** As in the reports. */
  colour: string;
}

export interface RunPage extends RunSummary {
  arms: ArmInfo[];
  /** The view that answers the run's own question. */
  ownView: QuestionView;
  /** Null where the view applies. Else why not, and how to get a run where it does. */
  views: Record<QuestionView, string | null>;
}

/** A link from a finding to the trajectories behind it. */
export interface DrillDownLink {
  label: string;
  detail: string;
  tone: "good" | "bad" | "neutral";
  to: Route;
}

/** One finding, with its links in `leads`. */
export interface DrillDownGroup {
  /** The finding, such as "Passed before, fails now", a gate's check, a component, a model or a pattern. */
  title: string;
  leads: DrillDownLink[];
  /** How many were left out. */
  more: number;
}

/** A chart is the report's own Vega-Lite spec, rendered. */
export type PageBlock =
  Exclude<Block, { kind: "chart" }> | { kind: "chart"; name: string; description: string; svg: string };

/** A menu, with what was asked or else the default. */
export interface Choice {
  key: keyof Asking;
  label: string;
  value: string;
  options: string[];
}

export interface ReportPage extends Omit<Report, "blocks"> {
  blocks: PageBlock[];
  findings: DrillDownGroup[];
  /** Only the settings that the view has. */
  choices: Choice[];
}

/** Tuples, since a grid can hold a hundred thousand. `task` and `arm` are places in the page's lists. */
export type GridTrial = [task: number, arm: number, repeat: number, passed: boolean | null, trial: string];

export interface GridPage {
  arms: ArmInfo[];
  /** A harness, which is the control on each of its models, or one arm as `HARNESS@MODEL`. */
  control: Choice;
  tasks: { name: string; category: string | null; split: string | null }[];
  trials: GridTrial[];
}

export interface CandidateInfo {
  id: string;
  status: "proposed" | "rejected" | "accepted" | "reverted";
  /** What `evolve` and `gate` decided about it, each with its figures. */
  decisions: string[];
  /** The harness that it changes, and the candidate that it grew from, if any. */
  base: string;
  parent: string | null;
  proposer: string;
  components: string[];
  rationale: string;
  prediction: string | null;
  /** A unified diff. */
  patch: string;
  /** The trajectories that suggested it, and the runs that measured it. */
  findings: DrillDownGroup[];
}

export interface CandidatesPage {
  /** Oldest first. */
  candidates: CandidateInfo[];
  notices: string[];
}

/** By a query's `view`. */
export type Pages = Record<QuestionView, ReportPage> & {
  runs: RunsPage;
  candidates: CandidatesPage;
  answers: AnswersPage;
  run: RunPage;
  running: RunningPage;
  grid: GridPage;
  trial: TrialPage;
};

/** `problem` is a sentence for the user. An analysis that lacks the trials for an answer is one too, and has its menus. */
export type Reply<Page> = { page: Page } | { problem: string; choices?: Choice[] };

export const SAME_ARM = "The control and the treatment are the same arm. Choose another for one of them.";

export function choicesOf(reply: Reply<ReportPage> | undefined): Choice[] {
  return (reply && ("page" in reply ? reply.page : reply).choices) ?? [];
}

/** From `/api/version`. It changes whenever any page might have. */
export interface Version {
  version: string;
}
