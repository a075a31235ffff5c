import { posix } from "node:path";
import { InfrastructureError } from "../../lib/errors.js";
import { quote } from "../../lib/text/shell-quote.js";
import type { HarnessContent } from "../config/harness.js";
import { programFolder } from "../programs/install-locally.js";
import { SANDBOXES } from "../sandboxes/registry.js";
import type { Sandbox } from "../sandboxes/sandbox.js";
import type { Invocation, Launch } from "./adapter.js";
import { type AgentConfig, invocationOf } from "./agent-config.js";
import { cliPath, LAYER_NODE } from "./layer.js";

export interface Command {
  script: string;
  env: Record<string, string>;
}

/** CLIs tell the model paths below their HOME, so a random name would keep siblings from sharing any reply. */
const MAKE_FOLDER = `(cd "\${TMPDIR:-/tmp}" && n=1 && until mkdir -m 700 agent.$n; do
  [ -e agent.$n -o -L agent.$n ] || exit 1; n=$((n + 1))
done && echo agent.$n)`;

/** The command that runs Node. It prefers the Node in our image layer, because the image's own may be too old. */
export async function nodeIn(sandbox: Sandbox): Promise<string> {
  if (!SANDBOXES[sandbox.kind].runsImages) return "node";
  return (await sandbox.exec(`[ -x ${LAYER_NODE} ]`)).exitCode === 0 ? LAYER_NODE : "node";
}

function flagArguments({ flags = {}, limits }: HarnessContent, { turnCapFlag }: Invocation): string[] {
  const own = Object.keys(flags)
    .sort()
    .flatMap((name) => flags[name] ?? []);
  const isCapped = turnCapFlag && limits.steps !== null && !own.some((word) => word.startsWith(turnCapFlag));
  return isCapped ? [turnCapFlag, String(limits.steps), ...own] : own;
}

/** Makes a HOME that holds only the CLI's settings, and returns what runs it there. */
export async function prepareLaunch(
  sandbox: Sandbox,
  content: HarnessContent,
  agent: AgentConfig,
  { instruction, ...launch }: Launch & { instruction: string },
): Promise<Command> {
  const invocation = invocationOf(agent);
  const made = await sandbox.exec(MAKE_FOLDER);
  if (made.exitCode !== 0)
    throw new InfrastructureError("sandbox", `No HOME could be made for the agent: ${made.stderr}`);
  // The host sandbox rewrites its real path in command output, so only the folder's name is reliable.
  const folder = `"\${TMPDIR:-/tmp}"/${made.stdout.trim().split("/").at(-1)}`;
  const config = Object.entries(invocation.config?.(launch) ?? {}).map(
    ([path, text]) => `mkdir -p ~/${quote(posix.dirname(path))} && printf '%s\\n' ${quote(text)} >~/${quote(path)}`,
  );
  const exportPaths = `export HOME=${folder}/home PROMPT_FILE=${folder}/prompt.md`;
  const written = await sandbox.exec(["set -e", exportPaths, `mkdir ~; cat >"$PROMPT_FILE"`, ...config].join("\n"), {
    stdin: Buffer.from(instruction),
  });
  if (written.exitCode !== 0)
    throw new InfrastructureError("sandbox", `The agent's settings could not be written: ${written.stderr}`);
  const program = "command" in agent && agent.program;
  const script = [
    exportPaths,
    ...(program ? [`export AGENT_DIR=${quote(await programFolder(sandbox, program))}`] : []),
    "unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME",
    // A proxy that the task names could not reach the gateway.
    `export NO_PROXY="127.0.0.1\${NO_PROXY:+,$NO_PROXY}" no_proxy="127.0.0.1\${no_proxy:+,$no_proxy}"`,
    `CLI=${cliPath(agent)} PROMPT=$(<"$PROMPT_FILE")`,
    `set -- ${flagArguments(content, invocation).map(quote).join(" ")}`,
    invocation.command(launch),
  ].join("\n");
  return { script, env: { DO_NOT_TRACK: "1", NO_COLOR: "1", ...invocation.env(launch) } };
}
