import { matchesIn } from "../../../analysis/patterns/diagnose.js";
import type { PatternName, Trajectory } from "../../../analysis/patterns/diagnosis.js";
import type { TrialRow } from "../../../analysis/rows.js";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import type { ToolResult } from "../../../harness/tools/tool.js";
import { blankRow } from "../../../store/formats/results.js";
import { finishEvent, replyEvent, toolEvent, withProcess } from "../../../store/formats/trajectory.js";

export type Step = TrajectoryEvent[];

export const STEP_TOKENS = 100;
const usage = { input: STEP_TOKENS - 10, cacheRead: 0, cacheWrite: 0, output: 10 };

export function call(name: string, args: object, result: string | ToolResult = ""): Step {
  const made = { id: "call", name, arguments: JSON.stringify(args) };
  return [replyEvent([], [made], { usage }), toolEvent(made, typeof result === "string" ? { text: result } : result)];
}

export const shell = (command: string, text = "", exitCode: number | null = 0): Step =>
  call("bash", { command }, withProcess({ text }, exitCode));
export const read = (path: string, text: string): Step => call("read_file", { path }, text);
export const change = (path: string, old_text: string, new_text: string): Step =>
  call("edit_file", { path, old_text, new_text }, `Edited ${path} at line 1.`);
export const runTests = (failed: number): Step =>
  call("run_tests", {}, withProcess({ text: `# fail ${failed}\n` }, Number(failed > 0)));
export const check = (name: string, passed: boolean): TrajectoryEvent => ({
  kind: "check",
  role: "agent",
  name,
  passed,
  output: "",
  durationMs: 1,
});

/** By default, a trial that stopped by itself and passed. */
export function trajectory(steps: Step[], facts: Partial<TrialRow> = {}): Trajectory {
  const tokens = steps.length * STEP_TOKENS;
  const row = {
    ...blankRow("task", "harness", "model"),
    repeat: 1,
    passed: true,
    stopReason: "done",
    claimed: true,
    tokens,
    ...facts,
  };
  return {
    trial: `${row.task}-${row.repeat}`,
    row,
    events: [...steps.flat(), finishEvent(row.stopReason ?? "done", row.claimed)],
  };
}

/** The steps at which the pattern shows. */
export function seen(name: PatternName, steps: Step[], facts: Partial<TrialRow> = {}): number[] {
  return matchesIn(trajectory(steps, facts)).flatMap((one) => (one.name === name ? [one.step] : []));
}
