import { labelWithModel } from "../../analysis/compare/arm-labels.js";
import type { Origin, TrialRow } from "../../analysis/rows.js";
import { groupBy } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { listed } from "../../lib/text/wording.js";
import { settingsOf } from "../options.js";
import { joinSources, readSources, type SourcesOptions } from "../results/join-sources.js";
import type { Source, SourceRows } from "../results/source.js";
import { readerOf, type UsageCounter, usageIn } from "../results/usage.js";
import {
  type ArmInRun,
  findArm,
  fullName,
  harnessesIn,
  type NamedSource,
  nameSources,
  readingsOf,
} from "./arm-names.js";
import { type History, historiesOf } from "./history.js";
import { sharedTasks } from "./shared-tasks.js";
import { usageAcrossRuns } from "./usage.js";

interface ArmOptions extends SourcesOptions {
  control?: string;
  treatment?: string | string[];
  controlFrom?: string;
}

/** The rows to answer from, and the labels that the arms have in them. */
export interface ReadArms {
  source: SourceRows;
  control: string | undefined;
  treatments: string[];
  /** Empty unless several sources hold a harness that was named. */
  history: History[];
  countUsage: UsageCounter;
}

function rowsOf({ run, label }: ArmInRun): TrialRow[] {
  const { rows } = run.source;
  const named = rows.filter((row) => row.harness === label);
  return named.length > 0 ? named : rows.filter((row) => labelWithModel(row) === label);
}

/** The first run's harness that another run has too, or else its first. */
function defaultControl(runs: readonly NamedSource[]): ArmInRun {
  const all = runs.flatMap(harnessesIn);
  const shared = all.find(({ run, label }) => runs.some((other) => other !== run && other.labels.has(label)));
  const control = shared ?? all[0];
  if (!control) throw new InputError("These runs hold no trial.");
  return control;
}

/** The control's harness in the other runs, or if they lack it, every harness that they have. */
function defaultTreatments(control: ArmInRun, runs: readonly NamedSource[]): ArmInRun[] {
  const others = runs.filter((run) => run !== control.run);
  const same = others.filter(({ labels }) => labels.has(control.label)).map((run) => ({ run, label: control.label }));
  return same.length > 0 ? same : others.flatMap(harnessesIn);
}

function settingsNotices(runs: readonly NamedSource[], rows: readonly TrialRow[]): string[] {
  const models = new Set(rows.map((row) => row.model));
  const arms = runs.flatMap(({ source }) => source.stored?.arms ?? []).filter(({ model }) => models.has(model));
  return [...groupBy(arms, ({ model }) => model)]
    .filter(([, own]) => new Set(own.map(({ modelHash }) => modelHash)).size > 1)
    .map(([model]) => `The settings of ${model} differ between the runs, so a difference may come from those.`);
}

/** Where each arm ran on one model and the models differ, the labels name them, as they do within one run. */
function withModelLabels(arms: ArmInRun[]): ArmInRun[] {
  const modelsOf = (some: ArmInRun[]): number => new Set(some.flatMap(rowsOf).map(({ model }) => model)).size;
  if (modelsOf(arms) === 1 || arms.some((arm) => modelsOf([arm]) > 1)) return arms;
  return arms.map((arm) => {
    const [row] = rowsOf(arm);
    return row ? { ...arm, label: labelWithModel(row) } : arm;
  });
}

/** The arms of several runs as one source, in which each is labelled `RUN:label`. The control comes first. */
function joinArms(all: readonly ArmInRun[]): SourceRows {
  const byRun = groupBy(all, ({ run }) => run);
  const names = all.map(fullName);
  const parts = Array.from(byRun, ([run, arms]): SourceRows => {
    const { name, source } = run;
    const origin: Origin = { source: name, hasEveryRepeat: source.arms.length > 0 };
    const labels = new Map(arms.flatMap((arm) => rowsOf(arm).map((row) => [row, fullName(arm)])));
    const own = [...labels.keys()];
    // Only trials of the control's own run can have been forked from it.
    const rows = Array.from(labels, ([row, harness]) => ({
      ...row,
      harness,
      path: run === all[0]?.run ? row.path : null,
      origin,
    }));
    // A run that grew after it answered about one of these arms is an extension of this question too.
    const answers = source.notes.answers
      ?.filter(({ harnesses }) => own.some((row) => harnesses.includes(row.harness)))
      .map((answer) => ({ ...answer, harnesses: names }));
    return { ...source, rows, notes: { ...source.notes, answers } };
  });
  const runs = [...byRun.keys()];
  const { tasks, notices } = sharedTasks(parts);
  if (tasks.size === 0)
    throw new InputError([`${listed(runs.map(({ name }) => name))} share no task.`, ...notices].join(" "));
  const joined = joinSources(
    parts,
    parts.flatMap(({ rows }) => rows.filter((row) => tasks.has(row.task))),
  );
  joined.context.notices.push(...notices, ...settingsNotices(runs, joined.rows));
  return joined;
}

/** Reads one `from` or several, and finds the arms that `control` and `treatment` name in them. */
export async function readArms(options: ArmOptions): Promise<ReadArms> {
  if (options.controlFrom !== undefined)
    throw new InputError(
      "--control-from runs the treatment, and --from runs nothing. For two stored runs, repeat --from.",
    );
  const runs = nameSources(await readSources(options), [...new Set([options.from ?? []].flat())]);
  const named = [options.treatment ?? []].flat();
  const { store } = settingsOf(options);
  const counterOf =
    (source: Source): UsageCounter =>
    (isCompared) =>
      usageIn(source, readerOf(source, store), isCompared);
  const [first, second] = runs;
  if (!first) throw new InputError("--from names no results.");
  if (!second) {
    const labelOf = (text: string): string =>
      first.labels.has(text) ? text : (readingsOf(text, runs)[0]?.label ?? text);
    const control = options.control && labelOf(options.control);
    return {
      source: first.source,
      control,
      treatments: named.map(labelOf),
      history: [],
      countUsage: counterOf(first.source),
    };
  }
  const control = options.control === undefined ? defaultControl(runs) : findArm(options.control, runs);
  const treatments = named.length > 0 ? named.map((text) => findArm(text, runs)) : defaultTreatments(control, runs);
  const harnesses = [control, ...treatments].flatMap((arm) => rowsOf(arm)[0]?.harness ?? []);
  const history = await historiesOf(harnesses, runs, store);
  // Arms of one run ran interleaved, and get the answer that the run gives alone.
  if (treatments.every(({ run }) => run === control.run))
    return {
      source: control.run.source,
      control: control.label,
      treatments: treatments.map(({ label }) => label),
      history,
      countUsage: counterOf(control.run.source),
    };
  const arms = withModelLabels([control, ...treatments]);
  const [controlName, ...treatmentNames] = arms.map(fullName);
  return {
    source: joinArms(arms),
    control: controlName,
    treatments: treatmentNames,
    history,
    countUsage: () => usageAcrossRuns(arms, store),
  };
}

/** A finding with the history of its harnesses, if there is any. */
export function withHistory<Finding>(finding: Finding | null, { history }: ReadArms): (Finding & WithHistory) | null {
  return finding ? { ...finding, ...(history.length > 0 && { history }) } : null;
}

export interface WithHistory {
  /** Present where several `from` runs hold a harness that was compared. */
  history?: History[];
}
