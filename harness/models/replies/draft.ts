import { LIMITS, shownLimit } from "../../../lib/input/limits.js";
import { type AssistantMessage, type Message, type ToolCall, textParts } from "../../loop/messages.js";
import type { ProviderState } from "../calls/provider-state.js";
import type { ReportedUsage } from "../cost/usage.js";
import { mapStrings } from "../transport/secrets.js";
import { freshCallIds } from "./call-ids.js";

export interface DraftCall extends ToolCall {
  /** Where the stream places it, so that its later fragments can find it. */
  index: number | null | undefined;
  extraContent?: unknown;
}

/** A reply as far as it has arrived, in the same terms for every protocol. */
export interface Draft {
  text: string;
  reasoning?: AssistantMessage["reasoning"];
  calls: DraftCall[];
  state: ProviderState;
  /** In the provider's own words. Null until the reply has ended. */
  finishReason: string | null;
  usage: ReportedUsage | null;
  /** The model that the reply names. */
  model?: string;
  responseId?: string;
}

export function emptyDraft(): Draft {
  return { text: "", calls: [], state: {}, finishReason: null, usage: null };
}

export function addCall(draft: Draft, call: DraftCall): DraftCall {
  if (draft.calls.push(call) > LIMITS.callsInReply) {
    throw new Error(`it sent more than the limit of ${shownLimit("callsInReply")} tool calls in one reply`);
  }
  return call;
}

export function addReasoning(draft: Draft, text: string, field: "reasoning" | "reasoning_content" = "reasoning"): void {
  if (text) draft.reasoning = { field, text: (draft.reasoning?.text ?? "") + text };
}

/**
 * Removes any secret that the endpoint echoed. That invalidates signatures over the text, so the provider state is
 * dropped too.
 */
export function concealDraft(draft: Draft, conceal: (text: string) => string): Draft {
  const json = JSON.stringify(draft);
  return conceal(json) === json ? draft : { ...mapStrings(draft, conceal), state: {} };
}

/** A chat template may open the tag itself, so that only the closing one shows. A cut reply may never close it. */
function splitThinking(reply: string): Pick<Draft, "text" | "reasoning"> {
  const match =
    /^\s*<think>(.*?)(?:<\/think>\s*|$)/s.exec(reply) ??
    (reply.includes("<think>") ? null : /^(.*?\n)<\/think>(?:\n\s*|$)/s.exec(reply));
  if (!match) return { text: reply };
  return { text: reply.slice(match[0].length), reasoning: { field: "inline", text: match[1] ?? "" } };
}

export function messageFrom(draft: Draft, history: readonly Message[]): AssistantMessage {
  const { text, reasoning } = draft.reasoning ? draft : splitThinking(draft.text);
  const state = { ...draft.state };
  const given = draft.calls.map((call) => call.id);
  let freshId: (() => string) | undefined;
  const toolCalls = draft.calls.map((call, at) => {
    let id = call.id;
    if (id === "" || given.indexOf(id) < at) {
      freshId ??= freshCallIds(history, given.filter(Boolean));
      id = freshId();
      // The provider's own items would no longer match the ids of the results.
      delete state.items;
    }
    if (call.extraContent) state.callExtraContent = { ...state.callExtraContent, [id]: call.extraContent };
    // A call that takes no arguments may stream none.
    return { id, name: call.name, arguments: call.arguments.trim() === "" ? "{}" : call.arguments };
  });
  return {
    role: "assistant",
    content: textParts(text),
    toolCalls,
    ...(reasoning && { reasoning }),
    ...(Object.keys(state).length > 0 && { providerState: state }),
  };
}
