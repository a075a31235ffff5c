import { hasGradedPair } from "../../analysis/pairs.js";
import { forecastCompare } from "../../analysis/planning.js";
import { assessTransfer, type TransferFinding } from "../../analysis/transfer.js";
import { InputError } from "../../harness/errors.js";
import { loadHarnesses } from "../harnesses.js";
import { settingsOf } from "../options.js";
import { planRun } from "../plan.js";
import type { SourceOptions } from "../source.js";
import { checkVerdictSettings, type Design, required, type Study, study, type VerdictSettings } from "./study.js";

export interface SweepOptions extends SourceOptions, VerdictSettings {
  control?: string;
  treatment?: string;
  /** The model that the change was tuned on. It need not be repeated in `model`. */
  sourceModel?: string;
}

function demandNames(options: SweepOptions): { control: string; treatment: string; sourceModel: string } {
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
    : { ...options, model: [...new Set([demandNames(options).sourceModel, ...model])] };
}

export async function designSweep(given: SweepOptions): Promise<Design<TransferFinding>> {
  const options = withSourceModel(given);
  const { metric, margin } = options;
  checkVerdictSettings(options);
  const { sourceModel, ...references } = demandNames(options);
  const { store, model } = settingsOf(options);
  if (model.length < 2)
    throw new InputError(`A sweep needs a model other than ${sourceModel}. Name each with --model.`);
  const harnesses = await loadHarnesses([references.control, references.treatment], store);
  const [control = "", treatment = ""] = harnesses.map(({ name }) => name);
  const plan = await planRun(harnesses, options);
  return {
    plan,
    notes: { asked: { control, treatments: [treatment], metric, margin, sourceModel } },
    forecast: forecastCompare({ tasks: plan.tasks.length, repeats: plan.settings.repeats }),
    async analyse(trials) {
      const rows = await trials.rows();
      const graded = (onSource: boolean): boolean =>
        hasGradedPair(
          rows.filter((row) => (row.model === sourceModel) === onSource),
          { control, treatment },
        );
      return graded(true) && graded(false)
        ? assessTransfer(rows, { control, treatment, sourceModel, metric, margin })
        : null;
    },
  };
}

export function studySweep(options: SweepOptions): Promise<Study<TransferFinding>> {
  const settings = { ...demandNames(options), metric: options.metric, margin: options.margin };
  return study(
    withSourceModel(options),
    ({ rows }) => assessTransfer(rows, settings),
    () => designSweep(options),
  );
}
