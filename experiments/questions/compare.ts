import { isNamed, withArmLabels } from "../../analysis/compare/arm-labels.js";
import {
  type CompareSeveralOptions,
  type ComparisonSet,
  compareSeveral,
} from "../../analysis/compare/compare-several.js";
import { hasGradedPair, pairTasks, requireSample, sampleOf, selectArms } from "../../analysis/compare/pairs.js";
import { assessPilot, type PilotFinding } from "../../analysis/compare/pilot.js";
import { PASSED, resolveMetric } from "../../analysis/metric.js";
import type { TrialRow } from "../../analysis/rows.js";
import { PILOT_REPEATS } from "../../analysis/stats/allocation.js";
import { forecastCompare } from "../../analysis/stats/planning.js";
import { shouldStopCompare } from "../../analysis/stats/stopping.js";
import type { TrajectoryReader } from "../../analysis/usage/usage.js";
import { isBuiltin } from "../../harness/models/builtin/variants.js";
import { groupBy } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { listed } from "../../lib/text/wording.js";
import { readArms, type WithHistory, withHistory } from "../across-runs/read-arms.js";
import { type StoredControlOptions, withControlArm, withStoredControl } from "../across-runs/stored-control.js";
import { loadHarnesses } from "../harnesses.js";
import { settingsOf } from "../options.js";
import type { SourcesOptions } from "../results/join-sources.js";
import { askedNotes, askedOf, type Evidence, scopeAskedOf } from "../results/run-notes.js";
import type { Source, SourceRows } from "../results/source.js";
import { readerOf, usageIn, withLiveUsage, withUsage } from "../results/usage.js";
import { type Plan, planRun } from "../run/plan.js";
import { analyseInLooks, replayed } from "./looks.js";
import {
  arePlanned,
  boundaryOf,
  checkVerdictSettings,
  type Design,
  executeDesign,
  labelsIn,
  labelsOf,
  noteOrder,
  plannedSize,
  required,
  type Study,
  studyOf,
  type VerdictSettings,
} from "./study.js";

/** The options of `compare`. */
export interface CompareOptions extends SourcesOptions, StoredControlOptions, VerdictSettings {
  control?: string;
  /** With `from`, by default every other harness. */
  treatment?: string | string[];
  /** Adds an unshared second copy of the control. */
  noise?: boolean;
  /** Runs only this many tasks, and prices the full plan from them. */
  pilot?: number;
  stopEarly?: boolean;
}

/** The finding of `compare`. */
export interface Compared extends ComparisonSet, WithHistory {
  pilot: PilotFinding | null;
}

/** The label of the control's unshared second copy. */
export function noiseLabel(control: string): string {
  return `${control} (noise)`;
}

export function requireOneModel({ settings }: Plan, command: string): void {
  const models = [...new Set(settings.model)];
  if (models.length > 1)
    throw new InputError(
      `${command} runs on one model, and ${models.length} were named. For several, use sweep, or name each arm as HARNESS@MODEL.`,
    );
}

/** Names the arms that were wanted and have no comparison, so that none goes missing unnoticed. */
function warnOfLeftOut(found: ComparisonSet, wanted: readonly (string | undefined)[]): ComparisonSet {
  const compared = new Set([...found.comparisons, found.noiseFloor].map((one) => one?.treatment));
  const missing = wanted.filter((name) => name !== undefined).filter((name) => !compared.has(name));
  if (missing.length === 0) return found;
  const warning = `Left out, with no task graded both there and in ${found.control}: ${listed(missing)}.`;
  return { ...found, warnings: [warning, ...found.warnings] };
}

/** The one answer to a comparison, for the live command, `--from` and the dashboard. Null if too few trials were graded. */
function answerCompare(evidence: Evidence, settings: CompareSeveralOptions): ComparisonSet | null {
  const { control } = settings;
  const rows = withArmLabels(evidence.rows, [control, ...settings.treatments]);
  const byHarness = groupBy(rows, (row) => row.harness);
  const treatments = settings.treatments.filter((treatment) =>
    hasGradedPair((byHarness.get(control) ?? []).concat(byHarness.get(treatment) ?? []), { control, treatment }),
  );
  const noise = settings.noise !== undefined && byHarness.has(settings.noise) ? settings.noise : undefined;
  // The headline is the first treatment's, and another must not take its place unnoticed.
  if (treatments[0] !== settings.treatments[0]) return null;
  const found = compareSeveral(rows, {
    ...settings,
    ...boundaryOf(evidence, [control, ...treatments]),
    treatments,
    noise,
  });
  return warnOfLeftOut(found, [...settings.treatments, settings.noise]);
}

