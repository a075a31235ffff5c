import { setTimeout as sleep } from "node:timers/promises";
import { InfrastructureError, InputError } from "../errors.js";
import type { Message } from "../messages.js";
import type { Connection } from "./connection.js";
import { type Failure, isLost, withoutKey } from "./failure.js";
import { healthOf } from "./health.js";
import { imageAttempt, refusesContent } from "./images.js";
import type { Completion, Delta, ImageRequest, Model, ModelRequest, ModelSource, Picture } from "./model.js";
import type { Pacer } from "./pace.js";
import { probeTarget } from "./probe.js";
import type { Environment } from "./proxy.js";
import { messageFrom } from "./reply.js";
import { backoffMs, LONGEST_RETRY_AFTER_MS } from "./retry.js";
import { addressOf, DEFAULT_TIMEOUT_SECONDS, faultOf, readKey, readProxy, type Target } from "./target.js";
import { inTurn } from "./turn.js";
import { upstreamOf } from "./upstream.js";
import { costOf, usageOf } from "./usage.js";
import { requestEncoder } from "./wire.js";
import { wishMaker } from "./wishes.js";

export interface SourceOptions {
  /** Extra attempts for each call. */
  retries: number;
  env: Environment;
  pacer?: Pacer;
  onWarning?: (message: string) => void;
}

async function openConnection(target: Target, env: Environment): Promise<Connection> {
  const key = readKey(target, env);
  const proxy = readProxy(target, env);
  // The SDK and undici are slow to load, and offline runs need neither.
  const { connect } = await import("./connection.js");
  return connect(target.baseUrl, key, proxy, target.options.timeout ?? DEFAULT_TIMEOUT_SECONDS);
}

/** Calls `onStall` when a conversation grew and the server's count of its prompt did not. */
function watchingPromptGrowth(model: Model, onStall: (tokens: number) => void): Model {
  let previous: { length: number; last: Message | undefined; tools: number; tokens: number } | null = null;
  return {
    async complete(request, signal) {
      const { length } = request.messages;
      const completion = await model.complete(request, signal);
      if (completion.kind !== "reply" || !completion.usage) return completion;
      const tokens = completion.usage.input + completion.usage.cacheRead + completion.usage.cacheWrite;
      const tools = request.tools.length;
      if (previous && length > previous.length && tools === previous.tools && tokens <= previous.tokens) {
        // Compaction and a change of role also shrink a prompt, but neither extends the same history.
        if (request.messages[previous.length - 1] === previous.last) onStall(tokens);
      }
      previous = { length, last: request.messages[length - 1], tools, tokens };
      return completion;
    },
  };
}

