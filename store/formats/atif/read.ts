import { basename, dirname, join, resolve } from "node:path";
import { InputError } from "../../../lib/errors.js";
import { isObject } from "../../../lib/is-object.js";
import { passedBy } from "../../columns.js";
import { agentSetup } from "../agent-setup.js";
import { checked, orWarn, readJson } from "../files/json.js";
import { type Files, findFile, type SourceFile } from "../files/source-file.js";
import type { TrajectoryFormat } from "../format.js";
import { blankDetails, blankRow, type ReadOptions, UNKNOWN_MODEL } from "../results.js";
import { isoTime, secondsBetween } from "../tables/times.js";
import { summariseEvents, type Trajectory } from "../trajectory.js";
import { restoreTrajectory } from "./restore.js";
import { type Atif, atifSchema, OURS } from "./schema.js";
import { eventsOfSteps } from "./steps.js";

export const atif: TrajectoryFormat = {
  name: "atif",
  title: "ATIF trajectories",
  holds: "trajectory",
  async recognises({ file, syntax, start, json }) {
    if (syntax !== "delimited") refuseNewerAtif(start.split("\n", 1).join(), file.path);
    const value = await json();
    return isObject(value) && /^ATIF/i.test(String(value.schema_version));
  },
  read: async ({ file, json }, { files, warnings, options }) => readAtif(file, files, warnings, options, await json()),
};

/** Takes the start of a file's text, because version 2 is JSON Lines and would fail as JSON. */
function refuseNewerAtif(start: string, path: string): void {
  const version = /"schema_version"\s*:\s*"ATIF-v?(?!1\.)(\d[^"]*)"/i.exec(start)?.[1];
  if (version)
    throw new InputError(`${path} is ATIF ${version}. We read 1.0 to 1.8: have the agent write one of those.`);
}

function parseAtif(value: unknown, path: string): Atif {
  if (isObject(value)) refuseNewerAtif(JSON.stringify({ schema_version: value.schema_version }), path);
  return checked(atifSchema, value, path, "an ATIF trajectory");
}

/** `parts` are the other files that belong to this trial: its continuations, and its subagents' trajectories. */
export async function readAtif(
  file: SourceFile,
  files: Files,
  warnings: string[],
  options: ReadOptions = {},
  value?: unknown,
): Promise<Trajectory & { parts: string[] }> {
  const root = parseAtif(value ?? (await readJson(file)), file.path);
  const setup = agentSetup(root.agent.version);
  if (root.extra?.[OURS]) return { ...restoreTrajectory(root, file.path), setup, parts: [] };

  const beside = (name: string): SourceFile | undefined => findFile(files, join(dirname(file.path), name));
  const chain = new Map([[file.path, root]]);
  let last = root;
  while (last.continued_trajectory_ref) {
    const next = beside(last.continued_trajectory_ref);
    if (!next) warnings.push(`${file.path} is incomplete: ${last.continued_trajectory_ref} is not beside it.`);
    if (!next || chain.has(next.path)) break;
    const part = await orWarn(warnings, async () => parseAtif(await readJson(next), next.path));
    if (!part) break;
    chain.set(next.path, part);
    last = part;
  }
  const steps = [...chain.values()].flatMap((part) => part.steps).filter((step) => !step.is_copied_context);
  const subagents = steps
    .flatMap((step) => step.observation?.results ?? [])
    .flatMap((result) => result.subagent_trajectory_ref ?? [])
    .flatMap(({ trajectory_path }) => (trajectory_path && beside(trajectory_path)?.path) || []);

  const events = eventsOfSteps(steps);
  const summary = summariseEvents(events);
  // The last file's totals cover the whole chain, and the subagents too.
  const totals = last.final_metrics;
  const times = steps.flatMap((step) => step.timestamp ?? []);
  const stated = last.extra?.reward ?? root.extra?.reward;
  const reward = typeof stated === "number" ? stated : null;
  const model = root.agent.model_name || steps.find((step) => step.model_name)?.model_name || options.model;
  const row = {
    ...blankRow(taskOf(root, file.path), root.agent.name || (options.harness ?? "unknown"), model ?? UNKNOWN_MODEL),
    ...summary,
    passed: passedBy(reward),
    reward,
    tokens:
      Math.max((totals?.total_prompt_tokens ?? 0) + (totals?.total_completion_tokens ?? 0), summary.tokens ?? 0) ||
      null,
    costUsd: Math.max(totals?.total_cost_usd ?? 0, summary.costUsd ?? 0) || null,
    seconds: times.length > 1 ? secondsBetween(times[0], times.at(-1)) : null,
  };
  const parts = [...chain.keys(), ...subagents].filter((path) => path !== file.path);
  return { ...blankDetails(), id: root.session_id ?? null, startedAt: isoTime(times[0]), row, setup, events, parts };
}

/** ATIF has no field for the task. Without one in `extra`, it is the file's name or, failing that, its folder's. */
function taskOf({ extra }: Atif, path: string): string {
  const stated = extra?.task ?? extra?.task_name ?? extra?.task_id ?? extra?.instance_id;
  if (typeof stated === "string" && stated !== "") return stated;
  const stem = basename(path).replace(/(^|\.)(trajectory|traj|atif)?(\.?json)?(\.gz)?$/i, "");
  const folder = resolve(dirname(path));
  return stem || basename(basename(folder) === "agent" ? dirname(folder) : folder);
}
