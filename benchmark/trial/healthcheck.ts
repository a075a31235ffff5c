import { setTimeout as sleep } from "node:timers/promises";
import type { Terminal } from "../../harness/sandboxes/sandbox.js";
import { printed } from "../../harness/tools/commands.js";
import type { Healthcheck } from "../load/task-file.js";

/** Runs the check until it passes, and returns null, or until its tries are spent, and returns why it failed. */
export async function healthProblem(
  check: Healthcheck,
  terminal: Terminal,
  signal: AbortSignal,
): Promise<string | null> {
  const graceEnds = performance.now() + check.start_period_sec * 1000;
  for (let failures = 0; ; ) {
    const inGrace = performance.now() < graceEnds;
    const ran = await terminal.exec(check.command, { timeoutMs: check.timeout_sec * 1000, signal });
    if (ran.exitCode === 0) return null;
    if (!inGrace && ++failures >= check.retries) {
      const how = ran.timedOut ? "timed out" : `exited with ${ran.exitCode}`;
      return `The health check \`${check.command}\` ${how}. ${printed(ran).trim().slice(-400).toWellFormed()}`.trim();
    }
    await sleep((inGrace ? check.start_interval_sec : check.interval_sec) * 1000, undefined, { signal });
  }
}
