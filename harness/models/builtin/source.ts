import { type AssistantMessage, estimateTokens, type Message, textOf, textParts } from "../../messages.js";
import type { Model, ModelSource } from "../model.js";
import { replayer, toolCallsOf } from "./history.js";
import { readNotes, writeNotes } from "./notes.js";

const CONTEXT_WINDOW = 128_000;
/** Raise it whenever a reply may change: it stops a stored run from resuming with another repairer. */
const VERSION = 1;

/** A request with no tools that quotes its notes wants a summary. Any other uses a protocol that it cannot speak. */
function answerWithoutTools(messages: readonly Message[]): string {
  const notes = readNotes(messages.map(textOf).join("\n"));
  if (notes === null) return "I cannot do this task: I need native tool calls, and this request offers no tools.";
  return `I have been trying small changes to the source, and undoing those that did not help.\n${writeNotes(notes)}`;
}

function open(seed: number): Model {
  const replay = replayer(seed);
  return {
    async complete(request, signal) {
      signal.throwIfAborted();
      const started = performance.now();
      const input = request.messages.reduce((sum, message) => sum + estimateTokens(message), 0);
      if (input > CONTEXT_WINDOW) {
        return { kind: "overflow", detail: `About ${input} tokens do not fit in ${CONTEXT_WINDOW}.`, durationMs: 0 };
      }
      const next = request.tools.length > 0 ? replay(request) : null;
      const message: AssistantMessage = {
        role: "assistant",
        content: textParts(next?.move.text ?? answerWithoutTools(request.messages)),
        toolCalls: next ? toolCallsOf(next.move, next.state) : [],
      };
      const usage = { input, cacheRead: 0, cacheWrite: 0, output: estimateTokens(message) };
      return { kind: "reply", message, truncated: false, usage, costUsd: 0, durationMs: performance.now() - started };
    },
  };
}

export function builtinSource(): ModelSource {
  return {
    name: "builtin",
    settings: { version: VERSION, contextWindow: CONTEXT_WINDOW },
    notice: "builtin is a search-based program repairer, not a language model, and its token counts are estimates.",
    probe: async () => ({ unreachable: null, contextWindow: CONTEXT_WINDOW, reportsCost: true, reportsUsage: true }),
    open,
  };
}
