import { quote } from "../../lib/text/shell-quote.js";
import type { EventBody } from "../loop/events.js";
import type { Sandbox } from "../sandboxes/sandbox.js";
import { type McpEndpoints, STARTED_SUFFIX } from "./endpoints.js";
import type { McpServers } from "./server-config.js";
import { startMcp } from "./session.js";

export interface HandedOver {
  endpoints: McpEndpoints;
  /** A failed check for each stdio server that the CLI has not started. */
  unstarted(): Promise<EventBody[]>;
}

/**
 * Readies the servers for a CLI, which starts them itself. Each is first started once by us, because a CLI goes on
 * without a server that fails, and its trial would then be graded as if it had one.
 */
export async function handOverServers(
  servers: McpServers | undefined,
  sandbox: Sandbox,
  signal: AbortSignal,
  emit: (event: EventBody) => void,
): Promise<HandedOver> {
  const { endpoints, close } = await startMcp(servers, sandbox, signal, emit);
  await close();
  const markers = new Map<string, string>();
  for (const [name, endpoint] of Object.entries(endpoints)) {
    if (endpoint.transport === "stdio") markers.set(name, quote(endpoint.args[0] + STARTED_SUFFIX));
  }
  if (markers.size > 0) await sandbox.exec(`rm -f ${[...markers.values()].join(" ")}`);
  return {
    endpoints,
    async unstarted() {
      const checks: EventBody[] = [];
      for (const [server, marker] of markers) {
        if ((await sandbox.exec(`[ -e ${marker} ]`)).exitCode === 0) continue;
        const name = `mcp.${server}`;
        const output = `${name} was not started by the agent. An agent of your own finds it in the file $MCP_CONFIG.`;
        checks.push({ kind: "check", name, passed: false, output, durationMs: 0 });
      }
      return checks;
    },
  };
}
