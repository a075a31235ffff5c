/** Where the arms of a question differ in their model, each is known by the label `HARNESS@MODEL`. */

import type { TrialRow } from "../rows.js";

type Arm = Pick<TrialRow, "harness" | "model">;

export function labelWithModel({ harness, model }: Arm): string {
  return `${harness}@${model}`;
}

export function isNamed(arm: Arm, label: string): boolean {
  return arm.harness === label || labelWithModel(arm) === label;
}

/** The harnesses' own names if the arms share a model, and otherwise each with its model. */
export function labelArms(arms: readonly Arm[]): string[] {
  const isOneModel = arms.every(({ model }) => model === arms[0]?.model);
  return arms.map((arm) => (isOneModel ? arm.harness : labelWithModel(arm)));
}

/** The rows, with those that a `HARNESS@MODEL` label names put under it. A harness with that very name wins. */
export function withArmLabels<Rows extends readonly TrialRow[]>(
  rows: Rows,
  labels: readonly string[],
): Rows | TrialRow[] {
  const wanted = new Set(labels.filter((label) => label.includes("@")));
  if (wanted.size > 0) for (const row of rows) wanted.delete(row.harness);
  if (wanted.size === 0) return rows;
  return rows.map((row) => (wanted.has(labelWithModel(row)) ? { ...row, harness: labelWithModel(row) } : row));
}
