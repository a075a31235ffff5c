import type { Message } from "../../loop/messages.js";

/**
 * Hands out tool-call ids that are new to a conversation. They depend only on it, so equal histories stay equal.
 * Nine letters and digits is the only form that Mistral's chat templates accept.
 */
export function freshCallIds(history: readonly Message[], alsoTaken: readonly string[] = []): () => string {
  const taken = new Set(alsoTaken);
  for (const message of history) {
    if (message.role === "assistant") for (const call of message.toolCalls) taken.add(call.id);
  }
  let number = taken.size;
  return () => {
    for (;;) {
      const id = `call${String(++number).padStart(5, "0")}`;
      if (!taken.has(id)) return id;
    }
  };
}
