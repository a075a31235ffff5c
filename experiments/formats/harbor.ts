import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import type { TrialRow } from "../../analysis/rows.js";
import { ctrfSchema } from "../../benchmark/reward.js";
import type { TrajectoryEvent } from "../../harness/events.js";
import { isObject } from "../../harness/is-object.js";
import { readAtif } from "./atif-read.js";
import { checked, orWarn, readJson } from "./json.js";
import { blankRow, extraOf, listSome, type ReadOptions, type Trial, UNKNOWN_MODEL, withFallback } from "./results.js";
import { type Files, findFile, type SourceFile } from "./source-file.js";
import { isoTime, secondsBetween } from "./times.js";
import { factsOf } from "./trajectory.js";

const text = z.string().nullish();
const count = z.number().nullish();
const span = z.object({ started_at: text, finished_at: text });
const spending = z.object({ n_input_tokens: count, n_output_tokens: count, cost_usd: count });
const resultSchema = span.extend({
  trial_name: z.string(),
  task_name: z.string().min(1),
  task_checksum: text,
  config: z
    .object({ agent: z.object({ name: text, model_name: text, kwargs: z.unknown().optional() }).nullish() })
    .nullish(),
  agent_info: z.object({ name: text, version: text, model_info: z.object({ name: text }).nullish() }).nullish(),
  agent_result: spending.nullish(),
  agent_execution: span.nullish(),
  step_results: z.array(z.object({ agent_result: spending.nullish() })).nullish(),
  verifier_result: z.object({ rewards: z.record(z.string(), z.number().nullable()).nullish() }).nullish(),
  exception_info: z.object({ exception_type: text }).nullish(),
});
type HarborResult = z.infer<typeof resultSchema>;

const STOP_REASONS = new Map([
  ["AgentTimeoutError", "time_limit"],
  ["ContextLengthExceededError", "context_overflow"],
  ["ContextWindowExceededError", "context_overflow"],
]);

export function isHarborResultFile(file: SourceFile): boolean {
  return /^result\.json(\.gz)?$/i.test(basename(file.path));
}

/** Trials come in the order in which they started, which numbers their repeats. */
export async function readHarbor(files: Files, options: ReadOptions, warnings: string[]): Promise<Trial[]> {
  const found = new Map<string, Trial & { startedAt: string; setup: string }>();
  const copies: string[] = [];
  for (const file of [...files.values()].filter(isHarborResultFile)) {
    const result = await orWarn(warnings, async () => {
      const value = await readJson(file);
      // A job has a result.json of its own.
      const isJob = isObject(value) && !("trial_name" in value) && !("task_name" in value);
      return isJob ? null : checked(resultSchema, value, file.path, "a Harbor trial");
    });
    if (!result) continue;
    const folder = dirname(file.path);
    const row = rowOf(result, basename(resolve(folder, "..")), options);
    const id = result.trial_name;
    const startedAt = isoTime(result.started_at);
    const key = JSON.stringify([id, startedAt, row.harness, row.model]);
    if (found.has(key)) {
      copies.push(file.path);
      continue;
    }
    const trajectory = findFile(files, join(folder, "agent", "trajectory.json"));
    const events = async (into: string[]): Promise<TrajectoryEvent[] | null> =>
      (trajectory && (await orWarn(into, async () => (await readAtif(trajectory, files, into)).events))) ?? null;
    const seen = await events(warnings);
    if (seen) Object.assign(row, withFallback(row, factsOf(seen)));
    const ctrf = findFile(files, join(folder, "verifier", "ctrf.json"));
    const details: Trial["details"] = async () => {
      const tests = ctrf && ctrfSchema.safeParse(await orWarn([], () => readJson(ctrf))).data?.results.summary;
      const counts = { testsPassed: tests?.passed ?? null, testsFailed: tests?.failed ?? null };
      return { id, startedAt, ...counts, events: (await events([])) ?? [] };
    };
    const setup = JSON.stringify([result.agent_info?.version, result.config?.agent?.kwargs ?? {}]);
    found.set(key, { row, details, startedAt: startedAt ?? "", setup });
  }
  const trials = [...found.values()].sort(
    (a, b) => Number(a.startedAt > b.startedAt) - Number(a.startedAt < b.startedAt),
  );
  const rows = trials.map(({ row }) => row);
  dropOrganisations(rows);
  if (trials.length > 0) warnings.push(...unreadTrajectories(files));
  if (copies.length > 0) warnings.push(`Skipped as copies of other trials: ${listSome(copies)}.`);
  const changed = withSeveral(rows.flatMap(({ task, taskHash }) => (taskHash ? [[task, taskHash]] : [])));
  if (changed.length > 0) {
    warnings.push(`Tasks ran in more than one version, and are paired by name all the same: ${listSome(changed)}.`);
  }
  for (const arm of withSeveral(trials.map(({ row, setup }) => [`${row.harness} on ${row.model}`, setup]))) {
    warnings.push(`${arm} pools several agent versions or settings. To tell jobs apart, add --column harness=job.`);
  }
  return trials;
}

