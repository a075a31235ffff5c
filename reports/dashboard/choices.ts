import { resolveMetric } from "../../analysis/metric.js";
import type { TrialRow } from "../../analysis/rows.js";
import { checkedScope, SCOPES, type Scope } from "../../analysis/stats/scope.js";
import { SWITCH } from "../../experiments/questions/ablate.js";
import { noiseLabel } from "../../experiments/questions/compare.js";
import { askedOf, type Question, scopeAskedOf } from "../../experiments/results/run-notes.js";
import { groupBy } from "../../lib/collections.js";
import { InputError, suggest } from "../../lib/errors.js";
import type { ArmInfo, ReportPage, RunPage } from "./pages.js";
import type { Asking } from "./routes.js";
import type { RunView } from "./run-view.js";

export type Choice = ReportPage["choices"][number];

export const EVERY_OTHER = "(every other)";
export const EVERY_ONE = "(all)";

const METRICS = ["passed", "reward", "tokens", "cost_usd", "seconds", "tool_calls"];

const distinct = <Value>(values: readonly Value[]): Value[] => [...new Set(values)];

/** The first of `wanted` that is an option, or else the first option. */
export function choice(key: keyof Asking, label: string, options: string[], ...wanted: (string | undefined)[]): Choice {
  const value = wanted.find((one) => one !== undefined && options.includes(one)) ?? options[0] ?? "";
  return { key, label, value, options };
}

/**
 * Throws if a harness or model that was asked for is not in the run. A name that is in the run may still be replaced by
 * a default, as when the user switches to a model that the harness did not run on.
 */
export function checkNames(runView: RunView, { control, treatment, model }: Asking): void {
  const arms = comparableArms(runView);
  const asked = [["harness", control] as const, ["harness", treatment] as const, ["model", model] as const];
  for (const [kind, name] of asked) {
    const known = distinct(arms.map((arm) => arm[kind]));
    if (name === undefined || [...known, EVERY_OTHER, EVERY_ONE].includes(name)) continue;
    throw new InputError(`No trial has the ${kind} "${name}". ${suggest(name, known)}`);
  }
}

/** Each model's harnesses, for the models that have two or more. Those with the most come first. */
function harnessesByModel(arms: readonly Pick<ArmInfo, "harness" | "model">[]): Map<string, string[]> {
  const all = Array.from(
    groupBy(arms, ({ model }) => model),
    ([model, own]): [string, string[]] => [model, own.map(({ harness }) => harness)],
  );
  return new Map(all.filter(([, own]) => own.length > 1).sort(([, a], [, b]) => b.length - a.length));
}

/** The arms that can be compared: the run's own, and a control that it took from another run. */
function comparableArms({ arms, notes }: RunView): Pick<ArmInfo, "harness" | "model">[] {
  return notes.storedControl ? [notes.storedControl, ...arms] : arms;
}

/** The model, the control and the treatment. In a comparison, every other harness can be the treatment at once. */
export function pairChoices(runView: RunView, asking: Asking, question: Question): [Choice, Choice, Choice] {
  const asked = askedOf(runView.notes, question);
  const several = question === "compare";
  const byModel = harnessesByModel(comparableArms(runView));
  const having = (...names: (string | undefined)[]): string | undefined =>
    names.some(Boolean)
      ? [asked.sourceModel ?? "", ...byModel.keys()].find((model) =>
          names.every((name) => name === undefined || byModel.get(model)?.includes(name)),
        )
      : undefined;
  const likely = [having(asking.control, asking.treatment), having(asking.control), having(asking.treatment)];
  const model = choice("model", "Model", [...byModel.keys()], asking.model, ...likely, asked.sourceModel);
  const harnesses = byModel.get(model.value) ?? [];
  const fallbacks = [asked.control, ...harnesses].filter((name) => name !== asking.treatment);
  const control = choice("control", "Control", harnesses, asking.control, ...fallbacks);
  const others = harnesses.filter((name) => name !== control.value);
  const contenders = others.filter((name) => name !== noiseLabel(control.value));
  const every = several && contenders.length > 1 ? [EVERY_OTHER] : [];
  const noted = asked.treatments?.length === 1 || !several ? asked.treatments?.[0] : undefined;
  const wanted = [asking.treatment, noted, ...every, contenders[0]];
  return [model, control, choice("treatment", "Treatment", [...every, ...others], ...wanted)];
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

export function transferChoices({ arms, notes }: RunView, asking: Asking): [Choice, Choice, Choice] {
  const asked = askedOf(notes, "sweep");
  const pairs = transferPairs(arms);
  const fallbacks = [asked.control, ...pairs.keys()].filter((name) => name !== asking.treatment);
  const control = choice("control", "Control", [...pairs.keys()], asking.control, ...fallbacks);
  const others = pairs.get(control.value) ?? [];
  const treatment = choice("treatment", "Treatment", others, asking.treatment, asked.treatments?.[0]);
  const models = [...harnessesByModel(arms)].flatMap(([model, own]) =>
    own.includes(control.value) && own.includes(treatment.value) ? [model] : [],
  );
  return [choice("model", "Source model", models, asking.model, asked.sourceModel), control, treatment];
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

/** The metrics that these rows can be judged on. One that was asked for is kept, so that its analysis says what is wrong. */
export function metricChoice(runView: RunView, rows: readonly TrialRow[], asking: Asking, question: Question): Choice {
  const components = componentsOf(runView);
  const names = [...METRICS, ...headersOf(rows).filter((header) => !components.includes(header))];
  const usable = distinct(names).filter((name) => {
    try {
      return resolveMetric(rows, name).scale === "absolute" || question !== "gate";
    } catch (error) {
      if (error instanceof InputError) return false;
      throw error;
    }
  });
  const noted = askedOf(runView.notes, question).metric;
  const fitting = (): string | undefined => {
    try {
      return resolveMetric(rows, noted).name;
    } catch {
      return undefined;
    }
  };
  const options = distinct([...usable, ...(asking.metric ? [asking.metric] : [])]);
  return choice("metric", "Metric", options, asking.metric, fitting());
}

export function scopeChoice({ notes }: RunView, asking: Asking, question: Question): Choice & { value: Scope } {
  const usual = question === "gate" ? "these-tasks" : "similar-tasks";
  const value = checkedScope((asking.scope as Scope | undefined) ?? scopeAskedOf(notes, question) ?? usual);
  return { key: "scope", label: "Scope", value, options: [...SCOPES] };
}

export function viewsOf(runView: RunView): RunPage["views"] {
  const { arms, run } = runView;
  const unless = (applies: boolean, why: string): string | null => (applies ? null : why);
  const paired = harnessesByModel(comparableArms(runView)).size > 0;
  const needsPair = (command: string): string =>
    `This run has no two harnesses on one model. The ${command} command, with --control and --treatment, makes such a run.`;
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
