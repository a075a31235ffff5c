import type { InfrastructureError } from "../errors.js";
import type { EventBody } from "../events.js";
import { textOf } from "../messages.js";
import { type Failure, isLost } from "../models/failure.js";
import type { Reply } from "../models/model.js";
import type { Body, ProtocolName } from "../models/protocols/protocol.js";
import { faultOf, type Target } from "../models/target.js";
import { costOf, usageOf } from "../models/usage.js";
import type { Outcome } from "./forward.js";
import { createRecorder } from "./recorder.js";

export interface Listeners {
  /** Gets every event, model calls too. */
  onEvent(event: EventBody): void;
  /** Gets each reply just before its event, for the meter. */
  onReply(reply: Reply): void;
  /** Told of each call that may have been billed for an unknown amount. */
  onLost?(detail: string): void;
}

/** The account of one trial's model calls. */
export interface Ledger {
  /** Enters a request. The function that it returns enters what came of it. */
  enter(protocol: ProtocolName, body: Body): (outcome: Outcome) => void;
  fault(): InfrastructureError | null;
  overflowed(): boolean;
  lastText(): string;
}

export function createLedger(target: Target, listeners: Listeners): Ledger {
  const recorder = createRecorder((event) => listeners.onEvent(event));
  const { quirks, prices } = target.options;
  let usesTools = false;
  let lastFailure: Failure | null = null;
  let lastText = "";
  let entered = 0;
  let newest = 0;
  return {
    enter(protocol, body) {
      const takeReply = recorder.take(protocol, body);
      const hasTools = Array.isArray(body.tools) && body.tools.length > 0;
      usesTools ||= hasTools;
      const number = ++entered;
      return ({ draft, failure, durationMs }) => {
        // A title or a summary is asked for without tools, and says nothing of how the work ended. Nor does a call that
        // a later one has overtaken.
        const aside = (usesTools && !hasTools) || number < newest;
        if (!aside) [newest, lastFailure] = [number, failure];
        const usage = usageOf(draft.usage, protocol === "chat" ? quirks : {});
        if (failure?.cause === "overflow" && !usage) {
          const completion = { kind: "overflow", detail: failure.detail, durationMs } as const;
          listeners.onEvent({ kind: "model_call", completion });
        }
        if (failure && !usage && isLost(failure)) listeners.onLost?.(failure.detail);
        // A failed attempt is a step only if the endpoint said what it used.
        if (failure && !usage) return;
        const message = takeReply(draft);
        const truncated = draft.finishReason === null || draft.finishReason === "length";
        const costUsd = costOf(draft.usage, usage, prices);
        const reply: Reply = { kind: "reply", message, truncated, usage, costUsd, durationMs };
        if (!aside) lastText = textOf(message);
        listeners.onReply(reply);
        listeners.onEvent({ kind: "model_call", completion: reply });
      };
    },
    fault: () => (lastFailure && lastFailure.cause !== "overflow" ? faultOf(lastFailure, target) : null),
    overflowed: () => lastFailure?.cause === "overflow",
    lastText: () => lastText,
  };
}
