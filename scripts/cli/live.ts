import type { TrajectoryEvent } from "../../harness/loop/events.js";
import { type ToolCall, textOf } from "../../harness/loop/messages.js";
import type { Completion, Delta } from "../../harness/models/model.js";
import type { Closed } from "../../harness/workflow/items/progress.js";
import { parseBoundedJson } from "../../lib/input/nesting.js";
import { plural } from "../../lib/text/wording.js";
import { shortened } from "../../reports/text.js";
import type { WorkEvent } from "../../work/events.js";
import { type Flow, openPage, type Tone } from "./live-page.js";

/** How many rows are shown of each kind of text. */
const ROWS = { thinking: 20, text: 40, result: 8, passed: 4, failed: 16, remarks: 8 };
/**
 * The amount of streamed text that is not shown is reported at this many characters and at each doubling, so that the
 * user sees that the model is still writing.
 */
const FIRST_COUNT = 2000;
const MARKS = { thinking: "~", text: "|", call: ">", result: "<", note: "*", heartbeat: "." };

type TextKind = "thinking" | "text";

/** The reply that is being written. */
interface Reply {
  role: string;
  flows: Partial<Record<TextKind, Flow>>;
  last: Flow | null;
  callCharacters: number;
  nextCount: number;
}

function clock(seconds: number): string {
  const whole = Math.round(seconds);
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

const took = (milliseconds: number): string => (milliseconds >= 1000 ? ` (${clock(milliseconds / 1000)})` : "");

/** A lone argument stands bare. Otherwise short ones come first, so that a file's text does not push out its path. */
function describeCall({ name, arguments: text }: ToolCall): string {
  try {
    const input: unknown = parseBoundedJson(text);
    if (typeof input !== "object" || input === null) return `${name} ${text}`;
    const [only, ...others] = Object.values(input);
    if (typeof only === "string" && others.length === 0) return `${name} ${only}`;
    const pairs = Object.entries(input).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
    const first = (pair: string): number => (/^(path|command)=/.test(pair) ? 0 : pair.length);
    return [name, ...pairs.sort((a, b) => first(a) - first(b))].join(" ");
  } catch {
    return `${name} ${text}`;
  }
}

/** The live display of `work`. */
export function openLiveView(
  write: (text: string) => void,
  options: { colour: boolean; columns: number },
): { show(event: WorkEvent): void; close(): void } {
  const page = openPage(write, options);
  let reply: Reply | null = null;
  /** Calls are shown when they are made, since a result can be minutes away. */
  let announced: string[] = [];
  let heading = "";

  function say(role: string, mark: keyof typeof MARKS, tone: Tone, text: string): void {
    reply?.last?.flush();
    page.line({ role, mark: MARKS[mark], tone }, text);
  }

  /** What is not dimmed is there to be read, such as a finding, so it wraps. */
  const quote = (role: string, tone: Tone, text: string, rows: number): void =>
    page.excerpt({ role, mark: MARKS.text, tone }, text, rows, tone !== "dim");

  function endReply(): void {
    reply?.last?.flush();
    for (const [kind, flow] of Object.entries(reply?.flows ?? {})) {
      const cut = `[... ${plural(flow.cut(), "character")} of ${kind} cut ...]`;
      if (reply && flow.cut() > 0) say(reply.role, "note", "dim", cut);
    }
    reply = null;
  }

  function add(role: string, kind: TextKind | "call", text: string): Reply {
    if (reply?.role !== role) endReply();
    reply ??= { role, flows: {}, last: null, callCharacters: 0, nextCount: FIRST_COUNT };
    if (kind === "call") reply.callCharacters += text.length;
    else if (text !== "") {
      const tone = kind === "thinking" ? "dim" : "plain";
      const flow = reply.flows[kind] ?? page.flow({ role, mark: MARKS[kind], tone }, ROWS[kind]);
      if (reply.last !== flow) reply.last?.flush();
      reply.flows[kind] = reply.last = flow;
      flow.add(text);
    }
    return reply;
  }

  function showDelta(role: string, delta: Delta): void {
    if (delta.kind === "restart") {
      const voided = reply?.last ? " The reply above is void." : "";
      endReply();
      say(role, "note", "warning", `The call failed, and starts again.${voided}`);
      return;
    }
    const current = add(role, delta.kind, delta.text);
    const unseen = Object.values(current.flows).reduce((sum, flow) => sum + flow.cut(), current.callCharacters);
    if (unseen < current.nextCount) return;
    current.nextCount = 2 * unseen;
    const doing = { thinking: "thinking", text: "writing", call: "writing a tool call" }[delta.kind];
    say(role, "heartbeat", "dim", `still ${doing}: ${plural(unseen, "character")} not shown`);
  }

  function showCompletion(role: string, completion: Completion): void {
    const streamed = reply?.role === role && reply.last !== null;
    if (completion.kind === "reply" && !streamed) {
      add(role, "thinking", completion.message.reasoning?.text ?? "");
      add(role, "text", textOf(completion.message));
    }
    endReply();
    if (completion.kind === "overflow") say(role, "note", "warning", `The context is full: ${completion.detail}`);
    else if (completion.truncated) say(role, "note", "warning", "The reply was cut off at its output cap.");
    else {
      announced = completion.message.toolCalls.map(({ id }) => id);
      for (const call of completion.message.toolCalls) say(role, "call", "bold", describeCall(call));
    }
  }

  function showEvent(event: TrajectoryEvent): void {
    const { role } = event;
    if (event.kind === "model_call") showCompletion(role, event.completion);
    if (event.kind === "model_call" || event.kind === "message") return;
    endReply();
    if (event.kind === "tool_call") {
      const { call, result, durationMs } = event;
      if (!announced.includes(call.id)) say(role, "call", "bold", describeCall(call));
      const failed = result.error !== undefined || (result.process !== undefined && result.process.exitCode !== 0);
      const images = result.images?.length ? `, ${plural(result.images.length, "image")}` : "";
      const outcome = `${call.name}${failed ? " failed" : ""}${images}${took(durationMs)}`;
      say(role, "result", failed ? "bad" : "plain", outcome);
      quote(role, "dim", result.text, ROWS.result);
    } else if (event.kind === "check") {
      const { name, passed, output, durationMs } = event;
      say(role, "note", passed ? "good" : "bad", `${passed ? "PASS" : "FAIL"} ${name}${took(durationMs)}`);
      quote(role, passed ? "dim" : "plain", output, passed ? ROWS.passed : ROWS.failed);
    } else if (event.stopReason !== "done") say(role, "note", "warning", `Stopped: ${event.stopReason}`);
  }

  function showClosed({ item, outcome, attempts, files, remarks }: Closed): void {
    const word = outcome === "compromise" ? "accepted with a compromise" : outcome;
    const tone = ({ accepted: "good", compromise: "warning", failed: "bad" } as const)[outcome];
    const effort = `${plural(attempts, "attempt")}, ${plural(files.length, "file")}`;
    say("harness", "note", tone, `${item.id} ${word} (${effort}): ${item.title}`);
    quote("harness", "plain", remarks.join("\n"), ROWS.remarks);
  }

  function showTurn({ role, model, item, attempt }: Extract<WorkEvent, { kind: "turn" }>): void {
    const step = item ? `, ${item.id}${attempt === null ? "" : `, attempt ${attempt}`}: ${item.title}` : "";
    const text = `${role} (${shortened(model, 32)})${step}`;
    if (text !== heading) page.heading(role, text);
    heading = text;
  }

  function show(event: WorkEvent): void {
    if (event.kind === "delta") showDelta(event.role, event.delta);
    else if (event.kind === "event") showEvent(event.event);
    else if (event.kind === "heartbeat") {
      const { role, seconds, health } = event;
      const endpoint = health
        ? `; endpoint ${health.ok ? "ok" : "NOT OK"}${health.detail && `: ${health.detail}`}`
        : "";
      say(role, "heartbeat", health?.ok === false ? "warning" : "dim", `waiting ${clock(seconds)}${endpoint}`);
    } else {
      endReply();
      if (event.kind === "turn") showTurn(event);
      else if (event.kind === "closed") showClosed(event.closed);
      else say("harness", "note", "plain", `commit ${event.commit.slice(0, 7)} ${event.subject}`);
    }
  }

  return { show, close: endReply };
}
