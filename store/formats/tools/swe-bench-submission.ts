// A submission to SWE-bench's leaderboard has results/results.json, logs/TASK/report.json and trajs/. Any may be absent.
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import type { TrialRow } from "../../../analysis/rows.js";
import { isObject } from "../../../lib/is-object.js";
import { isWithin } from "../../../lib/paths.js";
import { plural } from "../../../lib/text/wording.js";
import { checked } from "../files/json.js";
import type { OutcomesFormat } from "../format.js";
import { blankDetails, blankRow, type Trial, UNKNOWN_MODEL } from "../results.js";
import { type FileTrial, NO_LABEL, type OutcomeFile } from "../tables/outcomes.js";

const optionalIds = z.array(z.string()).optional();
const listsSchema = z.object({
  resolved: z.array(z.string()),
  unresolved: optionalIds,
  generated: optionalIds,
  no_generation: optionalIds,
  no_logs: optionalIds,
  install_fail: optionalIds,
  reset_failed: optionalIds,
});
const taskReportSchema = z.object({ resolved: z.boolean(), infra_failure: z.boolean().nullish() });

/** What a file says of its run, and where that run lies. */
type Part = Pick<OutcomeFile, "folder" | "name" | "trials" | "partial"> & { model?: string };

export const sweBenchSubmission: OutcomesFormat = {
  name: "swe-bench",
  title: "SWE-bench submissions",
  holds: "outcomes",
  sideFiles: /(^|[\\/])resolved_by_(repo|time)\.json$/,
  async recognises({ json }) {
    const value = await json();
    return hasIdLists(value) || isTaskReport(value) || keyedTaskReport(value) !== undefined;
  },
  async read({ file, json }, { options }) {
    const value = await json();
    const { model, ...part } = hasIdLists(value) ? readIdLists(value, file.path) : readTaskReport(value, file.path);
    return { ...part, defaults: { harness: options.harness, model: options.model ?? model ?? UNKNOWN_MODEL } };
  },
};

function hasIdLists(value: unknown): boolean {
  return isObject(value) && Array.isArray(value.resolved) && value.resolved.every((id) => typeof id === "string");
}

function isTaskReport(value: unknown): boolean {
  return isObject(value) && "resolved" in value && "patch_exists" in value && !("instance_id" in value);
}

function keyedTaskReport(value: unknown): [task: string, report: unknown] | undefined {
  const entries = Object.entries(isObject(value) ? value : {});
  return entries.length === 1 ? entries.find(([, report]) => isTaskReport(report)) : undefined;
}

function trialOf(task: string, passed: boolean | null, error: string | null = null): Trial {
  return { row: { ...blankRow(task, NO_LABEL, NO_LABEL), passed, error }, details: async () => blankDetails() };
}

const nameOf = (folder: string): string => basename(resolve(folder));

function readIdLists(value: unknown, path: string): Part {
  const lists = checked(listsSchema, value, path, "the results of a SWE-bench submission");
  const trials = new Map<string, Trial>();
  const add = (tasks: string[] | undefined, passed: boolean | null, error?: string): void => {
    for (const task of tasks ?? []) trials.set(task, trialOf(task, passed, error));
  };
  // A task can be in several lists, and the later one here decides.
  add(lists.generated, false);
  add(lists.unresolved, false);
  for (const list of ["no_logs", "install_fail", "reset_failed"] as const) add(lists[list], null, `SWE-bench: ${list}`);
  add(lists.no_generation, false, "empty patch");
  add(lists.resolved, true);
  const stem = basename(path).replace(/\.json(\.gz)?$/i, "");
  const isInSubmission = stem === "results" && nameOf(dirname(path)) === "results";
  const folder = isInSubmission ? join(dirname(path), "..") : dirname(path);
  return {
    folder,
    name: isInSubmission ? nameOf(folder) : stem,
    trials: [...trials.values()],
    partial: (lists.generated ?? lists.unresolved) ? undefined : "no-failures",
  };
}

