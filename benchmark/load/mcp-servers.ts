import { DEFAULT_TIMEOUT_SECONDS, type McpServer, type McpServers } from "../../harness/mcp/server-config.js";
import { quote } from "../../lib/text/shell-quote.js";
import type { TaskSource } from "./environment.js";
import { expandVariables, type McpServerTable } from "./task-file.js";

/** In a header, unlike in `env`, Harbor expands a variable that is only part of the value. */
function expandHeader(value: string, { allowEnv, path }: TaskSource): string {
  return value.replace(/\$\{[^}]+\}/g, (variable) => String(expandVariables({ variable }, allowEnv, path).variable));
}

function serverOf({ transport, command, args, url, headers }: McpServerTable, source: TaskSource): McpServer {
  if (transport === "stdio") return { command: quote(String(command)), args, timeoutSeconds: DEFAULT_TIMEOUT_SECONDS };
  const expanded = Object.entries(headers).map(([name, value]) => [name, expandHeader(value, source)]);
  return { transport, url: String(url), headers: Object.fromEntries(expanded) };
}

/** The servers that a task gives its agent. A name becomes part of tool names and of a path, so it is made to fit. */
export function mcpServersOf(source: TaskSource): McpServers {
  return Object.fromEntries(
    source.file.environment.mcp_servers.map((table) => [table.name.replace(/[^\w-]/g, "_"), serverOf(table, source)]),
  );
}
