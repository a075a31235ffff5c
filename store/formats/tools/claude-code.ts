// Reads the session logs in ~/.claude/projects, and what `claude -p --output-format stream-json` prints.
import { basename } from "node:path";
import { z } from "zod";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import { type ToolCall, textParts } from "../../../harness/loop/messages.js";
import type { ToolResult } from "../../../harness/tools/tool.js";
import { InputError } from "../../../lib/errors.js";
import { isObject } from "../../../lib/is-object.js";
import { agentSetup } from "../agent-setup.js";
import { checked, eachJsonLine } from "../files/json.js";
import type { SourceFile } from "../files/source-file.js";
import type { TrajectoryFormat } from "../format.js";
import { blankDetails, blankRow, UNKNOWN_MODEL } from "../results.js";
import { isoTime } from "../tables/times.js";
import {
  contentSchema,
  finishEvent,
  messageEvent,
  partsOf,
  replyEvent,
  resultOf,
  summariseEvents,
  toolEvent,
  withProcess,
} from "../trajectory.js";

const text = z.string().nullish();
const flag = z.boolean().nullish();
const count = z.number().catch(0);
const blockSchema = z.object({
  type: text,
  text,
  thinking: text,
  id: text,
  name: text,
  input: z.unknown().optional(),
  tool_use_id: text,
  content: contentSchema.catch(null),
  is_error: flag,
});
type Block = z.infer<typeof blockSchema>;
const usageSchema = z.object({
  input_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  output_tokens: count,
});
const blocksSchema = z.union([
  z.string().transform((said): Block[] => [{ type: "text", text: said }]),
  z.array(blockSchema),
]);
const messageSchema = z.object({
  id: text,
  model: text,
  stop_reason: text,
  usage: usageSchema.nullish(),
  content: blocksSchema,
});
const modelTotalsSchema = z.object({
  inputTokens: count,
  cacheReadInputTokens: count,
  cacheCreationInputTokens: count,
  outputTokens: count,
});
const lineSchema = z.object({
  type: z.string(),
  subtype: text,
  uuid: text,
  timestamp: text,
  version: text,
  claude_code_version: text,
  isSidechain: flag,
  parent_tool_use_id: text,
  isApiErrorMessage: flag,
  message: messageSchema.optional(),
  total_cost_usd: z.number().nullish(),
  duration_ms: z.number().nullish(),
  modelUsage: z.record(z.string(), modelTotalsSchema).nullish(),
});
type Line = z.infer<typeof lineSchema>;
type Message = z.infer<typeof messageSchema> & { isReply: boolean };

const FIRST_LINE_TYPE = /"type"\s*:\s*"(user|assistant|system|summary|queue-operation|file-history-snapshot)"/;
const OWN_KEY = /"(sessionId|parentUuid|leafUuid|isSnapshotUpdate|parent_tool_use_id|claude_code_version)"\s*:/;
/** The model that Claude Code names on a message that it wrote itself, such as an endpoint's error. */
const SYNTHETIC = "<synthetic>";
const SUBAGENT_TOOLS = ["Task", "Agent"];
const LIMITS_REACHED = new Map([
  ["error_max_turns", "step_limit"],
  ["error_max_budget_usd", "cost_limit"],
]);

