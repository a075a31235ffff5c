import { fillPrompt } from "../../lib/package-files.js";
import { judgeReply } from "../models/replies/finish-reason.js";
import { type Agent, type AgentParts, applyMiddleware } from "./apply-middleware.js";
import type { StopReason } from "./events.js";
import { type Message, textParts } from "./messages.js";

export interface AgentResult {
  history: Message[];
  stopReason: StopReason;
}

/** The agent loop: call the model, run its tool calls, and repeat until it stops or a limit is reached. */
export async function runAgent(agent: Agent, start: readonly Message[], parts: AgentParts): Promise<AgentResult> {
  const { meter, emit } = parts;
  const { complete, answer, refuse, finish } = applyMiddleware(agent, parts);
  const history = [...start];
  const stop = (stopReason: StopReason): AgentResult => ({ history, stopReason });
  const tell = (text: string): void => {
    const message: Message = { role: "user", content: textParts(text) };
    history.push(message);
    emit({ kind: "message", message });
  };
  let unusable = 0;

  while (unusable < (meter.limits.protocolErrors ?? Number.POSITIVE_INFINITY)) {
    const limit = meter.exceeded();
    if (limit) return stop(limit);
    const completion = await complete(history);
    if (completion.kind === "overflow") return stop(meter.exceeded() ?? "context_overflow");
    const { message } = completion;
    history.push(message);

    const verdict = judgeReply(completion);
    if (verdict === "refusal") return stop("refusal");
    if (verdict === "answer") {
      const feedback = await finish(history);
      if (!feedback) return stop("done");
      tell(feedback);
      unusable = 0;
      continue;
    }

    // The calls in a reply that was cut off or malformed may be incomplete, so none of them is run.
    const complaint = verdict === "calls" ? null : fillPrompt(`harness/prompts/${verdict}.md`);
    if (complaint && message.toolCalls.length === 0) {
      meter.countUnusableReply();
      tell(complaint);
    }
    let understood = false;
    for (const call of message.toolCalls) {
      const result = complaint ? refuse(call, complaint) : await answer(call);
      const content = [...textParts(result.text || "[no output]"), ...(result.images ?? [])];
      history.push({ role: "tool", callId: call.id, name: call.name, content });
      understood ||= result.error !== "protocol";
    }
    unusable = understood ? 0 : unusable + 1;
  }
  return stop("protocol_errors");
}
