import type { Message, ToolCall } from "../loop/messages.js";
import type { Completion, ModelRequest } from "../models/model.js";
import type { Tool, ToolResult, Workspace } from "../tools/tool.js";

/** What a middleware's functions are given about the trial. */
export interface MiddlewareContext extends Workspace {
  signal: AbortSignal;
  /** In tokens, where the server or the profile tells it. */
  contextWindow: number | null;
  /**
   * Runs a tool for the harness and not the model. It is metered and replayed like any call, and recorded as a `check`.
   */
  check(name: string, tool: Tool, input?: unknown): Promise<ToolResult>;
}

/**
 * Wraps model calls and tool calls. It is made anew for each trial, so it may keep state. It must not change the
 * messages that it is given.
 */
export interface Middleware {
  model?(
    request: ModelRequest,
    next: (request: ModelRequest) => Promise<Completion>,
    context: MiddlewareContext,
  ): Promise<Completion>;
  tool?(call: ToolCall, next: (call: ToolCall) => Promise<ToolResult>, context: MiddlewareContext): Promise<ToolResult>;
  /** Called when the model stops. Text that it returns is shown to the model, which then goes on. */
  finish?(history: readonly Message[], context: MiddlewareContext): Promise<string | undefined> | string | undefined;
}

/** Types the default export of a module that makes a `Middleware`. */
export function defineMiddleware(middleware: Middleware): Middleware {
  return middleware;
}

export function withNote(result: ToolResult, note: string): ToolResult {
  return { ...result, text: `${result.text}\n\n${note}` };
}
