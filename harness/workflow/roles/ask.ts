import { fillPrompt } from "../../../lib/package-files.js";
import { clip } from "../../../lib/text/clip.js";
import type { StopReason } from "../../loop/events.js";
import { type Message, type Part, textOf, textParts } from "../../loop/messages.js";
import type { Meter } from "../../loop/meter.js";
import { judgeReply } from "../../models/replies/finish-reason.js";
import type { Question, Role, WorkflowEnding } from "../parts.js";
import { changesBetween, takeSnapshot } from "../tree/snapshot.js";
import { jsonSchemaOf, readAnswer } from "./answer-schema.js";
import { type Conversation, joinUserTurns } from "./conversation.js";
import type { RoleAgent, WorkflowParts } from "./role-agent.js";

/** After an overflow, the question is cut to half its length this many times. */
const HALVINGS = 3;
const QUOTED_REPLY = 2000;

const user = (text: string, more: readonly Part[] = []): Message => ({
  role: "user",
  content: [...textParts(text), ...more],
});
const assistant = (text: string): Message => ({ role: "assistant", content: textParts(text), toolCalls: [] });

export function limitEnding(meter: Meter): WorkflowEnding | null {
  const limit: StopReason | null = meter.exceeded();
  return limit && { ending: "limit", limit, why: `The ${limit.replace("_", " ")} was reached.` };
}

/** Asking again would be refused again, so a person has to look at the request. */
export function refusalEnding(role: Role): WorkflowEnding {
  return { ending: "hold", refused: true, why: `The ${role}'s model, or its provider, refused the request.` };
}

/** Gets a role's reply. Returns null if the request overflowed the context window. */
async function replyText(
  roleAgent: RoleAgent,
  messages: readonly Message[],
  schema: { name: string; schema: Record<string, unknown> },
): Promise<{ text: string; truncated: boolean } | "refusal" | null> {
  if (roleAgent.config.agent) {
    const { text, stopReason } = await roleAgent.work(messages);
    if (stopReason === "refusal") return "refusal";
    // What a CLI said before it broke off is not its answer.
    return stopReason === "context_overflow" ? null : { text: stopReason === "done" ? text : "", truncated: false };
  }
  const completion = await roleAgent.reply({ messages, tools: [], schema });
  if (completion.kind !== "reply") return null;
  const verdict = judgeReply(completion);
  if (verdict === "refusal") return "refusal";
  return { text: verdict === "unusable" ? "" : textOf(completion.message), truncated: completion.truncated };
}

async function askWithRepairs<Value>(
  { role, roleAgent, conversation }: Asked,
  question: Question<Value>,
  meter: Meter,
): Promise<{ value: Value } | WorkflowEnding> {
  const schema = { name: question.name, schema: jsonSchemaOf(question) };
  const format = fillPrompt("harness/prompts/workflow/answer.md", { schema: JSON.stringify(schema.schema) });
  const say = (text: string): Message => {
    const message = user(text);
    if (!roleAgent.config.agent) roleAgent.emit({ kind: "message", message });
    return message;
  };

  async function open(halvings: number): Promise<Message[]> {
    const shorten = (text: string): string => clip(text, Math.ceil(text.length / 2 ** halvings));
    // Only text is cut to make room. Images are evidence, so all of them are kept.
    const aside = (question.aside ?? []).map((part) =>
      part.type === "text" ? { ...part, text: shorten(part.text) } : part,
    );
    const closing = roleAgent.hasTools ? fillPrompt("harness/prompts/workflow/look-first.md") : format;
    const messages = await conversation.start(
      roleAgent,
      user(shorten(question.text), [...aside, ...textParts(closing)]),
      halvings > 0,
    );
    return roleAgent.hasTools ? [...messages, ...(await roleAgent.work(messages)).added, say(format)] : messages;
  }

  let halvings = 0;
  let repairs = 0;
  let opening = await open(halvings);
  let repair: Message[] = [];
  let lastReply: string | null = null;
  for (;;) {
    const limit = limitEnding(meter);
    if (limit) return limit;
    const reply = await replyText(roleAgent, joinUserTurns([...opening, ...repair]), schema);
    if (reply === "refusal") return refusalEnding(role);
    if (!reply) {
      if (meter.exceeded()) continue;
      if (repair.length === 0 && ++halvings > HALVINGS)
        return { ending: "hold", why: `The ${role}'s context window is too small for what it must be shown.` };
      if (repair.length === 0) opening = await open(halvings);
      repair = [];
      continue;
    }
    // Part of a reply can hold a whole object that is not the answer.
    const read = reply.truncated
      ? {
          problems: [
            "The reply was cut off at the output cap. Be much briefer: use fewer and shorter entries, and repeat none.",
          ],
        }
      : readAnswer(reply.text, question);
    if ("value" in read) {
      conversation.keep([user(question.text), assistant(JSON.stringify(question.kept?.(read.value) ?? read.value))]);
      return read;
    }
    const problems = read.problems.map((problem) => `- ${problem}`).join("\n");
    roleAgent.emit({ kind: "check", name: "format", passed: false, output: problems, durationMs: 0 });
    const repeated = reply.text === lastReply;
    lastReply = reply.text;
    // Give up if the model repeats a reply that was not quoted to it, because the next request would equal the one that
    // just failed.
    if (++repairs > roleAgent.config.repairs || (repeated && repair.length === 1)) {
      const why = `The ${role} gave no valid ${question.name} in ${repairs} ${repairs === 1 ? "try" : "tries"}:\n${problems}`;
      return limitEnding(meter) ?? { ending: "hold", why };
    }
    // Only the latest bad reply is shown, so that repairs cannot fill the window.
    const advice = fillPrompt("harness/prompts/workflow/repair.md", { problems });
    // A model tends to copy what it is shown, so a reply that ran on or came back unchanged is left out.
    repair = reply.truncated || repeated ? [say(advice)] : [assistant(clip(reply.text, QUOTED_REPLY)), say(advice)];
  }
}

export interface Asked {
  role: Role;
  roleAgent: RoleAgent;
  conversation: Conversation;
}

/**
 * Asks a role for a structured answer. A role that plans or judges must not do the work, so the run holds if it changed
 * files.
 */
export async function ask<Value>(
  asked: Asked,
  question: Question<Value>,
  { meter, workspace }: WorkflowParts,
): Promise<{ value: Value } | WorkflowEnding> {
  const { role, roleAgent } = asked;
  const before = (roleAgent.hasTools || roleAgent.config.agent) && (await takeSnapshot(workspace.sandbox));
  const answer = await askWithRepairs(asked, question, meter);
  const touched = before ? changesBetween(before, await takeSnapshot(workspace.sandbox)).paths : [];
  if (touched.length === 0) return answer;
  return { ending: "hold", why: `The ${role} changed files, which it must not: ${clip(touched.join(", "), 500)}` };
}
