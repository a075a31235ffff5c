import type { FunctionTool, ResponseInputContent, ResponseInputItem } from "openai/resources/responses/responses";
import { memoised } from "../../../lib/memoised.js";
import { type AssistantMessage, type Message, type Part, textOf } from "../../loop/messages.js";
import { stateOf } from "../calls/provider-state.js";
import { replySchema } from "../calls/reply-schema.js";
import { effortOf } from "../calls/thinking.js";
import type { ToolSpec } from "../model.js";
import { partsOf } from "./lenient.js";
import type { Body, Item, Protocol } from "./protocol.js";
import { itemsSchema, nameOf, readResponsesReply, type WireItem } from "./responses-reply.js";
import {
  asBody,
  dataUrl,
  isImage,
  lowestCap,
  replyText,
  validCall,
  withImagesAfterResults,
  withoutToolTypes,
} from "./writing.js";

const PATH = "responses";
/** OpenAI rejects a lower cap. */
const LOWEST_CAP = 16;
const WEB_TOOLS = /^(web_|x_search|mcp$|openrouter:web)/;

/** For current models, Codex and Pi list their tools in an item of the input. */
const offersTools = (item: unknown): item is Body => asBody(item).type === "additional_tools";

function writePart(part: Part): ResponseInputContent {
  if (isImage(part)) return { type: "input_image", image_url: dataUrl(part), detail: "auto" };
  return { type: "input_text", text: part.text };
}

/** A past reply with no reasoning to send back. Its items have no ids, since an id requires the reasoning before it. */
function writeReply(message: AssistantMessage): ResponseInputItem[] {
  const content = replyText(message);
  const calls = message.toolCalls
    .map(validCall)
    .map(({ id, ...call }): ResponseInputItem => ({ type: "function_call", call_id: id, ...call }));
  return content ? [{ type: "message", role: "assistant", content }, ...calls] : calls;
}

const writeMessage = memoised((message: Message): object[] => {
  if (message.role === "assistant") return stateOf(message).items ?? writeReply(message);
  if (message.role === "tool")
    return [{ type: "function_call_output", call_id: message.callId, output: textOf(message) }];
  const content = message.content.some(isImage) ? message.content.map(writePart) : textOf(message);
  return [{ type: "message", role: message.role, content }];
});

/** Tools are strict unless told otherwise, which would make every optional argument required. */
const writeTool = memoised(
  ({ name, description, parameters }: ToolSpec): FunctionTool => ({
    type: "function",
    name,
    description,
    parameters,
    strict: false,
  }),
);

function translateFields(fields: Body): Body {
  const { reasoning_effort: effort, verbosity, max_tokens, max_completion_tokens, ...native } = fields;
  const cap = lowestCap(max_tokens, max_completion_tokens);
  return {
    ...native,
    ...(effort !== undefined && { reasoning: { ...asBody(native.reasoning), effort } }),
    ...(verbosity !== undefined && { text: { ...asBody(native.text), verbosity } }),
    ...(cap !== undefined && { max_output_tokens: cap }),
  };
}

function readItem(item: WireItem): Item[] {
  const { type, role, call_id: id, output } = item;
  if (type.endsWith("_output")) {
    const parts = partsOf(output);
    const shown = parts.length > 0 || typeof output !== "object" ? parts : partsOf(JSON.stringify(output));
    return [{ kind: "result", id, name: "", parts: shown, failed: false }];
  }
  if (id) return [{ kind: "assistant", calls: [{ id, name: nameOf(item) }] }];
  if (role === "assistant") return [{ kind: "assistant", calls: [] }];
  return role ? [{ kind: role === "user" ? "user" : "system", parts: partsOf(item.content) }] : [];
}

export const responses: Protocol = {
  title: "OpenAI's Responses API",
  route(path) {
    if (path === `${PATH}/compact`) return { path, purpose: "compaction" };
    return path === PATH ? { path, purpose: "reply" } : null;
  },

  writeRequest({ messages, tools }, { options }) {
    const withReasoning = !options.quirks?.refusesReasoning;
    const input = withImagesAfterResults(messages).flatMap((message) =>
      message.role === "assistant" && !withReasoning ? writeReply(message) : writeMessage(message),
    );
    const body = {
      stream: true,
      store: false,
      include: withReasoning ? ["reasoning.encrypted_content"] : undefined,
      input,
      tools: tools.length > 0 ? tools.map(writeTool) : undefined,
    };
    return { path: PATH, body };
  },
  groupFields: ["reasoning", "text", "chat_template_kwargs"],
  translateFields,
  finishRequest(body, { options }, cap) {
    const lowest = lowestCap(body.max_output_tokens, cap);
    // A CLI may change the effort within the conversation, which would outrank the profile's.
    const setsEffort = asBody(translateFields(options.extraBody ?? {}).reasoning).effort !== undefined;
    const input =
      setsEffort && Array.isArray(body.input)
        ? body.input.filter((item) => asBody(item).type !== "configuration_update")
        : body.input;
    return { ...body, input, max_output_tokens: lowest && Math.max(lowest, LOWEST_CAP) };
  },
  withoutWebTools(body) {
    const withoutIn = (item: unknown): unknown => (offersTools(item) ? withoutToolTypes(item, WEB_TOOLS) : item);
    return {
      ...withoutToolTypes(body, WEB_TOOLS),
      input: Array.isArray(body.input) ? body.input.map(withoutIn) : body.input,
    };
  },

  toolsIn: (body) => [body, ...[body.input].flat().filter(offersTools)].flatMap(({ tools }) => tools ?? []),
  readRequest: ({ instructions, input }) => [
    { kind: "system", parts: partsOf(instructions) },
    ...itemsSchema.parse(typeof input === "string" ? [{ role: "user", content: input }] : input).flatMap(readItem),
  ],
  readReply: readResponsesReply,

  client: {
    thinkingFields: (level) => [{ reasoning: { effort: effortOf(level) } }],
    schemaFields: (schema, { server }) => ({
      text: { format: { type: "json_schema", ...replySchema(schema, server) } },
    }),
    bindsReasoning: () => false,
    // llama.cpp calls a reply completed even when the cap ended it.
    reviseReply(draft, { max_output_tokens: cap }) {
      const isAtCap = cap !== undefined && draft.usage?.tokens?.output === cap;
      if (isAtCap && draft.finishReason === "completed") draft.finishReason = "max_output_tokens";
    },
    // A model that does not reason rejects the request for its encrypted reasoning.
    quirkBehind: ({ detail }) =>
      /encrypted.content\W.{0,20}not supported|(unsupported|unknown) param\w*\W+include/i.test(detail)
        ? { refusesReasoning: true }
        : undefined,
  },
};
