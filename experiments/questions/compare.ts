import { type CompareSeveralOptions, type ComparisonSet, compareSeveral } from "../../analysis/compare-several.js";
import { groupBy } from "../../analysis/group.js";
import { hasGradedPair, selectArms, selectHarnesses } from "../../analysis/pairs.js";
import { assessPilot, type PilotFinding } from "../../analysis/pilot.js";
import { forecastCompare } from "../../analysis/planning.js";
import type { TrialRow } from "../../analysis/rows.js";
import { shouldStopCompare } from "../../analysis/stopping.js";
import { InputError } from "../../harness/errors.js";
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

const NOISE_SUFFIX = " (noise)";

/** Two repeats are enough to tell luck from the differences between tasks. */
const PILOT_REPEATS = 2;

export function demandOneModel({ models }: Plan, command: string): void {
  if (models.length > 1)
    throw new InputError(`${command} runs on one model, and ${models.length} were named. For several, use sweep.`);
}

function compareInLooks(trials: Trials, stopEarly: boolean | undefined, settings: CompareSeveralOptions) {
  const analyse = (rows: TrialRow[], look: number | undefined): ComparisonSet | null => {
    const { control } = settings;
    const treatments = settings.treatments.filter((treatment) => hasGradedPair(rows, { control, treatment }));
    const noise = rows.some((row) => row.harness === settings.noise) ? settings.noise : undefined;
    // The headline is the first treatment's, and another must not take its place unnoticed.
    if (treatments[0] !== settings.treatments[0]) return null;
    return compareSeveral(rows, { ...settings, treatments, noise, look });
  };
  return analyseInLooks(trials, stopEarly, analyse, shouldStopCompare);
}

export async function designCompare(options: CompareOptions): Promise<Design<Compared>> {
  const { metric, margin, pilot, stopEarly } = options;
  checkVerdictSettings(options);
  const named = [options.treatment ?? []].flat();
  const references = [required(options.control, "--control"), required(named[0], "--treatment"), ...named.slice(1)];
  const harnesses = await loadHarnesses(references, settingsOf(options).store);
  const [control = "", ...treatments] = harnesses.map(({ name }) => name);
  const noise = options.noise ? control + NOISE_SUFFIX : undefined;
  const copies = harnesses.slice(0, 1).flatMap((harness) => (noise ? [{ ...harness, name: noise }] : []));
  const plan = await planRun([...harnesses, ...copies], options, noise ? [noise] : []);
  demandOneModel(plan, "compare");
  if (noise && plan.models[0]?.name === "builtin") {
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
    forecast: forecastCompare({ ...size, stopEarly }),
    batch: pilot === undefined ? undefined : { tasks: plan.tasks.slice(0, pilot), repeats: pilotRepeats },
    async analyse(trials) {
      const found = await compareInLooks(trials, stopEarly && pilot === undefined, settings);
      if (!found || pilot === undefined) return found && { ...found, pilot: null };
      const compared = {
        treatments: found.comparisons.map(({ treatment }) => treatment),
        noise: found.noiseFloor?.treatment,
      };
      return { ...found, pilot: assessPilot(await trials.rows(), { ...settings, ...compared, ...size }) };
    },
  };
}

function everyOther(rows: readonly TrialRow[], control: string): string[] {
  const own = selectArms(rows, [control]);
  const others = groupBy(rows, (row) => (row.model === own[0]?.model && row.harness !== control ? row.harness : null));
  return [...others].flatMap(([treatment, theirs]) =>
    hasGradedPair(own.concat(theirs), { control, treatment }) ? [treatment] : [],
  );
}

async function compareSource({ rows, stored }: Source, options: CompareOptions): Promise<Compared | null> {
  const { metric, margin } = options;
  if (options.pilot !== undefined) throw new InputError("--pilot runs trials, and --from runs none. Leave one out.");
  const control = required(options.control ?? stored?.arms[0]?.harness, "--control");
  const noise = rows.some((row) => row.harness === control + NOISE_SUFFIX) ? control + NOISE_SUFFIX : undefined;
  if (options.noise && !noise)
    throw new InputError("--noise needs a second copy of the control, and these results hold none.");
  const named = [options.treatment ?? []].flat();
  const treatments = named.length > 0 ? named : everyOther(rows, control).filter((name) => name !== noise);
  const { seed } = settingsOf(options);
  const settings = {
    control,
    treatments,
    noise: treatments.includes(noise ?? "") ? undefined : noise,
    metric,
    margin,
    seed,
  };
  const whole = compareSeveral(rows, { ...settings, look: stored?.notes.look ?? undefined });
  if (!options.stopEarly || whole.look !== null) return { ...whole, pilot: null };
  const trials = replayed(selectHarnesses(rows, [control, ...treatments]), seed);
  const found = await compareInLooks(trials, true, settings);
  return found && { ...found, pilot: null };
}

export function studyCompare(options: CompareOptions): Promise<Study<Compared>> {
  return study(
    options,
    (source) => compareSource(source, options),
    () => designCompare(options),
  );
}
