import type { TrajectoryEvent } from "../../harness/loop/events.js";
import { textOf } from "../../harness/loop/messages.js";
import { type Completion, totalTokens } from "../../harness/models/model.js";
import type { ToolResult } from "../../harness/tools/tool.js";
import type { TrialRow } from "../rows.js";
import { withScriptsExpanded } from "./code-mode.js";
import type { Trajectory } from "./diagnosis.js";
import type { Edit } from "./effects.js";
import { trackFiles } from "./file-ledger.js";
import { refusalIn, unpacked } from "./outputs.js";
import { type Meaning, meaningOf } from "./tool-effects.js";

/** A tool call, or a check that the harness ran. */
export interface Action extends Meaning {
  step: number;
  role: string;
  byHarness: boolean;
  /** Equal for two calls that ask the same. */
  request: string;
  result: ToolResult;
  /** What it printed, without the harness's wrapping where that can be told apart. */
  output: string;
  /** The line that says that it could not be carried out. */
  refusal: string | null;
  /** Its share of its step's tokens. */
  tokens: number | null;
}

/** A trajectory in terms that do not depend on the agent that wrote it. */
export interface Timeline {
  row: TrialRow;
  /** Step n is at n - 1. */
  steps: Completion[];
  actions: Action[];
  /** The user messages, the task's among them. */
  remarks: { step: number; text: string }[];
  own: ReadonlySet<string>;
  stopReason: string | null;
  claimed: boolean | null;
}

type ActionEvent = Extract<TrajectoryEvent, { kind: "tool_call" | "check" }>;

/** In ATIF, this command is all that shows that mini-swe-agent finished. */
const SUBMITS = /COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT/;
const TEST_CHECK = /test|check-before-finish/;

export function tokensOf(step: Completion | undefined): number | null {
  return step?.kind === "reply" ? totalTokens(step.usage) : null;
}

export function editsOf({ effects }: Action): Edit[] {
  return effects.filter((effect) => effect.kind === "edit");
}

/** A terminal shows one screen after all of a step's keystrokes, so they are one action. */
function withKeystrokesJoined(actionEvents: readonly ActionEvent[]): readonly ActionEvent[] {
  const typed = actionEvents
    .filter((actionEvent) => actionEvent.kind === "tool_call")
    .filter(({ call }) => /^\{\s*"keystrokes"/.test(call.arguments));
  const last = typed.at(-1);
  if (!last || typed.length === 1) return actionEvents;
  const keystrokes = typed.map(({ call }) => meaningOf(call).command?.replace(/^C-\w$/, "")).join("");
  const text = actionEvents
    .map((actionEvent) => (actionEvent.kind === "tool_call" ? actionEvent.result.text : ""))
    .join("\n");
  const call = { ...last.call, arguments: JSON.stringify({ keystrokes }) };
  return [
    { ...last, call, result: { ...last.result, text } },
    ...actionEvents.filter((actionEvent) => !typed.some((one) => one === actionEvent)),
  ];
}

/** A check that follows a call is recorded before it, since the call's result includes the check's output. */
function inExecutionOrder(actionEvents: readonly ActionEvent[]): ActionEvent[] {
  const ordered: ActionEvent[] = [];
  const checks: ActionEvent[] = [];
  for (const actionEvent of actionEvents) {
    if (actionEvent.kind === "check") checks.push(actionEvent);
    else ordered.push(actionEvent, ...checks.splice(0));
  }
  return [...ordered, ...checks];
}

function actionOf(actionEvent: ActionEvent, step: number, tokens: number | null): Action {
  const common = { step, role: actionEvent.role, tokens };
  if (actionEvent.kind === "check") {
    const { name, output, passed, durationMs } = actionEvent;
    const process = { stdout: output, stderr: "", exitCode: passed ? 0 : 1, timedOut: false, durationMs };
    const effects = [{ kind: "run" as const, tests: TEST_CHECK.test(name), hidesExit: false }];
    const result = { text: output, process };
    return {
      ...common,
      byHarness: true,
      command: null,
      label: name,
      request: name,
      effects,
      result,
      output,
      refusal: null,
    };
  }
  const { call } = actionEvent;
  const result = unpacked(actionEvent.result);
  const meaning = meaningOf(call);
  const output = result.process ? result.process.stdout + result.process.stderr : result.text;
  const request = meaning.command ?? `${call.name} ${call.arguments}`;
  const refusal = refusalIn(meaning, result, output);
  // A script that fails part-way may have done the rest. A tool that refuses has done nothing.
  const hadNoEffect = result.error === "protocol" || (refusal !== null && meaning.command === null);
  const effects = hadNoEffect
    ? meaning.effects.flatMap((one) => ("path" in one ? [{ kind: "refused" as const, path: one.path }] : []))
    : meaning.effects;
  return { ...common, ...meaning, effects, byHarness: false, request, result, output, refusal };
}

export function timelineOf({ row, events }: Trajectory): Timeline {
  const steps: Completion[] = [];
  const eventsByStep: ActionEvent[][] = [[]];
  const remarks: Timeline["remarks"] = [];
  for (const event of withScriptsExpanded(events)) {
    if (event.kind === "model_call") {
      steps.push(event.completion);
      eventsByStep.push([]);
    } else if (event.kind === "tool_call" || event.kind === "check") {
      eventsByStep.at(-1)?.push(event);
    } else if (event.kind === "message" && event.message.role === "user") {
      remarks.push({ step: steps.length, text: textOf(event.message) });
    }
  }
  const files = trackFiles();
  const actions = eventsByStep.flatMap((all, step) => {
    const actionEvents = inExecutionOrder(withKeystrokesJoined(all));
    const calls = actionEvents.filter(({ kind }) => kind === "tool_call").length;
    const tokens = tokensOf(steps[step - 1]);
    return actionEvents.map((actionEvent) => {
      const action = actionOf(actionEvent, step, tokens && tokens / Math.max(1, calls));
      const effects = files.resolve(action.effects);
      if (action.refusal === null) files.notice(action.output);
      return { ...action, effects };
    });
  });
  const finish = events.findLast((event) => event.kind === "finish");
  const stopReason = finish?.stopReason ?? row.stopReason;
  const submitted = stopReason === null && SUBMITS.test(actions.at(-1)?.command ?? "");
  const claimed = finish?.claimed ?? row.claimed ?? (submitted || null);
  return { row, steps, actions, remarks, own: files.own, stopReason, claimed };
}
