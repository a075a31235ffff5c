import { fillPrompt } from "../../lib/package-files.js";
import { clip } from "../../lib/text/clip.js";
import { type Message, textOf, textParts } from "../loop/messages.js";
import type { Completion, ModelRequest } from "../models/model.js";
import { judgeReply } from "../models/replies/finish-reason.js";

export type CallModel = (request: ModelRequest) => Promise<Completion>;

const ENTRY_CHARACTERS = { least: 200, most: 4000 };
const LONGEST_SUMMARY_TOKENS = 4096;
const ATTEMPTS = 3;

/**
 * Renders messages as text within `characters`. Tool calls and results are shortened first, to keep the model's own
 * account of its work.
 */
function transcriptOf(earlier: string, messages: readonly Message[], characters: number): string {
  const share = Math.floor((characters - earlier.length) / messages.length);
  const forResult = Math.min(ENTRY_CHARACTERS.most, Math.max(ENTRY_CHARACTERS.least, share));
  const entries = messages.map((message) => {
    const calls = message.role === "assistant" ? message.toolCalls.map((call) => `${call.name} ${call.arguments}`) : [];
    const text = clip(textOf(message), message.role === "tool" ? forResult : ENTRY_CHARACTERS.most);
    return [`[${message.role}]`, text, clip(calls.join("\n"), forResult)].filter(Boolean).join("\n");
  });
  return clip([earlier, ...entries].join("\n\n").trim(), characters);
}

/** Asks the model to fold `messages` into the `earlier` summary. The request stays within `tokens.request`. */
export async function summarise(
  earlier: string,
  messages: readonly Message[],
  tokens: { request: number; summary: number },
  next: CallModel,
): Promise<string> {
  const maxOutputTokens = Math.min(LONGEST_SUMMARY_TOKENS, Math.ceil(tokens.summary));
  let summary = "";
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    // Two characters a token holds for dense code too. An overflow means that the window is smaller than we think.
    const transcript = transcriptOf(earlier, messages, Math.floor((tokens.request * 2) / 4 ** attempt));
    const content = textParts(fillPrompt("harness/prompts/summarise.md", { transcript }));
    const completion = await next({ messages: [{ role: "user", content }], tools: [], maxOutputTokens });
    if (completion.kind === "overflow") continue;
    const verdict = judgeReply(completion);
    if (verdict === "unusable") continue;
    if (verdict !== "refusal") summary = textOf(completion.message).trim();
    break;
  }
  return clip(summary || `${earlier}\nNo summary of the latest steps could be made.`.trim(), maxOutputTokens * 4);
}
