import { InfrastructureError } from "../../lib/errors.js";
import { quote } from "../../lib/text/shell-quote.js";
import type { Sandbox } from "../sandboxes/sandbox.js";
import { type HttpServer, type McpServer, type StdioServer, timeoutMsOf } from "./server-config.js";

/** How a client inside the sandbox reaches a server. */
export type McpEndpoint = { timeoutMs: number } & (
  | { transport: "stdio"; command: string; args: string[] }
  | HttpServer
);
export type McpEndpoints = Record<string, McpEndpoint>;

/**
 * Writes a script that starts in the work directory with the task's variables, and prints its folder. The name is fixed
 * because it appears in error messages, and sibling trials must see identical output. Slashes are printed as line
 * breaks, or the host sandbox would rewrite the real path.
 */
const WRITE_LAUNCHER = `set -e; folder=\${TMPDIR:-/tmp}/.harness-mcp; mkdir -p "$folder"
{ export -p; printf 'cd %q\\n' "$PWD"; cat; } >"$folder/$1"; printf %s "\${folder//\\//$'\\n'}"`;

/** A start leaves an empty file beside the script, with this added to its name. */
export const STARTED_SUFFIX = ".started";

function startScript({ command, args, env = {} }: StdioServer): string {
  const exports = Object.entries(env).map(([name, value]) => `export ${name}=${quote(value)}`);
  return [
    `: >"$0${STARTED_SUFFIX}"`,
    ...exports,
    `exec bash -c ${quote([command, ...args.map(quote)].join(" "))}`,
  ].join("\n");
}

/**
 * Every client starts a stdio server through one script. Each CLI filters the environment and expands `$` in its own
 * way, and the server must run the same under all of them.
 */
export async function endpointOf(sandbox: Sandbox, name: string, server: McpServer): Promise<McpEndpoint> {
  const timeoutMs = timeoutMsOf(server);
  if ("url" in server) return { ...server, timeoutMs };
  const script = startScript(server);
  const written = await sandbox.exec(`set -- ${quote(name)}; ${WRITE_LAUNCHER}`, {
    stdin: Buffer.from(sandbox.pathMapping?.toReal(script) ?? script),
  });
  if (written.exitCode !== 0)
    throw new InfrastructureError("sandbox", `The script that starts mcp.${name} was not written: ${written.stderr}`);
  return { transport: "stdio", command: "bash", args: [`${written.stdout.replaceAll("\n", "/")}/${name}`], timeoutMs };
}
