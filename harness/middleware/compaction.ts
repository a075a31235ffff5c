import { z } from "zod";
import { clip } from "../clip.js";
import { estimateTokens, type Message, type Part, textOf, textParts } from "../messages.js";
import type { Completion, ModelRequest } from "../models/model.js";
import { fillPrompt } from "../package-files.js";
import type { Middleware } from "./middleware.js";

export const compactionSettings = z.strictObject({
  share: z.number().gt(0).max(1).default(0.75).describe("The share of the context window at which to compact"),
  keepTurns: z.number().int().min(1).default(4).describe("Recent turns that stay whole, if they fit"),
  replyTokens: z.number().int().min(1).default(4096).describe("Room for the reply; at most a quarter of the window"),
  contextWindow: z.number().int().positive().optional().describe("In place of the model's own"),
  pinned: z.array(z.string()).default([]).describe("Notes that stand beside every summary"),
});
type Settings = z.output<typeof compactionSettings>;
type Next = (request: ModelRequest) => Promise<Completion>;

/** If the real window is smaller, the first overflow reveals it. */
const ASSUMED_WINDOW = 128_000;
const LONGEST_ENTRY = 4000;

const sizeOf = (messages: readonly Message[]): number => messages.reduce((sum, one) => sum + estimateTokens(one), 0);

/** Where the kept turns begin. A turn starts with the model's message, so no call is parted from its result. */
function chooseCut(
  messages: readonly Message[],
  earliest: number,
  keepTurns: number,
  room: number,
): number | undefined {
  const starts = messages.flatMap((message, index) =>
    message.role === "assistant" && index > earliest ? [index] : [],
  );
  return starts.slice(-keepTurns).find((start) => sizeOf(messages.slice(start)) <= room) ?? starts.at(-1);
}

function pinnedIn(message: Message): Part[] {
  if (message.role === "user") return message.pinned ? message.content : [];
  return message.role === "assistant" ? (textOf(message).match(/^PIN:.*$/gm) ?? []).flatMap(textParts) : [];
}

async function summarise(earlier: string, messages: readonly Message[], tokens: number, next: Next): Promise<string> {
  const entries = messages.map((message) => {
    const calls = message.role === "assistant" ? message.toolCalls.map((call) => `${call.name} ${call.arguments}`) : [];
    return clip([`[${message.role}]`, textOf(message), ...calls].filter(Boolean).join("\n"), LONGEST_ENTRY);
  });
  // Two characters a token holds for dense code too.
  const transcript = clip([earlier, ...entries].join("\n\n").trim(), Math.floor(tokens * 2));
  const content = textParts(fillPrompt("harness/prompts/summarise.md", { transcript }));
  const maxOutputTokens = Math.min(4096, Math.ceil(tokens / 5));
  const completion = await next({ messages: [{ role: "user", content }], tools: [], maxOutputTokens });
  const summary = completion.kind === "reply" ? textOf(completion.message).trim() : "";
  return clip(summary || [earlier, "No summary of the latest steps could be made."].join("\n"), maxOutputTokens * 4);
}

/** The loop keeps the whole history. This changes only what is sent: the task and a summary, then the recent turns. */
export function compaction(settings: Settings): Middleware {
  let folded: { opening: Message[]; cut: number; summary: string } | null = null;
  /** Counted tokens for each estimated one, from the latest reply. */
  let scale = 1;
  let overflowedAt = Number.POSITIVE_INFINITY;
  const view = (messages: readonly Message[]): readonly Message[] =>
    folded ? [...folded.opening, ...messages.slice(folded.cut)] : messages;
  const estimate = ({ messages, tools }: ModelRequest): number =>
    sizeOf(view(messages)) + JSON.stringify(tools).length / 4;

  async function fold({ messages }: ModelRequest, limit: number, next: Next): Promise<boolean> {
    const taskIndex = messages.findIndex((message) => message.role === "user");
    const from = folded?.cut ?? taskIndex + 1;
    const cut = chooseCut(messages, from, settings.keepTurns, limit / scale / 3);
    if (cut === undefined) return false;
    const summary = await summarise(folded?.summary ?? "", messages.slice(from, cut), limit, next);
    // One message, because some chat templates refuse two from the user in a row.
    const content = [
      ...(messages[taskIndex]?.content ?? []),
      ...settings.pinned.flatMap(textParts),
      ...messages.slice(taskIndex + 1, cut).flatMap(pinnedIn),
      ...textParts(fillPrompt("harness/prompts/compacted.md", { summary })),
    ];
    folded = { opening: [...messages.slice(0, taskIndex), { role: "user", content }], cut, summary };
    return true;
  }

  return {
    async model(request, next, context) {
      const limit = (): number => {
        const window = Math.min(settings.contextWindow ?? context.contextWindow ?? ASSUMED_WINDOW, overflowedAt);
        return Math.min(settings.share * window, window - Math.min(settings.replyTokens, window / 4));
      };
      const send = (): Promise<Completion> => next({ ...request, messages: view(request.messages) });
      if (estimate(request) * scale > limit()) await fold(request, limit(), next);
      let completion = await send();
      if (completion.kind === "overflow") {
        overflowedAt = estimate(request) * scale;
        if (await fold(request, limit(), next)) completion = await send();
      }
      const usage = completion.kind === "reply" ? completion.usage : null;
      if (usage) scale = Math.max(0.25, (usage.input + usage.cacheRead + usage.cacheWrite) / estimate(request));
      return completion;
    },
  };
}
