import { basename } from "node:path";
import { z } from "zod";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import type { ToolCall } from "../../../harness/loop/messages.js";
import type { Usage } from "../../../harness/models/model.js";
import type { ToolResult } from "../../../harness/tools/tool.js";
import { isObject } from "../../../lib/is-object.js";
import { type AgentSetup, agentSetup, withoutSettings } from "../agent-setup.js";
import { checked } from "../files/json.js";
import type { TrajectoryFormat } from "../format.js";
import { blankDetails, blankRow, type ReadOptions, UNKNOWN_MODEL } from "../results.js";
import {
  contentSchema,
  finishEvent,
  messageEvent,
  partsOf,
  replyEvent,
  resultOf,
  summariseEvents,
  type Trajectory,
  toolEvent,
  usageFromPrompt,
  withProcess,
} from "../trajectory.js";

const text = z.string().nullish();
const count = z.number().nullish();
const cached = z.object({ cached_tokens: count }).nullish();
/** Chat Completions and the Responses API name the same counts differently. */
const usageSchema = z.object({
  prompt_tokens: count,
  input_tokens: count,
  completion_tokens: count,
  output_tokens: count,
  prompt_tokens_details: cached,
  input_tokens_details: cached,
  cache_creation_input_tokens: count,
  cost: count.catch(null),
});
const choiceSchema = z.object({
  finish_reason: text,
  message: z.object({ content: contentSchema, reasoning: text, reasoning_content: text }).nullish(),
});
const responseSchema = z.object({ usage: usageSchema.nullish(), choices: z.array(choiceSchema).nullish() });
const messageSchema = z.object({
  role: text,
  content: contentSchema,
  /** In the Responses API: the items of a reply, or the text of a tool's result. */
  output: z.union([z.string(), z.array(z.object({ content: contentSchema }))]).nullish(),
  usage: usageSchema.nullish(),
  tool_calls: z
    .array(
      z.object({ id: z.string(), function: z.object({ name: z.string().default("bash"), arguments: z.string() }) }),
    )
    .nullish(),
  timestamp: count.catch(null),
  extra: z
    .object({
      actions: z.array(z.object({ command: z.unknown(), tool_call_id: text })).nullish(),
      response: responseSchema.nullish().catch(null),
      cost: count,
      returncode: count,
      raw_output: text,
      exception_type: text,
      interrupt_type: text,
      model_response: text,
      timestamp: count,
    })
    .nullish(),
});
type MiniMessage = z.infer<typeof messageSchema>;
const fileSchema = z.object({
  instance_id: text,
  messages: z.array(messageSchema),
  info: z
    .object({
      exit_status: text,
      mini_version: text,
      model_stats: z.object({ instance_cost: count, api_calls: count }).nullish(),
      config: z
        .object({
          agent: z.looseObject({ step_limit: count }).nullish(),
          agent_type: text,
          model: z.looseObject({ model_name: text }).nullish(),
          environment: z.object({ timeout: count }).nullish().catch(null),
        })
        .nullish(),
    })
    .nullish(),
});

const STOP_REASONS = new Map([
  ["Submitted", "done"],
  ["TimeExceeded", "time_limit"],
  ["RepeatedFormatError", "protocol_errors"],
  ["ContextWindowExceededError", "context_overflow"],
]);
/**
 * Matches a command block. An unclosed block matches to the end of the text, so that the rest is searched only once.
 */
const COMMAND =
  /```(?:mswea_bash_command|bash)[^\S\n]*\n(.*?)(\n```|$)|<(bash_code|mswea_bash_command)>(.*?)(<\/\3>|$)/gs;
const SUBMITS = /COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT/;

export const miniSweAgent: TrajectoryFormat = {
  name: "mini-swe-agent",
  title: "mini-swe-agent trajectories",
  holds: "trajectory",
  recognises: async ({ json }) => isMiniSweAgent(await json()),
  read: async ({ file, json }, { options }) => readMiniSweAgent(await json(), file.path, options),
};

/** Many tools save a list of chat messages, with or without an `info`, so it takes a mark of this agent's. */
function isMiniSweAgent(value: unknown): boolean {
  if (Array.isArray(value)) return isObject(value[0]) && "role" in value[0] && value.some(runsCommand);
  if (!isObject(value) || !Array.isArray(value.messages)) return false;
  if ("trajectory_format" in value) return String(value.trajectory_format).startsWith("mini-swe-agent");
  const { info } = value;
  return isObject(info) && ["exit_status", "model_stats", "mini_version"].some((key) => key in info);
}

function runsCommand(value: unknown): boolean {
  const message = messageSchema.safeParse(value).data;
  if (message?.extra?.actions) return true;
  if (message?.role !== "assistant") return false;
  const calls = callsOf(message, resultOf(partsOf(message.content)).text, "");
  return calls.some(({ name }) => name === "bash");
}

