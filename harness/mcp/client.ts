import { stripVTControlCharacters } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { type CallToolResult, ErrorCode, type Tool as ListedTool, McpError } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { unlessAborted } from "../../lib/abort.js";
import { InfrastructureError, messageOf } from "../../lib/errors.js";
import { LONGEST_TIMER_MS } from "../../lib/timers.js";
import { mapStrings } from "../models/transport/secrets.js";
import type { Sandbox } from "../sandboxes/sandbox.js";
import { type Tool, type ToolResult, toolError } from "../tools/tool.js";
import type { McpEndpoint } from "./endpoints.js";
import { httpTransport } from "./http-transport.js";
import { type StdioTransport, stdioTransport } from "./stdio-transport.js";
import { toolResultOf } from "./tool-result.js";

export interface McpConnection {
  /** By the server's own names. */
  tools: Map<string, Tool>;
  /** What the server wants the model to be told. */
  instructions: string | undefined;
  close(): Promise<void>;
}

async function listTools(client: Client): Promise<ListedTool[]> {
  const tools: ListedTool[] = [];
  if (!client.getServerCapabilities()?.tools) return tools;
  let cursor: string | undefined;
  do {
    const page = await client.listTools(cursor ? { cursor } : undefined, { timeout: LONGEST_TIMER_MS });
    tools.push(...page.tools);
    cursor = page.nextCursor;
  } while (cursor);
  // Such a tool can be called only through the protocol's experimental tasks.
  return tools.filter(({ execution }) => execution?.taskSupport !== "required");
}

/** `fetch` says only that it failed, and keeps the reason in its error's cause. */
function reasonOf(error: unknown): string {
  return messageOf(error instanceof TypeError && error.cause ? error.cause : error);
}

/** Starts a server, or connects to one, and lists its tools. Throws an InfrastructureError if that fails. */
export async function connect(
  sandbox: Sandbox,
  name: string,
  endpoint: McpEndpoint,
  signal: AbortSignal,
): Promise<McpConnection> {
  const { toReal = String, toShown = String } = sandbox.pathMapping ?? {};
  const timeout = Math.min(Math.ceil(endpoint.timeoutMs), LONGEST_TIMER_MS);
  let stdio: StdioTransport | undefined;
  if (endpoint.transport === "stdio")
    stdio = stdioTransport(await sandbox.openChannel([endpoint.command, ...endpoint.args]));
  const transport = "url" in endpoint ? httpTransport(sandbox, endpoint) : (stdio as StdioTransport);
  const client = new Client({ name: "harness-lab", version: "1" });
  const lastLines = async (): Promise<string> => {
    const output = stdio && toShown(stripVTControlCharacters(await stdio.lastOutput()));
    return output ? ` Its last lines:\n${output}` : "";
  };

  async function call(tool: string, input: object, callSignal: AbortSignal): Promise<ToolResult> {
    const request = { name: tool, arguments: mapStrings({ ...input }, toReal) };
    try {
      const result = await client.callTool(request, undefined, { timeout, signal: callSignal });
      return toolResultOf(mapStrings(result as CallToolResult, toShown));
    } catch (error) {
      callSignal.throwIfAborted();
      // This throws if the sandbox has died, which is no fault of the server's.
      await sandbox.exec(":");
      return toolError(client.transport ? reasonOf(error) : `the server "${name}" has stopped.${await lastLines()}`);
    }
  }

  const toolOf = ({ name: tool, description = "", inputSchema }: ListedTool): Tool => ({
    description: toShown(description),
    // The server checks the arguments itself.
    parameters: z.looseObject({}),
    jsonSchema: { properties: {}, ...inputSchema },
    run: (input, context) => call(tool, input as object, context.signal),
  });

  const deadline = AbortSignal.timeout(timeout);
  try {
    const listing = client.connect(transport, { timeout: LONGEST_TIMER_MS }).then(() => listTools(client));
    const tools = await unlessAborted(listing, AbortSignal.any([signal, deadline]));
    const instructions = client.getInstructions();
    return {
      tools: new Map(tools.map((tool) => [tool.name, toolOf(tool)])),
      instructions: instructions && toShown(instructions),
      close: () => transport.close(),
    };
  } catch (error) {
    await transport.close();
    signal.throwIfAborted();
    await sandbox.exec(":");
    const hasExited = error instanceof McpError && error.code === ErrorCode.ConnectionClosed;
    const failure = hasExited ? "it exited" : reasonOf(error).replace(/\.$/, "");
    const why = deadline.aborted ? `it gave no answer in ${timeout / 1000} s` : failure;
    throw new InfrastructureError("agent", `The MCP server "${name}" did not start: ${why}.${await lastLines()}`);
  }
}
