import { z } from "zod";
import type { ExecResult } from "../sandboxes/sandbox.js";
import { defineTool, type Tool, type ToolContext, type ToolResult, toolError } from "./tool.js";

export const timeoutSettings = z.strictObject({
  timeoutSeconds: z.number().positive().default(120).describe("For a command that asks for none"),
  maxTimeoutSeconds: z.number().positive().default(600).describe("The most that a command may ask for"),
});
type Timeouts = z.output<typeof timeoutSettings>;

const KILLED = 137;

/** Both streams, with NUL bytes made visible, since some servers refuse them. */
export function printed({ stdout, stderr }: ExecResult): string {
  const streams = [stdout, stderr].filter((text) => text !== "");
  return streams.map((text) => (text.endsWith("\n") ? text : `${text}\n`).replaceAll("\0", "␀")).join("");
}

export function endingOf({ exitCode, timedOut }: ExecResult, seconds: number): string {
  if (timedOut) return `[timed out after ${seconds} s; the command and its children were killed]`;
  if (exitCode === null) return "[no exit code: the command killed the shell that ran it]";
  if (exitCode === KILLED)
    return `[killed, though not by the time-out: most likely out of memory]\n[exit code ${KILLED}]`;
  return `[exit code ${exitCode}]`;
}

async function runCommand(command: string, seconds: number, { sandbox, signal }: ToolContext): Promise<ToolResult> {
  if (command.includes("\0")) return toolError("a command cannot hold a NUL byte.");
  const process = await sandbox.exec(command, { timeoutMs: seconds * 1000, signal });
  return { text: printed(process) + endingOf(process, seconds), process };
}

function timeoutParameter({ timeoutSeconds, maxTimeoutSeconds }: Timeouts) {
  const defaultSeconds = Math.min(timeoutSeconds, maxTimeoutSeconds);
  return {
    schema: z.number().positive().optional().describe(`Default ${defaultSeconds}, at most ${maxTimeoutSeconds}`),
    granted: (asked: number | undefined): number => Math.min(asked ?? defaultSeconds, maxTimeoutSeconds),
  };
}

export function terminal(timeouts: Timeouts): Tool {
  const timeout = timeoutParameter(timeouts);
  return defineTool({
    description:
      "Run a bash command. Each starts afresh in the work directory, with no stdin. What it puts in the background keeps running.",
    parameters: z.object({ command: z.string().min(1), timeout_seconds: timeout.schema }),
    run: (input, context) => runCommand(input.command, timeout.granted(input.timeout_seconds), context),
  });
}

export function runTests(timeouts: Timeouts): Tool {
  const timeout = timeoutParameter(timeouts);
  return defineTool({
    description: "Run the project's tests.",
    parameters: z.object({ timeout_seconds: timeout.schema }),
    run: (input, context) =>
      context.testCommand === null
        ? toolError("this project has no test command.")
        : runCommand(context.testCommand, timeout.granted(input.timeout_seconds), context),
  });
}
