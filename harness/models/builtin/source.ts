import { type AssistantMessage, estimateTokens, type Message, textOf, textParts } from "../../loop/messages.js";
import type { Model, ModelRequest, ModelSource } from "../model.js";
import { replayer, toolCallsOf } from "./history.js";
import { readNotes, writeNotes } from "./notes.js";
import { VARIANTS, type Variant } from "./variants.js";

/** Raise it whenever a reply may change: it stops a stored run from resuming with another repairer. */
const VERSION = 1;

/**
 * A request with no tools is for a summary if it quotes the repairer's notes. Otherwise it uses a text protocol, which
 * the repairer does not support.
 */
function answerWithoutTools(messages: readonly Message[]): string {
  const notes = readNotes(messages.map(textOf).join("\n"));
  if (notes === null) return "I cannot do this task: I need native tool calls, and this request offers no tools.";
  return `I have been trying small changes to the source, and undoing those that did not help.\n${writeNotes(notes)}`;
}

/**
 * Answers a workflow's request for validation commands with the last test command in the history. Earlier calls appear
 * as text, and only test runs have a timeout.
 */
function namedTests({ schema, messages }: ModelRequest): string | null {
  if (schema?.name !== "validation") return null;
  const runs = /"command":\s*("(?:[^"\\]|\\.)*"),\s*"timeout_seconds"/g;
  const own = messages.filter(({ role }) => role === "assistant");
  const command = [...own.map(textOf).join("\n").matchAll(runs)].at(-1)?.[1];
  return command === undefined ? null : `{"commands":[${command}]}`;
}

function open(seed: number, { contextWindow, persistence }: Variant): Model {
  const replay = replayer(seed, persistence);
  return {
    async complete(request, signal) {
      signal.throwIfAborted();
      const started = performance.now();
      const input = request.messages.reduce((sum, message) => sum + estimateTokens(message), 0);
      if (input > contextWindow) {
        return { kind: "overflow", detail: `About ${input} tokens do not fit in ${contextWindow}.`, durationMs: 0 };
      }
      const next = request.tools.length > 0 ? replay(request) : null;
      const message: AssistantMessage = {
        role: "assistant",
        content: textParts(next?.move.text ?? namedTests(request) ?? answerWithoutTools(request.messages)),
        toolCalls: next ? toolCallsOf(next.move, next.state) : [],
      };
      const usage = { input, cacheRead: 0, cacheWrite: 0, output: estimateTokens(message) };
      return { kind: "reply", message, truncated: false, usage, costUsd: 0, durationMs: performance.now() - started };
    },
  };
}

export function builtinSource(name = "builtin"): ModelSource {
  const variant = VARIANTS.get(name);
  if (!variant) throw new Error(`${name} is no variant of builtin.`);
  const { contextWindow, persistence, difference } = variant;
  const subject = difference ? `${name}, which is builtin with ${difference},` : name;
  return {
    name,
    settings: { version: VERSION, contextWindow, ...(persistence !== 1 && { persistence }) },
    notice: `${subject} is a search-based program repairer, not a language model, and its token counts are estimates.`,
    probe: async () => ({ unreachable: null, contextWindow, reportsCost: true, reportsUsage: true }),
    open: (seed) => open(seed, variant),
  };
}