/** A model behind an OpenAI-compatible endpoint. Nothing is loaded or sent until it is probed or called. */
export function endpointSource(target: Target, { retries, env, pacer, onWarning }: SourceOptions): ModelSource {
  const { requestsPerMinute: _requests, tokensPerMinute: _tokens, ...unpaced } = target.options;
  const { prices, timeout: _timeout, lease: _lease, ...shaping } = unpaced;
  const encode = requestEncoder(target.model, target.options);
  const wishesFor = wishMaker(target, onWarning);
  const attemptImage = imageAttempt(target);
  const upstream = upstreamOf(target, env, pacer);
  let opened: Promise<Connection> | undefined;
  let warned = false;

  function connection(): Promise<Connection> {
    opened ??= openConnection(target, env);
    return opened;
  }

  const callable = (): Promise<Connection> =>
    connection().catch((error: unknown) => {
      throw error instanceof InputError ? new InfrastructureError("account", error.message) : error;
    });

  /** Waits for the next attempt, or throws if there is to be none. */
  async function waitOut(failure: Failure, attempts: number, signal: AbortSignal): Promise<void> {
    const { cause, detail, retryAfterMs } = failure;
    const call = `${target.name} at ${addressOf(target)}`;
    if (cause !== "transient") throw faultOf(failure, target);
    if (attempts > retries) {
      throw new InfrastructureError(
        "endpoint",
        `${call} failed ${attempts === 1 ? "once" : `${attempts} times`}: ${detail}`,
      );
    }
    if (retryAfterMs !== null && retryAfterMs > LONGEST_RETRY_AFTER_MS) {
      throw new InfrastructureError(
        "endpoint",
        `${call} asks for a wait of ${Math.round(retryAfterMs / 1000)} s: ${detail}`,
      );
    }
    await sleep(backoffMs(attempts, retryAfterMs, Math.random), undefined, { signal }).catch(() =>
      signal.throwIfAborted(),
    );
  }

  async function complete(
    request: ModelRequest,
    signal: AbortSignal,
    onDelta?: (delta: Delta) => void,
    onLost?: (detail: string) => void,
  ): Promise<Completion> {
    const { attempt } = await callable();
    const wishes = wishesFor(request);
    let body = encode(request, wishes.fields());
    const timed = async () => {
      const started = performance.now();
      const answer = await attempt(body, signal, false, onDelta).catch((error: unknown) => {
        onLost?.("it was given up");
        throw error;
      });
      return { answer, durationMs: performance.now() - started };
    };
    for (let attempts = 1; ; ) {
      const { answer, durationMs } = await inTurn(
        upstream.turn,
        () => body.toString(),
        signal,
        timed,
        ({ answer }) => ("cause" in answer ? null : usageOf(answer.usage, shaping.quirks)),
      );
      if (!("cause" in answer)) {
        wishes.accepted();
        const usage = usageOf(answer.usage, shaping.quirks);
        const costUsd = costOf(answer.usage, usage, prices);
        const message = messageFrom(answer, request.messages);
        return { kind: "reply", message, truncated: answer.finishReason === "length", usage, costUsd, durationMs };
      }
      if (answer.cause === "overflow") return { kind: "overflow", detail: answer.detail, durationMs };
      if (isLost(answer)) onLost?.(answer.detail);
      if (!answer.blind && wishes.concede(answer, attempts > retries)) body = encode(request, wishes.fields());
      else await waitOut(answer, attempts++, signal);
      onDelta?.({ kind: "restart" });
    }
  }

  async function paint(request: ImageRequest, signal: AbortSignal): Promise<Picture | { refused: string }> {
    const connected = await callable();
    for (let attempts = 1; ; attempts++) {
      const answer = await inTurn(
        upstream.turn,
        () => request.prompt,
        signal,
        () => attemptImage(connected, request, signal),
      );
      if (!("cause" in answer)) return answer;
      if (refusesContent(answer)) return { refused: answer.detail };
      // The advice for a model that reads no images would mislead here.
      await waitOut({ ...answer, blind: undefined }, attempts, signal);
    }
  }

  function warnOfTruncation(tokens: number): void {
    if (warned) return;
    warned = true;
    onWarning?.(
      `${target.name} counted ${tokens} prompt tokens, no more than before the conversation grew, so the server is ` +
        "probably cutting the prompt. Give it a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH).",
    );
  }

  const key = (target.apiKeyEnv && env[target.apiKeyEnv]?.trim()) || null;
  const extraBody: unknown = JSON.parse(JSON.stringify(shaping.extraBody ?? {}), (_name, value: unknown) =>
    typeof value === "string" ? withoutKey(value, key) : value,
  );
  return {
    name: target.name,
    settings: { model: target.model, ...shaping, quirks: shaping.quirks ?? {}, extraBody },
    notice: null,
    upstream: () => upstream,
    async probe(signal, protocol) {
      const chat = await connection();
      // Outside the probe's deadline, which a long queue must not use up.
      const probe = (through: Connection) =>
        inTurn(
          upstream.turn,
          () => "",
          signal,
          () => probeTarget(target, through, signal, protocol),
        );
      if (!protocol || protocol === "chat") return probe(chat);
      const { probeAttempt } = await import("./protocols/probe-attempt.js");
      return probe({ ...chat, attempt: probeAttempt(upstream, protocol) });
    },
    // The seed is not sent: with it, a server would give every arm the same draws, and arms must be independent.
    open(_seed, onDelta, onLost) {
      const model: Model = { complete: (request, signal) => complete(request, signal, onDelta, onLost) };
      return shaping.quirks?.truncatesSilently ? watchingPromptGrowth(model, warnOfTruncation) : model;
    },
    health: (signal) => healthOf(target, connection(), signal),
    paint,
  };
}
