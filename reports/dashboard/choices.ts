import { isNamed, labelWithModel } from "../../analysis/compare/arm-labels.js";
import { isSpent, type Metric, resolveMetric } from "../../analysis/metric.js";
import type { TrialRow } from "../../analysis/rows.js";
import { SCOPES, type Scope } from "../../analysis/stats/scope.js";
import { SWITCH } from "../../experiments/questions/ablate.js";
import { noiseLabel } from "../../experiments/questions/compare.js";
import { askedOf, type Question, scopeAskedOf } from "../../experiments/results/run-notes.js";
import { groupBy } from "../../lib/collections.js";
import { InputError, suggest } from "../../lib/errors.js";
import { type ArmInfo, type Choice, type RunPage, SAME_ARM } from "./pages.js";
import { ACROSS_MODELS, type Asking, EVERY_ONE, EVERY_OTHER } from "./routes.js";
import type { Arm, RunView } from "./run-view.js";

const METRICS = ["passed", "reward", "tokens", "cost_usd", "seconds", "tool_calls"];
const NOT_NAMES = [EVERY_OTHER, EVERY_ONE, ACROSS_MODELS];

const distinct = <Value>(values: readonly Value[]): Value[] => [...new Set(values)];

/** The first of `wanted` that is an option, or else the first option. */
export function choice(key: keyof Asking, label: string, options: string[], ...wanted: (string | undefined)[]): Choice {
  const value = wanted.find((one) => one !== undefined && options.includes(one)) ?? options[0] ?? "";
  return { key, label, value, options };
}

/** Throws if a menu was asked for a harness or model that is not in the run, or if both arms are the same. */
export function checkNames({ comparable }: RunView, asking: Asking, choices: readonly Choice[]): void {
  const harnesses = distinct(comparable.map(({ harness }) => harness));
  const models = distinct(comparable.map(({ model }) => model));
  for (const { key } of choices) {
    const name = asking[key];
    if (name === undefined || NOT_NAMES.includes(name)) continue;
    if (key === "model" && !models.includes(name))
      throw new InputError(`No trial has the model "${name}". ${suggest(name, models)}`);
    if ((key === "control" || key === "treatment") && !comparable.some((arm) => isNamed(arm, name)))
      throw new InputError(`No trial has the harness "${name}". ${suggest(name, harnesses)}`);
    if (key === "control" && name === asking.treatment) throw new InputError(SAME_ARM);
  }
}

/** Says where a default stands in for what was asked, as for a harness that did not run on the chosen model. */
export function replacementNotes(asking: Asking, choices: readonly Choice[]): string[] {
  return choices.flatMap(({ key, label, value }) => {
    const asked = asking[key];
    if (asked === undefined || asked === value || NOT_NAMES.includes(asked)) return [];
    return `${label}: "${asked}" is not among the choices here, so "${value}" is shown.`;
  });
}

/** Each model's harnesses, for the models that have two or more. Those with the most come first. */
function harnessesByModel(arms: readonly Arm[]): Map<string, string[]> {
  const all = Array.from(
    groupBy(arms, ({ model }) => model),
    ([model, own]): [string, string[]] => [model, own.map(({ harness }) => harness)],
  );
  return new Map(all.filter(([, own]) => own.length > 1).sort(([, a], [, b]) => b.length - a.length));
}

/** The groups within which two arms can be compared: each model's harnesses, and all arms as `HARNESS@MODEL`. */
function armGroups({ comparable, isAcrossModels }: RunView): Map<string, string[]> {
  const byModel = [...harnessesByModel(comparable)];
  if (distinct(comparable.map(({ model }) => model)).length < 2) return new Map(byModel);
  const copies = new Set(comparable.map((arm) => noiseLabel(labelWithModel(arm))));
  const labels = comparable.filter(({ harness }) => !copies.has(harness)).map(labelWithModel);
  const across: [string, string[]] = [ACROSS_MODELS, labels];
  return new Map(isAcrossModels ? [across, ...byModel] : [...byModel, across]);
}

/** The `HARNESS@MODEL` label of the one arm with this name. Any other name stays as it is. */
function labelOf({ comparable }: RunView, name: string): string {
  const [arm, other] = comparable.filter((one) => isNamed(one, name));
  return arm && !other ? labelWithModel(arm) : name;
}

