import { fillPrompt } from "../../../lib/package-files.js";
import { clip } from "../../../lib/text/clip.js";
import { runCli } from "../../cli-agents/run-cli.js";
import type { HarnessContent } from "../../config/harness.js";
import { runAgent } from "../../loop/agent.js";
import { type AgentParts, applyMiddleware } from "../../loop/apply-middleware.js";
import { buildAgent } from "../../loop/build-agent.js";
import type { EventBody, StopReason, TrajectoryEvent } from "../../loop/events.js";
import { type Message, textOf, textParts } from "../../loop/messages.js";
import type { Meter } from "../../loop/meter.js";
import { compactionSettings } from "../../middleware/compaction.js";
import { textProtocol } from "../../middleware/text-protocol.js";
import type { Completion, Model, ModelRequest } from "../../models/model.js";
import type { HistorySettings } from "../memory/history.js";
import type { Host, Role } from "../parts.js";
import type { ModelBinding } from "./model-bindings.js";
import { isDoer, type RoleConfig } from "./role.js";

/** What a trial, or `work`, gives a workflow. `model` is routed, and `contextWindow` and `access` are the arm's. */
export interface WorkflowParts extends Omit<AgentParts, "emit">, Pick<ModelBinding, "access"> {
  prompt: string;
  /** The roles' own models, by name. */
  bindings: ReadonlyMap<string, ModelBinding>;
  host: Host;
  emit(event: TrajectoryEvent): void;
}

export interface Turn {
  /** What the role added to the conversation. */
  added: Message[];
  text: string;
  stopReason: StopReason;
}

/** One role's ways to continue a conversation, whether our loop or a CLI plays it. */
export interface RoleAgent {
  config: RoleConfig;
  contextWindow: number | null;
  /** Empty for a CLI, which has its own. */
  system: Message[];
  /** Whether `work` can do more than reply. */
  hasTools: boolean;
  emit(event: EventBody): void;
  /** Uses its tools until it stops. */
  work(messages: readonly Message[]): Promise<Turn>;
  /** One metered call with no tools. Earlier tool calls are shown as text. */
  reply(request: ModelRequest): Promise<Completion>;
}

const CLI_CONTEXT_CHARACTERS = 24_000;

/** Wraps the run's meter to add a step limit for one turn. */
function turnMeter(meter: Meter, steps: number): Meter {
  const before = meter.read().steps;
  const read: Meter["read"] = () => ({ ...meter.read(), steps: meter.read().steps - before });
  return { ...meter, read, exceeded: () => meter.exceeded() ?? (read().steps >= steps ? "step_limit" : null) };
}

/**
 * The harness content for one role. A role other than the worker gets only the tools that it names and the middleware
 * that they need.
 */
function contentFor(content: HarnessContent, role: Role, config: RoleConfig): HarnessContent {
  const { agent, flags, prompt } = config;
  const bare = { skills: {}, tools: {}, middleware: {}, hooks: {}, limits: content.limits };
  if (agent) {
    const own: HarnessContent = isDoer(role) && agent === content.agent ? content : bare;
    return {
      ...own,
      mcp: isDoer(role) ? content.mcp : undefined,
      agent,
      flags: { ...own.flags, ...(flags && { role: flags }) },
    };
  }
  const only = <Value>(table: Record<string, Value>, names: readonly string[]): Record<string, Value> =>
    Object.fromEntries(Object.entries(table).filter(([name]) => names.includes(name)));
  const defaultTools = isDoer(role) ? content.tools : {};
  const tools = config.tools ? only(content.tools, config.tools) : defaultTools;
  if (isDoer(role)) return { ...content, tools, prompt: prompt ?? content.prompt };
  const middleware = only(content.middleware, ["output-cap", "text-protocol", "compaction"]);
  return { ...bare, tools, middleware, prompt: prompt ?? fillPrompt("harness/prompts/workflow/role.md", { role }) };
}

/**
 * Flattens a conversation into the one instruction that a CLI takes. The first and last messages stay whole, and those
 * between are cut to fit.
 */
function asInstruction(messages: readonly Message[], rolePrompt = ""): string {
  const [first, ...rest] = messages.map((message) => ({ role: message.role, text: textOf(message) }));
  const last = rest.pop();
  const between = rest
    .filter(({ role, text }) => role !== "tool" && text)
    .map(({ role, text }) => `[${role}]\n${text}`);
  const pieces = [rolePrompt, first?.text, clip(between.join("\n\n"), CLI_CONTEXT_CHARACTERS), last?.text];
  return pieces.filter(Boolean).join("\n\n");
}

export function roleAgentOf(
  role: Role,
  config: RoleConfig,
  { harness, history }: { harness: HarnessContent; history: HistorySettings | null },
  parts: WorkflowParts,
): RoleAgent {
  const { workspace, meter, signal } = parts;
  const binding = config.model === undefined ? parts : (parts.bindings.get(config.model) as ModelBinding);
  const contextWindow = history?.contextWindow ?? binding.contextWindow;
  const emit = (event: EventBody): void => parts.emit({ ...event, role });
  const model: Model = {
    complete(request, callSignal) {
      const caps = [request.maxOutputTokens, config.maxOutputTokens].filter((cap) => cap !== undefined);
      const cap = caps.length > 0 && { maxOutputTokens: Math.min(...caps) };
      const own = {
        ...(config.model && { model: config.model }),
        ...(config.thinking && { thinking: config.thinking }),
      };
      return parts.model.complete({ ...request, ...cap, ...own }, callSignal);
    },
  };
  const agentParts = { ...parts, model, contextWindow, emit };
  const content = contentFor(harness, role, config);
  // A shared history is compacted between turns, and must not overflow within one either.
  const compaction = history && !config.agent && { compaction: { settings: compactionSettings.parse({}) } };
  const builtAgent = () =>
    buildAgent(
      { ...content, middleware: { ...compaction, ...content.middleware } },
      workspace.testCommand !== null,
      isDoer(role) ? parts.mcp : undefined,
    );
  const { systemPrompt, tools } = builtAgent();

  async function work(messages: readonly Message[]): Promise<Turn> {
    const turn = turnMeter(meter, config.steps);
    if (!config.agent) {
      const outcome = await runAgent(builtAgent(), messages, { ...agentParts, meter: turn });
      const added = outcome.history.slice(messages.length);
      return { added, text: added.slice(-1).map(textOf).join(""), stopReason: outcome.stopReason };
    }
    if (!binding.access) throw new TypeError("A role that a CLI plays needs `access`.");
    const instruction = asInstruction(messages, config.prompt);
    const cliParts = { sandbox: workspace.sandbox, access: binding.access, meter: turn };
    const ended = await runCli(content, config.agent, { ...cliParts, instruction, contextWindow, signal, emit });
    const { text, stopReason } = ended;
    return { added: [{ role: "assistant", content: textParts(text), toolCalls: [] }], text, stopReason };
  }

  function reply({ messages, ...settings }: ModelRequest): Promise<Completion> {
    const shaped: Model = { complete: (request, signal) => model.complete({ ...settings, ...request }, signal) };
    const bare = { systemPrompt, tools: new Map(), specs: [], middleware: [textProtocol()] };
    return applyMiddleware(bare, { ...agentParts, model: shaped }).complete(messages);
  }

  const system: Message[] = systemPrompt && !config.agent ? [{ role: "system", content: textParts(systemPrompt) }] : [];
  return { config, contextWindow, system, hasTools: tools.size > 0, emit, work, reply };
}
