import { z } from "zod";
import { InfrastructureError, messageOf, suggest } from "../../lib/errors.js";
import { parseBoundedJson } from "../../lib/input/nesting.js";
import type { ToolCall } from "../loop/messages.js";
import type { ToolSpec } from "../models/model.js";
import { type Tool, type ToolContext, type ToolResult, toolError } from "./tool.js";

/**
 * Runs one tool on validated input. It sits beneath all middleware, so forking wraps it to record and replay results.
 */
export type ToolRunner = (tool: Tool, input: unknown, signal: AbortSignal) => Promise<ToolResult>;

export function toolSpec(name: string, tool: Tool): ToolSpec {
  const schema = tool.jsonSchema ?? z.toJSONSchema(tool.parameters, { io: "input", unrepresentable: "any" });
  const { $schema: _, ...parameters } = schema;
  return { name, description: tool.description, parameters };
}

/** A tool that throws has refused the call, and the model is told. A broken sandbox ends the trial. */
export async function runTool(tool: Tool, input: unknown, context: ToolContext): Promise<ToolResult> {
  try {
    const result = await tool.run(input, context);
    if (typeof result === "string") return { text: result };
    return typeof result?.text === "string" ? result : toolError("the tool returned no text.");
  } catch (error) {
    if (error instanceof InfrastructureError || context.signal.aborted) throw error;
    return toolError(messageOf(error));
  }
}

/** Models often send null for an optional argument that they mean to leave out. */
function withoutNulls(value: unknown): unknown {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([, inner]) => inner !== null));
}

/** The tool and input that a call names, or the error that goes back to the model. */
export function parseToolCall(
  call: ToolCall,
  tools: ReadonlyMap<string, Tool>,
): { tool: Tool; input: unknown } | ToolResult {
  const tool = tools.get(call.name);
  if (!tool) return toolError(`there is no tool "${call.name}". ${suggest(call.name, tools.keys())}`, "protocol");
  let value: unknown;
  try {
    value = parseBoundedJson(call.arguments.trim() || "{}");
  } catch (error) {
    return toolError(`the arguments of ${call.name} are not valid JSON: ${messageOf(error)}`, "protocol");
  }
  const strict = tool.parameters.safeParse(value);
  const parsed = strict.success ? strict : tool.parameters.safeParse(withoutNulls(value ?? {}));
  if (parsed.success) return { tool, input: parsed.data };
  return toolError(`wrong arguments for ${call.name}:\n${z.prettifyError(parsed.error)}`, "protocol");
}
