import { type CompareSeveralOptions, type ComparisonSet, compareSeveral } from "../../analysis/compare-several.js";
import { groupBy } from "../../analysis/group.js";
import { hasGradedPair, selectArms, selectHarnesses } from "../../analysis/pairs.js";
import { assessPilot, type PilotFinding } from "../../analysis/pilot.js";
import { forecastCompare } from "../../analysis/planning.js";
import type { TrialRow } from "../../analysis/rows.js";
import { shouldStopCompare } from "../../analysis/stopping.js";
import { listed } from "../../analysis/wording.js";
import { InputError } from "../../harness/errors.js";
import { isBuiltin } from "../../harness/models/builtin/variants.js";
import { loadHarnesses } from "../harnesses.js";
import { settingsOf } from "../options.js";
import { type Plan, planRun } from "../plan.js";
import type { Source, SourceOptions } from "../source.js";
import { analyseInLooks, replayed } from "./looks.js";
import {
  checkVerdictSettings,
  type Design,
  required,
  type Study,
  study,
  type Trials,
  type VerdictSettings,
} from "./study.js";

export interface CompareOptions extends SourceOptions, VerdictSettings {
  control?: string;
  /** With `from`, by default every other harness. */
  treatment?: string | string[];
  /** Adds an unshared second copy of the control. */
  noise?: boolean;
  /** Runs only this many tasks, and prices the full plan from them. */
  pilot?: number;
  stopEarly?: boolean;
}

export interface Compared extends ComparisonSet {
  pilot: PilotFinding | null;
}

/** The label of the control's unshared second copy. */
export function noiseLabel(control: string): string {
  return `${control} (noise)`;
}

/** Two repeats are enough to tell luck from the differences between tasks. */
const PILOT_REPEATS = 2;

export function demandOneModel({ models }: Plan, command: string): void {
  if (models.length > 1)
    throw new InputError(`${command} runs on one model, and ${models.length} were named. For several, use sweep.`);
}

/** Names the arms that were wanted and have no comparison, so that none goes missing unnoticed. */
function namingLeftOut(found: ComparisonSet, wanted: readonly (string | undefined)[]): ComparisonSet {
  const compared = new Set([...found.comparisons, found.noiseFloor].map((one) => one?.treatment));
  const missing = wanted.flatMap((name) => (name === undefined || compared.has(name) ? [] : [name]));
  if (missing.length === 0) return found;
  const warning = `Left out, with no task graded both there and in ${found.control}: ${listed(missing)}.`;
  return { ...found, warnings: [warning, ...found.warnings] };
}

function compareInLooks(
  trials: Trials,
  stopEarly: boolean | undefined,
  settings: CompareSeveralOptions,
): Promise<ComparisonSet | null> {
  const analyse = (rows: TrialRow[], look: number | undefined): ComparisonSet | null => {
    const { control } = settings;
    const treatments = settings.treatments.filter((treatment) => hasGradedPair(rows, { control, treatment }));
    const noise = rows.some((row) => row.harness === settings.noise) ? settings.noise : undefined;
    // The headline is the first treatment's, and another must not take its place unnoticed.
    if (treatments[0] !== settings.treatments[0]) return null;
    const found = compareSeveral(rows, { ...settings, treatments, noise, look });
    return namingLeftOut(found, [...settings.treatments, settings.noise]);
  };
  return analyseInLooks(trials, stopEarly, analyse, shouldStopCompare);
}

function withoutPilot(found: ComparisonSet | null): Compared | null {
  return found && { ...found, pilot: null };
}

