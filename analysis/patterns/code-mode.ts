import { posix } from "node:path";
import type { TrajectoryEvent } from "../../harness/loop/events.js";
import type { ToolCall } from "../../harness/loop/messages.js";
import type { ToolResult } from "../../harness/tools/tool.js";
import { finishedProcess } from "./outputs.js";
import { callsInScript, type ScriptCall } from "./script-calls.js";
import { type CommandResult, commandResultsIn, type ScriptReply, scriptReplyIn } from "./script-output.js";
import { argumentsOf, meaningOf } from "./tool-effects.js";

type CallEvent = Extract<TrajectoryEvent, { kind: "tool_call" }>;

/** The commands that are still running, by session: the result that awaits each one's end, and its output so far. */
type Sessions = Map<unknown, { result: ToolResult; output: string }>;

const COMMAND_TOOL = /^(exec_command|write_stdin)$/;
const PATCH_FAILURE = /apply_patch verification failed.*/;

/** The reply to each script, including the output that later `wait` calls fetched. Those calls are in `waits`. */
function scriptReplies(events: readonly TrajectoryEvent[]): {
  replies: Map<CallEvent, ScriptReply>;
  waits: Set<CallEvent>;
} {
  const replies = new Map<CallEvent, ScriptReply>();
  const waits = new Set<CallEvent>();
  const running = new Map<unknown, ScriptReply>();
  for (const event of events.filter((one) => one.kind === "tool_call")) {
    const reply = scriptReplyIn(event.result.text);
    if (!reply) continue;
    if (event.call.name === "exec") {
      replies.set(event, reply);
      if (reply.cell !== null) running.set(reply.cell, reply);
      continue;
    }
    const begun = event.call.name === "wait" && running.get(argumentsOf(event.call).cell_id);
    if (!begun) continue;
    begun.printed += `\n${reply.printed}`;
    begun.error = reply.error;
    waits.add(event);
  }
  return { replies, waits };
}

/** Only plain fields are kept. They are all that the tools take, and a nested value can be vast once written out. */
function toolCallOf({ name, argument }: ScriptCall, id: string): ToolCall {
  const fields = Object.entries(typeof argument === "string" ? { input: argument } : Object(argument));
  const plain = fields.filter(([, value]) => typeof value === "string" || typeof value === "number");
  return { id, name, arguments: JSON.stringify(Object.fromEntries(plain)) };
}

/** The patch whose file the message names, or else the first. */
function failedPatch(events: readonly CallEvent[], message: string): CallEvent | undefined {
  const patches = events.filter(({ call }) => call.name === "apply_patch");
  const isNamed = ({ call }: CallEvent): boolean =>
    meaningOf(call).effects.some((effect) => "path" in effect && message.includes(posix.normalize(`/${effect.path}`)));
  return patches.find(isNamed) ?? patches[0];
}

/** A command that outlasts its call gets its whole output and its exit code from the call that sees it end. */
function takeResult({ call, result }: CallEvent, given: CommandResult, sessions: Sessions): void {
  result.text = given.output;
  const begun = call.name === "write_stdin" ? sessions.get(argumentsOf(call).session_id) : undefined;
  const session = begun ?? { result, output: "" };
  session.output += given.output;
  if (given.exit_code === undefined) sessions.set(given.session_id, session);
  else session.result.process = finishedProcess(session.output, given.exit_code);
}

/**
 * Gives each command its part of the script's output. If the script did not print one result for each command, all of
 * the output goes to the last test run, or else to the last command or call.
 */
function assignOutput(events: readonly CallEvent[], printed: string, sessions: Sessions): void {
  const { results, plain } = commandResultsIn(printed);
  const commands = events.filter(({ call }) => COMMAND_TOOL.test(call.name));
  if (results.length > 0 && results.length === commands.length) {
    for (const [at, result] of results.entries()) takeResult(commands[at] as CallEvent, result, sessions);
    return;
  }
  const runsTests = ({ call }: CallEvent): boolean =>
    meaningOf(call).effects.some((effect) => effect.kind === "run" && effect.tests);
  const receiver = commands.findLast(runsTests) ?? commands.at(-1) ?? events.at(-1);
  if (receiver && !receiver.result.error) receiver.result.text = plain;
}

function nestedCalls(script: CallEvent, { printed, error }: ScriptReply, sessions: Sessions): CallEvent[] {
  const events = callsInScript(String(argumentsOf(script.call).input)).map(
    (call): CallEvent => ({ ...script, call: toolCallOf(call, script.call.id), result: { text: "" } }),
  );
  if (events.length === 0 && error === null) return [script];
  const patchError = PATCH_FAILURE.exec(error ?? printed)?.[0];
  const patch = patchError === undefined ? undefined : failedPatch(events, patchError);
  if (patch) patch.result = { text: patchError ?? "", error: "tool" };
  // A patch that throws ends the script, so the calls after it were not made.
  const made = patch && error !== null ? events.slice(0, events.indexOf(patch) + 1) : events;
  assignOutput(made, printed, sessions);
  return error === null || patch ? made : [...made, { ...script, result: { text: error, error: "tool" } }];
}

/** In its code mode, Codex calls its tools from JavaScript. This puts those calls in the place of each script. */
export function withScriptsExpanded(events: readonly TrajectoryEvent[]): TrajectoryEvent[] {
  const { replies, waits } = scriptReplies(events);
  const sessions: Sessions = new Map();
  return events.flatMap((event): TrajectoryEvent[] => {
    if (event.kind !== "tool_call") return [event];
    if (waits.has(event)) return [{ ...event, result: { text: "" } }];
    const reply = replies.get(event);
    return reply ? nestedCalls(event, reply, sessions) : [event];
  });
}
