import { hasGradedPair } from "../../analysis/compare/pairs.js";
import { forecastCompare } from "../../analysis/stats/planning.js";
import { assessTransfer, type TransferFinding, type TransferOptions } from "../../analysis/transfer/transfer.js";
import { ownModelOf } from "../../harness/config/harness.js";
import { InputError } from "../../lib/errors.js";
import { loadHarnesses } from "../harnesses.js";
import { settingsOf } from "../options.js";
import { askedNotes, askedOf, type Evidence, scopeAskedOf } from "../results/run-notes.js";
import { readSource, type Source, type SourceOptions } from "../results/source.js";
import { planRun } from "../run/plan.js";
import {
  arePlanned,
  boundaryOf,
  checkVerdictSettings,
  type Design,
  executeDesign,
  plannedSize,
  required,
  type Study,
  studyOf,
  type VerdictSettings,
} from "./study.js";

/** The options of `sweep`. */
export interface SweepOptions extends SourceOptions, VerdictSettings {
  control?: string;
  treatment?: string;
  /** The model that the change was tuned on. It need not be repeated in `model`. */
  sourceModel?: string;
}

function requireNames(options: SweepOptions): { control: string; treatment: string; sourceModel: string } {
  return {
    control: required(options.control, "--control"),
    treatment: required(options.treatment, "--treatment"),
    sourceModel: required(options.sourceModel, "--source-model"),
  };
}

/** With `from` and no model named, every model in the data takes part. */
function withSourceModel(options: SweepOptions): SweepOptions {
  const { model } = settingsOf(options);
  return model.length === 0
    ? options
    : { ...options, model: [...new Set([required(options.sourceModel, "--source-model"), ...model])] };
}

export async function designSweep(given: SweepOptions): Promise<Design<TransferFinding>> {
  const options = withSourceModel(given);
  const { metric, margin, scope } = options;
  checkVerdictSettings(options);
  const { sourceModel, ...references } = requireNames(options);
  const { store, model } = settingsOf(options);
  if (model.length < 2)
    throw new InputError(`A sweep needs a model other than ${sourceModel}. Name each with --model.`);
  const harnesses = await loadHarnesses([references.control, references.treatment], store);
  const fixed = harnesses.find((harness) => ownModelOf(harness) !== undefined);
  if (fixed) {
    throw new InputError(
      `A sweep runs both harnesses on every --model, but ${fixed.name} names its own, ${ownModelOf(fixed)}. Leave that out.`,
    );
  }
  const [control = "", treatment = ""] = harnesses.map(({ name }) => name);
  const plan = await planRun(harnesses, options);
  return {
    plan,
    notes: askedNotes("sweep", { control, treatments: [treatment], metric, margin, scope, sourceModel }),
    forecast: forecastCompare({ ...plannedSize(plan), scope }),
    analyse: async (trials) =>
      answerSweep(await trials.evidence(), { control, treatment, sourceModel, metric, margin, scope }, true),
  };
}

/**
 * The one answer to a sweep, for the live command, `--from` and the dashboard. Where the arms were `planned`, too few
 * graded trials give null and not an error.
 */
function answerSweep(evidence: Evidence, settings: TransferOptions, planned: boolean): TransferFinding | null {
  const { rows } = evidence;
  const graded = (onSource: boolean): boolean =>
    hasGradedPair(
      rows.filter((row) => (row.model === settings.sourceModel) === onSource),
      settings,
    );
  if (planned && !(graded(true) && graded(false))) return null;
  return assessTransfer(rows, { ...settings, ...boundaryOf(evidence, [settings.control, settings.treatment]) });
}

/** Options that are not given are those that the run was asked with. */
export function sweepSource(source: Source, options: SweepOptions): TransferFinding | null {
  const asked = askedOf(source.notes, "sweep");
  const { metric = asked.metric, margin = asked.margin, scope = scopeAskedOf(source.notes, "sweep") } = options;
  const names = requireNames({
    control: options.control ?? asked.control,
    treatment: options.treatment ?? asked.treatments?.[0],
    sourceModel: options.sourceModel ?? asked.sourceModel,
  });
  const isOwnSweep = names.sourceModel === asked.sourceModel && arePlanned(source, [names.control, names.treatment]);
  return answerSweep(source, { ...names, metric, margin, scope }, isOwnSweep);
}

export async function studySweep(options: SweepOptions): Promise<Study<TransferFinding>> {
  if (options.from === undefined) return executeDesign(await designSweep(options), options);
  const source = await readSource(options.from, withSourceModel(options));
  return studyOf(source, sweepSource(source, options));
}
