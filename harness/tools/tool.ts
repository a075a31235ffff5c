import type { z } from "zod";
import type { Part } from "../loop/messages.js";
import type { Charge, ModelSource } from "../models/model.js";
import type { ExecResult, Sandbox } from "../sandboxes/sandbox.js";

/** Where an agent works, and by what rules. */
export interface Workspace {
  sandbox: Sandbox;
  /** The command that runs the visible tests. */
  testCommand: string | null;
  /** Takes a path relative to the work directory. */
  isProtected(path: string): boolean;
  /** A model that a tool's settings name. */
  sourceOf?(name: string): ModelSource;
  /** Counts a tool's own model call toward the limits and the budget. */
  onCharge?(charge: Charge): void;
}

/** What a tool's `run` is given beside its arguments. */
export interface ToolContext extends Workspace {
  signal: AbortSignal;
}

/** What a tool returns when text alone will not do. */
export interface ToolResult {
  /** What the model is shown. */
  text: string;
  images?: Extract<Part, { type: "image" }>[];
  /** `protocol`: the call could not be understood. `tool`: it was understood and refused. */
  error?: "protocol" | "tool";
  /** The command behind the result, if there was one. */
  process?: ExecResult;
}

/** A tool for the model. Its parameters are a zod schema, and its `run` returns text or a `ToolResult`. */
export interface Tool<Schema extends z.ZodType = z.ZodType> {
  description: string;
  parameters: Schema;
  /** Shown to the model in place of `parameters`, for a tool that checks its own input. */
  jsonSchema?: Record<string, unknown>;
  run(input: z.output<Schema>, context: ToolContext): Promise<ToolResult | string> | ToolResult | string;
}

/** Makes a `Tool`, and gives its `run` the types of `parameters`. */
export function defineTool<Schema extends z.ZodType>(tool: Tool<Schema>): Tool<Schema> {
  return tool;
}

/** A result that the model is shown as an error. */
export function toolError(text: string, error: "protocol" | "tool" = "tool"): ToolResult {
  return { text: `Error: ${text}`, error };
}
