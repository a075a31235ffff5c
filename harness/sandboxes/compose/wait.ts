import { setTimeout as sleep } from "node:timers/promises";
import type Docker from "dockerode";
import type { DependencyCondition } from "./spec.js";

const POLL_MS = 100;

const outputTail = (output: string): string =>
  output.trim() && ` Its output ends: ${output.trim().slice(-400).toWellFormed()}`;

async function recentLog(container: Docker.Container, isTerminal: boolean): Promise<string> {
  const log = await container.logs({ stdout: true, stderr: true, tail: 10 }).catch(() => "");
  // dockerode parses a log that happens to be JSON.
  if (isTerminal || !Buffer.isBuffer(log)) return String(log);
  let text = "";
  for (let at = 0; at + 8 <= log.length; at += 8 + log.readUInt32BE(at + 4)) {
    text += log.toString("utf8", at + 8, at + 8 + log.readUInt32BE(at + 4));
  }
  return text;
}

/**
 * Waits for a started service to meet a condition, and throws once it cannot. `ready` is what is asked of every service
 * before the agent begins: healthy if it has a health check, and not ended in failure.
 */
export async function waitForService(
  name: string,
  container: Docker.Container,
  condition: DependencyCondition | "ready",
  signal: AbortSignal,
): Promise<void> {
  while (condition !== "service_started") {
    const { State, Config } = await container.inspect();
    if (!State.Running) {
      if (State.ExitCode === 0 && condition !== "service_healthy") return;
      throw new Error(`"${name}" exited with ${State.ExitCode}.${outputTail(await recentLog(container, Config.Tty))}`);
    }
    if (condition !== "service_completed_successfully") {
      const { Status, Log } = State.Health ?? {};
      if (Status === "unhealthy") throw new Error(`"${name}" is unhealthy.${outputTail(Log?.at(-1)?.Output ?? "")}`);
      if (!Status && condition === "service_healthy") throw new Error(`"${name}" has no health check to wait for.`);
      if (!Status || Status === "healthy") return;
    }
    if (signal.aborted) throw new Error(`"${name}" was not ready within build_timeout_sec.`);
    await sleep(POLL_MS);
  }
}
