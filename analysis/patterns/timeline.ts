import type { TrajectoryEvent } from "../../harness/loop/events.js";
import { textOf } from "../../harness/loop/messages.js";
import { type Completion, totalTokens } from "../../harness/models/model.js";
import type { ToolResult } from "../../harness/tools/tool.js";
import type { TrialRow } from "../rows.js";
import { withScriptsExpanded } from "./code-mode.js";
import type { Trajectory } from "./diagnosis.js";
import type { Edit } from "./effects.js";
import { openLedger } from "./file-ledger.js";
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

type Deed = Extract<TrajectoryEvent, { kind: "tool_call" | "check" }>;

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
function withKeystrokesJoined(deeds: readonly Deed[]): readonly Deed[] {
  const typed = deeds
    .filter((deed) => deed.kind === "tool_call")
    .filter(({ call }) => /^\{\s*"keystrokes"/.test(call.arguments));
  const last = typed.at(-1);
  if (!last || typed.length === 1) return deeds;
  const keystrokes = typed.map(({ call }) => meaningOf(call).command?.replace(/^C-\w$/, "")).join("");
  const text = deeds.map((deed) => (deed.kind === "tool_call" ? deed.result.text : "")).join("\n");
  const call = { ...last.call, arguments: JSON.stringify({ keystrokes }) };
  return [
    { ...last, call, result: { ...last.result, text } },
    ...deeds.filter((deed) => !typed.some((one) => one === deed)),
  ];
}

/** A check that follows a call is recorded before it, since the call's result includes the check's output. */
function inOrderOfDoing(deeds: readonly Deed[]): Deed[] {
  const ordered: Deed[] = [];
  const checks: Deed[] = [];
  for (const deed of deeds) {
    if (deed.kind === "check") checks.push(deed);
    else ordered.push(deed, ...checks.splice(0));
  }
  return [...ordered, ...checks];
}

function actionOf(deed: Deed, step: number, tokens: number | null): Action {
  const common = { step, role: deed.role, tokens };
  if (deed.kind === "check") {
    const { name, output, passed, durationMs } = deed;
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
  const { call } = deed;
  const result = unpacked(deed.result);
  const meaning = meaningOf(call);
  const output = result.process ? result.process.stdout + result.process.stderr : result.text;
  const request = meaning.command ?? `${call.name} ${call.arguments}`;
  const refusal = refusalIn(meaning, result, output);
  // A script that fails part-way may have done the rest. A tool that refuses has done nothing.
  const undone = result.error === "protocol" || (refusal !== null && meaning.command === null);
  const effects = undone
    ? meaning.effects.flatMap((one) => ("path" in one ? [{ kind: "refused" as const, path: one.path }] : []))
    : meaning.effects;
  return { ...common, ...meaning, effects, byHarness: false, request, result, output, refusal };
}

export function timelineOf({ row, events }: Trajectory): Timeline {
  const steps: Completion[] = [];
  const deedsByStep: Deed[][] = [[]];
  const remarks: Timeline["remarks"] = [];
  for (const event of withScriptsExpanded(events)) {
    if (event.kind === "model_call") deedsByStep[steps.push(event.completion)] = [];
    else if (event.kind === "tool_call" || event.kind === "check") deedsByStep.at(-1)?.push(event);
    else if (event.kind === "message" && event.message.role === "user") {
      remarks.push({ step: steps.length, text: textOf(event.message) });
    }
  }
  const ledger = openLedger();
  const actions = deedsByStep.flatMap((all, step) => {
    const deeds = inOrderOfDoing(withKeystrokesJoined(all));
    const calls = deeds.filter(({ kind }) => kind === "tool_call").length;
    const tokens = tokensOf(steps[step - 1]);
    return deeds.map((deed) => {
      const action = actionOf(deed, step, tokens && tokens / Math.max(1, calls));
      const effects = ledger.resolve(action.effects);
      if (action.refusal === null) ledger.notice(action.output);
      return { ...action, effects };
    });
  });
  const finish = events.findLast((event) => event.kind === "finish");
  const stopReason = finish?.stopReason ?? row.stopReason;
  const submitted = stopReason === null && SUBMITS.test(actions.at(-1)?.command ?? "");
  const claimed = finish?.claimed ?? row.claimed ?? (submitted || null);
  return { row, steps, actions, remarks, own: ledger.own, stopReason, claimed };
}
