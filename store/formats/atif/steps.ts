import { z } from "zod";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import type { ToolCall } from "../../../harness/loop/messages.js";
import type { Usage } from "../../../harness/models/model.js";
import type { ToolResult } from "../../../harness/tools/tool.js";
import { parseBoundedJson } from "../../../lib/input/nesting.js";
import {
  finishEvent,
  messageEvent,
  partsOf,
  replyEvent,
  resultOf,
  toolEvent,
  usageFromPrompt,
  withProcess,
} from "../trajectory.js";
import type { AtifResult, AtifStep } from "./schema.js";

const SHELL_TOOL = /bash|shell|terminal|exec|command/i;
const FINISH_TOOL = /^(finish|submit|mark_task_complete|task_complete|attempt_completion)$/;
/** As mini-swe-agent, Claude Code, Codex and OpenHands report it. */
const EXIT_CODE =
  /^(?:<returncode>|\{\s*"returncode": |Exit code:? |Process exited with code |\[(?:The command completed|Command finished) with exit code )(-?\d+)/m;
/** Terminus writes its commands as JSON in the text of its reply. */
const terminusSchema = z.object({
  commands: z.array(z.object({ keystrokes: z.string() })),
  task_complete: z.boolean().nullish(),
});

/** The events of a trajectory that another tool wrote. */
export function eventsOfSteps(steps: AtifStep[]): TrajectoryEvent[] {
  const events = steps.flatMap((step, index) =>
    step.source === "agent" ? agentEvents(step, index) : [messageEvent(step.source, partsOf(step.message))],
  );
  const last = steps.at(-1);
  return last && endsTheWork(last) ? [...events, finishEvent("done", true)] : events;
}

function usageOfStep({ metrics }: AtifStep): Usage | null {
  if (typeof metrics?.prompt_tokens !== "number" && typeof metrics?.completion_tokens !== "number") return null;
  const written = metrics.extra?.cache_creation_input_tokens;
  return usageFromPrompt(
    metrics.prompt_tokens ?? 0,
    metrics.cached_tokens ?? 0,
    typeof written === "number" ? written : 0,
    metrics.completion_tokens ?? 0,
  );
}

export function callsOfStep(step: AtifStep): ToolCall[] {
  return (step.tool_calls ?? []).map((call) => ({
    id: call.tool_call_id,
    name: call.function_name,
    arguments: typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments ?? {}),
  }));
}

function agentEvents(step: AtifStep, index: number): TrajectoryEvent[] {
  const typed = (terminusReply(step)?.commands ?? []).map(({ keystrokes }, number) => ({
    id: `call_${index}_${number}`,
    name: "bash_command",
    arguments: JSON.stringify({ keystrokes }),
  }));
  const calls = [...callsOfStep(step), ...typed];
  const results = step.observation?.results ?? [];
  const answers = calls.map((call) => results.filter((result) => result.source_call_id === call.id));
  let unnamed = results.filter((result) => !calls.some((call) => call.id === result.source_call_id));
  const open = answers.filter((answer) => answer.length === 0);
  if (open.length > 0) {
    // One result for several commands is the screen after the last of them.
    for (const [place, result] of unnamed.entries()) open.at(open.length === unnamed.length ? place : -1)?.push(result);
    unnamed = [];
  }
  const known = { usage: usageOfStep(step), costUsd: step.metrics?.cost_usd, reasoning: step.reasoning_content };
  const remarks = unnamed.flatMap((result) => partsOf(result.content));
  return [
    ...(step.llm_call_count === 0 ? [] : [replyEvent(partsOf(step.message), calls, known)]),
    ...calls.map((call, place) => toolEvent(call, answerTo(call, answers[place] ?? []))),
    ...(remarks.length > 0 ? [messageEvent("user", remarks)] : []),
  ];
}

function answerTo(call: ToolCall, results: AtifResult[]): ToolResult {
  const result = resultOf(results.flatMap(({ content }) => partsOf(content)));
  const extra = results.at(-1)?.extra;
  const stated = extra?.exit_code ?? extra?.returncode;
  if (typeof stated === "number") return withProcess(result, stated);
  const printed = SHELL_TOOL.test(call.name) ? EXIT_CODE.exec(result.text)?.[1] : undefined;
  if (printed !== undefined) return withProcess(result, Number(printed));
  return extra?.is_error === true ? { ...result, error: "tool" } : result;
}

function terminusReply(step: AtifStep): z.infer<typeof terminusSchema> | undefined {
  const { message } = step;
  if (step.tool_calls?.length || typeof message !== "string" || !message.includes('"commands"')) return undefined;
  try {
    return terminusSchema.safeParse(parseBoundedJson(message.slice(message.indexOf("{"), message.lastIndexOf("}") + 1)))
      .data;
  } catch {
    // Prose that merely mentions commands.
    return undefined;
  }
}

/** ATIF has no stop reason, so a finish is recorded only where the last step shows one. */
function endsTheWork(step: AtifStep): boolean {
  if (step.source !== "agent") return false;
  if (step.tool_calls?.length) return step.tool_calls.some((call) => FINISH_TOOL.test(call.function_name));
  const reply = terminusReply(step);
  return reply ? reply.task_complete === true : !step.observation?.results.length;
}
