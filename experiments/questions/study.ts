import { resolveMetric } from "../../analysis/metric.js";
import type { TrialRow } from "../../analysis/rows.js";
import { checkedMargin } from "../../analysis/stats/effect.js";
import type { Boundary } from "../../analysis/stats/looks.js";
import type { SizeForecast } from "../../analysis/stats/planning.js";
import type { SkippedTask } from "../../benchmark/task.js";
import { InputError } from "../../lib/errors.js";
import { blankRow } from "../../store/formats/results.js";
import type { Place, RunNotes } from "../../store/journal/records.js";
import type { Evidence } from "../results/run-notes.js";
import {
  inPlanOrder,
  type Provenance,
  readSource,
  runNotices,
  runProvenance,
  type Source,
  type SourceOptions,
} from "../results/source.js";
import { lostCallsNotice } from "../run/budget.js";
import { type CostEstimate, estimateCost } from "../run/cost-estimate.js";
import { type Batch, countTrials, groupsOf, type Plan } from "../run/plan.js";
import { declarePlan } from "../run/resume.js";
import { withRun } from "../run/run.js";
import { armKey, type Spend } from "../run/run-state.js";
import type { Arm } from "../run/sibling-group.js";

/** The trials that a question can ask for, whether they are run for it or read from results that exist. */
export interface Trials {
  /** Names of tasks, in an order that is random. */
  tasks: string[];
  /** The evidence from all tasks or, at an interim look, from the first `part.tasks` of them. */
  evidence(part?: { tasks: number; look: number }): Promise<Evidence>;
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

export interface Preview extends CostEstimate {
  run: string;
  sandbox: Place;
  arms: { harness: string; model: string; hash: string }[];
  tasks: string[];
  skipped: SkippedTask[];
  repeats: number;
  trials: number;
  /** How many of them the run holds already. */
  stored: number;
  forecast: SizeForecast | null;
  notices: string[];
}

export interface VerdictSettings {
  /** The outcome that verdicts are about. `passed` by default. */
  metric?: string;
  /** An effect smaller than this does not matter. 0.05 by default. */
  margin?: number;
}

export function required<Value>(value: Value | undefined, flag: string): Value {
  if (value === undefined) throw new InputError(`${flag} is required. See --help for an example.`);
  return value;
}

/** Finds a mistyped metric or margin before the trials are paid for, and not after. */
export function checkVerdictSettings({ metric, margin }: VerdictSettings): ReturnType<typeof resolveMetric> {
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

/** What a design would run. It calls no model and writes nothing. */
export function previewOf({ plan, forecast, batch }: Design<unknown>): Preview {
  declarePlan(plan, plan.state, new Map());
  const groups = groupsOf(plan, batch);
  const { total, done } = countTrials(groups, plan.state);
  const toRun = new Map<Arm, number>();
  for (const { id, arm } of groups.flatMap(({ trials }) => trials)) {
    if (!plan.state.trials.get(id)?.graded) toRun.set(arm, (toRun.get(arm) ?? 0) + 1);
  }
  return {
    run: plan.name,
    sandbox: plan.sandbox.kind,
    arms: plan.arms.map(({ harness, model }) => ({ harness: harness.name, model: model.name, hash: harness.hash })),
    tasks: (batch?.tasks ?? plan.tasks).map(({ name }) => name).sort(),
    skipped: plan.skipped,
    repeats: batch?.repeats?.length ?? plan.settings.repeats,
    trials: total,
    stored: done,
    ...estimateCost(toRun, plan.sourceOf),
    forecast: forecast ?? null,
    notices: plan.models.flatMap(({ notice }) => notice ?? []),
  };
}

/**
 * Which interim look the run stopped at, which widens its intervals, and whether it is too unfinished for a verdict.
 */
export function boundaryOf({ notes, unfinished }: Evidence): Boundary {
  return { look: notes.look ?? undefined, unfinished: unfinished !== null };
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
export function executeDesign<Finding>(design: Design<Finding>, options: SourceOptions): Promise<Study<Finding>> {
  const { plan, batch } = design;
  const arms = new Set(plan.arms.map(({ harness, model }) => armKey({ harness: harness.name, model: model.name })));
  const all = batch?.tasks ?? plan.tasks;
  const lastRepeat = batch?.repeats?.at(-1) ?? plan.settings.repeats;
  return withRun(plan, options, async (run) => {
    let rows: TrialRow[] = [];
    let context: Provenance = { source: plan.name, notices: [], facts: [] };
    if (design.notes) run.note(design.notes);
    const finding = await design.analyse({
      tasks: all.map(({ name }) => name),
      async evidence(part) {
        const tasks = all.slice(0, part?.tasks);
        await run.execute({ ...batch, tasks });
        const stored = await run.read();
        const names = new Set(tasks.map(({ name }) => name));
        rows = inPlanOrder(
          stored.rows.filter((row) => names.has(row.task) && row.repeat <= lastRepeat),
          [...arms],
        );
        context = runProvenance(stored, rows, options.command);
        const { halted } = run;
        const look = part?.look ?? null;
        // `--from` reads every row, so a question about only some must not change the look or call the run finished.
        const coversTasks = stored.rows.every((row) => names.has(row.task));
        const coversRun = rows.length === stored.rows.length;
        run.note({ notices: plan.notices, ...(coversTasks && { look }), ...((coversRun || halted) && { halted }) });
        if (!coversRun) context.notices.push(partNotice(plan.name, rows.length, stored.rows.length));
        return { rows, notes: { ...design.notes, look }, unfinished: halted };
      },
    });
    const nothingGraded = finding === null || rows.every((row) => row.passed === null);
    const incomplete = run.halted ?? (nothingGraded ? whyNoAnswer(rows) : null);
    context.notices.push(...runNotices({ notes: { notices: plan.notices }, unfinished: incomplete }));
    context.notices.push(...lostCallsNotice(run.spend));
    return { finding, rows, run: plan.name, context, incomplete, spend: { ...run.spend }, skipped: plan.skipped };
  });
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
export function studyOf<Finding>(source: Source, finding: Finding | null): Study<Finding> {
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
export function arePlanned({ arms }: Source, harnesses: readonly string[]): boolean {
  return harnesses.every((name) => arms.some((arm) => arm.harness === name));
}
