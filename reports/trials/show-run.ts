import { labelWithModel } from "../../analysis/compare/arm-labels.js";
import { type SettingsInput, settingsOf } from "../../experiments/options.js";
import { findStoredRun, selectTrials, type TrialSelection } from "../../experiments/results/select-trials.js";
import type { SourceTrial } from "../../experiments/results/trajectories.js";
import { countOf } from "../../lib/collections.js";
import { InputError, messageOf } from "../../lib/errors.js";
import type { TrialEvidence } from "../../store/evidence.js";
import { currentScores, readJudgements } from "../../store/journal/judgements.js";
import { type StoreView, type ViewedRun, viewStore } from "../../store/store-view.js";
import { runViewOf } from "../dashboard/run-view.js";
import type { TrialPage } from "../dashboard/trajectory/page.js";
import { storedTrialPage } from "../dashboard/trajectory/stored.js";
import { answerRun } from "../run-answers.js";
import { choosePair, type SideBySide, sideBySide } from "./pair.js";
import { outcomeOf, type ShownTrial, WHOLE_TEXT, whyOf } from "./shown-trial.js";

/** The options of `showRun`. */
export interface ShowOptions extends Pick<SettingsInput, "store">, TrialSelection {
  run: string;
  /** Leaves out the trials that passed. */
  failed?: boolean;
  /** Keeps two trials, and says where they part. */
  sideBySide?: boolean;
  /** Reads at most this many trials. Those that passed are the first to be left out. */
  limit?: number;
}

/** The result of `showRun`. */
export interface ShownRun {
  run: string;
  running: boolean;
  /** The answer to the run's question. Null if a task or a trial was named. */
  answer: string | null;
  /** Of all the selected trials, whether or not they are in `trials`. */
  counts: { passed: number; failed: number; ungraded: number };
  trials: ShownTrial[];
  sideBySide: SideBySide | null;
}

const NO_EVIDENCE: TrialEvidence = { diff: null, files: [], artifacts: [], graderOutput: null, tests: [], cuts: [] };
/** More text than this would not fit in one JSON string. */
const MAX_CHARACTERS = 200_000_000;

/** Evidence that cannot be read must not hide the rest of the run. */
function evidenceOf(view: StoreView, run: string, trial: string): TrialEvidence {
  try {
    return view.evidence(run, trial) ?? NO_EVIDENCE;
  } catch (error) {
    return { ...NO_EVIDENCE, cuts: [{ part: "change", reason: messageOf(error) }] };
  }
}

/** A run of an earlier release has only the two ends of the grader's output, in its journal. */
async function journalledOutput(view: StoreView, run: ViewedRun, trial: string): Promise<string | null> {
  if (run.kind !== "run") return null;
  return (await view.details(run.name, [trial])).get(trial)?.graderOutput ?? null;
}

function withinLimit(trials: SourceTrial[], limit = trials.length): SourceTrial[] {
  const hasPassed = ({ row }: SourceTrial): number => Number(row.passed === true);
  const kept = new Set(trials.toSorted((a, b) => hasPassed(a) - hasPassed(b)).slice(0, limit));
  return trials.filter((one) => kept.has(one));
}

/** A stored run's ended trials, each with its evidence. It writes nothing, and works while the run is under way. */
export async function showRun(options: ShowOptions): Promise<ShownRun> {
  const { store } = settingsOf({ store: options.store });
  const view = viewStore(store);
  const run = await findStoredRun(view, options.run);
  const isDetailed = options.task !== undefined || [options.trial ?? []].flat().length > 0;
  if (options.sideBySide && !isDetailed) throw new InputError("--side-by-side needs a task, or --trial twice.");
  const selected = selectTrials(run, options);
  const wanted = selected.filter(({ row }) => !(options.failed && row.passed));
  const scores = currentScores(await readJudgements(store, run.name));
  const isOneModel = run.rows.every(({ model }) => model === run.rows[0]?.model);
  const trials: ShownTrial[] = [];
  const pages: TrialPage[] = [];
  let characters = 0;
  for (const { trial, row } of options.sideBySide ? choosePair(wanted) : withinLimit(wanted, options.limit)) {
    const stored = evidenceOf(view, run.name, trial);
    const evidence = { ...stored, graderOutput: stored.graderOutput ?? (await journalledOutput(view, run, trial)) };
    characters += (evidence.diff?.length ?? 0) + (evidence.graderOutput?.length ?? 0);
    if (characters > MAX_CHARACTERS)
      throw new InputError("These trials hold too much text to show at once. Name a task, an --arm or a --trial.");
    const page = isDetailed ? await storedTrialPage(view, runViewOf(run), trial, WHOLE_TEXT) : undefined;
    if (page) pages.push(page);
    const { extra: _extra, origin: _origin, ...fields } = row;
    const arm = isOneModel ? row.harness : labelWithModel(row);
    const why = whyOf(row, evidence);
    trials.push({ trial, arm, ...fields, why, ...evidence, scores: scores.get(trial) ?? {}, steps: page?.steps });
  }
  const [left, right] = pages;
  const count = (outcome: string): number => countOf(selected, ({ row }) => outcomeOf(row) === outcome);
  return {
    run: run.name,
    running: run.running,
    answer: isDetailed ? null : (await answerRun(view, run.name)).answer,
    counts: { passed: count("passed"), failed: count("failed"), ungraded: count("ungraded") },
    trials,
    sideBySide: options.sideBySide && left && right ? sideBySide(left, right) : null,
  };
}
