import type { McpSession } from "../mcp/session.js";
import type { Middleware, MiddlewareContext } from "../middleware/middleware.js";
import type { Completion, Model, ModelRequest, ToolSpec } from "../models/model.js";
import { afterWorkingTime, shareWaitTime, workingTime } from "../models/rate-limits/working-time.js";
import { parseToolCall, type ToolRunner } from "../tools/dispatch.js";
import { type Tool, type ToolResult, toolError, type Workspace } from "../tools/tool.js";
import type { EventBody } from "./events.js";
import type { Message, ToolCall } from "./messages.js";
import type { Meter } from "./meter.js";

/** What a harness gives the loop. */
export interface Agent {
  systemPrompt: string;
  tools: ReadonlyMap<string, Tool>;
  specs: readonly ToolSpec[];
  /** Outermost first. */
  middleware: readonly Middleware[];
}

/** What the trial gives the loop. */
export interface AgentParts {
  model: Model;
  runTool: ToolRunner;
  meter: Meter;
  workspace: Workspace;
  mcp?: McpSession;
  contextWindow: number | null;
  signal: AbortSignal;
  emit(event: EventBody): void;
}

/** The operations that the agent loop uses. They pass through the middleware, and are metered and recorded. */
export interface LoopOperations {
  complete(history: readonly Message[]): Promise<Completion>;
  answer(call: ToolCall): Promise<ToolResult>;
  refuse(call: ToolCall, why: string): ToolResult;
  finish(history: readonly Message[]): Promise<string | undefined>;
}

/** Runs a tool within the time that the trial has left. */
async function runTimed(parts: AgentParts, tool: Tool, input: unknown): Promise<ToolResult> {
  const { meter, signal } = parts;
  const outOfTime = toolError("the trial's time is up.");
  const remainingMs = meter.remainingMs();
  if (remainingMs <= 0) return outOfTime;
  signal.throwIfAborted();
  const deadline = new AbortController();
  const toolSignal = AbortSignal.any([signal, deadline.signal]);
  shareWaitTime(signal, toolSignal);
  const cancel = afterWorkingTime(signal, remainingMs, () => deadline.abort());
  const began = workingTime(signal);
  try {
    return await parts.runTool(tool, input, toolSignal);
  } catch (error) {
    if (signal.aborted || !deadline.signal.aborted) throw error;
    return outOfTime;
  } finally {
    cancel();
    meter.countTime(Math.max(workingTime(signal) - began, toolSignal.aborted ? remainingMs + 1 : 0));
  }
}

/** Runs a tool on the harness's own behalf. */
export async function runCheck(parts: AgentParts, name: string, tool: Tool, input: unknown): Promise<ToolResult> {
  const began = performance.now();
  const result = await runTimed(parts, tool, input);
  const passed = !result.error && (result.process ? result.process.exitCode === 0 : true);
  parts.emit({ kind: "check", name, passed, output: result.text, durationMs: performance.now() - began });
  return result;
}

export function applyMiddleware({ tools, specs, middleware }: Agent, parts: AgentParts): LoopOperations {
  const { meter, signal, emit } = parts;
  const context: MiddlewareContext = {
    ...parts.workspace,
    signal,
    contextWindow: parts.contextWindow,
    check: (name, tool, input = {}) => runCheck(parts, name, tool, input),
  };

  async function callModel(request: ModelRequest): Promise<Completion> {
    // Middleware can make several model calls in one turn, so limits are checked here too. The loop replaces this
    // overflow with the limit's stop reason.
    if (meter.exceeded()) return { kind: "overflow", detail: "A limit was reached.", durationMs: 0 };
    signal.throwIfAborted();
    const completion = await parts.model.complete(request, signal);
    meter.countStep(completion);
    emit({ kind: "model_call", completion });
    return completion;
  }

  async function callTool(call: ToolCall): Promise<ToolResult> {
    const parsed = parseToolCall(call, tools);
    return "tool" in parsed ? runTimed(parts, parsed.tool, parsed.input) : parsed;
  }

  function record(call: ToolCall, result: ToolResult, durationMs: number): ToolResult {
    meter.countToolCall(result.error === "protocol");
    emit({ kind: "tool_call", call, result, durationMs });
    return result;
  }

  const throughModel = middleware.reduceRight<typeof callModel>(
    (next, layer) => (request) => layer.model?.(request, next, context) ?? next(request),
    callModel,
  );
  const throughTool = middleware.reduceRight<typeof callTool>(
    (next, layer) => (call) => layer.tool?.(call, next, context) ?? next(call),
    callTool,
  );
  return {
    complete: (history) => throughModel({ messages: [...history], tools: specs }),
    async answer(call) {
      const began = workingTime(signal);
      const result = await throughTool(call);
      return record(call, result, workingTime(signal) - began);
    },
    refuse: (call, why) => record(call, toolError(why, "protocol"), 0),
    async finish(history) {
      for (const layer of middleware) {
        const feedback = await layer.finish?.(history, context);
        if (feedback) return feedback;
      }
      return undefined;
    },
  };
}