function readMiniSweAgent(value: unknown, path: string, options: ReadOptions): Trajectory {
  const whole = Array.isArray(value) ? { messages: value } : value;
  const { instance_id, messages, info } = checked(fileSchema, whole, path, "a mini-swe-agent trajectory");
  const events = eventsOf(messages);
  const lastCall = events.findLast((event) => event.kind === "tool_call");
  const status = info?.exit_status || (!info && SUBMITS.test(lastCall?.call.arguments ?? "") ? "Submitted" : null);
  const outOfSteps = (info?.model_stats?.api_calls ?? 0) >= (info?.config?.agent?.step_limit || Number.NaN);
  const limitReached = outOfSteps ? "step_limit" : "cost_limit";
  const stopReason = status === "LimitsExceeded" ? limitReached : STOP_REASONS.get(status ?? "");
  if (status) events.push(finishEvent(stopReason ?? status, status === "Submitted"));

  const task = instance_id || basename(path).replace(/(\.traj)?(\.json)?(\.gz)?$/i, "");
  const model = info?.config?.model?.model_name || options.model || UNKNOWN_MODEL;
  const summary = summariseEvents(events);
  const times = messages.flatMap((message) => message.extra?.timestamp ?? message.timestamp ?? []);
  const row = {
    ...blankRow(task, options.harness ?? "mini-swe-agent", model),
    ...summary,
    costUsd: info?.model_stats?.instance_cost || summary.costUsd,
    seconds: times.length > 1 ? (times.at(-1) ?? 0) - (times[0] ?? 0) : null,
    error: stopReason ? null : status,
  };
  const startedAt = new Date((times[0] ?? Number.NaN) * 1000).toJSON();
  return { ...blankDetails(), startedAt, row, setup: setupOf(info), events };
}

function setupOf(info: z.infer<typeof fileSchema>["info"]): AgentSetup | undefined {
  if (!info?.config) return undefined;
  const { agent, agent_type: type, model, environment } = info.config;
  return agentSetup(info.mini_version, {
    type,
    agent: withoutSettings(agent, ["output_path"]),
    model: withoutSettings(model, ["model_name", "cost_tracking", "litellm_model_registry"]),
    // The rest of the environment, such as its image, belongs to the task.
    commandSeconds: environment?.timeout,
  });
}

function eventsOf(messages: MiniMessage[]): TrajectoryEvent[] {
  const events: TrajectoryEvent[] = [];
  let waiting: ToolCall[] = [];
  let malformed = false;
  for (const [index, message] of messages.entries()) {
    const { role, extra, output } = message;
    const parts = partsOf(typeof output === "string" ? output : message.content);
    const id = `call_${index}`;
    if (role === "assistant" || Array.isArray(output)) {
      const content = Array.isArray(output) ? output.flatMap((item) => partsOf(item.content)) : parts;
      waiting = callsOf(message, resultOf(content).text, id);
      // Version 1 runs a reply's one command, and answers any other number of them with a complaint.
      malformed = !extra?.actions && !message.tool_calls && waiting.length !== 1;
      if (malformed) waiting = [];
      events.push(replyEvent(content, waiting, replyMetadata(message)));
      continue;
    }
    // Version 2 drops a reply that it cannot parse. The complaint keeps a copy, since it was paid for.
    const dropped = extra?.interrupt_type === "FormatError";
    if (dropped) {
      const said = extra.model_response ?? extra.response?.choices?.[0]?.message?.content;
      events.push(replyEvent(partsOf(said), [], replyMetadata(message)));
    }
    const call = role === "system" || extra?.interrupt_type ? undefined : waiting.shift();
    if (call) events.push(toolEvent(call, observed(message, resultOf(parts))));
    else if (dropped || (malformed && role === "user")) {
      events.push(toolEvent({ id, name: "bash", arguments: "{}" }, { ...resultOf(parts), error: "protocol" }));
    } else if (role !== "exit" && parts.length > 0) events.push(messageEvent(role === "system" ? role : "user", parts));
    malformed = false;
  }
  return [...events, ...waiting.map((call) => toolEvent(call, { text: "" }))];
}

function callsOf({ extra, tool_calls }: MiniMessage, said: string, id: string): ToolCall[] {
  if (tool_calls?.length) return tool_calls.map((call) => ({ id: call.id, ...call.function }));
  const written = [...said.matchAll(COMMAND)]
    .filter((match) => match[2] || match[5])
    .map((match) => ({ command: (match[1] ?? match[4] ?? "").trim() }));
  const actions: { command: unknown; tool_call_id?: string | null }[] = extra?.actions ?? written;
  return actions.map(({ command, tool_call_id }, index) => ({
    id: tool_call_id ?? `${id}_${index}`,
    name: "bash",
    arguments: JSON.stringify({ command }),
  }));
}

function replyMetadata({ extra, usage: own }: MiniMessage): Parameters<typeof replyEvent>[2] {
  const [choice] = extra?.response?.choices ?? [];
  const counts = extra?.response?.usage ?? own;
  return {
    usage: counts ? usageOf(counts) : null,
    costUsd: extra?.cost || counts?.cost || null,
    truncated: choice?.finish_reason === "length",
    reasoning: choice?.message?.reasoning_content ?? choice?.message?.reasoning,
  };
}

function usageOf(counts: z.infer<typeof usageSchema>): Usage {
  return usageFromPrompt(
    counts.prompt_tokens ?? counts.input_tokens ?? 0,
    (counts.prompt_tokens_details ?? counts.input_tokens_details)?.cached_tokens ?? 0,
    counts.cache_creation_input_tokens ?? 0,
    counts.completion_tokens ?? counts.output_tokens ?? 0,
  );
}

function observed({ extra }: MiniMessage, result: ToolResult): ToolResult {
  const output = extra?.raw_output ?? /<output>\n?(?:(.*)<\/output>)?/s.exec(result.text)?.[1] ?? result.text;
  const timedOut = /Timeout/.test(extra?.exception_type ?? "") || /^The last command .* timed out/s.test(result.text);
  if (timedOut) return withProcess(result, null, output);
  const exitCode = extra?.returncode ?? /<returncode>(-?\d+)<\/returncode>/.exec(result.text)?.[1];
  return exitCode === undefined ? result : withProcess(result, Number(exitCode), output);
}