export const claudeCode: TrajectoryFormat = {
  name: "claude-code",
  title: "Claude Code logs",
  holds: "trajectory",
  sideFiles: /(^|[\\/])(subagents[\\/](.*[\\/])?agent-[^\\/]+|agent-[0-9a-f]{7,}\.jsonl)$/,
  recognises: async ({ syntax, start }) =>
    syntax === "json-lines" &&
    (/^\{\s*"parentUuid"/m.test(start) || (FIRST_LINE_TYPE.test(start) && OWN_KEY.test(start))),
  async read({ file }, { options }) {
    const lines = await readLines(file);
    const messages = messagesIn(lines);
    if (messages.length === 0) throw new InputError(`${file.path} is a Claude Code log that holds no messages.`);
    const result = lines.findLast(({ type }) => type === "result");
    const { stopReason, error } = endingOf(lines, result);
    const events = [...eventsOf(messages), ...(stopReason ? [finishEvent(stopReason, null)] : [])];
    const summary = summariseEvents(events);
    const task = basename(file.path).replace(/\.\w+(\.gz)?$/, "");
    const model = messages.find(({ isReply }) => isReply)?.model || options.model || UNKNOWN_MODEL;
    const row = {
      ...blankRow(task, options.harness ?? "claude-code", model),
      ...summary,
      tokens: statedTokens(result) ?? (usesSubagents(messages) ? null : summary.tokens),
      costUsd: result?.total_cost_usd || null,
      // A session's timestamps include the time that it waited for its user.
      seconds: result?.duration_ms ? result.duration_ms / 1000 : null,
      error,
    };
    const version = lines.map((line) => line.version ?? line.claude_code_version).find(Boolean);
    const startedAt = isoTime(lines.find(({ timestamp }) => timestamp)?.timestamp ?? null);
    return { ...blankDetails(), startedAt, row, setup: agentSetup(version), events };
  },
};

/** The lines of the main conversation. In a subagent's own file, that is the subagent's. */
async function readLines(file: SourceFile): Promise<Line[]> {
  // A resumed session can repeat earlier lines.
  const byId = new Map<string | number, Line>();
  await eachJsonLine(file, undefined, (value, number) => {
    if (!isObject(value) || !["user", "assistant", "result", "system"].includes(String(value.type))) return;
    const { message: _, ...withoutMessage } = value;
    const known = value.type === "system" ? withoutMessage : value;
    const line = checked(lineSchema, known, `${file.path}, line ${number}`, "an entry of a Claude Code log");
    byId.set(line.uuid ?? number, line);
  });
  const lines = [...byId.values()];
  const main = lines.filter((line) => !line.isSidechain && !line.parent_tool_use_id);
  return main.some(({ message }) => message) ? main : lines;
}

/** Each block of a reply has a line of its own, and each of those lines repeats the usage so far. */
function messagesIn(lines: Line[]): Message[] {
  const messages = new Map<string | Line, Message>();
  for (const line of lines) {
    const { message, type } = line;
    if (!message || message.model === SYNTHETIC) continue;
    const key = message.id ?? line;
    const content = [...(messages.get(key)?.content ?? []), ...message.content];
    messages.set(key, { ...message, content, isReply: type === "assistant" });
  }
  return [...messages.values()];
}

const textOf = (blocks: Block[]): string =>
  blocks
    .map((block) => block.text ?? "")
    .filter(Boolean)
    .join("\n");

function eventsOf(messages: Message[]): TrajectoryEvent[] {
  const results = new Map(messages.flatMap(({ content }) => content.map((block) => [block.tool_use_id, block])));
  return messages.flatMap(({ isReply, content, usage, stop_reason }) => {
    const said = textParts(textOf(content));
    if (!isReply) return textOf(content) === "" ? [] : [messageEvent("user", said)];
    const calls = content
      .filter(({ type }) => type === "tool_use")
      .map(({ id, name, input }) => ({ id: id ?? "", name: name ?? "", arguments: JSON.stringify(input ?? {}) }));
    const reply = replyEvent(said, calls, {
      usage: usage && {
        input: usage.input_tokens,
        cacheRead: usage.cache_read_input_tokens,
        cacheWrite: usage.cache_creation_input_tokens,
        output: usage.output_tokens,
      },
      truncated: stop_reason === "max_tokens",
      reasoning: content.map(({ thinking }) => thinking ?? "").join(""),
    });
    return [reply, ...calls.map((call) => toolEvent(call, toolResultOf(call, results.get(call.id))))];
  });
}

function toolResultOf(call: ToolCall, block: Block | undefined): ToolResult {
  const result = resultOf(partsOf(block?.content));
  if (!block) return result;
  if (!block.is_error) return call.name === "Bash" ? withProcess(result, 0) : result;
  const exitCode = call.name === "Bash" ? /^Exit code (\d+)/.exec(result.text)?.[1] : undefined;
  return exitCode ? withProcess(result, Number(exitCode)) : { ...result, error: "tool" };
}

function endingOf(lines: Line[], result: Line | undefined): { stopReason?: string; error: string | null } {
  const limit = LIMITS_REACHED.get(result?.subtype ?? "");
  if (limit) return { stopReason: limit, error: null };
  const last = lines.findLast(({ message }) => message);
  const blocks = last?.message?.content ?? [];
  const said = textOf(blocks);
  const isSynthetic = last?.message?.model === SYNTHETIC;
  if (isSynthetic && /prompt is too long/i.test(said)) return { stopReason: "context_overflow", error: null };
  if (last?.isApiErrorMessage || (isSynthetic && said.startsWith("API Error"))) return { error: "APIError" };
  const hasAnswered = last?.type === "assistant" && said !== "" && !blocks.some(({ type }) => type === "tool_use");
  return { stopReason: hasAnswered ? "done" : undefined, error: null };
}

/** The total of a printed run, which includes its subagents. */
function statedTokens(result: Line | undefined): number | null {
  const counts = Object.values(result?.modelUsage ?? {}).flatMap((totals) => Object.values(totals));
  return counts.reduce((sum, tokens) => sum + tokens, 0) || null;
}

/** Subagents' tokens are not in the main conversation, so its sum would be too low. */
function usesSubagents(messages: Message[]): boolean {
  return messages.some(({ content }) => content.some(({ name }) => SUBAGENT_TOOLS.includes(name ?? "")));
}
