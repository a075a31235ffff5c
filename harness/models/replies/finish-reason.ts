import { textOf } from "../../loop/messages.js";
import type { Reply } from "../model.js";

/** What a provider's finish reason means. */
export type Finish =
  "stop" | "tool_calls" | "length" | "overflow" | "refusal" | "malformed" | "provider_error" | "unknown";

/** The first match counts. Reasons are compared in lower case, with underscores between their words. */
const FINISHES: readonly [Finish, RegExp][] = [
  [
    "stop",
    /^(stop(ped|_sequence|_word|_token)?|end(_turn|_of_\w+)?|eos(_token|_found)?|eo[tg]|completed?|done|finish(ed)?|success|normal)$/,
  ],
  ["tool_calls", /^(tool|function)_(calls?|use)$/],
  ["malformed", /malformed|schema|(unexpected|too_many|invalid|bad)_(tool|function)|(tool|function)_\w*(error|fail)/],
  ["overflow", /context(?!_(cancel|deadline))|model_length|^error_limit$/],
  ["length", /length|max_\w*tokens|token_limit|^(incomplete|limit|truncated)$/],
  [
    "refusal",
    /refus|filter|safety|polic|recitation|block(?!s)|prohibited|spii|sensitive|guardrail|toxic|moderat|armor/,
  ],
  [
    "provider_error",
    /error|fail|abort|cancel|interrupt|insufficient|resource|capacity|overload|unavailable|time_?out|timed_out|server|internal|network|preempt|busy|deadline|exhausted|rate_limit|throttl/,
  ],
];

export function classifyFinish(reason: string): Finish {
  const words = reason
    .trim()
    .replace(/(?<=[a-z])(?=[A-Z])/g, "_")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "_")
    .replace(/^(finish|stop)_reason_/, "");
  return FINISHES.find(([, pattern]) => pattern.test(words))?.[0] ?? "unknown";
}

/**
 * What the loop is to do with a reply: run its `calls`, take it as the model's final `answer`, stop at a `refusal`, or
 * ask again because it was `truncated` or is `unusable`. Only text that ends in a known, ordinary way is an answer.
 */
export function judgeReply(reply: Reply): "calls" | "answer" | "refusal" | "truncated" | "unusable" {
  // builtin, a user's middleware and runs stored by older releases give no reason.
  const finish = reply.finishReason ? classifyFinish(reply.finishReason) : "stop";
  if (finish === "refusal") return "refusal";
  if (reply.truncated) return "truncated";
  if (finish === "malformed") return "unusable";
  if (reply.message.toolCalls.length > 0) return "calls";
  return finish === "stop" && textOf(reply.message).trim() !== "" ? "answer" : "unusable";
}
