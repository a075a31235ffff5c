import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import type { TrialRow } from "../../../analysis/rows.js";
import { hashJson } from "../../../lib/hash.js";
import { isObject } from "../../../lib/is-object.js";
import { agentSetup, statedVersion, withoutSettings } from "../agent-setup.js";
import { checked, readJson } from "../files/json.js";
import { type Files, findFile, type SourceFile } from "../files/source-file.js";
import type { TrialsFormat } from "../format.js";
import { blankRow, isPooledByName, type ReadOptions, type Trial, UNKNOWN_MODEL } from "../results.js";
import { isoTime, secondsBetween } from "../tables/times.js";

const text = z.string().nullish();
const count = z.number().nullish();
const trialSchema = z.object({
  id: text,
  trial_name: z.string(),
  task_id: z.string().min(1),
  is_resolved: z.boolean().nullish(),
  failure_mode: text,
  parser_results: z.record(z.string(), z.string()).nullish(),
  total_input_tokens: count,
  total_output_tokens: count,
  trial_started_at: text,
  agent_started_at: text,
  agent_ended_at: text,
});
type TrialResult = z.infer<typeof trialSchema>;
const runSchema = z.object({ results: z.array(trialSchema) });
const metadataSchema = z.object({
  agent_name: text,
  model_name: text,
  commit_hash: text,
  agent_kwargs: z.unknown().optional(),
});
const lockSchema = z.object({
  agent: z.object({ name: text, import_path: text, model_name: text, extra_kwargs: z.unknown().optional() }).nullish(),
  run_config: z.object({ global_timeout_multiplier: count, global_agent_timeout_sec: count }).nullish(),
});

/** The failure modes that the agent owns, with our word for each. */
const STOP_REASONS = new Map([
  ["agent_timeout", "time_limit"],
  ["context_length_exceeded", "context_overflow"],
  ["output_length_exceeded", "output_length_exceeded"],
  ["fatal_llm_parse_error", "protocol_errors"],
]);
/** The tests still run after these, on work that was never done. An endpoint's outage is an unknown agent error. */
const CUT_SHORT = ["agent_installation_failed", "unknown_agent_error"];
const NO_FAILURE = ["unset", "none"];
/** A run's own files, and whatever the agent logged in a trial's folder, TASK.1-of-5.RUN. */
const NO_RESULTS =
  /(?:^|[\\/])(?:tb\.lock|run_metadata\.json)$|\.\d+-of-\d+\.[^\\/]*[\\/](?:agent-logs|sessions|panes)[\\/]/;

interface TerminalBenchTrial extends Trial {
  id: string;
  /** It comes from a run's list of trials, and not from the trial's own file. */
  isListed: boolean;
}

function isTrial(value: unknown): boolean {
  return isObject(value) && ["trial_name", "task_id", "is_resolved", "failure_mode"].every((key) => key in value);
}

export const terminalBench: TrialsFormat<TerminalBenchTrial> = {
  name: "terminal-bench",
  title: "Terminal-Bench runs",
  holds: "trials",
  fileNames: /(^|[\\/])tb\.lock$/i,
  sideFiles: NO_RESULTS,
  // A run's results.json, or one trial's.
  async recognises({ json }) {
    const value = await json();
    return isTrial(value) || (isObject(value) && Array.isArray(value.results) && isTrial(value.results[0]));
  },
  folderOf: async ({ file, json }) => runFolder(file.path, await json()),
  read: async ({ file, json }, { files, options }) => readTrials(file, await json(), files, options),
  distinct: distinctTrials,
};

/** A trial's own file lies in RUN/TASK/TRIAL. */
function runFolder(path: string, value: unknown): string {
  return isTrial(value) ? join(dirname(path), "..", "..") : dirname(path);
}

