import { stringify } from "smol-toml";
import type { McpEndpoint, McpEndpoints } from "../mcp/endpoints.js";

/** One CLI's way to describe a server. */
type Format = (endpoint: McpEndpoint) => object;

/** The `mcpServers` format that most clients read. */
const common: Format = (endpoint) => {
  if (endpoint.transport === "stdio") return { type: "stdio", command: endpoint.command, args: endpoint.args };
  return { type: endpoint.transport === "sse" ? "sse" : "http", url: endpoint.url, headers: endpoint.headers };
};

function tomlTimeouts({ timeoutMs }: McpEndpoint): object {
  const seconds = Math.ceil(timeoutMs / 1000);
  return { startup_timeout_sec: seconds, tool_timeout_sec: seconds };
}

const FORMATS = {
  common,
  "claude-code": (endpoint) => ({ ...common(endpoint), timeout: endpoint.timeoutMs }),
  codex: (endpoint) => ({
    ...(endpoint.transport === "stdio"
      ? { command: endpoint.command, args: endpoint.args }
      : { url: endpoint.url, http_headers: endpoint.headers }),
    ...tomlTimeouts(endpoint),
    // Otherwise Codex may begin without a server that is slow to start.
    required: true,
  }),
  "gemini-cli": (endpoint) => ({ ...common(endpoint), timeout: endpoint.timeoutMs }),
  opencode: (endpoint) => ({
    ...(endpoint.transport === "stdio"
      ? { type: "local", command: [endpoint.command, ...endpoint.args] }
      : { type: "remote", url: endpoint.url, headers: endpoint.headers, oauth: false }),
    timeout: endpoint.timeoutMs,
  }),
  grok: (endpoint) => ({ ...common(endpoint), ...tomlTimeouts(endpoint) }),
  pi: (endpoint) => ({ ...common(endpoint), timeout: Math.ceil(endpoint.timeoutMs / 1000) }),
} satisfies Record<string, Format>;

/** The servers by name, as one CLI's config file takes them. Undefined if there are none. */
export function mcpTable(format: keyof typeof FORMATS, endpoints: McpEndpoints): object | undefined {
  const entries = Object.entries(endpoints).map(([name, endpoint]) => [name, FORMATS[format](endpoint)]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Tables to add at the end of a config.toml. */
export function mcpToml(format: keyof typeof FORMATS, endpoints: McpEndpoints): string {
  const servers = mcpTable(format, endpoints);
  return servers ? `\n${stringify({ mcp_servers: servers })}` : "";
}

/** A config file that holds only the servers, by its path. There is no file if there are none. */
export function mcpFile(path: string, format: keyof typeof FORMATS, endpoints: McpEndpoints): Record<string, string> {
  const mcpServers = mcpTable(format, endpoints);
  return mcpServers ? { [path]: JSON.stringify({ mcpServers }) } : {};
}

/**
 * The variables that make a CLI wait for its servers. Otherwise its first request may tell the model that a server is
 * still connecting, and the result would depend on how busy the machine was.
 */
export function mcpWaits(cli: "claude-code" | "grok", endpoints: McpEndpoints): Record<string, string> {
  const timeouts = Object.values(endpoints).map(({ timeoutMs }) => Math.ceil(timeoutMs));
  if (timeouts.length === 0) return {};
  const longest = String(Math.max(...timeouts));
  return cli === "grok"
    ? { MCP_INIT_STRATEGY: "blocking" }
    : { CLAUDE_CODE_MCP_STARTUP_WAIT_MS: longest, MCP_TIMEOUT: longest };
}
