import { hashBytes } from "../../lib/hash.js";
import type { EventBody } from "../loop/events.js";
import type { Sandbox } from "../sandboxes/sandbox.js";
import type { Tool } from "../tools/tool.js";
import type { McpConnection } from "./client.js";
import { endpointOf, type McpEndpoints } from "./endpoints.js";
import type { McpServers } from "./server-config.js";
import { toolListCheck } from "./tool-list.js";

/** The running MCP servers of one agent. */
export interface McpSession {
  /** By the names that our loop gives the model. */
  tools: Map<string, Tool>;
  /** Sections for the system prompt. */
  instructions: string[];
  endpoints: McpEndpoints;
  /** Stops the servers. */
  close(): Promise<void>;
}

/** The providers' limit. */
const LONGEST_TOOL_NAME = 64;

export const toolPrefix = (server: string): string => `mcp__${server}__`;

/** A name that the providers would refuse is made to fit, and a hash keeps it apart from any other. */
export function modelToolName(server: string, tool: string): string {
  const name = toolPrefix(server) + tool;
  const fitting = name.replace(/[^\w-]/g, "_");
  if (fitting === name && name.length <= LONGEST_TOOL_NAME) return name;
  return `${fitting.slice(0, LONGEST_TOOL_NAME - 7)}_${hashBytes(name).slice(0, 6)}`;
}

/** Starts the servers in the order of their names, and records each one's tools. If one fails, none is left running. */
export async function startMcp(
  servers: McpServers | undefined,
  sandbox: Sandbox,
  signal: AbortSignal,
  emit: (event: EventBody) => void = () => {},
): Promise<McpSession> {
  const connections: McpConnection[] = [];
  const close = async (): Promise<void> => {
    await Promise.all(connections.map((connection) => connection.close()));
  };
  const session: McpSession = { tools: new Map(), instructions: [], endpoints: {}, close };
  try {
    for (const [name, server] of Object.entries(servers ?? {}).sort(([a], [b]) => (a < b ? -1 : 1))) {
      // The SDK takes a while to load, and most harnesses have no server.
      const { connect } = await import("./client.js");
      const began = performance.now();
      const endpoint = await endpointOf(sandbox, name, server);
      const connection = await connect(sandbox, name, endpoint, signal);
      connections.push(connection);
      session.endpoints[name] = endpoint;
      for (const [own, tool] of connection.tools) session.tools.set(modelToolName(name, own), tool);
      if (connection.instructions) session.instructions.push(`# ${name}\n${connection.instructions}`);
      emit(toolListCheck(name, [...connection.tools.keys()], performance.now() - began));
    }
    return session;
  } catch (error) {
    await close();
    throw error;
  }
}
