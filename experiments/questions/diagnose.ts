import { hasSteps, matchTrial, summariseMatches } from "../../analysis/patterns/diagnose.js";
import type { Diagnosis, MatchedTrial } from "../../analysis/patterns/diagnosis.js";
import type { TrialRow } from "../../analysis/rows.js";
import { InputError, suggest } from "../../lib/errors.js";
import { plural } from "../../lib/text/wording.js";
import { settingsOf } from "../options.js";
import { readSource, type Source, type SourceOptions } from "../results/source.js";
import { trajectoriesOf } from "../results/trajectories.js";
import { required, type Study } from "./study.js";

/** The options of `diagnose`. */
export interface DiagnoseOptions extends SourceOptions {
  from: string;
  /** Only the trials with this label. */
  harness?: string;
}

/** The patterns in the trajectories whose rows `keep` accepts. Trials with no trajectory are left out. */
export async function diagnoseSource(
  source: Source,
  store: string,
  keep?: (row: TrialRow) => boolean,
): Promise<Diagnosis> {
  const trials: MatchedTrial[] = [];
  for await (const trajectory of trajectoriesOf(source, store, keep)) {
    if (hasSteps(trajectory)) trials.push(matchTrial(trajectory));
  }
  return summariseMatches(trials);
}

function selectHarness(rows: TrialRow[], wanted: string | undefined): TrialRow[] {
  if (wanted === undefined) return rows;
  const selected = rows.filter((row) => row.harness === wanted);
  if (selected.length > 0) return selected;
  const known = new Set(rows.map((row) => row.harness));
  throw new InputError(`No trial has the harness "${wanted}". ${suggest(wanted, known)}`);
}

export async function studyDiagnosis(options: DiagnoseOptions): Promise<Study<Diagnosis> & { finding: Diagnosis }> {
  const from = required(options.from, "--from");
  const source = await readSource(from, options);
  const rows = selectHarness(source.rows, options.harness);
  const finding = await diagnoseSource({ ...source, rows }, settingsOf(options).store);
  if (finding.trajectories === 0) {
    throw new InputError(
      `${from} has no trajectories, only the outcomes of ${plural(rows.length, "trial")}. Diagnosis needs the steps that an agent took: a run of ours, or mini-swe-agent, ATIF or Inspect files.`,
    );
  }
  const { context, stored } = source;
  const without = rows.length - finding.trajectories;
  if (without > 0) context.notices.push(`Left out: ${plural(without, "trial")} with no trajectory.`);
  return { finding, rows, run: stored?.name ?? null, context, incomplete: null, spend: null, skipped: [] };
}