/** The arms that recorded what the metric spends. They make better defaults than those that did not. */
function measuredArms({ rows, arms, armOf }: RunView, metric: string | undefined): ArmInfo[] {
  if (!isSpent(metric)) return arms;
  const read = usableMetric(rows, metric)?.read;
  const having = new Set(rows.filter((row) => read?.(row)).map(armOf));
  return arms.filter((arm) => having.has(arm));
}

/** The model, the control and the treatment. In a comparison, every other harness can be the treatment at once. */
export function pairChoices(runView: RunView, asking: Asking, question: Question): [Choice, Choice, Choice] {
  const asked = askedOf(runView.notes, question);
  const several = question === "compare";
  const groups = armGroups(runView);
  const having = (...names: (string | undefined)[]): string | undefined =>
    names.some(Boolean)
      ? [asked.sourceModel ?? "", ...groups.keys()].find((model) =>
          names.every((name) => name === undefined || groups.get(model)?.includes(name)),
        )
      : undefined;
  const likely = [having(asking.control, asking.treatment), having(asking.control), having(asking.treatment)];
  const model = choice("model", "Model", [...groups.keys()], asking.model, ...likely, asked.sourceModel);
  const isAcross = model.value === ACROSS_MODELS;
  const [askedControl, ...askedTreatments] = [asked.control ?? "", ...(asked.treatments ?? [])].map((name) =>
    isAcross ? labelOf(runView, name) : name,
  );
  const arms = groups.get(model.value) ?? [];
  const measured = measuredArms(runView, several ? asking.metric : undefined)
    .filter((arm) => isAcross || arm.model === model.value)
    .map((arm) => (isAcross ? labelWithModel(arm) : arm.harness));
  const fallbacks = [askedControl, ...measured, ...arms].filter((name) => name !== asking.treatment);
  const control = choice("control", "Control", arms, asking.control, ...fallbacks);
  const others = arms.filter((name) => name !== control.value);
  const contenders = others.filter((name) => name !== noiseLabel(control.value));
  // Across models, a comparison with no treatment named is the one that the run was asked.
  const hasEvery = isAcross ? control.value === askedControl && askedTreatments.length > 1 : contenders.length > 1;
  const every = several && hasEvery ? [EVERY_OTHER] : [];
  const noted = askedTreatments.length === 1 || !several ? askedTreatments[0] : undefined;
  const wanted = [asking.treatment, noted, ...every, contenders[0]];
  return [model, control, choice("treatment", "Treatment", [...every, ...others], ...wanted)];
}

/** The grid starts from the control that the run was last asked about. */
export function gridControl(runView: RunView): Choice {
  const { comparable, isAcrossModels, notes } = runView;
  const options = distinct(comparable.map((arm) => (isAcrossModels ? labelWithModel(arm) : arm.harness)));
  const asked = notes.asked?.control ?? "";
  return choice("control", "Control", options, asked, labelOf(runView, asked));
}

/** For each harness, the others that it shares two or more models with. */
function transferPairs(arms: readonly ArmInfo[]): Map<string, string[]> {
  const byModel = [...harnessesByModel(arms).values()];
  const pairs = distinct(byModel.flat()).map((control): [string, string[]] => {
    const met = byModel.filter((own) => own.includes(control)).flat();
    const often = [...groupBy(met, (name) => name)].filter(([name, times]) => name !== control && times.length > 1);
    return [control, often.sort(([, a], [, b]) => b.length - a.length).map(([name]) => name)];
  });
  return new Map(pairs.filter(([, others]) => others.length > 0));
}

