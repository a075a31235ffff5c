import { z } from "zod";
import { addChunk } from "../reply.js";
import { wireUsageSchema } from "../usage.js";
import { listOf, maybe, partsOf, text } from "./lenient.js";
import type { Dialect, Item } from "./protocol.js";

const messagesSchema = listOf(
  z.object({
    role: text,
    content: z.unknown().optional(),
    tool_call_id: text,
    name: text,
    tool_calls: listOf(z.object({ id: text, function: z.object({ name: text }) })),
  }),
);
const usageSchema = maybe(z.object({ usage: wireUsageSchema }));

export const chat: Dialect = {
  items: (body) =>
    messagesSchema.parse(body.messages).map(({ role, content, tool_call_id: id, name, tool_calls }): Item => {
      if (role === "assistant") {
        return { kind: "assistant", calls: tool_calls.map((call) => ({ id: call.id, name: call.function.name })) };
      }
      const parts = partsOf(content);
      if (role === "tool") return { kind: "result", id, name, parts, failed: false };
      return { kind: role === "user" ? "user" : "system", parts };
    }),
  reader: (draft) => (json) => {
    try {
      addChunk(draft, json);
    } catch {
      // The CLI may understand a chunk that we do not.
      draft.usage = usageSchema.parse(json)?.usage ?? draft.usage;
    }
  },
};
