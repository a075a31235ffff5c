import { unpacked } from "../../../analysis/patterns/outputs.js";
import { meaningOf } from "../../../analysis/patterns/tool-effects.js";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import { type Part, type ToolCall, textOf } from "../../../harness/loop/messages.js";
import type { Completion } from "../../../harness/models/model.js";
import type { ToolResult } from "../../../harness/tools/tool.js";
import { hashBytes } from "../../../lib/hash.js";
import { parseBoundedJson } from "../../../lib/input/nesting.js";
import { maskClockNoise } from "../../../lib/text/clock-noise.js";
import { readableArguments } from "./arguments.js";
import { harmless, harmlessLine, imageAddress, type Trimming } from "./harmless.js";
import type { Entry, Passage } from "./steps.js";

/** An entry before it is cut and sanitised. Its digest is computed from `content`. */
export interface Draft extends Omit<Entry, "digest" | "images" | "failed"> {
  content: string[];
  failed?: boolean;
  parts?: Part[];
}

const prose = (text: string): Passage[] => [{ style: "prose", text }];
const output = (text: string): Passage[] => [{ style: "output", text }];

/** A workflow's roles answer in JSON, often on one line. It is indented only if that changes nothing but spaces. */
function laidOut(text: string): Passage[] {
  if (!/^\s*\{/.test(text)) return prose(text);
  try {
    const indented = JSON.stringify(parseBoundedJson(text), null, 2);
    return output(indented.replace(/\s/g, "") === text.replace(/\s/g, "") ? indented : text);
  } catch {
    return prose(text);
  }
}

export function callDraft(call: ToolCall): Draft {
  return { kind: "call", name: call.name, content: [call.name, call.arguments], ...readableArguments(call.arguments) };
}

export function replyDrafts(completion: Completion): Draft[] {
  if (completion.kind === "overflow") {
    return [{ kind: "overflow", content: [], failed: true, passages: prose(completion.detail) }];
  }
  const { message, truncated } = completion;
  const thought = message.reasoning?.text ?? "";
  const text = textOf(message);
  const drafts: Draft[] = thought.trim() ? [{ kind: "thinking", content: [thought], passages: prose(thought) }] : [];
  const hasImage = message.content.some(({ type }) => type === "image");
  if (text.trim() || hasImage || truncated || message.toolCalls.length === 0) {
    const note = truncated ? "cut off at the output cap" : undefined;
    const parts = message.content;
    drafts.push({ kind: "text", content: [text], passages: laidOut(text), parts, note, failed: truncated });
  }
  return drafts;
}

function howItWent({ error, process }: ToolResult): Pick<Draft, "note" | "failed"> {
  if (error === "protocol") return { note: "not understood", failed: true };
  if (!process) return error ? { note: "error", failed: true } : {};
  const exit = process.exitCode === null ? "no exit code" : `exit ${process.exitCode}`;
  const note = process.timedOut ? "timed out" : exit;
  return { note, failed: error !== undefined || process.exitCode !== 0 };
}

/**
 * With `afterCheck`, the event may quote a check's output, so timings in it are masked before it is hashed. In other
 * text, "30s" is real content.
 */
export function eventDrafts(event: Exclude<TrajectoryEvent, { kind: "model_call" }>, afterCheck: boolean): Draft[] {
  const { role } = event;
  switch (event.kind) {
    case "message": {
      const text = textOf(event.message);
      const kind = event.message.role === "system" ? "system" : "message";
      const content = [afterCheck ? maskClockNoise(text) : text];
      return [{ kind, role, content, passages: prose(text), parts: event.message.content }];
    }
    case "tool_call": {
      const { call, durationMs: ms } = event;
      const result = unpacked(event.result);
      const timed = afterCheck || result.process !== undefined || meaningOf(call).command !== null;
      const content = [timed ? maskClockNoise(result.text) : result.text];
      const shown = { passages: output(result.text), parts: result.images, ...howItWent(result) };
      return [
        { ...callDraft(call), role },
        { kind: "result", role, name: call.name, content, ms, ...shown },
      ];
    }
    case "check": {
      const { name, passed, durationMs: ms } = event;
      const note = passed ? "passed" : "failed";
      const content = [name, note, maskClockNoise(event.output)];
      return [{ kind: "check", role, name, note, failed: !passed, ms, content, passages: output(event.output) }];
    }
    case "finish": {
      const claim = event.claimed ? "claims success" : "does not claim success";
      const note = event.claimed === null ? undefined : claim;
      return [{ kind: "finish", name: event.stopReason, note, content: [event.stopReason, note ?? ""], passages: [] }];
    }
  }
}

export function entryOf(draft: Draft, stepRole: string, trimming: Trimming): Entry {
  const { kind, name, subject, role, note, failed, ms } = draft;
  const images = (draft.parts ?? []).filter((part) => part.type === "image");
  const passages = draft.passages.map(({ style, text }) => ({ style, text: harmless(text, trimming) }));
  return {
    kind,
    digest: hashBytes(JSON.stringify([kind, draft.content, images.map(({ base64 }) => base64)])),
    passages: passages.filter(({ text }) => text !== ""),
    ...(name !== undefined && { name: harmlessLine(name, trimming) }),
    ...(subject !== undefined && { subject: harmlessLine(subject, trimming) }),
    ...(role !== undefined && role !== stepRole && { role: harmlessLine(role, trimming) }),
    ...(note !== undefined && { note }),
    ...(failed && { failed }),
    ...(ms !== undefined && ms > 0 && { ms: Math.round(ms) }),
    ...(images.length > 0 && { images: images.map((image) => imageAddress(image, trimming)) }),
  };
}