export async function designCompare(options: CompareOptions): Promise<Design<Compared>> {
  const { metric, margin, pilot, stopEarly } = options;
  checkVerdictSettings(options);
  const named = [options.treatment ?? []].flat();
  const references = [required(options.control, "--control"), required(named[0], "--treatment"), ...named.slice(1)];
  const harnesses = await loadHarnesses(references, settingsOf(options).store);
  const [control = "", ...treatments] = harnesses.map(({ name }) => name);
  const noise = options.noise ? noiseLabel(control) : undefined;
  const copies = harnesses.slice(0, 1).flatMap((harness) => (noise ? [{ ...harness, name: noise }] : []));
  const plan = await planRun([...harnesses, ...copies], options, noise ? [noise] : []);
  demandOneModel(plan, "compare");
  if (noise && plan.models.some(({ name }) => isBuiltin(name))) {
    plan.notices.push(
      "builtin's choices follow from the seed, so its second copy repeats the first and shows no noise.",
    );
  }
  const { seed, repeats } = plan.settings;
  const size = { tasks: plan.tasks.length, repeats };
  const settings = { control, treatments, noise, metric, margin, seed };
  const pilotRepeats = Array.from({ length: Math.min(repeats, PILOT_REPEATS) }, (_, index) => index + 1);
  return {
    plan,
    notes: { asked: { control, treatments, metric, margin } },
    forecast: forecastCompare({ ...size, stopEarly }),
    batch: pilot === undefined ? undefined : { tasks: plan.tasks.slice(0, pilot), repeats: pilotRepeats },
    async analyse(trials) {
      if (pilot === undefined) return withoutPilot(await compareInLooks(trials, stopEarly, settings));
      // Asking for the rows twice would retry the ungraded trials twice over.
      const rows = await trials.rows();
      const found = await compareInLooks({ ...trials, rows: async () => rows }, false, settings);
      if (!found) return null;
      const compared = {
        treatments: found.comparisons.map(({ treatment }) => treatment),
        noise: found.noiseFloor?.treatment,
      };
      return { ...found, pilot: assessPilot(rows, { ...settings, ...compared, ...size }) };
    },
  };
}

/** The other harnesses on the control's model, and those of them that can be compared with it. */
function everyOther(rows: readonly TrialRow[], control: string): { all: string[]; comparable: string[] } {
  const own = selectArms(rows, [control]);
  const isOther = ({ harness, model }: TrialRow): boolean =>
    model === own[0]?.model && harness !== control && harness !== noiseLabel(control);
  const others = groupBy(rows, (row) => (isOther(row) ? row.harness : null));
  const comparable = [...others].flatMap(([treatment, theirs]) =>
    hasGradedPair(own.concat(theirs), { control, treatment }) ? [treatment] : [],
  );
  const all = [...others.keys()];
  // With none comparable, trying them gives the error that says why.
  return { all, comparable: comparable.length > 0 ? comparable : all };
}

export async function compareSource({ rows, stored }: Source, options: CompareOptions): Promise<Compared | null> {
  const { metric, margin } = options;
  if (options.pilot !== undefined) throw new InputError("--pilot runs trials, and --from runs none. Leave one out.");
  const control = required(options.control ?? stored?.arms[0]?.harness, "--control");
  const copy = noiseLabel(control);
  const hasCopy = rows.some((row) => row.harness === copy);
  if (options.noise && !hasCopy)
    throw new InputError("--noise needs a second copy of the control, and these results hold none.");
  const named = [options.treatment ?? []].flat();
  const { all, comparable: treatments } =
    named.length > 0 ? { all: named, comparable: named } : everyOther(rows, control);
  const { seed } = settingsOf(options);
  const noise = hasCopy && !treatments.includes(copy) ? copy : undefined;
  const settings = { control, treatments, noise, metric, margin, seed };
  const whole = compareSeveral(rows, { ...settings, look: stored?.notes.look ?? undefined });
  if (!options.stopEarly || whole.look !== null) return withoutPilot(namingLeftOut(whole, [...all, noise]));
  const trials = replayed(selectHarnesses(rows, [control, ...treatments, ...(noise ? [noise] : [])]), seed);
  const found = await compareInLooks(trials, true, settings);
  return withoutPilot(
    found &&
      namingLeftOut(
        found,
        all.filter((name) => !treatments.includes(name)),
      ),
  );
}

export function studyCompare(options: CompareOptions): Promise<Study<Compared>> {
  return study(
    options,
    (source) => compareSource(source, options),
    () => designCompare(options),
  );
}
