import { InputError } from "../../../lib/errors.js";
import { textParts } from "../../loop/messages.js";
import type { Attempt } from "../calls/attempt.js";
import type { Caller } from "../calls/caller.js";
import { chargeFor, listedContextWindow, priceOf } from "../cost/prices.js";
import { type ModelNeeds, NO_TOKENS, type Probe, promptTokens, type ToolSpec } from "../model.js";
import type { ProtocolName } from "../protocols/registry.js";
import type { Draft } from "../replies/draft.js";
import { parseTextCalls } from "../replies/text-calls.js";
import { addressOf } from "../target.js";
import type { Transport } from "../transport/transport.js";
import { adviceFor, isOutage, TEXT_PROTOCOL_ADVICE } from "./advice.js";
import { statedContextWindow } from "./context-window.js";

export interface Probing {
  transport: Transport;
  call: Caller;
  protocol: ProtocolName;
  needs: ModelNeeds;
  signal: AbortSignal;
  onWarning?(message: string): void;
}

/** Long enough for a local server to load its model. */
const ANSWER_SECONDS = 90;
const LOOK_UP_SECONDS = 5;
/** Keeps a small model from rambling, where the run sets nothing that the cap could clash with. */
const SHORT_REPLY_TOKENS = 200;

const TOOL: ToolSpec = {
  name: "report_ready",
  description: "Reports that you are ready to begin. It changes nothing, and it is safe to call at any time.",
  parameters: {
    type: "object",
    properties: { status: { type: "string", description: "One word that says how you are, such as OK." } },
    required: ["status"],
  },
};
const PLAIN_QUESTION = "Reply with OK.";
const TOOL_QUESTION = "Call the tool that you were given, with the status OK.";
/** Longer than the question with the tool, and much shorter than that question and the tool together. */
const CONTROL_QUESTION = `${TOOL_QUESTION} If there is none, reply with OK.`;

/** A reasoning model can spend the probe's few tokens before it writes a word, which OpenAI reports as an error. */
const SPENT_ON_REASONING = /output limit was reached/;

function ask({ transport, call, needs, signal }: Probing, question: string, tools: ToolSpec[]): Promise<Attempt> {
  const { maxOutputTokens, extraBody = {} } = transport.target.options;
  const hasSettings = maxOutputTokens !== undefined || needs.thinking || Object.keys(extraBody).length > 0;
  const request = {
    messages: [{ role: "user" as const, content: textParts(question) }],
    tools,
    thinking: needs.thinking,
    maxOutputTokens: needs.maxOutputTokens ?? (hasSettings ? undefined : SHORT_REPLY_TOKENS),
  };
  return call(request, {
    signal,
    retries: null,
    deadlineSeconds: ANSWER_SECONDS,
    headers: { "x-harness-lab-probe": "1" },
  });
}

/**
 * A weak model may not call a tool that it was shown, so a missing call proves nothing. The server's own count does: if
 * a slightly longer question without the tool has more tokens, the tool never reached the model.
 */
async function checkToolsArrive(probing: Probing, draft: Draft): Promise<void> {
  if (draft.calls.length > 0) return;
  const { target } = probing.transport;
  const server = `${target.name} at ${addressOf(target)}`;
  if (parseTextCalls(draft.text, [TOOL]).calls.some(({ name }) => name === TOOL.name)) {
    throw new InputError(
      `${server} wrote a tool call as text, and the server did not parse it. ${TEXT_PROTOCOL_ADVICE}`,
    );
  }
  const withTool = draft.usage?.tokens;
  const without = withTool && (await ask(probing, CONTROL_QUESTION, [])).draft.usage?.tokens;
  const difference = withTool && without ? promptTokens(withTool) - promptTokens(without) : 0;
  if (difference < 0) {
    throw new InputError(
      `${server} drops the tools from a request, so the model never sees them. ${TEXT_PROTOCOL_ADVICE}`,
    );
  }
  if (difference === 0) {
    probing.onWarning?.(
      `${server} did not call a tool when asked to, and its token counts do not show whether it saw one.`,
    );
  }
}

async function contextWindowOf({ transport, signal }: Probing): Promise<number | null> {
  const { target } = transport;
  const limited = AbortSignal.any([signal, AbortSignal.timeout(LOOK_UP_SECONDS * 1000)]);
  const lookUp = async (path: string): Promise<unknown> => {
    const answer = await transport.fetch({ path }, limited).catch(() => null);
    return answer && "json" in answer ? answer.json : null;
  };
  const stated = target.options.contextWindow ?? (await statedContextWindow(target.model, lookUp));
  signal.throwIfAborted();
  // Later calls need the server's own window, to choose a cap and to notice a cut prompt.
  if (stated) target.options = { ...target.options, contextWindow: stated };
  return stated ?? listedContextWindow(target);
}

/** The endpoint refused the probe, as it does for a model or a protocol that it lacks. */
export class ProbeError extends InputError {}

/** Proves with a small call that the run's requests can work. It throws an InputError where they cannot. */
export async function probeModel(probing: Probing): Promise<Probe> {
  const { needs, transport } = probing;
  const { target } = transport;
  const { draft, failure } = await (needs.tools
    ? ask(probing, TOOL_QUESTION, [TOOL])
    : ask(probing, PLAIN_QUESTION, []));

  // With no reply to go by, expect what nearly every server does, so that an outage is not taken for bad input.
  const probe: Probe = {
    unreachable: null,
    contextWindow: target.options.contextWindow ?? listedContextWindow(target),
    reportsCost: priceOf(target, NO_TOKENS) !== null,
    reportsUsage: true,
  };
  if (!failure) {
    const { usage, costUsd } = chargeFor(target, draft.usage);
    probe.reportsUsage = usage !== null;
    probe.reportsCost = costUsd !== null;
    if (needs.tools) await checkToolsArrive(probing, draft);
  } else if (isOutage(failure) && !failure.lacks) {
    probe.unreachable = `${addressOf(target)} gave no reply: ${failure.detail}`;
    if (failure.status === null) return probe;
  } else if (failure.cause !== "malformed" && !SPENT_ON_REASONING.test(failure.detail)) {
    const outcome = failure.status === null ? "cannot serve" : "refused";
    const advice = adviceFor(failure, target, needs);
    throw new ProbeError(`${addressOf(target)} ${outcome} ${target.name} (${failure.detail}). ${advice}`);
  }
  return { ...probe, contextWindow: await contextWindowOf(probing) };
}
