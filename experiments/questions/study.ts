import { isNamed, labelArms } from "../../analysis/compare/arm-labels.js";
import { resolveMetric } from "../../analysis/metric.js";
import type { TrialRow } from "../../analysis/rows.js";
import { type Allocation, meanRepeatsFor, type RepeatLook } from "../../analysis/stats/allocation.js";
import { checkedMargin, type Judgement } from "../../analysis/stats/effect.js";
import type { Boundary } from "../../analysis/stats/looks.js";
import type { PlannedSize, SizeForecast } from "../../analysis/stats/planning.js";
import { checkedScope, type Scope } from "../../analysis/stats/scope.js";
import type { SkippedTask } from "../../benchmark/task.js";
import type { Harness } from "../../harness/config/harness.js";
import { inNaturalOrder } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { blankRow } from "../../store/formats/results.js";
import type { EarlierAnswer, Place, RunNotes } from "../../store/journal/records.js";
import { type RunOptions, settingsOf } from "../options.js";
import { extensionsOf, markOutgrown, withAnswer } from "../results/extensions.js";
import { type Evidence, whyUnfinished } from "../results/run-notes.js";
import {
  inPlanOrder,
  type Provenance,
  readSource,
  runNotices,
  runProvenance,
  type Source,
  type SourceOptions,
  type SourceRows,
} from "../results/source.js";
import { lostCallsNotice } from "../run/budget.js";
import { type CostEstimate, estimateCost } from "../run/cost-estimate.js";
import { type Batch, countTrials, groupsOf, modelNamesOf, type Plan } from "../run/plan.js";
import { declarePlan } from "../run/resume.js";
import { type OpenRun, withRun } from "../run/run.js";
import { armKey, type Spend } from "../run/run-state.js";
import type { Arm, Group } from "../run/sibling-group.js";
import { type Allocated, allocate, storedAllocation } from "./auto-repeats.js";

/** The trials that a question can ask for, whether they are run for it or read from results that exist. */
export interface Trials {
  /** Names of tasks, in an order that is random. */
  tasks: string[];
  /** The evidence from the whole plan or, at an interim look, from the first `tasks` of it or from these `repeats`. */
  evidence(part?: Partial<RepeatLook> & { look: number; tasks?: number }): Promise<Evidence>;
  /** With `--repeats auto`, runs the pilot and chooses each task's repeats. */
  allocate?(): Promise<Allocated>;
}

/** How to answer a question with new trials. `analyse` gives null when too few were graded. */
export interface Design<Finding> {
  plan: Plan;
  forecast?: SizeForecast;
  /** A part of the plan, where not all of it is to run. */
  batch?: Batch;
  /** Stored before the first trial. */
  notes?: RunNotes;
  analyse(trials: Trials): Promise<Finding | null>;
}

/** A question's answer as data. */
export interface Study<Finding> {
  /** Null if too few trials were graded to say anything. */
  finding: Finding | null;
  rows: TrialRow[];
  /** The stored run, or null for a file. */
  run: string | null;
  context: Provenance;
  /** Why it could not be finished, or null. */
  incomplete: string | null;
  /** What the run has bought. Null when no trial was run. */
  spend: Spend | null;
  skipped: SkippedTask[];
}

/** The plan of a dry run, as `preview` returns it. */
export interface Preview extends CostEstimate {
  run: string;
  sandbox: Place;
  arms: { harness: string; model: string; hash: string }[];
  tasks: string[];
  skipped: SkippedTask[];
  repeats: number;
  /** `repeats` is then the most that the mean can reach, and the run may stop sooner. */
  autoRepeats: boolean;
  trials: number;
  /** How many of them the run holds already. */
  stored: number;
  forecast: SizeForecast | null;
  /** The cost of the forecast's plan with more repeats. */
  moreRepeatsCostUsd: CostEstimate["costUsd"];
  notices: string[];
}

export interface VerdictSettings {
  /** The outcome that verdicts are about. `passed` by default. */
  metric?: string;
  /** An effect smaller than this does not matter. 0.05 by default. */
  margin?: number;
  /** Which effect the verdicts are about. `similar-tasks` by default. */
  scope?: Scope;
}

export function required<Value>(value: Value | undefined, flag: string): Value {
  if (value === undefined) throw new InputError(`${flag} is required. See --help for an example.`);
  return value;
}

/** Finds a mistyped metric or margin before the trials are paid for, and not after. */
export function checkVerdictSettings({ metric, margin, scope }: VerdictSettings): ReturnType<typeof resolveMetric> {
  checkedScope(scope);
  checkedMargin(margin);
  const sampleRow = {
    ...blankRow("", "", ""),
    passed: true,
    reward: 1,
    tokens: 1,
    costUsd: 1,
    seconds: 1,
    toolCalls: 1,
  };
  return resolveMetric([sampleRow], metric);
}

