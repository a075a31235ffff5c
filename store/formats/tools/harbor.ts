import { basename, dirname, join, resolve } from "node:path";
import type { TrialRow } from "../../../analysis/rows.js";
import { ctrfSchema } from "../../../benchmark/grading/reward.js";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import { groupBy } from "../../../lib/collections.js";
import { NO_EXTRA, passedBy } from "../../columns.js";
import { agentSetup, statedVersion } from "../agent-setup.js";
import { readAtif } from "../atif/read.js";
import { checked, orWarn, readJson } from "../files/json.js";
import { type Files, findFile, type SourceFile } from "../files/source-file.js";
import type { FolderFormat, ReadContext } from "../format.js";
import {
  blankRow,
  extraOf,
  isPooledByName,
  listSome,
  type ReadOptions,
  type Trial,
  UNKNOWN_MODEL,
  withFallback,
} from "../results.js";
import { isoTime, secondsBetween } from "../tables/times.js";
import { summariseEvents } from "../trajectory.js";
import {
  type HarborResult,
  invalidatingException,
  isHarborJob,
  isHarborTrial,
  isRewardValid,
  resultSchema,
  type Spending,
  settingsOf,
} from "./harbor-result.js";
import { discardedScores, markUngraded } from "./infrastructure-errors.js";

interface HarborTrial extends Trial {
  startedAt: string;
  /** The path of the job's folder. */
  job: string;
  version: string | null;
  settings: object;
}

const STOP_REASONS = new Map([
  ["AgentTimeoutError", "time_limit"],
  ["ContextLengthExceededError", "context_overflow"],
  ["ContextWindowExceededError", "context_overflow"],
]);

export const harbor: FolderFormat = {
  name: "harbor",
  title: "Harbor jobs",
  holds: "folder",
  async recognises({ file, json }) {
    const value = await json();
    return isHarborResultFile(file) && (isHarborTrial(value) || isHarborJob(value));
  },
  folderOf: async ({ file }) => dirname(file.path),
  read: readHarbor,
};

function isHarborResultFile(file: SourceFile): boolean {
  return /^result\.json(\.gz)?$/i.test(basename(file.path));
}

/** Trials come in the order in which they started, which numbers their repeats. */
async function readHarbor({ files, options, warnings }: ReadContext): Promise<Trial[]> {
  const found = new Map<string, HarborTrial>();
  const discarded: TrialRow[] = [];
  const copies: string[] = [];
  for (const file of [...files.values()].filter(isHarborResultFile)) {
    const result = await orWarn(warnings, async () => {
      const value = await readJson(file);
      // A job has a result.json of its own, and other tools use the name too.
      return isHarborTrial(value) ? checked(resultSchema, value, file.path, "a Harbor trial") : null;
    });
    if (!result) continue;
    const folder = dirname(file.path);
    const job = resolve(folder, "..");
    const row = rowOf(result, basename(job), options);
    const version = statedVersion(result.agent_info?.version);
    const settings = settingsOf(result);
    const id = result.trial_name;
    const startedAt = isoTime(result.started_at);
    const key = JSON.stringify([id, startedAt, row.harness, row.model, agentSetup(version, settings).hash]);
    if (found.has(key)) {
      copies.push(file.path);
      continue;
    }
    if (row.passed !== null && !isRewardValid(result)) {
      markUngraded(row);
      // The other rewards are no more valid than the main one.
      row.extra = NO_EXTRA;
      row.error = invalidatingException(result) ?? row.error ?? "invalid reward";
      discarded.push(row);
    }
    const trajectory = findFile(files, join(folder, "agent", "trajectory.json"));
    const events = async (into: string[]): Promise<TrajectoryEvent[] | null> =>
      (trajectory && (await orWarn(into, async () => (await readAtif(trajectory, files, into)).events))) ?? null;
    const seen = await events(warnings);
    if (seen) Object.assign(row, withFallback(row, summariseEvents(seen)));
    const ctrf = findFile(files, join(folder, "verifier", "ctrf.json"));
    const details: Trial["details"] = async () => {
      const tests = ctrf && ctrfSchema.safeParse(await orWarn([], () => readJson(ctrf))).data?.results.summary;
      const counts = { testsPassed: tests?.passed ?? null, testsFailed: tests?.failed ?? null };
      return { id, startedAt, ...counts, events: (await events([])) ?? [] };
    };
    found.set(key, { row, details, startedAt: startedAt ?? "", job, version, settings });
  }
  const trials = [...found.values()].sort(
    (a, b) => Number(a.startedAt > b.startedAt) - Number(a.startedAt < b.startedAt),
  );
  const rows = trials.map(({ row }) => row);
  dropOrganisations(rows);
  if (trials.length > 0) warnings.push(...unreadFiles(files, trials));
  if (copies.length > 0) warnings.push(`Skipped as copies of other trials: ${listSome(copies)}.`);
  const changed = withSeveral(rows.flatMap(({ task, taskHash }) => (taskHash ? [[task, taskHash]] : [])));
  if (changed.length > 0) {
    warnings.push(`Tasks ran in more than one version, and are paired by name all the same: ${listSome(changed)}.`);
  }
  warnings.push(...discardedScores(discarded));
  if (!isPooledByName(options)) addSetups(trials);
  return trials;
}

/** Harbor learns an agent's version by installing it. A trial that failed before then stays in its job's arm. */
function addSetups(trials: HarborTrial[]): void {
  const ofOneAgent = groupBy(trials, ({ job, settings }) => JSON.stringify([job, settings]));
  for (const group of ofOneAgent.values()) {
    const known = group.find(({ version }) => version !== null)?.version;
    for (const trial of group) trial.setup = agentSetup(trial.version ?? known, trial.settings);
  }
}

/** Names what lies neither in a finished trial's folder nor directly in a job's: unfinished trials, and other results. */
function unreadFiles(files: Files, trials: HarborTrial[]): string[] {
  const jobs = new Set(trials.map(({ job }) => job));
  const finished = new Set([...files.values()].filter(isHarborResultFile).map(({ path }) => resolve(dirname(path))));
  const isInTrial = (folder: string): boolean =>
    dirname(folder) !== folder && ((finished.has(folder) && jobs.has(dirname(folder))) || isInTrial(dirname(folder)));
  const unread = [...files.keys()].filter((path) => {
    const folder = resolve(dirname(path));
    const isJobFile = jobs.has(folder) && /\.json(\.gz)?$/.test(path) && !/\.traj\./.test(path);
    return !isJobFile && !isInTrial(folder);
  });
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
  const total = (key: keyof Spending): number => spent.reduce((sum, s) => sum + (s?.[key] ?? 0), 0);
  const worked = result.agent_execution ?? result;
  return {
    ...blankRow(result.task_name, harness, model ?? UNKNOWN_MODEL),
    passed: passedBy(reward),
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
  const prefixed = rows.filter(({ task }) => task.includes("/"));
  const clashing = new Set(withSeveral(prefixed.map(({ task }) => [bare(task), task])));
  for (const row of rows) if (!clashing.has(bare(row.task))) row.task = bare(row.task);
}

/** The keys that come with more than one value. */
function withSeveral(pairs: [string, string][]): string[] {
  const last = new Map(pairs);
  return [...new Set(pairs.filter(([key, value]) => last.get(key) !== value).map(([key]) => key))];
}
