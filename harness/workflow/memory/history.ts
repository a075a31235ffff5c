import { z } from "zod";
import { fillPrompt } from "../../../lib/package-files.js";
import { clip } from "../../../lib/text/clip.js";
import { estimateTokens, type Message, textParts } from "../../loop/messages.js";
import { type CallModel, summarise } from "../../middleware/summarise.js";
import type { Progress } from "../items/progress.js";
import { definePart, type SharedHistory } from "../parts.js";

const historySettings = z.strictObject({
  share: z.number().gt(0).max(1).default(0.5).describe("The share of the context window that a turn may start with"),
  contextWindow: z.int().positive().optional().describe("In place of the model's own"),
});
export type HistorySettings = z.output<typeof historySettings>;

/** All roles continue one conversation. */
export const historyMemory = definePart(historySettings, (settings) => settings);

export const NO_HISTORY: SharedHistory = { summary: "", messages: [] };
const STATUS_LINES = 40;
const PINNED_CHARACTERS = 24_000;

const sizeOf = (messages: readonly Message[]): number => messages.reduce((sum, one) => sum + estimateTokens(one), 0);

/** The plan's items, or the latest of an agenda that has no plan, each with where it stands. */
function statusOf({ plan, closed, current }: Progress): string {
  const outcomes = new Map(closed.map(({ item, outcome }) => [item.id, outcome]));
  const items = plan ?? [...closed.map(({ item }) => item), ...(current ? [current.item] : [])].slice(-STATUS_LINES);
  const lines = items.map(({ id, title }) => {
    const state = id === current?.item.id ? "in hand" : (outcomes.get(id) ?? "to do");
    return `- ${id} [${state}] ${clip(title, 200)}`;
  });
  return lines.length > 0 ? `Steps:\n${lines.join("\n")}` : "";
}

/**
 * The opening message that compaction must keep. It is rebuilt from the progress for each turn, so it is never stale.
 */
export function pinnedHead(prompt: string, progress: Progress, summary: string): Message[] {
  const briefs = Object.values(progress.briefs)
    .filter(({ text }) => text)
    .map(({ text }) => clip(text, PINNED_CHARACTERS));
  if (!summary && briefs.length === 0 && !progress.plan) return [];
  const compacted = summary && fillPrompt("harness/prompts/compacted.md", { summary });
  const parts = [prompt && `The user's request:\n${prompt}`, ...briefs, statusOf(progress), compacted];
  return [{ role: "user", content: textParts(parts.filter(Boolean).join("\n\n")) }];
}

/** Summarises all but the latest whole turns, if the history is over `tokens`. `window` bounds the request for that. */
export async function compactHistory(
  history: SharedHistory,
  { tokens, window }: { tokens: number; window: number },
  call: CallModel,
): Promise<SharedHistory> {
  const { messages } = history;
  if (sizeOf(messages) <= tokens) return history;
  let cut = messages.length;
  for (let at = messages.length - 1, kept = 0; at > 0; at--) {
    kept += estimateTokens(messages[at] as Message);
    if (kept > tokens / 3) break;
    if (messages[at]?.role === "user") cut = at;
  }
  const sizes = { request: window * 0.75, summary: window / 10 };
  const summary = await summarise(history.summary, messages.slice(0, cut), sizes, call);
  return { summary, messages: messages.slice(cut) };
}