function costOf(plan: Plan, groups: readonly Group[]): CostEstimate {
  const toRun = new Map<Arm, number>();
  for (const { id, arm } of groups.flatMap(({ trials }) => trials)) {
    if (!plan.state.trials.get(id)?.graded) toRun.set(arm, (toRun.get(arm) ?? 0) + 1);
  }
  return estimateCost(toRun, plan.sourceOf);
}

/** What a design would run. It calls no model and writes nothing. */
export function previewOf({ plan, forecast, batch }: Design<unknown>): Preview {
  declarePlan(plan, plan.state, new Map());
  const equal = (count: number): Allocation => new Map(plan.tasks.map(({ name }) => [name, count]));
  const autoRepeats = plan.autoRepeats && !batch;
  const repeats = batch?.repeats?.length ?? plannedSize(plan).repeats;
  const groups = groupsOf(plan, autoRepeats ? { allocation: storedAllocation(plan) ?? equal(repeats) } : batch);
  const { total, done } = countTrials(groups, plan.state);
  const more = forecast?.moreRepeats;
  return {
    run: plan.name,
    sandbox: plan.sandbox.kind,
    arms: plan.arms.map(({ harness, model }) => ({ harness: harness.name, model: model.name, hash: harness.hash })),
    tasks: (batch?.tasks ?? plan.tasks).map(({ name }) => name).sort(inNaturalOrder),
    skipped: plan.skipped,
    repeats,
    autoRepeats,
    trials: total,
    stored: done,
    ...costOf(plan, groups),
    forecast: forecast ?? null,
    moreRepeatsCostUsd: more ? costOf(plan, groupsOf(plan, { allocation: equal(more.repeats) })).costUsd : null,
    notices: plan.models.flatMap(({ notice }) => notice ?? []),
  };
}

/**
 * The look that the run stopped at and its extensions, which widen the intervals of these harnesses, and whether it is
 * too unfinished for a verdict.
 */
export function boundaryOf({ notes, unfinished }: Evidence, harnesses?: readonly string[]): Boundary {
  return {
    look: notes.look ?? undefined,
    information: notes.information ?? undefined,
    extensions: extensionsOf(notes, harnesses),
    unfinished: unfinished !== null,
  };
}

/** What a plan's answer is about: its arms, or its harnesses where each runs on several models. */
function plannedLabels({ arms, settings, storedControl }: Plan): string[] {
  const named = arms.map(({ harness, model }) => ({ harness: harness.name, model: model.name }));
  if (storedControl) named.push({ harness: storedControl.harness, model: storedControl.model });
  return [...new Set(settings.model.length > 1 ? named.map(({ harness }) => harness) : labelArms(named))];
}

/** The labels of a question's harnesses, each of which runs on one model. */
export function labelsOf(harnesses: readonly Harness[], options: RunOptions): string[] {
  const settings = settingsOf(options);
  return labelArms(harnesses.map((one) => ({ harness: one.name, model: modelNamesOf(one, settings)[0] ?? "" })));
}

/** Harnesses that a run of ours planned, each on a model of its own, may be named without their models. */
export function labelsIn({ arms }: SourceRows, names: readonly string[]): string[] {
  const named = names.map((name) => arms.filter(({ harness }) => harness === name));
  return named.every((found) => found.length === 1) ? labelArms(named.flat()) : [...names];
}

/** The size of a plan, for a forecast. It counts the extension that running the plan would be. */
export function plannedSize(plan: Plan): PlannedSize {
  const { tasks, settings, autoRepeats, state } = plan;
  const repeats = autoRepeats ? meanRepeatsFor(tasks.length) : settings.repeats;
  const harnesses = plannedLabels(plan);
  const answers = state.notes.answers?.map((answer) => ({
    ...answer,
    outgrown: answer.outgrown || tasks.length * settings.repeats > answer.size,
  }));
  return { tasks: tasks.length, repeats, stopEarly: autoRepeats, extensions: extensionsOf({ answers }, harnesses) };
}

/** Our runs interleave their arms. Other tools seldom do, and an answer on these tasks then says what that risks. */
export function noteOrder<Finding extends { onTheseTasks: Judgement; warnings: string[]; provisional?: true } | null>(
  finding: Finding,
  { arms }: Pick<Source, "arms">,
): Finding {
  if (!finding || finding.provisional || arms.length > 0 || finding.onTheseTasks.verdict === "inconclusive")
    return finding;
  const caveat =
    "The answer on these tasks assumes that the arms ran interleaved. These results were imported, so a model that drifted between the arms would look like an effect.";
  return { ...finding, warnings: [...finding.warnings, caveat] };
}

function whyNoAnswer(rows: readonly TrialRow[]): string {
  const cause = rows.find((row) => row.passed === null)?.error ?? "";
  const some = rows.some((row) => row.passed !== null);
  return `${some ? "Too few trials could be graded to answer." : "No trial could be graded."} ${cause}`.trim();
}

function partNotice(run: string, counted: number, stored: number): string {
  return `This answer is about ${counted} of the ${stored} trials that the run holds. --from ${run} reads them all.`;
}

