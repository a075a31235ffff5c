import { basename, dirname } from "node:path";
import { z } from "zod";
import type { TrialRow } from "../../../analysis/rows.js";
import { InputError } from "../../../lib/errors.js";
import { isObject } from "../../../lib/is-object.js";
import { checked } from "../files/json.js";
import type { OutcomesFormat } from "../format.js";
import { blankDetails, blankRow, listSome, UNKNOWN_MODEL } from "../results.js";
import { NO_LABEL } from "../tables/outcomes.js";

const ids = z.array(z.string());
const optionalIds = ids.default([]);
const reportSchema = z.object({
  resolved_ids: ids,
  unresolved_ids: ids,
  empty_patch_ids: optionalIds,
  error_ids: optionalIds,
  infra_failure_ids: optionalIds,
  completed_ids: optionalIds,
  incomplete_ids: optionalIds,
});

export const sweBench: OutcomesFormat = {
  name: "swe-bench",
  title: "SWE-bench reports",
  holds: "outcomes",
  recognises: async ({ json }) => isReport(await json()),
  async read({ file, json }, { options, warnings }) {
    const rows = rowsOf(await json(), file.path, warnings);
    const named = labelsIn(file.path);
    return {
      folder: dirname(file.path),
      name: named.harness,
      trials: rows.map((row) => ({ row, details: async () => blankDetails() })),
      defaults: { harness: options.harness, model: options.model ?? named.model },
    };
  },
};

/** Other tools also list `resolved_ids`, as a summary of the trials that they record beside it. */
function isReport(value: unknown): boolean {
  if (!isObject(value) || !("resolved_ids" in value)) return false;
  return !Object.values(value).some((item) => Array.isArray(item) && isObject(item[0]));
}

/** SWE-bench names its report MODEL.RUN.json, with the model's slashes as `__`. */
function labelsIn(path: string): { harness: string; model: string } {
  const stem = basename(path).replace(/\.json(\.gz)?$/i, "");
  const [, model = UNKNOWN_MODEL, harness = stem] = /^(.+)\.([^.\d][^.]*)$/.exec(stem) ?? [];
  return { harness, model: model.replaceAll("__", "/") };
}

/** An empty patch is the agent's failure. An error is the evaluation's, so that trial is ungraded. */
function rowsOf(value: unknown, path: string, warnings: string[]): TrialRow[] {
  const report = checked(reportSchema, value, path, "a SWE-bench report");
  const graded = [...report.resolved_ids, ...report.unresolved_ids].sort();
  const repeated = graded.find((task, index) => task === graded[index + 1]);
  if (repeated !== undefined) {
    throw new InputError(
      `${path} lists "${repeated}" more than once, and a SWE-bench report has one trial of each task. ` +
        "Save the trials as a table with the columns task, harness and passed.",
    );
  }
  const rows = new Map<string, TrialRow>();
  const add = (tasks: string[], passed: boolean | null, error: string | null): void => {
    for (const task of tasks) rows.set(task, { ...blankRow(task, NO_LABEL, NO_LABEL), passed, error });
  };
  // A task can be in several lists, and the later one here decides.
  add(report.completed_ids, null, "no outcome");
  add(report.error_ids, null, "SWE-bench evaluation error");
  add(report.unresolved_ids, false, null);
  add(report.infra_failure_ids, null, "SWE-bench infrastructure failure");
  add(report.empty_patch_ids, false, "empty patch");
  add(report.resolved_ids, true, null);
  const absent = report.incomplete_ids.filter((task) => !rows.has(task));
  if (absent.length > 0) warnings.push(`${path} has no prediction, and so no trial, for ${listSome(absent)}.`);
  return [...rows.values()].sort((a, b) => (a.task < b.task ? -1 : 1));
}