function unreadTrajectories(files: Files): string[] {
  const unread = [...files.keys()].filter(
    (path) =>
      /(\.eval|\.traj\.json|agent[\\/]trajectory\.json)(\.gz)?$/.test(path) &&
      !["..", "../../.."].some((up) => findFile(files, join(dirname(path), up, "result.json"))),
  );
  return unread.length === 0 ? [] : [`Skipped, as part of no finished Harbor trial: ${listSome(unread)}.`];
}

function rowOf(result: HarborResult, job: string, options: ReadOptions): TrialRow {
  const agent = result.config?.agent;
  const named = result.agent_info?.name || agent?.name || options.harness;
  const harness = options.columns?.harness === "job" ? job : (named ?? job);
  const model = result.agent_info?.model_info?.name || agent?.model_name?.replace(/^[^/]*\//, "") || options.model;
  const rewards = new Map(Object.entries(result.verifier_result?.rewards ?? {}));
  const main = options.columns?.reward ?? (rewards.size === 1 ? [...rewards.keys()].join() : "reward");
  const reward = rewards.get(main) ?? null;
  const exception = result.exception_info?.exception_type ?? null;
  const unchosen = rewards.size > 0 && !rewards.has(main);
  const lack = unchosen ? `no reward "${main}": choose with --column reward=${[...rewards.keys()][0]}` : "no reward";
  const spent = result.agent_result ? [result.agent_result] : (result.step_results ?? []).map((s) => s.agent_result);
  // Agents that count nothing report 0.
  const total = (key: keyof z.infer<typeof spending>): number => spent.reduce((sum, s) => sum + (s?.[key] ?? 0), 0);
  const worked = result.agent_execution ?? result;
  return {
    ...blankRow(result.task_name, harness, model ?? UNKNOWN_MODEL),
    passed: reward === null ? null : reward >= 1,
    reward,
    tokens: total("n_input_tokens") + total("n_output_tokens") || null,
    costUsd: total("cost_usd") || null,
    seconds: secondsBetween(worked.started_at, worked.finished_at),
    error: exception ?? (reward === null ? lack : null),
    stopReason: STOP_REASONS.get(exception ?? "") ?? null,
    taskHash: result.task_checksum ?? null,
    extra: extraOf([...rewards].filter(([name, value]) => name !== main && value !== null)),
  };
}

/** Only some jobs write `org/task`. The prefix stays where it is all that tells two tasks apart. */
function dropOrganisations(rows: TrialRow[]): void {
  const bare = (task: string): string => task.replace(/^[\w.-]+\/(?=.)/, "");
  const clashing = new Set(withSeveral(rows.flatMap(({ task }) => (task.includes("/") ? [[bare(task), task]] : []))));
  for (const row of rows) if (!clashing.has(bare(row.task))) row.task = bare(row.task);
}

/** The keys that come with more than one value. */
function withSeveral(pairs: [string, string][]): string[] {
  const last = new Map(pairs);
  return [...new Set(pairs.filter(([key, value]) => last.get(key) !== value).map(([key]) => key))];
}
