import { posix } from "node:path";
import { InfrastructureError } from "../../lib/errors.js";
import { quote } from "../../lib/text/shell-quote.js";
import { programFolder } from "../programs/install-locally.js";
import type { Program } from "../programs/program.js";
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

/** Spells out the paths of the server's own files: a word that is one of them, and `$AGENT_DIR` in any other. */
function locator({ files }: Program, folder: string): (word: string) => string {
  return (word) =>
    Object.hasOwn(files, posix.normalize(word))
      ? posix.join(folder, word)
      : word.replace(/\$AGENT_DIR\b|\$\{AGENT_DIR\}/g, () => folder);
}

async function startScript(sandbox: Sandbox, { command, args, env = {}, program }: StdioServer): Promise<string> {
  const folder = program && (await programFolder(sandbox, program));
  const locate = program && folder ? locator(program, folder) : String;
  const variables = Object.entries(env).map(([name, value]) => `export ${name}=${quote(locate(value))}`);
  // Any other command is bash, which expands the variable itself.
  const isOwnFile = program && Object.hasOwn(program.files, posix.normalize(command));
  const words = [isOwnFile ? quote(locate(command)) : command.trim(), ...args.map((word) => quote(locate(word)))];
  return [
    `: >"$0${STARTED_SUFFIX}"`,
    ...(folder ? [`export AGENT_DIR=${quote(folder)}`] : []),
    ...variables,
    `exec bash -c ${quote(words.join(" "))}`,
  ].join("\n");
}

/**
 * Every client starts a stdio server through one script. Each CLI filters the environment and expands `$` in its own
 * way, and the server must run the same under all of them.
 */
export async function endpointOf(sandbox: Sandbox, name: string, server: McpServer): Promise<McpEndpoint> {
  const timeoutMs = timeoutMsOf(server);
  if ("url" in server) return { ...server, timeoutMs };
  const script = await startScript(sandbox, server);
  const written = await sandbox.exec(`set -- ${quote(name)}; ${WRITE_LAUNCHER}`, {
    stdin: Buffer.from(sandbox.pathMapping?.toReal(script) ?? script),
  });
  if (written.exitCode !== 0)
    throw new InfrastructureError("sandbox", `The script that starts mcp.${name} was not written: ${written.stderr}`);
  return { transport: "stdio", command: "bash", args: [`${written.stdout.replaceAll("\n", "/")}/${name}`], timeoutMs };
}
