import { hashBytes } from "../../lib/hash.js";
import type { EventBody } from "../loop/events.js";
import { type AssistantMessage, type Part, type ToolCall, textOf } from "../loop/messages.js";
import type { Body, Item } from "../models/protocols/protocol.js";
import { type Draft, messageFrom } from "../models/replies/draft.js";

type Result = Extract<Item, { kind: "result" }>;
/** How often each part of a message has come so far in one conversation. */
type Tally = Map<string, number>;

interface OpenCall {
  call: ToolCall;
  step: number;
  since: number;
}

export interface Recorder {
  /** Emits what is new in a request. The function that it returns takes the reply. */
  take(items: readonly Item[], body: Body): (draft: Draft) => AssistantMessage;
}

/**
 * Turns a CLI's requests into trajectory events. Each request repeats its conversation, and a CLI may run several,
 * retry one or rewrite one, so conversations are not tracked. A message part is new if it occurs more often than in any
 * earlier conversation. A tool result is new if its call is still open.
 */
export function createRecorder(emit: (event: EventBody) => void): Recorder {
  const emitted: Tally = new Map();
  const tallies = new Map<unknown, Tally>();
  const requests = new Set<string>();
  const answered = new Set<string>();
  const replies: AssistantMessage[] = [];
  const open = new Set<OpenCall>();

  function isNew(role: string, part: Part, tally: Tally): boolean {
    const key = hashBytes(role + JSON.stringify(part));
    // A chain of responses states its instructions again each time.
    const times = role === "system" ? 1 : (tally.get(key) ?? 0) + 1;
    tally.set(key, times);
    if (times <= (emitted.get(key) ?? 0)) return false;
    emitted.set(key, times);
    return true;
  }

  /** Some servers give no ids, or the same ones at every step, and some CLIs make their own. */
  function callOf({ id, name }: Result, isLatest: boolean, items: readonly Item[]): OpenCall | undefined {
    const known = answered.has(id);
    if (known && !isLatest) return undefined;
    const newestFirst = [...open].sort((a, b) => b.step - a.step);
    const byId = newestFirst.find(({ call }) => call.id === id);
    if (byId || known || !isLatest) return byId;
    const calls = items.flatMap((item) => (item.kind === "assistant" ? item.calls : []));
    const wanted = name || calls.findLast((call) => call.id === id)?.name;
    return newestFirst.find(({ call }) => call.name === wanted);
  }

  function closeCalls(items: readonly Item[]): Map<Item, OpenCall> {
    const closed = new Map<Item, OpenCall>();
    const lastReply = items.findLastIndex(({ kind }) => kind === "assistant");
    for (const [at, item] of items.entries()) {
      const found = item.kind === "result" && callOf(item, at > lastReply, items);
      if (!found) continue;
      open.delete(found);
      if (item.id) answered.add(item.id);
      closed.set(item, found);
    }
    return closed;
  }

  function emitResult({ parts, failed }: Result, { call, since }: OpenCall, among: number): void {
    const images = parts.filter((part) => part.type === "image");
    const result = { text: textOf({ content: parts }), ...(images.length > 0 && { images }) };
    // The gateway cannot time each tool call, only the wait for all of a step's results.
    const durationMs = (performance.now() - since) / among;
    emit({ kind: "tool_call", call, result: failed ? { ...result, error: "tool" } : result, durationMs });
  }

  return {
    take(items, body) {
      const tally: Tally = new Map(tallies.get(body.previous_response_id));
      const request = hashBytes(JSON.stringify([body.previous_response_id, items]));
      const closed = requests.has(request) ? new Map<Item, OpenCall>() : closeCalls(items);
      requests.add(request);
      for (const item of items) {
        const call = closed.get(item);
        if (item.kind === "result" && call) emitResult(item, call, closed.size);
        if (item.kind !== "system" && item.kind !== "user") continue;
        const content = item.parts.filter((part) => isNew(item.kind, part, tally));
        if (content.length > 0) emit({ kind: "message", message: { role: item.kind, content } });
      }
      return (draft) => {
        // The CLI sends the provider's signatures back itself, so the trajectory does not keep them.
        const { providerState: _state, ...message } = messageFrom(draft, replies);
        const step = replies.push(message);
        for (const call of message.toolCalls) open.add({ call, step, since: performance.now() });
        if (draft.responseId) tallies.set(draft.responseId, tally);
        return message;
      };
    },
  };
}