function withoutPilot(found: ComparisonSet | null): Compared | null {
  return found && { ...found, pilot: null };
}

export async function designCompare(options: CompareOptions): Promise<Design<Compared>> {
  const { metric, margin, scope, pilot, stopEarly } = options;
  checkVerdictSettings(options);
  const named = [options.treatment ?? []].flat();
  const references = [required(options.control, "--control"), required(named[0], "--treatment"), ...named.slice(1)];
  const harnesses = await loadHarnesses(references, settingsOf(options).store);
  const [control = "", ...treatments] = labelsOf(harnesses, options);
  const noise = options.noise ? noiseLabel(control) : undefined;
  const copies = noise ? harnesses.slice(0, 1).map((harness) => ({ ...harness, name: noise })) : [];
  const plan = await planRun([...harnesses, ...copies], { ...options, takesAuto: true }, noise ? [noise] : []);
  requireOneModel(plan, "compare");
  if (noise && plan.models.some(({ name }) => isBuiltin(name))) {
    plan.notices.push(
      "builtin's choices follow from the seed, so its second copy repeats the first and shows no noise.",
    );
  }
  const { seed, repeats } = plan.settings;
  const size = plannedSize(plan);
  const settings = { control, treatments, noise, metric, margin, scope, seed };
  const pilotRepeats = Array.from({ length: Math.min(repeats, PILOT_REPEATS) }, (_, index) => index + 1);
  const design: Design<Compared> = {
    plan,
    notes: askedNotes("compare", { control, treatments, metric, margin, scope }),
    forecast: forecastCompare({ ...size, scope, stopEarly: size.stopEarly || stopEarly, takesAuto: true }),
    batch: pilot === undefined ? undefined : { tasks: plan.tasks.slice(0, pilot), repeats: pilotRepeats },
    async analyse(trials) {
      const answer = (evidence: Evidence): ComparisonSet | null => answerCompare(evidence, settings);
      if (pilot === undefined) return withoutPilot(await analyseInLooks(trials, stopEarly, answer, shouldStopCompare));
      const evidence = await trials.evidence();
      const found = answer(evidence);
      if (!found) return null;
      const compared = {
        treatments: found.comparisons.map(({ treatment }) => treatment),
        noise: found.noiseFloor?.treatment,
      };
      return { ...found, pilot: assessPilot(evidence.rows, { ...settings, ...compared, ...size }) };
    },
  };
  return withStoredControl(design, options);
}

/** The other harnesses on the control's model, with those that can be compared with it first. */
function everyOther(rows: readonly TrialRow[], control: string): string[] {
  const own = selectArms(rows, [control]);
  const isOther = ({ harness, model }: TrialRow): boolean =>
    model === own[0]?.model && harness !== control && harness !== noiseLabel(control);
  const others = Array.from(
    groupBy(rows, (row) => (isOther(row) ? row.harness : null)),
    ([treatment, theirs]) => ({
      treatment,
      comparable: hasGradedPair(own.concat(theirs), { control, treatment }),
    }),
  );
  return others.sort((a, b) => Number(b.comparable) - Number(a.comparable)).map(({ treatment }) => treatment);
}

/** The treatments that the run was asked about, in its order, and then any others. */
function defaultTreatments({ rows, notes }: SourceRows, control: string): string[] {
  const asked = askedOf(notes, "compare");
  const first = asked.control === control ? (asked.treatments ?? []) : [];
  const hasNoTrial = first.length > 0 && !rows.some((row) => isNamed(row, control));
  const others = hasNoTrial ? [] : everyOther(withArmLabels(rows, [control, ...first]), control);
  return [...new Set([...first, ...others])];
}

