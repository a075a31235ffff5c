import type { InfrastructureError } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import type { EventBody, StopReason } from "../loop/events.js";
import { textOf } from "../loop/messages.js";
import type { Attempt } from "../models/calls/attempt.js";
import { completionFromError, replyFrom } from "../models/calls/completion.js";
import { toolsIn } from "../models/calls/request-body.js";
import { type Completion, promptTokens, type Reply } from "../models/model.js";
import type { Body, Item } from "../models/protocols/protocol.js";
import { PROTOCOLS, type ProtocolName } from "../models/protocols/registry.js";
import { classifyFinish, judgeReply } from "../models/replies/finish-reason.js";
import { type PromptEntry, watchForCutPrompts } from "../models/replies/prompt-cut.js";
import { faultOf, type Target } from "../models/target.js";
import type { Failure } from "../models/transport/failure.js";
import { createRecorder } from "./recorder.js";

/** Where a reply belongs in the trial's `CallCache`. */
export interface ReplySource {
  key: string;
  /** Absent for a reply that may not be replayed. */
  recording?: string;
}

export interface Listeners {
  /** Gets every event, model calls too. */
  onEvent(event: EventBody): void;
  /** Gets each reply that was bought, just before its event. */
  onReply(reply: Reply, source?: ReplySource): void;
  /** Told of each call that may have been billed for an unknown amount. */
  onLost?(detail: string): void;
  /** The server silently truncated a prompt, which the CLI cannot notice. */
  onPromptCut?(): void;
}

/** Turns one trial's model calls into events, and remembers how the last of them ended. */
export interface CallLog {
  /** Records a request, and returns a function that records its result. A shared result was not bought. */
  enter(protocol: ProtocolName, body: Body): (attempt: Attempt, source?: ReplySource | "shared") => void;
  fault(): InfrastructureError | null;
  /** Set if the last call overflowed, was refused, or gave a reply that is no answer. */
  stopReason(): StopReason | null;
  lastText(): string;
}

function stopReasonAfter(completion: Completion): StopReason | null {
  if (completion.kind === "overflow" || classifyFinish(completion.finishReason ?? "") === "overflow") {
    return "context_overflow";
  }
  const verdict = judgeReply(completion);
  if (verdict === "refusal") return "refusal";
  // A reply with no finish reason is one that the CLI itself stopped reading.
  const isBroken = verdict === "unusable" || (verdict === "truncated" && completion.finishReason !== undefined);
  return isBroken ? "protocol_errors" : null;
}

/** A request does not show which of its replies reasoned, so each is given room for the longest reasoning so far. */
function promptEntries(items: readonly Item[], tools: unknown, reasoningTokens: number): PromptEntry[] {
  const entries = items.map((item) => ({
    id: hashJson(item),
    isFromUser: item.kind === "user" && item.parts.length > 0,
    text: "parts" in item ? textOf({ content: item.parts }) : "",
    reasoningTokens: item.kind === "assistant" ? reasoningTokens : 0,
  }));
  return [{ id: hashJson([tools]), isFromUser: false, text: "", reasoningTokens: 0 }, ...entries];
}

export function createCallLog(target: Target, listeners: Listeners): CallLog {
  const recorder = createRecorder((event) => listeners.onEvent(event));
  const wasCut = watchForCutPrompts(() => target.options.contextWindow);
  let usesTools = false;
  let lastFault: Failure | null = null;
  let lastStopReason: StopReason | null = null;
  let lastText = "";
  let longestReasoning = 0;
  let entered = 0;
  let newest = 0;

  function checkForCut(items: readonly Item[], tools: unknown[], { usage, message }: Reply): void {
    if (!usage || !target.options.quirks?.truncatesSilently) return;
    if (message.reasoning) longestReasoning = Math.max(longestReasoning, usage.output);
    if (wasCut(promptEntries(items, tools, longestReasoning), promptTokens(usage))) listeners.onPromptCut?.();
  }

  return {
    enter(protocol, body) {
      const items = PROTOCOLS[protocol].readRequest(body);
      const takeReply = recorder.take(items, body);
      const tools = toolsIn(PROTOCOLS[protocol], body);
      const hasTools = tools.length > 0;
      usesTools ||= hasTools;
      const number = ++entered;
      return (attempt, source) => {
        const shared = source === "shared";
        const { draft, failure } = attempt;
        const errorCompletion = completionFromError(attempt, target);
        // Any other failed attempt is a step only if the endpoint said what it used.
        const isReply = !failure || Boolean(draft.usage?.tokens);
        const completion = isReply ? { ...replyFrom(attempt, [], target), message: takeReply(draft) } : errorCompletion;
        if (!shared && !isReply && failure?.mayBeBilled) listeners.onLost?.(failure.detail);

        // A title or a summary is asked for without tools, and says nothing of how the work ended. Nor does a call that
        // a later one has overtaken.
        const isAside = (usesTools && !hasTools) || number < newest;
        if (!isAside) {
          const judged = errorCompletion ?? completion;
          newest = number;
          lastFault = errorCompletion ? null : failure;
          lastStopReason = judged && stopReasonAfter(judged);
          if (completion?.kind === "reply") lastText = textOf(completion.message);
        }
        if (!completion) return;
        if (!shared && completion.kind === "reply") listeners.onReply(completion, source);
        listeners.onEvent({ kind: "model_call", completion: shared ? { ...completion, shared } : completion });
        if (completion.kind === "reply" && !failure) checkForCut(items, tools, completion);
      };
    },
    fault: () => lastFault && faultOf(lastFault, target),
    stopReason: () => lastStopReason,
    lastText: () => lastText,
  };
}
