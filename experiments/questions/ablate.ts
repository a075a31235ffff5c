import { type Attribution, attribute } from "../../analysis/ablation/attribution.js";
import { hasGradedSubsets } from "../../analysis/ablation/subset-outcomes.js";
import { planSubsets } from "../../analysis/ablation/subsets.js";
import { folded } from "../../analysis/metric.js";
import type { TrialRow } from "../../analysis/rows.js";
import { forecastCompare } from "../../analysis/stats/planning.js";
import { type Harness, makeHarness } from "../../harness/config/harness.js";
import { problemWith } from "../../harness/loop/build-agent.js";
import { InputError, suggest } from "../../lib/errors.js";
import { harnessFolder, loadHarnesses, resolveGitRef, splitModel } from "../harnesses.js";
import { settingsOf } from "../options.js";
import { askedNotes, askedOf, type Evidence, scopeAskedOf } from "../results/run-notes.js";
import type { SourceOptions } from "../results/source.js";
import { planRun } from "../run/plan.js";
import { componentSpace, sectionSpace } from "./ablation-space.js";
import { requireOneModel } from "./compare.js";
import {
  boundaryOf,
  checkVerdictSettings,
  type Design,
  plannedSize,
  required,
  type Study,
  study,
  type VerdictSettings,
} from "./study.js";

/** The options of `ablate`. */
export interface AblateOptions extends SourceOptions, VerdictSettings {
  control?: string;
  treatment?: string;
  /** A prompt or AGENTS.md, each of whose sections is a component. */
  sections?: string;
  /** With `from`, the 0/1 columns. An ablation of ours knows its own. */
  components?: string[];
}

export const SWITCH = new Map([
  ...["1", "true", "yes", "y", "on"].map((word): [string, boolean] => [word, true]),
  ...["0", "false", "no", "n", "off"].map((word): [string, boolean] => [word, false]),
]);

/** Such as `baseline+compaction+loop-breaker`, with a component's full name where the short one is ambiguous. */
function labelOf(control: string, subset: readonly string[], components: readonly string[]): string {
  const short = (component: string): string => component.replace(/^[^#]*#|^\w+\./, "");
  const unique = (component: string): boolean =>
    components.filter((other) => short(other) === short(component)).length === 1;
  return [control, ...subset.map((component) => (unique(component) ? short(component) : component))].join("+");
}

/** A model that is named as `HARNESS@MODEL` becomes the harness's own, so that it can be split from the rest. */
function withModelsAsComponents(harnesses: readonly Harness[]): Harness[] {
  const sharesName = new Set(harnesses.map(({ name }) => name)).size < harnesses.length;
  return harnesses.map((harness) => {
    const { name, content, shipped, model } = harness;
    return model ? makeHarness(sharesName ? `${name}@${model}` : name, { ...content, model }, shipped) : harness;
  });
}

export async function designAblation(options: AblateOptions): Promise<Design<Attribution>> {
  const { metric, margin, scope, sections } = options;
  checkVerdictSettings(options);
  if (options.components)
    throw new InputError(
      "--components names columns of --from. Without it, the components are those in which the harnesses differ.",
    );
  const { store, seed } = settingsOf(options);
  const references = [required(options.control, "--control"), required(options.treatment, "--treatment")] as const;
  const [control, treatment] = withModelsAsComponents(await loadHarnesses(references, store)) as [Harness, Harness];
  const folder = harnessFolder(await resolveGitRef(splitModel(references[1], store).reference, store), store);
  const { components, contentOf } = sections
    ? await sectionSpace(control.content, treatment.content, sections, folder)
    : componentSpace(control.content, treatment.content);
  if (components.length === 0)
    throw new InputError(`${references.join(" and ")} differ in no component, so there is nothing to ablate.`);

  const planned = planSubsets(components, { seed, isValid: (subset) => problemWith(contentOf(subset)) === null });
  const invalid = planned.invalid.map((subset) => ({
    components: subset,
    reason: String(problemWith(contentOf(subset))),
  }));
  const arms = planned.subsets.map((subset) => {
    const made = makeHarness(
      labelOf(control.name, subset, components),
      contentOf(subset),
      control.shipped && treatment.shipped && !sections,
    );
    const bareName = subset.length === 0 ? `${control.name} (no sections)` : made.name;
    return {
      subset,
      harness: [control, treatment].find(({ hash }) => hash === made.hash) ?? { ...made, name: bareName },
    };
  });
  const subsets = new Map(arms.map(({ subset, harness }) => [harness.name, subset]));
  const plan = await planRun(
    arms.map(({ harness }) => harness),
    options,
  );
  requireOneModel(plan, "ablate");
  const [none = control.name, all = treatment.name] = [0, components.length].map(
    (size) => arms.find(({ subset }) => subset.length === size)?.harness.name,
  );
  return {
    plan,
    notes: {
      ...askedNotes("ablate", { control: none, treatments: [all], metric, margin, scope }),
      ablation: { components, subsets: Object.fromEntries(subsets), invalid },
    },
    forecast: forecastCompare({ ...plannedSize(plan), scope }),
    analyse: async (trials) => answerAblation(await trials.evidence(), {}),
  };
}

/**
 * The one answer to an ablation, for the live command, `--from` and the dashboard. Options that are not given are those
 * that the run was asked with. Null if too few trials of an ablation of ours were graded.
 */
export function answerAblation(evidence: Evidence, options: AblateOptions): Attribution | null {
  const { rows, notes } = evidence;
  const asked = askedOf(notes, "ablate");
  const { metric = asked.metric, margin = asked.margin, scope = scopeAskedOf(notes, "ablate") } = options;
  const settings = { ...boundaryOf(evidence), metric, margin, scope };
  const note = notes.ablation;
  if (note && !options.components) {
    const subsets = new Map(Object.entries(note.subsets));
    const subsetOf = (row: TrialRow): string[] | null => subsets.get(row.harness) ?? null;
    const { components, invalid } = note;
    return hasGradedSubsets(rows.filter(subsetOf))
      ? attribute(rows, { ...settings, components, subsetOf, invalid })
      : null;
  }
  const headers = new Set<string>();
  for (const row of rows) for (const header in row.extra) headers.add(header);
  const known = note?.components;
  if (!options.components) {
    throw new InputError(
      `Name the 0/1 columns with --components a,b,c. The further columns: ${[...headers].join(", ") || "none"}.`,
    );
  }
  const columns = [...new Set(options.components)].map((name) => {
    const header = headers.has(name) ? name : [...headers].find((one) => folded(one) === folded(name));
    if (header === undefined) throw new InputError(`There is no column "${name}". ${suggest(name, headers)}`);
    return { name, header };
  });
  const isOn = (row: TrialRow, header: string): boolean => {
    const value = row.extra[header] ?? "";
    const on = SWITCH.get(String(value).trim().toLowerCase());
    if (on !== undefined) return on;
    throw new InputError(
      `The column "${header}" is "${value}" for "${row.harness}" on the task "${row.task}". A component is 0 or 1.`,
    );
  };
  const subsetOf = (row: TrialRow): string[] | null =>
    columns.every(({ header }) => (row.extra[header] ?? null) === null)
      ? null
      : columns.filter(({ header }) => isOn(row, header)).map(({ name }) => name);
  const components = columns.map(({ name }) => name);
  const invalid = known?.every((name) => components.includes(name)) ? note?.invalid : undefined;
  return attribute(rows, { ...settings, components, subsetOf, invalid });
}

export function studyAblation(options: AblateOptions): Promise<Study<Attribution>> {
  return study(
    options,
    (source) => answerAblation(source, options),
    () => designAblation(options),
  );
}
