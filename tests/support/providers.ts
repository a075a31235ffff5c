import { createHash } from "node:crypto";
import type { MessageCreateParamsStreaming } from "@anthropic-ai/sdk/resources/messages";
import type { ResponseCreateParamsStreaming } from "openai/resources/responses/responses";
import { onTestFinished } from "vitest";
import { z } from "zod";
import type { Usage } from "../../harness/models/model.js";
import { answerProbe, type RawReply, startProtocolEndpoint, type Turn, type TurnScript } from "./protocols.js";

// A stand-in for OpenAI's and Anthropic's current APIs that rejects what they are documented to reject. The schemas are
// the parts of the SDKs' request types that we use, and are closed, as the providers' own are.

const RETIRED = ["gpt-5", "gpt-5-mini", "claude-sonnet-4-5"];
const toolName = z.string().regex(/^[\w-]{1,64}$/);
const json = z.record(z.string(), z.unknown());

const inputPart = z.union([
  z.strictObject({ type: z.literal("input_text"), text: z.string() }),
  z.strictObject({
    type: z.literal("input_image"),
    image_url: z.string().startsWith("data:"),
    detail: z.literal("auto"),
  }),
]);
const responsesSchema = z.strictObject({
  model: z.string(),
  stream: z.literal(true),
  store: z.boolean().default(true),
  include: z.array(z.literal("reasoning.encrypted_content")).optional(),
  max_output_tokens: z.int().min(16).optional(),
  reasoning: z.strictObject({ effort: z.enum(["none", "low", "medium", "high"]) }).optional(),
  text: z
    .strictObject({
      format: z.strictObject({ type: z.literal("json_schema"), name: toolName, strict: z.boolean(), schema: json }),
    })
    .optional(),
  tools: z
    .array(
      z.strictObject({
        type: z.literal("function"),
        name: toolName,
        description: z.string(),
        parameters: json,
        strict: z.literal(false),
      }),
    )
    .optional(),
  input: z.array(
    z.union([
      z.strictObject({
        type: z.literal("message"),
        role: z.enum(["system", "user"]),
        content: z.union([z.string(), z.array(inputPart)]),
      }),
      z.looseObject({
        type: z.literal("message"),
        role: z.literal("assistant"),
        content: z.union([z.string(), z.array(z.looseObject({ type: z.literal("output_text") }))]),
      }),
      z.looseObject({ type: z.literal("reasoning"), id: z.string(), summary: z.array(json) }),
      z.looseObject({ type: z.literal("function_call"), call_id: z.string(), name: toolName, arguments: z.string() }),
      z.strictObject({ type: z.literal("function_call_output"), call_id: z.string(), output: z.string() }),
    ]),
  ),
} satisfies Partial<Record<keyof ResponseCreateParamsStreaming, z.ZodType>>);

const cache_control = z.strictObject({ type: z.literal("ephemeral") }).optional();
const textBlock = z.strictObject({ type: z.literal("text"), text: z.string().regex(/\S/), cache_control });
const imageBlock = z.strictObject({
  type: z.literal("image"),
  source: z.strictObject({ type: z.literal("base64"), media_type: z.string(), data: z.string() }),
  cache_control,
});
const block = z.union([
  textBlock,
  imageBlock,
  z.strictObject({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() }),
  z.strictObject({ type: z.literal("tool_use"), id: toolName, name: toolName, input: json }),
  z.strictObject({
    type: z.literal("tool_result"),
    tool_use_id: toolName,
    content: z.array(z.union([textBlock, imageBlock])),
    cache_control,
  }),
]);
const messagesSchema = z.strictObject({
  model: z.string(),
  stream: z.literal(true),
  max_tokens: z.int().min(1).max(128_000),
  system: z.array(textBlock).optional(),
  thinking: z
    .strictObject({ type: z.enum(["adaptive", "disabled", "enabled"]), budget_tokens: z.int().min(1024).optional() })
    .optional(),
  output_config: z
    .strictObject({
      effort: z.enum(["low", "medium", "high"]).optional(),
      format: z.strictObject({ type: z.literal("json_schema"), schema: json }).optional(),
    })
    .optional(),
  tools: z
    .array(
      z.strictObject({
        name: toolName,
        description: z.string(),
        input_schema: z.looseObject({ type: z.literal("object") }),
        cache_control,
      }),
    )
    .optional(),
  messages: z.array(z.strictObject({ role: z.enum(["user", "assistant"]), content: z.array(block).min(1) })).min(1),
} satisfies Partial<Record<keyof MessageCreateParamsStreaming, z.ZodType>>);

type MessagesBody = z.infer<typeof messagesSchema>;

const withoutMarks = (value: unknown) =>
  JSON.stringify(value, (key, inner) => (key === "cache_control" ? undefined : inner));
const digest = (value: unknown) => createHash("sha256").update(withoutMarks(value)).digest("base64");
const reject = (message: string, status = 400): RawReply => ({
  status,
  body: { type: "error", error: { type: "invalid_request_error", message } },
});