async function readTrials(
  file: SourceFile,
  value: unknown,
  files: Files,
  options: ReadOptions,
): Promise<TerminalBenchTrial[]> {
  const isListed = !isTrial(value);
  const results = isListed
    ? checked(runSchema, value, file.path, "a Terminal-Bench run").results
    : [checked(trialSchema, value, file.path, "a Terminal-Bench trial")];
  const folder = runFolder(file.path, value);
  const stem = basename(file.path).replace(/\.json(\.gz)?$/i, "");
  const job = stem === "results" ? basename(resolve(folder)) : stem;
  const { name, model, commit, settings } = await agentOf(folder, files);
  // An agent that chooses its own model may have run on another one in each run.
  const hidesModel = Boolean(name) && !model && options.model === undefined;
  const setup = agentSetup(hidesModel ? job : commit, { ...settings, commit });
  const harness = options.columns?.harness === "job" ? job : name || (options.harness ?? job);
  return results.map((result) => {
    // Early releases record no id or time, and give the trials of every run the same names.
    const id = `${result.trial_name} ${hashJson(result.id ?? result.trial_started_at ?? job)}`;
    const statuses = result.parser_results && Object.values(result.parser_results);
    const tests = (status: string): number | null => statuses?.filter((one) => one === status).length ?? null;
    const startedAt = isoTime(result.trial_started_at);
    const details = { id, startedAt, testsPassed: tests("passed"), testsFailed: tests("failed"), events: [] };
    return {
      id,
      isListed,
      row: rowOf(result, harness, model || (options.model ?? UNKNOWN_MODEL)),
      setup: isPooledByName(options) ? undefined : setup,
      details: async () => details,
    };
  });
}

/** The results name no agent. Two files beside them do. */
async function agentOf(
  folder: string,
  files: Files,
): Promise<{ name?: string | null; model?: string | null; commit: string | null; settings: object }> {
  const read = async <Schema extends z.ZodType>(
    name: string,
    schema: Schema,
  ): Promise<z.output<Schema> | undefined> => {
    const file = findFile(files, join(folder, name));
    return file && checked(schema, await readJson(file), file.path, `Terminal-Bench's ${name}`);
  };
  const metadata = await read("run_metadata.json", metadataSchema);
  const { agent, run_config: limits } = (await read("tb.lock", lockSchema)) ?? {};
  const settings = {
    name: metadata?.agent_name ?? agent?.name,
    importPath: agent?.import_path,
    kwargs: withoutSettings(agent?.extra_kwargs ?? metadata?.agent_kwargs, ["model_name", "no_rebuild"]),
    timeFactor: limits?.global_timeout_multiplier ?? 1,
    seconds: limits?.global_agent_timeout_sec,
  };
  // No version is recorded, but the commit of the working directory is, and that is often the agent's repository.
  const commit = statedVersion(metadata?.commit_hash)?.slice(0, 7) ?? null;
  return { name: settings.name, model: metadata?.model_name ?? agent?.model_name, commit, settings };
}

function outcomeOf({ is_resolved: resolved, failure_mode: mode }: TrialResult): boolean | null {
  if (resolved) return true;
  if (CUT_SHORT.includes(mode ?? "")) return null;
  return resolved ?? (STOP_REASONS.has(mode ?? "") ? false : null);
}

function rowOf(result: TrialResult, harness: string, model: string): TrialRow {
  const passed = outcomeOf(result);
  const mode = result.failure_mode && !NO_FAILURE.includes(result.failure_mode) ? result.failure_mode : null;
  return {
    ...blankRow(result.task_id, harness, model),
    passed,
    // Agents that count nothing report 0.
    tokens: (result.total_input_tokens ?? 0) + (result.total_output_tokens ?? 0) || null,
    seconds: secondsBetween(result.agent_started_at, result.agent_ended_at),
    error: mode ?? (passed === null ? "no outcome" : null),
    stopReason: STOP_REASONS.get(mode ?? "") ?? null,
  };
}

/** A run's folder holds each trial twice: in the run's list, and in a file of its own. */
function distinctTrials(trials: TerminalBenchTrial[], warnings: string[]): Trial[] {
  const listed = new Set(trials.filter((trial) => trial.isListed).map((trial) => trial.id));
  const distinct = new Map<string, Trial>();
  for (const trial of trials) {
    const { id, isListed, row, setup } = trial;
    if (isListed || !listed.has(id)) distinct.set(JSON.stringify([id, row, setup]), trial);
  }
  const ungraded = [...distinct.values()].filter(({ row }) => row.passed === null);
  if (ungraded.length > 0) {
    const causes = [...new Set(ungraded.map(({ row }) => row.error))].join(", ");
    warnings.push(
      `Ungraded: ${ungraded.length} of ${distinct.size} trials (${causes}). ` +
        "Terminal-Bench's own accuracy counts them as failures.",
    );
  }
  return [...distinct.values()];
}
