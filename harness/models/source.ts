import { memoised } from "../../lib/memoised.js";
import { hashOnce, type Message, textOf } from "../loop/messages.js";
import { type Caller, callerFor } from "./calls/caller.js";
import { completionFromError, replyFrom } from "./calls/completion.js";
import { withOrigin } from "./calls/provider-state.js";
import { imageGenerator } from "./images/generate.js";
import { type Completion, type ModelRequest, type ModelSource, promptTokens, type Reply } from "./model.js";
import { healthOf } from "./probe/health.js";
import { probeModel } from "./probe/probe.js";
import type { ProtocolName } from "./protocols/registry.js";
import type { RateLimiter } from "./rate-limits/rate-limit.js";
import { classifyFinish } from "./replies/finish-reason.js";
import { type PromptEntry, watchForCutPrompts } from "./replies/prompt-cut.js";
import { faultOf, readKey, readProxy, type Target } from "./target.js";
import type { Environment } from "./transport/proxy.js";
import { keyOf, mapStrings, secretRemover } from "./transport/secrets.js";
import { openTransport } from "./transport/transport.js";

export interface SourceOptions {
  /** Extra attempts for each call. */
  retries: number;
  env: Environment;
  rateLimiter?: RateLimiter;
  onWarning?: (message: string) => void;
}

const CUT_PROMPT =
  "The server cut the prompt to fit its context window. For Ollama, OLLAMA_CONTEXT_LENGTH raises that.";

/**
 * The settings that affect replies. The Chat Completions protocol is omitted, to match runs stored before there were
 * other protocols.
 */
function settingsOf(target: Target, env: Environment): ModelSource["settings"] {
  const { requestsPerMinute: _requests, tokensPerMinute: _tokens, lease: _lease, ...withoutLimits } = target.options;
  const { prices: _prices, timeout: _timeout, protocol: _protocol, ...shaping } = withoutLimits;
  const key = keyOf(target, env);
  return {
    model: target.model,
    ...shaping,
    ...(target.protocol !== "chat" && { protocol: target.protocol }),
    quirks: shaping.quirks ?? {},
    extraBody: mapStrings(shaping.extraBody ?? {}, secretRemover(key ? [key] : [])),
  };
}

const messageEntry = memoised(
  (message: Message): PromptEntry => ({
    id: hashOnce(message),
    isFromUser: message.role === "user",
    text: textOf(message),
    reasoningTokens: message.role === "assistant" ? (message.reasoning?.text.length ?? 0) / 2 : 0,
  }),
);

function promptEntries({ tools, messages }: ModelRequest): PromptEntry[] {
  return [{ id: hashOnce(tools), isFromUser: false, text: "", reasoningTokens: 0 }, ...messages.map(messageEntry)];
}

/** A reply that ran into the end of the window, or that answers a cut prompt, is not used. It was paid for, though. */
function overflowOf({ usage, costUsd, finishReason, durationMs }: Reply, detail: string): Completion {
  return { kind: "overflow", detail, finishReason, charge: { usage, costUsd }, durationMs };
}

/** A model behind an endpoint. Nothing is loaded or sent until it is probed or called. */
export function endpointSource(target: Target, { retries, env, rateLimiter, onWarning }: SourceOptions): ModelSource {
  const transport = openTransport(target, env, rateLimiter);
  const callers = new Map<ProtocolName, Caller>();

  function callerIn(protocol: ProtocolName): Caller {
    const caller = callers.get(protocol) ?? callerFor(transport, protocol, onWarning);
    callers.set(protocol, caller);
    return caller;
  }

  return {
    name: target.name,
    settings: settingsOf(target, env),
    notice: null,
    transport: () => transport,
    async probe(signal, needs = {}) {
      // These throw if the key or the proxy is wrong, before anything is sent.
      readKey(target, env);
      readProxy(target, env);
      const protocol = needs.protocol ?? target.protocol;
      return probeModel({ transport, call: callerIn(protocol), protocol, needs, signal, onWarning });
    },
    // The seed is not sent: with it, a server would give every arm the same draws, and arms must be independent.
    open(_seed, onDelta, onLost) {
      const wasCut = watchForCutPrompts(() => target.options.contextWindow);
      return {
        async complete(request, signal) {
          const attempt = await callerIn(target.protocol)(request, { signal, retries, onDelta, onLost });
          if (attempt.failure) {
            const completion = completionFromError(attempt, target);
            if (completion) return completion;
            throw faultOf(attempt.failure, target);
          }
          const reply = replyFrom(attempt, request.messages, target);
          if (classifyFinish(reply.finishReason ?? "") === "overflow") {
            return overflowOf(reply, "The reply reached the end of the context window.");
          }
          const mayCut = target.options.quirks?.truncatesSilently;
          if (mayCut && reply.usage && wasCut(promptEntries(request), promptTokens(reply.usage))) {
            return overflowOf(reply, CUT_PROMPT);
          }
          return { ...reply, message: withOrigin(reply.message, request, target) };
        },
      };
    },
    health: (signal) => healthOf(transport, signal),
    generateImage: imageGenerator(transport, retries),
  };
}
