import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import type { ToolResult } from "../../harness/tools/tool.js";
import type { Run } from "./effects.js";
import type { Meaning } from "./tool-effects.js";

const anyLine = (...lines: string[]): RegExp => new RegExp(`^(?:${lines.join("|")}).*`, "m");

const TOOL_REFUSAL =
  /^\s*(<tool_use_error>|ERROR:\s|Error: |apply_patch verification failed|No replacement was performed)/;
const SHELL_REFUSAL = anyLine(
  String.raw`\S*sh: .{0,200}(?:not found|syntax error|unexpected EOF|No such file or directory|Permission denied|bad substitution)`,
  "(?:cat|nl|sed|head|tail|grep|cd|cp|mv|python[\\d.]*): .{0,300}No such file or directory",
  String.raw`sed: -e expression|awk: .{0,80}syntax error|\S*python[\d.]*: No module named`,
  String.raw`Hunk #\d+ FAILED|patch: \*{4}|error: (?:patch failed|corrupt patch|pathspec)|apply_patch verification failed`,
);
/** Asking whether a program is there is no error, whatever the answer. */
const PROBE = /^\s*\S+ (--version|-V)\s*$/;

const COUNTED_FAILURE = anyLine(
  String.raw`FAILED \((?:failures|errors)=|[= ]*(?:\d+ \w+, )*[1-9]\d* (?:failed|errors?)(?:,| in |\s*$)`,
  String.raw`(?:#|ℹ) fail [1-9]| *Tests?:? +[1-9]\d* failed| *[1-9]\d* failing|test result: FAILED|DO \*NOT\* COMMIT`,
  String.raw`\d+ examples?, [1-9]\d* failures?`,
);
const NAMED_FAILURE = anyLine(String.raw`FAILED\b|(?:--- )?FAIL\b|not ok \d|\w*AssertionError`);
const SUCCESS = anyLine(
  String.raw`OK\b|ok\s|[= ]*\d+ passed|(?:#|ℹ) fail 0| *Tests?:? +\d+ passed| *\d+ passing|test result: ok`,
);
/** The agent called the runner wrongly, so the code was not judged. */
const NOT_RUN =
  /no tests ran|^usage: |^ERROR: (file or directory )?not found|\._FailedTest[\s\S]{0,3000}(No module named|has no attribute)|Missing script/m;

const packedSchema = z.object({ output: z.string(), metadata: z.object({ exit_code: z.number() }) });

/** A command of which a CLI told only the output and the exit code. */
export function finishedProcess(output: string, exitCode: number): ToolResult["process"] {
  return { stdout: output, stderr: "", exitCode, timedOut: false, durationMs: Number.NaN };
}

/** Codex may pack a command's output and exit code into JSON. */
export function unpacked(result: ToolResult): ToolResult {
  if (result.process || !/^\{\s*"output"/.test(result.text)) return result;
  try {
    const { output, metadata } = packedSchema.parse(JSON.parse(result.text));
    return { ...result, process: finishedProcess(output, metadata.exit_code) };
  } catch {
    // Other JSON, which is the output itself.
    return result;
  }
}

/** The line that says why a call could not be carried out. A failing test or a search that finds nothing is no refusal. */
export function refusalIn({ command, effects }: Meaning, result: ToolResult, output: string): string | null {
  if (result.error === "protocol") return null;
  const testing = effects.some((effect) => effect.kind === "run" && effect.tests);
  if (result.process?.timedOut) return testing ? null : "timed out";
  if (result.error === "tool" && (command === null || !testing)) return result.text;
  if (command === null) {
    const onlyReads = effects.some(({ kind }) => kind === "read") && result.text.trim().split("\n").length > 3;
    return !result.process && !onlyReads && !testing && TOOL_REFUSAL.test(result.text) ? result.text : null;
  }
  if (testing && (COUNTED_FAILURE.test(output) || SUCCESS.test(output))) return null;
  // A log that holds an error message is not an error of the command that shows it.
  const succeeded = result.process?.exitCode === 0 && (!command.includes("|") || output.length > 300);
  return succeeded || PROBE.test(command) ? null : (SHELL_REFUSAL.exec(output)?.[0] ?? null);
}

export type TestVerdict = { passed: true } | { passed: false; line: string };

/** What a run showed, or null if it showed nothing. A runner's summary comes first, since a pipe hides its exit code. */
export function verdictOf(
  run: Run,
  action: { command: string | null; result: ToolResult; output: string },
): TestVerdict | null {
  const { process, error } = action.result;
  const output = stripVTControlCharacters(action.output);
  if (action.command !== null && NOT_RUN.test(output)) return null;
  const reportedExitCode = error ? 1 : process?.exitCode;
  const exitCode = run.hidesExit ? undefined : reportedExitCode;
  const failure = COUNTED_FAILURE.exec(output) ?? (exitCode === 0 ? null : NAMED_FAILURE.exec(output));
  if (failure) return { passed: false, line: failure[0] };
  if (exitCode === 0 || SUCCESS.test(output)) return { passed: true };
  if (exitCode === undefined) return null;
  return { passed: false, line: exitCode === null ? "timed out" : (output.trim().split("\n").at(-1) ?? "") };
}
