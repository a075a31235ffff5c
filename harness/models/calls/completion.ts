import type { Message } from "../../loop/messages.js";
import { chargeFor } from "../cost/prices.js";
import { type Completion, NO_TOKENS, type Reply } from "../model.js";
import { messageFrom } from "../replies/draft.js";
import { classifyFinish } from "../replies/finish-reason.js";
import type { Target } from "../target.js";
import type { Attempt } from "./attempt.js";

/** The reply that an attempt gave, as far as it arrived. */
export function replyFrom({ draft, durationMs }: Attempt, history: readonly Message[], target: Target): Reply {
  const { finishReason, model } = draft;
  const finish = finishReason === null ? null : classifyFinish(finishReason);
  return {
    kind: "reply",
    message: messageFrom(draft, history),
    truncated: finish === null || finish === "length" || finish === "overflow",
    ...(finishReason !== null && { finishReason }),
    ...(model && { model }),
    ...chargeFor(target, draft.usage),
    durationMs,
  };
}

/** What an error amounts to where the agent's own work caused it. Null for any other error. */
export function completionFromError({ failure, draft, durationMs }: Attempt, target: Target): Completion | null {
  if (failure?.cause === "overflow") return { kind: "overflow", detail: failure.detail, durationMs };
  if (failure?.cause !== "refusal" && failure?.cause !== "malformed") return null;
  // A rejected request is not billed. One that may have been is counted among the run's lost calls.
  const charge = draft.usage?.tokens ? chargeFor(target, draft.usage) : { usage: NO_TOKENS, costUsd: 0 };
  return {
    kind: "reply",
    message: { role: "assistant", content: [], toolCalls: [] },
    truncated: false,
    finishReason: failure.cause === "refusal" ? "refusal" : "malformed_tool_call",
    detail: failure.detail,
    ...charge,
    durationMs,
  };
}