/** The treatments that have graded trials but no effect on the metric, as it is unknown, or 0 where a ratio is needed. */
function lackingMetric(allRows: readonly TrialRow[], control: string, treatments: string[], name: string): string[] {
  const byHarness = groupBy(withArmLabels(allRows, [control, ...treatments]), (row) => row.harness);
  const rowsOf = (...harnesses: string[]): TrialRow[] => harnesses.flatMap((harness) => byHarness.get(harness) ?? []);
  const metric = resolveMetric(rowsOf(control, ...treatments), name);
  return treatments.filter((treatment) => {
    const { pairs } = pairTasks(rowsOf(control, treatment), { control, treatment });
    const values = sampleOf(pairs, metric).treatment;
    const hasEffect = values.some((value) => metric.scale === "absolute" || value > 0);
    return !hasEffect && sampleOf(pairs, PASSED).pairs.length > 0;
  });
}

/** Of treatments that the user did not name, those that lack the metric are left out, unless that leaves none. */
function measuredTreatments(source: SourceRows, control: string, metric: string | undefined): string[] {
  const all = defaultTreatments(source, control);
  const isInDoubt = all.length > 1 && metric !== undefined && metric !== PASSED.name;
  const lacking = isInDoubt ? lackingMetric(source.rows, control, all, metric) : [];
  if (lacking.length === 0 || lacking.length === all.length) return all;
  source.context.notices.push(`Left out, with no ${metric} to compare with ${control}'s: ${listed(lacking, 50)}.`);
  return all.filter((name) => !lacking.includes(name));
}

/** Options that are not given are those that the run was asked with. */
async function compareRows(read: SourceRows, options: CompareOptions): Promise<Compared | null> {
  const source = withControlArm(read);
  const { rows, notes, arms } = source;
  const asked = askedOf(notes, "compare");
  const {
    metric = asked.metric,
    margin = asked.margin,
    scope = scopeAskedOf(notes, "compare"),
    seed = source.seed,
  } = options;
  if (options.pilot !== undefined) throw new InputError("--pilot runs trials, and --from runs none. Leave one out.");
  const given = [required(options.control ?? asked.control ?? arms[0]?.harness, "--control"), options.treatment ?? []];
  const [control = "", ...named] = labelsIn(source, given.flat());
  const copy = noiseLabel(control);
  const hasCopy = [arms, rows].some((some) => some.some(({ harness }) => harness === copy));
  if (options.noise && !hasCopy)
    throw new InputError("--noise needs a second copy of the control, and these results hold none.");
  const treatments = named.length > 0 ? named : measuredTreatments(source, control, metric);
  const noise = hasCopy && !treatments.includes(copy) ? copy : undefined;
  const settings = { control, treatments, noise, metric, margin, scope, seed };
  if (!arePlanned(source, [control, ...treatments])) {
    const chosen = selectArms(rows, [control, ...treatments]);
    for (const treatment of named.length > 0 ? named : treatments.slice(0, 1)) {
      const names = { control, treatment };
      requireSample(pairTasks(chosen, names), PASSED, names);
    }
  }
  const answer = (evidence: Evidence): ComparisonSet | null => noteOrder(answerCompare(evidence, settings), source);
  const whole = answer(source);
  if (!options.stopEarly || !whole || whole.look !== null || source.unfinished) return withoutPilot(whole);
  const compared = new Set([control, noise, ...whole.comparisons.map(({ treatment }) => treatment)]);
  const trials = replayed(
    { ...source, rows: withArmLabels(rows, [control, ...treatments]).filter((row) => compared.has(row.harness)) },
    seed,
  );
  return withoutPilot(await analyseInLooks(trials, true, answer, shouldStopCompare));
}

/** `read` is for a caller that reads trajectories in its own way, as the dashboard does without writing to the store. */
export async function compareSource(
  source: Source,
  options: CompareOptions,
  read: TrajectoryReader = readerOf(source, settingsOf(options).store),
): Promise<Compared | null> {
  return withUsage(await compareRows(source, options), (isCompared) => usageIn(source, read, isCompared));
}

export async function studyCompare(options: CompareOptions): Promise<Study<Compared>> {
  if (options.from === undefined) {
    const live = await executeDesign(await designCompare(options), options);
    return { ...live, finding: await withLiveUsage(live.finding, live, settingsOf(options).store) };
  }
  const read = await readArms(options);
  const found = await compareRows(read.source, { ...options, control: read.control, treatment: read.treatments });
  return studyOf(read.source, withHistory(await withUsage(found, read.countUsage), read));
}
