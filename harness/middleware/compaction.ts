import { z } from "zod";
import { fillPrompt } from "../../lib/package-files.js";
import { clip } from "../../lib/text/clip.js";
import { estimateTokens, type Message, textOf, textParts } from "../loop/messages.js";
import { type Completion, type ModelRequest, promptTokens } from "../models/model.js";
import type { Middleware } from "./middleware.js";
import { type CallModel, summarise } from "./summarise.js";

export const compactionSettings = z.strictObject({
  share: z.number().gt(0).max(1).default(0.75).describe("The share of the context window at which to compact"),
  keepTurns: z.number().int().min(1).default(4).describe("Recent turns that stay whole, if they fit"),
  replyTokens: z.number().int().min(1).default(4096).describe("Room for the reply; at most a quarter of the window"),
  contextWindow: z
    .number()
    .int()
    .positive()
    .optional()
    .describe("In place of the model's own. If neither is known, 128,000 until an overflow shows otherwise"),
  pinned: z.array(z.string()).default([]).describe("Notes that stand beside every summary"),
});
type Settings = z.output<typeof compactionSettings>;

/** If the real window is smaller, the first overflow reveals it. */
export const ASSUMED_WINDOW = 128_000;
const OVERFLOW_RETRIES = 3;

const sizeOf = (messages: readonly Message[]): number => messages.reduce((sum, one) => sum + estimateTokens(one), 0);

/** One turn with its results cut down to `room` tokens, or null if the model's own message leaves them too little. */
function shrinkTurn([reply, ...results]: readonly Message[], room: number): Message[] | null {
  if (!reply || estimateTokens(reply) > room / 2) return null;
  const characters = Math.floor(((room - estimateTokens(reply)) * 4) / results.length);
  const shrink = (message: Message): Message => {
    if (textOf(message).length <= characters || (message.role === "user" && message.pinned)) return message;
    const text = clip(textOf(message), characters, "the context window is small, so ask for less at a time");
    return { ...message, content: [...textParts(text), ...message.content.filter((part) => part.type !== "text")] };
  };
  return [reply, ...results.map(shrink)];
}

/** The recent turns that fit in `room`. A turn starts with the model's message, so no call is parted from its result. */
function recentTurns(messages: readonly Message[], keepTurns: number, room: number): readonly Message[] {
  const starts = messages.flatMap((message, index) => (message.role === "assistant" ? [index] : []));
  const fitting = starts.slice(-keepTurns).find((start) => sizeOf(messages.slice(start)) <= room);
  if (fitting !== undefined) return messages.slice(fitting);
  return shrinkTurn(messages.slice(starts.at(-1) ?? messages.length), room) ?? [];
}

function pinnedIn(message: Message): string[] {
  if (message.role === "user") return message.pinned ? [textOf(message)] : [];
  return message.role === "assistant" ? (textOf(message).match(/^PIN:.*$/gm) ?? []) : [];
}

/** The loop keeps the whole history. This changes only what is sent: the task and a summary, then the recent turns. */
export function compaction(settings: Settings): Middleware {
  /** `shown` replaces the messages before index `resume`. `summary` covers the messages before index `cut`. */
  let folded: { shown: Message[]; resume: number; cut: number; summary: string } | null = null;
  /**
   * The ratio of the server's token count to our estimate, from the latest reply. All other sizes here are estimates.
   */
  let scale = 1;
  let overflowedAt = Number.POSITIVE_INFINITY;
  const view = (messages: readonly Message[]): readonly Message[] =>
    folded ? [...folded.shown, ...messages.slice(folded.resume)] : messages;
  const estimate = ({ messages, tools }: ModelRequest): number =>
    sizeOf(view(messages)) + JSON.stringify(tools).length / 4;

  /** Compacts the history if the request is over `limit`, and returns whether the request got smaller. */
  async function fit(request: ModelRequest, limit: number, next: CallModel): Promise<boolean> {
    const before = estimate(request);
    if (before <= limit) return false;
    const { messages, tools } = request;
    const taskIndex = messages.findIndex((message) => message.role === "user");
    const notesBefore = (end: number): string[] => [
      ...new Set([...settings.pinned, ...messages.slice(taskIndex + 1, end).flatMap(pinnedIn)]),
    ];
    const from = folded?.cut ?? taskIndex + 1;
    const fixed =
      sizeOf(messages.slice(0, taskIndex + 1)) + (JSON.stringify(tools).length + notesBefore(from).join().length) / 4;
    // A task that fills the window by itself must not cost a summary at every step.
    const free = Math.max(limit - fixed, limit / 5);
    if (before - fixed <= free) return false;

    const kept = recentTurns(messages.slice(from), settings.keepTurns, free / 2);
    const cut = messages.length - kept.length;
    const tokens = { request: limit * scale, summary: (free * scale) / 5 };
    const earlier = folded?.summary ?? "";
    const summary = cut > from ? await summarise(earlier, messages.slice(from, cut), tokens, next) : earlier;
    const added = summary ? [...notesBefore(cut), fillPrompt("harness/prompts/compacted.md", { summary })] : [];
    // One message, because some chat templates refuse two from the user in a row.
    const content = [...(messages[taskIndex]?.content ?? []), ...added.flatMap(textParts)];
    const shown: Message[] = [...messages.slice(0, taskIndex), { role: "user", content }, ...kept];
    folded = { shown, resume: messages.length, cut, summary };
    return estimate(request) < before;
  }

  return {
    async model(request, next, context) {
      const limit = (): number => {
        const window = Math.min(settings.contextWindow ?? context.contextWindow ?? ASSUMED_WINDOW, overflowedAt);
        return Math.min(settings.share * window, window - Math.min(settings.replyTokens, window / 4)) / scale;
      };
      const send = (): Promise<Completion> => next({ ...request, messages: view(request.messages) });
      await fit(request, limit(), next);
      let completion = await send();
      for (let retry = 0; completion.kind === "overflow" && retry < OVERFLOW_RETRIES; retry++) {
        overflowedAt = estimate(request) * scale;
        if (!(await fit(request, limit(), next))) break;
        completion = await send();
      }
      const counted = completion.kind === "reply" && completion.usage ? promptTokens(completion.usage) : 0;
      if (counted > 0) scale = Math.max(0.25, counted / estimate(request));
      return completion;
    },
  };
}
