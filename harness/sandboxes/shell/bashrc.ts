import { InfrastructureError } from "../../../lib/errors.js";
import { quote } from "../../../lib/text/shell-quote.js";
import { SANDBOXES } from "../registry.js";
import { FIXED_PATHS, type Sandbox } from "../sandbox.js";

const TIMEOUT_SECONDS = 120;
const MAX_BYTES = 2 ** 20;

/** Writes each exported variable to descriptor 9, away from whatever ~/.bashrc prints. */
const LIST = `IFS=$'\\n'; for name in $(compgen -e); do printf '%s=%s\\0' "$name" "\${!name}"; done >&9`;
/** The shell is interactive because most ~/.bashrc files return at once in any other. An empty entry parts the lists. */
const BEFORE_AND_AFTER = `[ -r ~/.bashrc ] || exit 0
exec 9>&1 >/dev/null 2>&1; ${LIST}; printf '\\0' >&9; bash -ic ${quote(LIST)}`;

/** These belong to one shell, or keep commands from waiting for a person. */
const NOT_INHERITED = /^(_|PWD|OLDPWD|SHLVL|SHELLOPTS|BASHOPTS|PS\d|PROMPT_COMMAND|TERM|PAGER|GIT_PAGER)$/;

/**
 * The variables that the image's ~/.bashrc adds or changes, such as the PATH of a conda environment. A local sandbox has
 * no image, and the user's own ~/.bashrc is never read.
 */
export async function bashrcVariables(sandbox: Sandbox, signal: AbortSignal): Promise<Record<string, string>> {
  if (!SANDBOXES[sandbox.kind].runsImages) return {};
  const options = { timeoutMs: TIMEOUT_SECONDS * 1000, maxBytes: MAX_BYTES, signal };
  const { stdout, timedOut } = await sandbox.exec(BEFORE_AND_AFTER, options);
  if (timedOut) throw new InfrastructureError("sandbox", `~/.bashrc did not finish in ${TIMEOUT_SECONDS} s.`);
  const [before = [], after = []] = stdout.split("\0\0").map((list) => list.split("\0"));
  const variables: Record<string, string> = {};
  for (const entry of after.filter((one) => !before.includes(one))) {
    const [, name, value = ""] = /^(\w+)=(.*)$/s.exec(entry) ?? [];
    if (name && !NOT_INHERITED.test(name) && !(name in FIXED_PATHS)) variables[name] = value;
  }
  return variables;
}

/**
 * The sandbox as an agent gets it. Harbor's own agent types into an interactive shell, so images count on ~/.bashrc for
 * its tools. Harbor reads that file for neither the grader nor the solution.
 */
export async function withBashrc(sandbox: Sandbox, signal: AbortSignal): Promise<Sandbox> {
  const variables = await bashrcVariables(sandbox, signal);
  return {
    ...sandbox,
    exec: (command, options) => sandbox.exec(command, { ...options, env: { ...variables, ...options?.env } }),
  };
}
