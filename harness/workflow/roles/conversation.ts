import { estimateTokens, type Message } from "../../loop/messages.js";
import { ASSUMED_WINDOW } from "../../middleware/compaction.js";
import type { Progress } from "../items/progress.js";
import { compactHistory, type HistorySettings, NO_HISTORY, pinnedHead } from "../memory/history.js";
import type { RoleAgent, WorkflowParts } from "./role-agent.js";

/** What a role is shown before its turn's own message: nothing but its system prompt, unless roles share a history. */
export interface Conversation {
  /**
   * Records `opening` and returns the messages to send. Set `tight` after an overflow, to summarise the whole history.
   */
  start(roleAgent: RoleAgent, opening: Message, tight?: boolean): Promise<Message[]>;
  keep(messages: readonly Message[]): void;
}

/** Many chat templates refuse two messages from the user in a row. */
export function joinUserTurns(messages: readonly Message[]): Message[] {
  const joined: Message[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (last?.role !== "user" || message.role !== "user") joined.push(message);
    else joined.splice(-1, 1, { ...message, content: [...last.content, ...message.content] });
  }
  return joined;
}

export function openConversation(
  settings: HistorySettings | null,
  { host, prompt }: WorkflowParts,
  progress: () => Progress,
): Conversation {
  let shared = host.history ?? NO_HISTORY;
  const introduced = new Set<RoleAgent>();
  const store = (history: typeof shared): void => {
    shared = history;
    host.keepHistory(history);
  };
  return {
    async start(roleAgent, opening, tight = false) {
      const head = (): Message[] => (settings ? pinnedHead(prompt, progress(), shared.summary) : []);
      if (settings) {
        const window = roleAgent.contextWindow ?? ASSUMED_WINDOW;
        const fixed = [...roleAgent.system, ...head(), opening].reduce((sum, one) => sum + estimateTokens(one), 0);
        const tokens = tight ? 0 : Math.max(settings.share * window - fixed, window / 10);
        const compacted = await compactHistory(shared, { tokens, window }, roleAgent.reply);
        if (compacted !== shared) store(compacted);
      }
      // A CLI's messages are recorded as it sends them.
      const fresh = settings && introduced.has(roleAgent) ? [] : roleAgent.system;
      if (!roleAgent.config.agent)
        for (const message of [...fresh, opening]) roleAgent.emit({ kind: "message", message });
      introduced.add(roleAgent);
      if (!settings) return [...roleAgent.system, opening];
      const pinned = opening.role === "user" ? { ...opening, pinned: true } : opening;
      return joinUserTurns([...roleAgent.system, ...head(), ...shared.messages, pinned]);
    },
    keep(messages) {
      if (settings) store({ ...shared, messages: [...shared.messages, ...messages] });
    },
  };
}
