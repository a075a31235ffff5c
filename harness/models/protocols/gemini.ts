import { z } from "zod";
import { textOf } from "../../loop/messages.js";
import { separateCounts } from "../cost/usage.js";
import { addCall, addReasoning } from "../replies/draft.js";
import { count, listOf, maybe, partsOf, text } from "./lenient.js";
import type { Body, Item, Protocol } from "./protocol.js";
import { asBody, lowestCap } from "./writing.js";

const CALL = /^models\/.+(?::|%3A)(generateContent|streamGenerateContent|countTokens)$/;
const WEB_TOOL = /^(google_?(search|maps)|url_?context|enterprise_?web_?search|mcp_?servers)/i;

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
    modelVersion: text,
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

function readContent({ role, parts }: z.infer<typeof contentSchema>): Item[] {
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

const readReply: Protocol["readReply"] = (draft) => (json) => {
  const chunk = chunkSchema.parse(json);
  if (!chunk) return;
  const [first] = chunk.candidates;
  for (const { text, thought, functionCall: call } of first?.content?.parts ?? []) {
    if (thought) addReasoning(draft, text);
    else draft.text += text;
    if (call) addCall(draft, { index: null, id: call.id, name: call.name, arguments: JSON.stringify(call.args ?? {}) });
  }
  const blocked = chunk.promptFeedback?.blockReason;
  draft.finishReason = first?.finishReason || (blocked ? `BLOCKED: ${blocked}` : draft.finishReason);
  draft.model = chunk.modelVersion || draft.model;
  const usage = chunk.usageMetadata;
  if (!usage) return;
  // The prompt's count includes what was cached. Thoughts and the prompts of Google's own tools are counted apart.
  const tokens = separateCounts({
    prompt: usage.promptTokenCount + (usage.toolUsePromptTokenCount ?? 0),
    completion: (usage.candidatesTokenCount ?? 0) + (usage.thoughtsTokenCount ?? 0),
    total: null,
    cacheRead: usage.cachedContentTokenCount ?? 0,
    cacheWrite: 0,
  });
  draft.usage = { tokens, costUsd: null };
};

function pathOf(model: string, method: string): string {
  return `models/${model.replace(/^models\//, "").replace(/[^\w./:@-]/gu, encodeURIComponent)}:${method}`;
}

/** The fields of Chat Completions that lie in `generationConfig` here. */
const GENERATION_FIELDS: Readonly<Record<string, (value: unknown) => Body>> = {
  temperature: (temperature) => ({ temperature }),
  top_p: (topP) => ({ topP }),
  top_k: (topK) => ({ topK }),
  stop: (stop) => ({ stopSequences: [stop].flat() }),
  max_tokens: (maxOutputTokens) => ({ maxOutputTokens }),
  max_completion_tokens: (maxOutputTokens) => ({ maxOutputTokens }),
  reasoning_effort: (effort) => ({
    thinkingConfig: effort === "none" ? { thinkingBudget: 0 } : { thinkingLevel: effort },
  }),
};

function translateFields(fields: Body): Body {
  const native: Body = {};
  const generationConfig = { ...asBody(fields.generationConfig) };
  for (const [name, value] of Object.entries(fields)) {
    if (Object.hasOwn(GENERATION_FIELDS, name)) Object.assign(generationConfig, GENERATION_FIELDS[name]?.(value));
    else native[name] = value;
  }
  return { ...native, generationConfig };
}

export const gemini: Protocol = {
  title: "Google's Gemini API",
  keyHeader: "x-goog-api-key",
  // Google's compatible endpoint lies below its native one. Servers that speak both put Gemini beside /v1.
  basePath: (path) => path.replace(/\/openai$/, "").replace(/\/v1$/, "/v1beta"),
  route(path, model) {
    const method = CALL.exec(path)?.[1];
    return method ? { path: pathOf(model, method), purpose: method === "countTokens" ? "count" : "reply" } : null;
  },

  // Our own loop does not speak this protocol, so only the probe's question and its tool are ever written.
  writeRequest({ messages, tools }, { model }) {
    const contents = messages.map((message) => ({ role: "user", parts: [{ text: textOf(message) }] }));
    const body = { contents, tools: tools.length > 0 ? [{ functionDeclarations: tools }] : undefined };
    return { path: pathOf(model, "generateContent"), body };
  },
  groupFields: ["generationConfig"],
  translateFields,
  finishRequest(body, _target, cap) {
    const config = asBody(body.generationConfig);
    return { ...body, generationConfig: { ...config, maxOutputTokens: lowestCap(config.maxOutputTokens, cap) } };
  },
  withoutWebTools(body) {
    if (!Array.isArray(body.tools)) return body;
    const tools = body.tools
      .map((tool) => Object.entries(asBody(tool)).filter(([kind]) => !WEB_TOOL.test(kind)))
      .filter((kinds) => kinds.length > 0)
      .map((kinds) => Object.fromEntries(kinds));
    return { ...body, tools: tools.length > 0 ? tools : undefined };
  },
  // The model is named in the path, and once more in a request to count tokens.
  withModel(body, model) {
    if (!body.generateContentRequest) return body;
    const named = `models/${model.replace(/^models\//, "")}`;
    return { ...body, generateContentRequest: { ...asBody(body.generateContentRequest), model: named } };
  },

  readRequest(body) {
    const { systemInstruction, system_instruction, contents } = requestSchema.parse(body);
    const parts = partsOf((systemInstruction ?? system_instruction)?.parts);
    return [{ kind: "system", parts }, ...contents.flatMap(readContent)];
  },
  readReply,
};