function responsesProblem({ input, store }: z.infer<typeof responsesSchema>, issued: Set<string>): string | null {
  if (store) return "This test's provider stores nothing.";
  for (const [at, item] of input.entries()) {
    const reasoningId = "id" in item && String(item.id).replace(/^(fc|msg)_/, "rs_");
    if (item.type === "reasoning") {
      if (!issued.has(String(item.encrypted_content)))
        return `Item with id '${item.id}' not found. Items are not persisted when store is false.`;
      if (!("id" in (input[at + 1] ?? {})))
        return `Item '${item.id}' of type 'reasoning' was provided without its required following item.`;
    } else if (reasoningId && !input.slice(0, at).some((earlier) => "id" in earlier && earlier.id === reasoningId)) {
      return `Item of type '${item.type}' was provided without its required 'reasoning' item: '${reasoningId}'.`;
    }
    const partners = "call_id" in item && input.filter((other) => "call_id" in other && other.call_id === item.call_id);
    if (partners && partners.length !== 2) return "No tool output found for a function call, or no call for an output.";
  }
  return null;
}

/** A signature covers the model, the system prompt, the tools and every earlier message. */
function signatureAt({ model, system, tools, messages }: MessagesBody, turns: number): string {
  return digest([model, system, tools, messages.slice(0, turns)]);
}

function messagesProblem(body: MessagesBody): string | null {
  const { model, messages, thinking, tools } = body;
  const isOld = /-4-[0-5]/.test(model);
  if (thinking?.type === (isOld ? "adaptive" : "enabled"))
    return `"thinking.type.${thinking.type}" is not supported for this model.`;
  if ((thinking?.budget_tokens ?? 0) >= body.max_tokens)
    return "`max_tokens` must be greater than `thinking.budget_tokens`.";
  if ((JSON.stringify(body).match(/"cache_control":/g)?.length ?? 0) > 4)
    return "A maximum of 4 blocks with cache_control may be provided.";
  if (messages[0]?.role !== "user" || messages.at(-1)?.role !== "user")
    return "The conversation must start and end with a user message.";
  for (const [at, { content }] of messages.entries()) {
    const calls = content.flatMap((one) => (one.type === "tool_use" ? [one.id] : []));
    const results = messages[at + 1]?.content
      .slice(0, calls.length)
      .map((one) => "tool_use_id" in one && one.tool_use_id);
    if (calls.length > 0 && !tools) return "Requests which include `tool_use` blocks must define `tools`.";
    if (calls.some((id) => !results?.includes(id)))
      return "`tool_use` ids were found without `tool_result` blocks immediately after.";
    if (content.at(-1)?.type === "thinking") return "The final block in an assistant message cannot be `thinking`.";
    if (content.some((one) => one.type === "thinking" && one.signature !== signatureAt(body, at))) {
      return `messages.${at}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
    }
  }
  return null;
}

/** Bills as Anthropic documents: a mark writes the prefix up to it, and reads the longest one within 20 blocks before it. */
function cachedUsage({ tools = [], system = [], messages }: MessagesBody, cache: Set<string>): Omit<Usage, "output"> {
  let tokens = 0;
  let key = "";
  const prefixes = [...tools, ...system, ...messages.flatMap(({ content }) => content)].map((one) => {
    tokens += Math.ceil(withoutMarks(one).length / 4);
    key = digest([key, one]);
    return { key, tokens, isMarked: "cache_control" in one && tokens >= 1024 };
  });
  const reachable = prefixes.filter((_, at) => prefixes.slice(at, at + 20).some(({ isMarked }) => isMarked));
  const cacheRead = reachable.findLast((prefix) => cache.has(prefix.key))?.tokens ?? 0;
  const marked = prefixes.filter(({ isMarked }) => isMarked);
  for (const prefix of marked) cache.add(prefix.key);
  const cacheWrite = (marked.at(-1)?.tokens ?? 0) - cacheRead;
  return { input: tokens - cacheRead - cacheWrite, cacheRead, cacheWrite };
}

/** Starts the provider for one test. `rejections` holds the message of each request that it turned down. */
export async function startProvider(script: TurnScript) {
  const issued = new Set<string>();
  const cache = new Set<string>();
  const rejections: string[] = [];

  function problemWith({ protocol, model, body, tools, headers }: Turn): string | null {
    if (RETIRED.includes(model)) return `The model \`${model}\` does not exist or you do not have access to it.`;
    if (protocol === "chat") {
      const isRefused = tools.length > 0 && /^gpt-(5\.6|6)/.test(model);
      return isRefused
        ? `Function tools with reasoning_effort are not supported for ${model} in /v1/chat/completions. Please use /v1/responses instead.`
        : null;
    }
    const parsed = (protocol === "responses" ? responsesSchema : messagesSchema).safeParse(body);
    if (!parsed.success) return z.prettifyError(parsed.error);
    if ("input" in parsed.data) return responsesProblem(parsed.data, issued);
    return headers["anthropic-version"] && headers["x-api-key"] ? messagesProblem(parsed.data) : "A header is missing.";
  }

  const strict =
    (inner: TurnScript): TurnScript =>
    async (turn) => {
      const problem = problemWith(turn);
      if (problem) rejections.push(problem);
      if (problem) return reject(problem, RETIRED.includes(turn.model) ? 404 : 400);
      const reply = await inner(turn);
      if ("status" in reply || turn.protocol === "chat") return reply;
      if (turn.protocol === "responses") {
        const signature = turn.body.include ? digest([issued.size, turn.model]) : undefined;
        if (signature) issued.add(signature);
        return { ...reply, signature };
      }
      const body = turn.body as MessagesBody;
      const output = Math.ceil(JSON.stringify(reply).length / 4);
      return {
        usage: { ...cachedUsage(body, cache), output },
        ...reply,
        signature: signatureAt(body, body.messages.length),
      };
    };

  const endpoint = await startProtocolEndpoint(strict(script), { probe: strict(answerProbe) });
  onTestFinished(() => endpoint.close());
  return { ...endpoint, rejections };
}