/** Plan, run what is not yet stored, read rows, analyse. A run may hold more than this plan; only the plan's rows count. */
export function executeDesign<Finding>(
  design: Design<Finding>,
  options: RunOptions,
): Promise<Study<Finding> & Pick<Evidence, "notes">> {
  const { plan, batch } = design;
  const arms = new Set(plan.arms.map(({ harness, model }) => armKey({ harness: harness.name, model: model.name })));
  const harnesses = plannedLabels(plan);
  const all = batch?.tasks ?? plan.tasks;
  const lastRepeat = batch?.repeats?.at(-1) ?? plan.settings.repeats;
  return withRun(plan, options, async (run) => {
    let rows: TrialRow[] = [];
    let held: TrialRow[] = [];
    let notes: RunNotes = {};
    let context: Provenance = { source: plan.name, notices: [], facts: [] };
    let answers = await earlierAnswers(run);
    run.note({ ...design.notes, answers });

    const evidence: Trials["evidence"] = async (part) => {
      const tasks = all.slice(0, part?.tasks);
      const trialsBefore = run.trialCount;
      await run.execute({ ...batch, tasks, allocation: part?.repeats });
      const stored = await run.read();
      const names = new Set(tasks.map(({ name }) => name));
      const isWanted = ({ task, repeat }: TrialRow): boolean =>
        names.has(task) && repeat <= (part?.repeats?.get(task) ?? lastRepeat);
      held = stored.rows;
      rows = inPlanOrder(held.filter(isWanted), [...arms]);
      context = runProvenance(stored, rows, options.command);
      answers = markOutgrown(answers, held);
      const { halted } = run;
      const look = { look: part?.look ?? null, information: part?.information ?? null };
      // `--from` reads every row, so a question about only some must not change the look or call the run finished.
      const setsLook = held.every(isWanted) || run.trialCount > trialsBefore;
      const coversRun = rows.length === held.length;
      run.note({ notices: plan.notices, answers, ...(setsLook && look), ...((coversRun || halted) && { halted }) });
      if (!coversRun) context.notices.push(partNotice(plan.name, rows.length, held.length));
      notes = { ...design.notes, ...look, answers };
      return { rows, notes, unfinished: halted };
    };

    const isAuto = plan.autoRepeats && !batch;
    const finding = await design.analyse({
      tasks: all.map(({ name }) => name),
      evidence,
      allocate: isAuto ? () => allocate(plan, run, evidence) : undefined,
    });
    const nothingGraded = finding === null || rows.every((row) => row.passed === null);
    const incomplete = run.halted ?? (nothingGraded ? whyNoAnswer(rows) : null);
    const isPilot = batch !== undefined || (isAuto && !notes.look);
    if (!incomplete && !isPilot) run.note({ answers: withAnswer(answers, held, harnesses) });
    context.notices.push(...runNotices({ notes: { notices: plan.notices }, unfinished: incomplete }));
    context.notices.push(...lostCallsNotice(run.spend));
    const spend = { ...run.spend };
    return { finding, rows, notes, run: plan.name, context, incomplete, spend, skipped: plan.skipped };
  });
}

/** A finished run that recorded no answers gave one at the size that it has. */
async function earlierAnswers(run: OpenRun): Promise<EarlierAnswer[]> {
  if (run.notes.answers || run.trialCount === 0) return run.notes.answers ?? [];
  const { rows, notes } = await run.read();
  if (whyUnfinished(notes, rows.length)) return [];
  return withAnswer([], rows, [...new Set(rows.map(({ harness }) => harness))]);
}

/** Answers from results that exist, or else with new trials. */
export async function study<Finding>(
  options: SourceOptions,
  fromSource: (source: Source) => Promise<Finding | null> | Finding | null,
  design: () => Promise<Design<Finding>>,
): Promise<Study<Finding>> {
  if (options.from === undefined) return executeDesign(await design(), options);
  const source = await readSource(options.from, options);
  return studyOf(source, await fromSource(source));
}

/** An answer from results that exist. It is incomplete where the run that made them was. */
export function studyOf<Finding>(source: SourceRows, finding: Finding | null): Study<Finding> {
  const { rows, context, stored, arms, unfinished } = source;
  const nothingGraded = finding === null || (arms.length > 0 && rows.every((row) => row.passed === null));
  const incomplete = unfinished ?? (nothingGraded ? whyNoAnswer(rows) : null);
  if (incomplete && !unfinished) context.notices.push(`Unfinished: ${incomplete}`);
  return { finding, rows, run: stored?.name ?? null, context, incomplete, spend: null, skipped: [] };
}

/**
 * Whether these harnesses are arms that a run of ours planned. If they have too few graded trials, the run is then
 * incomplete, as it was when it ran. In any other source that is bad input.
 */
export function arePlanned({ arms }: SourceRows, harnesses: readonly string[]): boolean {
  return harnesses.every((name) => arms.some((arm) => isNamed(arm, name)));
}
