// An export carries notes about its run beyond the trials, so that `--from` on the export gives the run's own answer.
import { z } from "zod";
import { gatePolicySchema } from "../../analysis/gate/policy.js";
import type { TrialRow } from "../../analysis/rows.js";
import { SCOPES } from "../../analysis/stats/scope.js";
import { InputError } from "../../lib/errors.js";
import { parseInput } from "../../lib/input/input-files.js";
import { parseBoundedJson } from "../../lib/input/nesting.js";
import { NO_EXTRA } from "../columns.js";

/** The extra column of the first trial, which holds the notes as JSON. Every export format carries extra columns. */
const COLUMN = "run_notes";

const names = z.array(z.string());
const askedSchema = z.object({
  control: z.string(),
  treatments: names,
  metric: z.string().optional(),
  margin: z.number().optional(),
  scope: z.enum(SCOPES).optional(),
  sourceModel: z.string().optional(),
});
const amount = z.number().nullable();
const controlTrialSchema = z.tuple([
  z.string(),
  z.int(),
  z.boolean().nullable(),
  amount,
  amount,
  amount,
  amount,
  amount,
]);
const armUsageSchema = z.object({
  harness: z.string(),
  model: z.string(),
  components: z.array(z.object({ component: z.string(), hash: z.string(), used: z.int().nullable(), trials: z.int() })),
});
const notesSchema = z
  .object({
    look: z.int().nullable(),
    information: z.number().gt(0).max(1).nullable(),
    answers: z.array(z.object({ harnesses: names, size: z.int(), outgrown: z.boolean() })),
    storedControl: z.object({
      run: z.string(),
      harness: z.string(),
      model: z.string(),
      trials: z.array(controlTrialSchema),
    }),
    ablation: z.object({
      components: names,
      subsets: z.record(z.string(), names),
      invalid: z.array(z.object({ components: names, reason: z.string() })).optional(),
    }),
    asked: askedSchema,
    compare: askedSchema,
    gate: askedSchema,
    ablate: askedSchema,
    sweep: askedSchema,
    leaderboard: z.object({ metric: z.string().optional() }),
    policy: gatePolicySchema,
    notices: names,
    usage: z.array(armUsageSchema),
    retried: z.object({ retries: z.int(), repliesBoughtAgain: z.int() }).partial(),
    replyModels: z.record(z.string(), names),
  })
  .partial();
/** A rerun's trial is its task, harness, model, repeat, outcome and reward. */
const rerunTrialSchema = z.tuple([
  z.string(),
  z.string(),
  z.string(),
  z.int(),
  z.boolean().nullable(),
  z.number().nullable(),
]);

const exportedRunSchema = z.object({
  run: z.string(),
  seed: z.int(),
  /** In the run's own order, so the first is the control of a benchmark. */
  arms: z.array(z.object({ harness: z.string(), model: z.string() })),
  notes: notesSchema,
  unfinished: z.string().nullable(),
  rerun: z
    .object({ name: z.string(), trials: z.array(rerunTrialSchema), unfinished: z.string().nullable() })
    .optional(),
});
export type ExportedRun = z.infer<typeof exportedRunSchema>;

export function withExportedRun(row: TrialRow, run: ExportedRun): TrialRow {
  return { ...row, extra: { ...row.extra, [COLUMN]: JSON.stringify(exportedRunSchema.parse(run)) } };
}

/** Takes the notes out of the rows that hold them. A column of the same name in another tool's table stays as it is. */
export function takeExportedRuns(rows: TrialRow[], path: string): ExportedRun[] {
  const runs: ExportedRun[] = [];
  for (const row of rows) {
    const text = row.extra[COLUMN];
    if (typeof text !== "string" || !text.startsWith('{"run":')) continue;
    runs.push(parseInput(exportedRunSchema, parseNotes(text, path), `The ${COLUMN} of ${path}`));
    const others = Object.entries(row.extra).filter(([header]) => header !== COLUMN);
    row.extra = others.length > 0 ? Object.fromEntries(others) : NO_EXTRA;
  }
  return runs;
}

function parseNotes(text: string, path: string): unknown {
  try {
    return parseBoundedJson(text);
  } catch (cause) {
    throw new InputError(`The ${COLUMN} of ${path} are cut short or damaged. Export the run again.`, { cause });
  }
}

/** The exports that an imported run was made from, which its settings hold. */
export function exportedRunsIn(settings: Record<string, unknown>): ExportedRun[] {
  return parseInput(z.array(exportedRunSchema), settings.exportedRuns ?? [], "An import's settings");
}
