import type { ReadStream, WriteStream } from "node:tty";
import { quote } from "../../../lib/text/shell-quote.js";
import type { Sandbox } from "../sandbox.js";

/** `script` makes a terminal inside any kind of sandbox. The first form is that of Linux, and the second of macOS. */
const ON_TERMINAL = `if [[ $OSTYPE == darwin* ]]; then exec script -q /dev/null bash -c "$1"; fi
SHELL=$BASH exec script -q -c "$1" /dev/null`;

export interface InteractiveOptions {
  input: ReadStream;
  output: WriteStream;
  env: Record<string, string>;
  signal: AbortSignal;
}

/**
 * Connects the user's terminal to a bash in the work directory, until that ends. In an image without `script` the
 * shell has no terminal of its own and takes whole lines.
 */
export async function runInteractively(
  sandbox: Sandbox,
  { input, output, env, signal }: InteractiveOptions,
): Promise<void> {
  const hasTerminal = (await sandbox.exec("script -V || [[ $OSTYPE == darwin* ]]", { signal })).exitCode === 0;
  const size = `stty rows ${output.rows || 24} cols ${output.columns || 80}`;
  const bash = `PS1=${quote("sandbox:\\W\\$ ")} exec bash --norc -i`;
  const variables = Object.entries({ TERM: process.env.TERM ?? "xterm", ...env }).map(
    ([name, value]) => `${name}=${value}`,
  );
  const start = `exec 2>&1; cd ${quote(sandbox.workdir)} || exit\n${hasTerminal ? ON_TERMINAL : bash}`;
  const channel = await sandbox.openChannel(["env", ...variables, "bash", "-c", start, "bash", `${size}; ${bash}`]);
  const send = (bytes: Buffer): void => channel.write(bytes);
  signal.addEventListener("abort", channel.close);
  channel.start((bytes) => output.write(bytes));
  input.setRawMode(hasTerminal).on("data", send).once("end", channel.close).resume();
  try {
    await channel.ended;
  } finally {
    signal.removeEventListener("abort", channel.close);
    input.off("data", send).off("end", channel.close).setRawMode(false).pause();
  }
  signal.throwIfAborted();
}
