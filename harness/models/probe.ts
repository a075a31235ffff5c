import { InputError } from "../errors.js";
import { textParts } from "../messages.js";
import type { Connection } from "./connection.js";
import { statedContextWindow } from "./context-window.js";
import { brokenFailure, type Failure } from "./failure.js";
import type { Probe } from "./model.js";
import { isWrongPath, type ProtocolName, protocolMend } from "./protocols/protocol.js";
import type { Draft } from "./reply.js";
import { addressOf, type Target } from "./target.js";
import { costOf, usageOf } from "./usage.js";
import { requestEncoder } from "./wire.js";

/** Long enough for a local server to load its model. */
const ANSWER_SECONDS = 90;
const LOOK_UP_SECONDS = 5;

/** A reasoning model can spend the probe's few tokens before it writes a word, which OpenAI reports as an error. */
const SPENT_ON_REASONING = /output limit was reached/;

function mendFor({ cause, status }: Failure, target: Target, protocol?: ProtocolName): string {
  if (cause === "quota") return "The account has no credit or quota left. Add some, or use another key.";
  if (cause === "key") {
    return target.apiKeyEnv
      ? `Check that ${target.apiKeyEnv} holds a valid key that may use this model.`
      : "No key was sent. Name the variable that holds one with --api-key-env.";
  }
  if (protocol && isWrongPath(status)) return protocolMend(protocol, target.model);
  const address = "that the base URL is right: most end in /v1, and none in /chat/completions";
  if (status === 404) return `Check that the server has a model named "${target.model}", and ${address}.`;
  if (status === 400 || status === 422) {
    return `Check the model name "${target.model}", and the quirks and extraBody of its profile (docs/models.md).`;
  }
  return `Check ${address}.`;
}

/** Runs `work` with a signal that also aborts after a time. */
async function within<T>(seconds: number, signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), seconds * 1000);
  try {
    return await work(AbortSignal.any([signal, deadline.signal]));
  } finally {
    clearTimeout(timer);
  }
}

export async function probeTarget(
  target: Target,
  connection: Connection,
  signal: AbortSignal,
  protocol?: ProtocolName,
): Promise<Probe> {
  const { contextWindow, prices, quirks } = target.options;
  // Anthropic refuses a thinking budget that is larger than the output cap, and the probe's cap is tiny.
  const { thinking: _thinking, reasoning: _reasoning, ...extraBody } = target.options.extraBody ?? {};
  const encode = requestEncoder(target.model, { ...target.options, extraBody });
  const body = encode({
    messages: [{ role: "user", content: textParts("Reply with OK.") }],
    tools: [],
    maxOutputTokens: 16,
  });
  const answer = await within(ANSWER_SECONDS, signal, (limited) => connection.attempt(body, limited, true)).catch(
    (): Draft | Failure => brokenFailure(`it did not answer within ${ANSWER_SECONDS} s`, null),
  );
  signal.throwIfAborted();

  // With no reply to go by, expect what nearly every server does, so that an outage is not taken for bad input.
  const probe: Probe = {
    unreachable: null,
    contextWindow: contextWindow ?? null,
    reportsCost: prices !== undefined,
    reportsUsage: true,
  };
  if (!("cause" in answer)) {
    const usage = usageOf(answer.usage, quirks);
    probe.reportsUsage = usage !== null;
    probe.reportsCost = costOf(answer.usage, usage, prices) !== null;
  } else if (answer.cause === "transient") {
    probe.unreachable = `${addressOf(target)} gave no reply: ${answer.detail}`;
    if (answer.status === null) return probe;
  } else if (answer.cause !== "overflow" && !SPENT_ON_REASONING.test(answer.detail)) {
    throw new InputError(
      `${addressOf(target)} refused ${target.name} (${answer.detail}). ${mendFor(answer, target, protocol)}`,
    );
  }

  probe.contextWindow ??= await within(LOOK_UP_SECONDS, signal, (limited) =>
    statedContextWindow(target.model, (path) => connection.lookUp(path, limited)),
  );
  signal.throwIfAborted();
  return probe;
}
