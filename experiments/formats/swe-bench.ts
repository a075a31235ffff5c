import { basename } from "node:path";
import { z } from "zod";
import type { TrialRow } from "../../analysis/rows.js";
import { isObject } from "../../harness/is-object.js";
import { checked } from "./json.js";
import { blankRow, UNKNOWN_MODEL } from "./results.js";

const ids = z.array(z.string()).default([]);
const reportSchema = z.object({ resolved_ids: ids, unresolved_ids: ids, empty_patch_ids: ids, error_ids: ids });

export function isSweBenchReport(value: unknown): boolean {
  return isObject(value) && "resolved_ids" in value;
}

/** SWE-bench names its report MODEL.RUN.json, with the model's slashes as `__`. */
export function sweBenchLabels(path: string): { harness: string; model: string } {
  const stem = basename(path).replace(/\.json(\.gz)?$/i, "");
  const [, model = UNKNOWN_MODEL, harness = stem] = /^(.+)\.([^.\d][^.]*)$/.exec(stem) ?? [];
  return { harness, model: model.replaceAll("__", "/") };
}

/** An empty patch is the agent's failure. An error is the evaluation's, so that trial is ungraded. */
export function readSweBenchReport(value: unknown, path: string, harness: string, model: string): TrialRow[] {
  const report = checked(reportSchema, value, path, "a SWE-bench report");
  const rows = new Map<string, TrialRow>();
  const add = (tasks: string[], passed: boolean | null, error: string | null): void => {
    for (const task of tasks) rows.set(task, { ...blankRow(task, harness, model), passed, error });
  };
  add(report.error_ids, null, "SWE-bench evaluation error");
  add(report.unresolved_ids, false, null);
  add(report.empty_patch_ids, false, "empty patch");
  add(report.resolved_ids, true, null);
  return [...rows.values()].sort((a, b) => (a.task < b.task ? -1 : 1));
}
