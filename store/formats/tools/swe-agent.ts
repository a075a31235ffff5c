import { basename } from "node:path";
import { z } from "zod";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import { textParts } from "../../../harness/loop/messages.js";
import { isObject } from "../../../lib/is-object.js";
import { type AgentSetup, agentSetup, withoutSettings } from "../agent-setup.js";
import { checked, parseJson } from "../files/json.js";
import type { TrajectoryFormat } from "../format.js";
import { blankDetails, blankRow, UNKNOWN_MODEL } from "../results.js";
import {
  contentSchema,
  finishEvent,
  messageEvent,
  partsOf,
  replyEvent,
  resultOf,
  summariseEvents,
  toolEvent,
} from "../trajectory.js";

const text = z.string().nullish();
const count = z.number().nullish();
const stepSchema = z.object({ action: text, observation: text, response: text, thought: text, execution_time: count });
type Step = z.infer<typeof stepSchema>;
const messageSchema = z.object({
  role: z.string(),
  content: contentSchema,
  action: text,
  is_demo: z.boolean().nullish(),
});
type Message = z.infer<typeof messageSchema>;
const fileSchema = z.object({
  trajectory: z.array(stepSchema).optional(),
  history: z.array(messageSchema).default([]),
  replay_config: z.unknown().optional(),
  info: z
    .object({
      exit_status: text,
      swe_agent_version: text,
      model_stats: z.object({ instance_cost: count, tokens_sent: count, tokens_received: count }).nullish(),
    })
    .nullish(),
});
const configSchema = z.object({ agent: z.looseObject({ model: z.looseObject({ name: text }).nullish() }) });

const STOP_REASONS = new Map([
  ["submitted", "done"],
  ["exit_cost", "cost_limit"],
  ["exit_context", "context_overflow"],
  ["exit_format", "protocol_errors"],
  ["exit_total_execution_time", "time_limit"],
]);
/** SWE-agent ends with `exit_api` on this exception, when the endpoint has failed every retry. */
const ENDPOINT_ERROR = "RetryError";

export const sweAgent: TrajectoryFormat = {
  name: "swe-agent",
  title: "SWE-agent trajectories",
  holds: "trajectory",
  fileNames: /\.traj$/i,
  async recognises({ file, json }) {
    const value = await json();
    if (!isObject(value)) return false;
    if (Array.isArray(value.history) && /\.traj(\.gz)?$/i.test(file.path)) return true;
    return Array.isArray(value.trajectory) && isObject(value.info) && "environment" in value;
  },
  async read({ file, json }, { options }) {
    const { trajectory, history, replay_config, info } = checked(
      fileSchema,
      await json(),
      file.path,
      "a SWE-agent trajectory",
    );
    const messages = history.filter(({ is_demo }) => !is_demo);
    const events = [...promptEvents(messages), ...(trajectory ?? stepsIn(messages)).flatMap(stepEvents)];
    // "submitted (exit_cost)" means that SWE-agent submitted the unfinished work itself, when that limit was reached.
    const status = info?.exit_status?.replace(/^submitted \((.+)\)$/, "$1");
    if (status) events.push(finishEvent(STOP_REASONS.get(status) ?? status, status === "submitted"));

    const config = typeof replay_config === "string" ? parseJson(replay_config, file.path) : replay_config;
    const agent = configSchema.safeParse(config).data?.agent;
    const task = basename(file.path).replace(/(\.traj)?(\.json)?(\.gz)?$/i, "");
    const stats = info?.model_stats;
    const row = {
      ...blankRow(task, options.harness ?? "swe-agent", agent?.model?.name || options.model || UNKNOWN_MODEL),
      ...summariseEvents(events),
      tokens: (stats?.tokens_sent ?? 0) + (stats?.tokens_received ?? 0) || null,
      costUsd: stats?.instance_cost || null,
      error: status === "exit_api" ? ENDPOINT_ERROR : null,
    };
    return { ...blankDetails(), row, setup: agent && setupOf(info?.swe_agent_version, agent), events };
  },
};

function setupOf(version: string | null | undefined, agent: z.infer<typeof configSchema>["agent"]): AgentSetup {
  // A batch run gives each agent the name of its task.
  return agentSetup(version, { ...withoutSettings(agent, ["name"]), model: withoutSettings(agent.model, ["name"]) });
}

function promptEvents(messages: Message[]): TrajectoryEvent[] {
  const firstReply = messages.findIndex(({ role }) => role === "assistant");
  return messages
    .slice(0, firstReply < 0 ? undefined : firstReply)
    .map(({ role, content }) => messageEvent(role === "system" ? role : "user", partsOf(content)));
}

/** A demonstration has only the messages. */
function stepsIn(messages: Message[]): Step[] {
  const textOf = (message: Message | undefined): string => resultOf(partsOf(message?.content)).text;
  return messages
    .map((message, index) => ({ message, next: messages[index + 1] }))
    .filter(({ message }) => message.role === "assistant")
    .map(({ message, next }) => ({ action: message.action, response: textOf(message), observation: textOf(next) }));
}

/** Every tool of SWE-agent is a command in its shell, whether or not the model called it as a function. */
function stepEvents(
  { action, observation, response, thought, execution_time }: Step,
  index: number,
): TrajectoryEvent[] {
  const said = textParts(response || thought || "");
  const command = action?.trim();
  if (!command) return [replyEvent(said, [], {})];
  const call = { id: `call_${index}`, name: "bash", arguments: JSON.stringify({ command }) };
  const durationMs = (execution_time ?? Number.NaN) * 1000;
  return [replyEvent(said, [call], {}), toolEvent(call, { text: observation ?? "" }, durationMs)];
}
