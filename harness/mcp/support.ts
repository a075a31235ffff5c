import { type AgentConfig, agentLabel, invocationOf } from "../cli-agents/agent-config.js";
import type { HarnessContent } from "../config/harness.js";
import { assembleWorkflow } from "../workflow/config/assemble.js";
import { isDoer } from "../workflow/roles/role.js";
import { type McpServers, transportOf } from "./server-config.js";

/** The CLI that does the work, and so gets the servers. There is none if our loop does it. */
function workingCli(content: HarnessContent): AgentConfig | undefined {
  const [, doer] = [...assembleWorkflow(content).roles].find(([role]) => isDoer(role)) ?? [];
  return doer?.agent || undefined;
}

/** The servers that our own loop must start. A CLI starts them itself. */
export function serversForLoop(content: HarnessContent): McpServers | undefined {
  return content.mcp && !workingCli(content) ? content.mcp : undefined;
}

/** Why the agent cannot take one of the servers, or null. */
export function mcpProblem(content: HarnessContent): string | null {
  const agent = content.mcp && workingCli(content);
  if (!agent) return null;
  const { mcpTransports } = invocationOf(agent);
  for (const [name, server] of Object.entries(content.mcp ?? {})) {
    if (mcpTransports.includes(transportOf(server))) continue;
    const lack = mcpTransports.length === 0 ? "has no MCP client" : `does not speak MCP over ${transportOf(server)}`;
    return `mcp.${name} cannot apply, as ${agentLabel(agent)} ${lack}`;
  }
  return null;
}
