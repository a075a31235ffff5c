import { z } from "zod";
import { count, listOf, maybe, partsOf, text } from "./lenient.js";
import type { Dialect, Item } from "./protocol.js";

const record = maybe(z.record(z.string(), z.unknown()));
const partsSchema = listOf(
  z.object({
    text,
    thought: maybe(z.boolean()),
    inlineData: record,
    functionCall: maybe(z.object({ id: text, name: text, args: record })),
    functionResponse: maybe(z.object({ id: text, name: text, response: record })),
  }),
);
const contentSchema = z.object({ role: text, parts: partsSchema });
const requestSchema = z.object({
  systemInstruction: maybe(contentSchema),
  system_instruction: maybe(contentSchema),
  contents: listOf(contentSchema),
});
const chunkSchema = maybe(
  z.object({
    candidates: listOf(z.object({ content: maybe(contentSchema), finishReason: text })),
    promptFeedback: maybe(z.object({ blockReason: text })),
    usageMetadata: maybe(
      z.object({
        promptTokenCount: z.number().nonnegative(),
        cachedContentTokenCount: count,
        toolUsePromptTokenCount: count,
        candidatesTokenCount: count,
        thoughtsTokenCount: count,
      }),
    ),
  }),
);

function itemsOf({ role, parts }: z.infer<typeof contentSchema>): Item[] {
  if (role === "model") return [{ kind: "assistant", calls: parts.flatMap((part) => part.functionCall ?? []) }];
  const results = parts
    .flatMap((part) => part.functionResponse ?? [])
    .map(({ id, name, response = {} }): Item => {
      const [only, ...more] = Object.values(response);
      const shown = typeof only === "string" && more.length === 0 ? only : JSON.stringify(response);
      return { kind: "result", id, name, parts: partsOf(shown), failed: Boolean(response.error) };
    });
  return [...results, { kind: "user", parts: partsOf(parts) }];
}

export const gemini: Dialect = {
  items(body) {
    const { systemInstruction, system_instruction, contents } = requestSchema.parse(body);
    const parts = partsOf((systemInstruction ?? system_instruction)?.parts);
    return [{ kind: "system", parts }, ...contents.flatMap(itemsOf)];
  },
  reader: (draft) => (json) => {
    const { candidates: [first] = [], usageMetadata: usage, promptFeedback } = chunkSchema.parse(json) ?? {};
    for (const { text, thought, functionCall: call } of first?.content?.parts ?? []) {
      if (thought) draft.reasoning = { field: "reasoning", text: (draft.reasoning?.text ?? "") + text };
      else draft.text += text;
      if (call)
        draft.calls.push({ index: null, id: call.id, name: call.name, arguments: JSON.stringify(call.args ?? {}) });
    }
    const stop = first?.finishReason || promptFeedback?.blockReason;
    if (stop) draft.finishReason = stop === "MAX_TOKENS" ? "length" : "stop";
    if (!usage) return;
    // The prompt's count includes what was cached. Thoughts and the prompts of Google's own tools are counted apart.
    draft.usage = {
      prompt_tokens: usage.promptTokenCount + (usage.toolUsePromptTokenCount ?? 0),
      prompt_tokens_details: { cached_tokens: usage.cachedContentTokenCount },
      completion_tokens: (usage.candidatesTokenCount ?? 0) + (usage.thoughtsTokenCount ?? 0),
    };
  },
};

export function geminiPath(model: string, method: string): string {
  return `models/${model.replace(/^models\//, "").replace(/[^\w./:@-]/gu, encodeURIComponent)}:${method}`;
}