function readTaskReport(value: unknown, path: string): Part {
  const [task, content] = keyedTaskReport(value) ?? [nameOf(dirname(path)), value];
  const report = checked(taskReportSchema, content, path, "a SWE-bench report of one task");
  const isBroken = report.infra_failure && !report.resolved;
  const trial = isBroken ? trialOf(task, null, "SWE-bench infrastructure failure") : trialOf(task, report.resolved);
  const part = { trials: [trial], partial: "one-task" as const };
  const logs = nameOf(dirname(path)) === task ? join(dirname(path), "..") : dirname(path);
  // SWE-bench's own evaluation writes logs/run_evaluation/RUN/MODEL/TASK/report.json.
  if (nameOf(join(logs, "../..")) === "run_evaluation") {
    const model = nameOf(logs).replaceAll("__", "/");
    return { ...part, folder: join(logs, "../../../.."), name: nameOf(join(logs, "..")), model };
  }
  const folder = nameOf(logs) === "logs" ? join(logs, "..") : logs;
  return { ...part, folder, name: nameOf(folder) };
}

const rowsByTask = (files: OutcomeFile[]): Map<string, TrialRow> =>
  new Map(files.flatMap(({ trials }) => trials.map(({ row }): [string, TrialRow] => [row.task, row])));

/** Whether a file in the same place has all of these outcomes, as a run's summary has those of its tasks' reports. */
function repeatsOutcomes(whole: OutcomeFile, part: OutcomeFile): boolean {
  if (!isWithin(whole.path, part.folder)) return false;
  // The summary MODEL.RUN.json of another run can have the same outcomes by chance.
  if (
    basename(whole.path).endsWith(`.${whole.name}.json`) &&
    whole.name !== part.name &&
    part.defaults.model !== UNKNOWN_MODEL
  )
    return false;
  const rows = rowsByTask([whole]);
  return part.trials.every(
    ({ row }) => rows.has(row.task) && (rows.get(row.task)?.passed ?? row.passed) === row.passed,
  );
}

/** Joins the files of one run. The lists decide, since the leaderboard grades the logs again to make them. */
function joinParts(parts: [OutcomeFile, ...OutcomeFile[]], trajectories: FileTrial[], warnings: string[]): OutcomeFile {
  const lists = parts.find(({ partial }) => partial !== "one-task");
  const reported = rowsByTask(parts.filter((part) => part !== lists));
  const listed = rowsByTask(lists ? [lists] : []);
  const rows = new Map([...reported, ...listed]);
  if (lists?.partial === "no-failures") {
    const traced = trajectories.filter(({ path }) => isWithin(path, lists.folder)).map(({ row }) => row.task);
    const attempted = new Set([...reported.keys(), ...traced]);
    for (const task of attempted) if (!listed.has(task)) rows.set(task, trialOf(task, false).row);
    const passes = [...listed.values()].filter(({ passed }) => passed);
    // Passes with no log or trajectory show that failures are missing too. Counting them would raise the pass rate.
    if (attempted.size === 0 || passes.some(({ task }) => !attempted.has(task))) {
      for (const task of listed.keys()) if (!attempted.has(task)) rows.delete(task);
      warnings.push(
        `${lists.path} lists ${plural(passes.length, "resolved task")} but not the unresolved ones, so it gives ` +
          `outcomes only to tasks that have a log or a trajectory, of which there are ${attempted.size}. Import the ` +
          'whole submission with its logs/ or trajs/, or add a list "generated" with the id of every task.',
      );
    }
  }
  const sorted = [...rows.values()].sort((a, b) => (a.task < b.task ? -1 : 1));
  return { ...(lists ?? parts[0]), trials: sorted.map(({ task, passed, error }) => trialOf(task, passed, error)) };
}

/** Makes one file of outcomes of each submission's files, so that no trial counts twice. Other files are kept. */
export function joinSubmissions(files: OutcomeFile[], trajectories: FileTrial[], warnings: string[]): OutcomeFile[] {
  const runs = new Map<string, [OutcomeFile, ...OutcomeFile[]]>();
  const whole = files.filter(({ partial }) => !partial);
  const keyOf = ({ folder, name, defaults }: OutcomeFile): string => JSON.stringify([folder, name, defaults.model]);
  for (const file of files.filter(({ partial }) => partial)) {
    const parts = runs.get(keyOf(file));
    if (parts) parts.push(file);
    else runs.set(keyOf(file), [file]);
  }
  const joined = [...runs]
    .filter(([key]) => !whole.some((file) => keyOf(file) === key))
    .map(([, parts]) => joinParts(parts, trajectories, warnings));
  return [...whole, ...joined.filter((run) => !whole.some((file) => repeatsOutcomes(file, run)))];
}
