import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import { quote } from "../../../lib/text/shell-quote.js";
import type { Channel } from "../sandbox.js";
import type { ShellStreams } from "./shell.js";

const OPEN_TIMEOUT_MS = 60_000;
/** Enough for an error message and the stack trace that follows it. */
const KEPT_STDERR = 2000;

/** Starts a shell and has it `exec` a program, which inherits the shell's streams and process id. */
export async function channelOver(
  start: () => Promise<ShellStreams>,
  command: readonly string[],
): Promise<Omit<Channel, "kill"> & { pid: number }> {
  const notRunning = (why: string): Error => new InfrastructureError("sandbox", `The sandbox is not running: ${why}`);
  const { stdin, stdout, stderr } = await start().catch((error: unknown) =>
    Promise.reject(notRunning(messageOf(error))),
  );
  let stderrTail = "";
  const close = (): void => {
    for (const stream of [stdin, stdout, stderr]) stream.destroy();
  };
  stderr.on("data", (chunk: Buffer) => {
    stderrTail = (stderrTail + chunk).slice(-KEPT_STDERR);
  });
  for (const stream of [stdin, stdout, stderr]) stream.on("error", close);
  const ended = new Promise<string>((resolve) => {
    // A dying program's error message arrives on stderr, which can be a moment behind stdout.
    stdout.once("close", () => setTimeout(() => resolve(stderrTail.trim()), 20));
  });
  const deadline = setTimeout(close, OPEN_TIMEOUT_MS);
  // The program waits for a line, so that none of its output can arrive with the process id.
  stdin.write(`cd /; echo $$; read -r; exec ${command.map(quote).join(" ")}\n`);
  const pid = await new Promise<number | null>((resolve) => {
    stdout.once("data", (line: Buffer) => resolve(Number(line.toString())));
    void ended.then(() => resolve(null));
  });
  clearTimeout(deadline);
  if (pid === null) {
    close();
    throw notRunning(stderrTail.trim() || "bash did not start in it.");
  }
  return {
    pid,
    ended,
    close,
    start(onBytes) {
      stdout.on("data", onBytes);
      stdin.write("\n");
    },
    write(bytes) {
      if (!stdin.destroyed) stdin.write(bytes);
    },
    backlog: () => stdin.writableLength,
  };
}
