import { estimateTokens, textParts } from "../../harness/loop/messages.js";
import type { Completion } from "../../harness/models/model.js";
import { judgeReply } from "../../harness/models/replies/finish-reason.js";
import { plural } from "../../lib/text/wording.js";
import type { PatternMatch } from "./diagnosis.js";
import { failure, patternMatch } from "./match.js";
import { type Action, type Timeline, tokensOf } from "./timeline.js";

const FLOOD_CHARACTERS = 20_000;
/** A truncated result counts as a flood only from this length on. A shorter one was held back by a tight cap. */
const CUT_FLOOD_CHARACTERS = 8000;
const CUT =
  /\d characters (cut|elided)|output of your last command was too long|\d (lines|tokens|chars|characters) truncated|(output|observation) (truncated|limited to)|<response clipped>/i;
const NOT_UNDERSTOOD =
  /^\s*(<tool_use_error>)?(InputValidationError|Error: No such tool|Previous response had parsing errors|failed to parse function arguments|Missing required parameters?|Please always provide EXACTLY ONE action)/;
const OVERFLOW = /context.?(overflow|window|length)/i;
const LIMIT = /^(step|token|cost|time)_limit$|max.?(turns|steps|iterations)|LimitsExceeded|AgentTimeout/i;
const OTHER_LIMITS: [RegExp, string][] = [
  [/token/, "limits.tokens"],
  [/cost/, "limits.costUsd"],
  [/time/i, "limits.seconds"],
];

function isProtocolError({ result }: Action): boolean {
  return result.error === "protocol" || NOT_UNDERSTOOD.test(result.text);
}

export function toolErrors({ actions }: Timeline): PatternMatch[] {
  return actions.flatMap((action) =>
    action.refusal === null || isProtocolError(action)
      ? []
      : [patternMatch("tool-error", action.step, action.tokens, action.label, action.refusal)],
  );
}

/** For a reply with no tool call. An imported one has no finish reason, and may be empty only because its text was not kept. */
function problemWithReply(reply: Completion): string | null {
  if (reply.kind !== "reply" || reply.message.toolCalls.length > 0) return null;
  if (reply.truncated) return "The reply was cut off at the length limit.";
  const isUnusable = reply.finishReason !== undefined && judgeReply(reply) === "unusable";
  return isUnusable ? (reply.detail ?? `The reply was empty or broken, and ended with "${reply.finishReason}".`) : null;
}

export function protocolErrors({ actions, remarks, steps }: Timeline): PatternMatch[] {
  const complaints = [
    ...actions.filter(isProtocolError).map(({ step, result }) => ({ step, text: result.text })),
    ...remarks.filter(({ step, text }) => step > 0 && NOT_UNDERSTOOD.test(text)),
    ...steps.flatMap((reply, index) => {
      const text = problemWithReply(reply);
      return text ? [{ step: index + 1, text }] : [];
    }),
  ];
  const byStep = new Map(complaints.map(({ step, text }) => [step, text]));
  return [...byStep].map(([step, text]) => {
    const reply = steps[step - 1];
    // A text protocol stands in for native calls that go wrong. A reply with no call needs clearer instructions.
    const native = reply?.kind === "reply" && reply.message.toolCalls.length > 0 && !reply.truncated;
    return { ...patternMatch("protocol-error", step, tokensOf(reply), text), ...(!native && { component: "prompt" }) };
  });
}

/** Its cost is an estimate: the result's size, once for each later step. */
export function outputFloods({ actions, steps, row, stopReason }: Timeline): PatternMatch[] {
  return actions.flatMap(({ byHarness, result: { text }, step, label }) => {
    const floods = text.length >= FLOOD_CHARACTERS || (text.length >= CUT_FLOOD_CHARACTERS && CUT.test(text));
    const neverRead = step === steps.length && stopReason === "done";
    if (byHarness || neverRead || !floods) return [];
    const carried = estimateTokens({ role: "user", content: textParts(text) }) * (steps.length - step);
    const tokens = row.tokens && Math.min(row.tokens, carried);
    return [patternMatch("output-flood", step, tokens, label, `${plural(text.length, "character")} shown`)];
  });
}

/** Another tool's trial may tell how it ended only in its error. */
function stopReasonMatching(pattern: RegExp, { stopReason, row }: Timeline): string | undefined {
  return [stopReason ?? "", row.error?.split(/[:\n]/)[0] ?? ""].find((reason) => pattern.test(reason));
}

export function contextOverflow(timeline: Timeline): PatternMatch[] {
  const { steps } = timeline;
  const index = steps.findIndex(({ kind }) => kind === "overflow");
  const refused = steps[index];
  if (refused?.kind === "overflow") return failure("context-overflow", timeline, index + 1, refused.detail);
  const reason = stopReasonMatching(OVERFLOW, timeline);
  return reason ? failure("context-overflow", timeline, steps.length, `Stopped by ${reason}`) : [];
}

export function outOfSteps(timeline: Timeline): PatternMatch[] {
  const reason = stopReasonMatching(LIMIT, timeline);
  const count = timeline.steps.length;
  if (!reason) return [];
  const found = failure("out-of-steps", timeline, count, `Stopped by ${reason} after ${plural(count, "step")}`);
  return found.map((one) => ({ ...one, component: OTHER_LIMITS.find(([word]) => word.test(reason))?.[1] }));
}