export function transferChoices(runView: RunView, asking: Asking): [Choice, Choice, Choice] {
  const { arms, notes } = runView;
  const asked = askedOf(notes, "sweep");
  const pairs = transferPairs(arms);
  const measured = measuredArms(runView, asking.metric);
  const measuredPairs = transferPairs(measured);
  const fallbacks = [asked.control, ...measuredPairs.keys(), ...pairs.keys()].filter(
    (name) => name !== asking.treatment,
  );
  const control = choice("control", "Control", [...pairs.keys()], asking.control, ...fallbacks);
  const others = pairs.get(control.value) ?? [];
  const likely = [asked.treatments?.[0], measuredPairs.get(control.value)?.[0]];
  const treatment = choice("treatment", "Treatment", others, asking.treatment, ...likely);
  const modelsOf = (some: readonly Arm[]): string[] =>
    [...harnessesByModel(some)]
      .filter(([, own]) => own.includes(control.value) && own.includes(treatment.value))
      .map(([model]) => model);
  const wanted = [asking.model, asked.sourceModel, ...modelsOf(measured)];
  return [choice("model", "Source model", modelsOf(arms), ...wanted), control, treatment];
}

function headersOf(rows: readonly TrialRow[]): string[] {
  const headers = new Set<string>();
  for (const row of rows) for (const header in row.extra) headers.add(header);
  return [...headers];
}

export function switchOf(row: TrialRow, header: string): boolean | undefined {
  return SWITCH.get(String(row.extra[header]).trim().toLowerCase());
}

/**
 * The components of an ablation. For imported results, the 0/1 columns that vary between harnesses but never within
 * one: a column that varies within a harness is an outcome.
 */
export function componentsOf({ run, rows, notes }: RunView): string[] {
  if (notes.ablation) return notes.ablation.components;
  const headers = headersOf(rows);
  if (headers.length === 0 || run.kind === "run") return [];
  const byHarness = [...groupBy(rows, ({ harness }) => harness).values()];
  return headers.filter((header) => {
    const values = byHarness.map((own) =>
      distinct(own.flatMap((row) => ((row.extra[header] ?? null) === null ? [] : [switchOf(row, header)]))),
    );
    const all = distinct(values.flat());
    return (
      all.length === 2 && !all.includes(undefined) && (values.length === 1 || values.every((own) => own.length < 2))
    );
  });
}

function usableMetric(rows: readonly TrialRow[], name: string | undefined): Metric | undefined {
  try {
    return resolveMetric(rows, name);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** The metrics that these rows can be judged on. One that was asked for is kept, so that its analysis says what is wrong. */
export function metricChoice(runView: RunView, rows: readonly TrialRow[], asking: Asking, question: Question): Choice {
  const components = componentsOf(runView);
  const names = [...METRICS, ...headersOf(rows).filter((header) => !components.includes(header))];
  const usable = distinct(names).filter((name) => usableMetric(rows, name));
  const noted = usableMetric(rows, askedOf(runView.notes, question).metric)?.name;
  const options = distinct([...usable, ...(asking.metric ? [asking.metric] : [])]);
  // A gate judges an outcome. What trials spend has checks of its own.
  const allowed = options.filter((name) => question !== "gate" || !isSpent(name));
  return choice("metric", "Metric", allowed, asking.metric, noted);
}

export function scopeChoice({ notes }: RunView, asking: Asking, question: Question): Choice & { value: Scope } {
  const usual = question === "gate" ? "these-tasks" : "similar-tasks";
  const value = SCOPES.find((scope) => scope === asking.scope) ?? scopeAskedOf(notes, question) ?? usual;
  return { key: "scope", label: "Scope", value, options: [...SCOPES] };
}

export function viewsOf(runView: RunView): RunPage["views"] {
  const { arms, run } = runView;
  const unless = (applies: boolean, why: string): string | null => (applies ? null : why);
  const paired = runView.comparable.length > 1;
  const needsPair = (command: string): string =>
    `This run has only one arm. The ${command} command, with --control and --treatment, makes such a run.`;
  return {
    leaderboard: null,
    compare: unless(paired, needsPair("compare")),
    attribution: unless(
      componentsOf(runView).length > 0,
      "This run does not switch components on and off. The ablate command makes such a run, as does importing a table with 0/1 columns.",
    ),
    gate: unless(paired, needsPair("gate")),
    transfer: unless(
      transferPairs(arms).size > 0,
      "This run has no two harnesses that share two models. The sweep command makes such a run.",
    ),
    patterns: unless(
      run.traced.size > 0 || run.running,
      "This run has outcomes and no trajectories. Runs of ours have them, and so do mini-swe-agent, ATIF and Inspect files.",
    ),
  };
}
