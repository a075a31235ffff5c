import { fillPrompt } from "../../lib/package-files.js";
import { type AssistantMessage, type Message, textOf, textParts } from "../loop/messages.js";
import type { Completion, ModelRequest, ToolSpec } from "../models/model.js";
import { freshCallIds } from "../models/replies/call-ids.js";
import { isMalformed, parseTextCalls, renderTextCall } from "../models/replies/text-calls.js";

const paragraphs = (texts: string[]): string => texts.filter((text) => text !== "").join("\n\n");

function describeTools(system: Message | undefined, tools: readonly ToolSpec[]): Message {
  const described = tools.map(({ name, description, parameters: { $schema: _dialect, ...schema } }) =>
    [`## ${name}`, description, `Arguments: ${JSON.stringify(schema)}`].join("\n"),
  );
  const protocol = fillPrompt("harness/prompts/text-protocol.md", { tools: paragraphs(described) });
  return { role: "system", content: textParts(paragraphs([system ? textOf(system) : "", protocol])) };
}

function callsAsText(message: AssistantMessage): Message {
  const text = paragraphs([textOf(message), ...message.toolCalls.map(renderTextCall)]);
  return { ...message, content: textParts(text), toolCalls: [] };
}

/** Results and the notes after them become one turn, since many chat templates insist that roles alternate. */
function resultsAsText(turn: readonly Message[]): Message {
  const texts = turn.map((message) =>
    message.role === "tool"
      ? `<tool_result name="${message.name}">\n${textOf(message)}\n</tool_result>`
      : textOf(message),
  );
  const images = turn.flatMap((message) => message.content.filter((part) => part.type === "image"));
  return { role: "user", content: [...textParts(paragraphs(texts)), ...images] };
}

/**
 * Counts the usable calls in a truncated reply. Nothing stops a model after a text call, so some run on to the output
 * cap. Calls before the first malformed or repeated one are usable. A malformed first call is kept, so that the model
 * is told that it was cut off.
 */
function usableCalls(text: string, tools: readonly ToolSpec[]): number {
  const { calls } = parseTextCalls(text, tools);
  const written = calls.map(renderTextCall);
  const end = calls.findIndex((call, at) => isMalformed(call) || written.indexOf(renderTextCall(call)) < at);
  return Math.max(1, end < 0 ? calls.length : end);
}

const isInput = (message: Message | undefined): boolean => message?.role === "tool" || message?.role === "user";

/** Tool calls for a model that has no native ones. The rest of the harness sees ordinary calls and results. */
export function textProtocol(): {
  model(request: ModelRequest, next: (request: ModelRequest) => Promise<Completion>): Promise<Completion>;
} {
  const rendered = new WeakMap<object, { sources: readonly object[]; message: Message }>();

  /** Memoises a rendered message, because the model client caches by object identity. */
  function once(sources: readonly object[], render: () => Message): Message {
    const key = sources[0] ?? sources;
    const known = rendered.get(key);
    if (known?.sources.length === sources.length && known.sources.every((source, at) => source === sources[at])) {
      return known.message;
    }
    const message = render();
    rendered.set(key, { sources, message });
    return message;
  }

  function asText({ messages, tools }: ModelRequest): Message[] {
    const plain: Message[] = [];
    let turn: Message[] = [];
    for (const [at, message] of messages.entries()) {
      if (isInput(message)) {
        turn.push(message);
        if (isInput(messages[at + 1])) continue;
        plain.push(turn.length === 1 && message.role === "user" ? message : once(turn, () => resultsAsText(turn)));
        turn = [];
      } else if (message.role === "assistant" && message.toolCalls.length > 0) {
        plain.push(once([message], () => callsAsText(message)));
      } else plain.push(message);
    }
    if (tools.length === 0) return plain;
    const system = plain[0]?.role === "system" ? plain.shift() : undefined;
    return [once(system ? [system, ...tools] : tools, () => describeTools(system, tools)), ...plain];
  }

  return {
    async model(request, next) {
      const completion = await next({ ...request, messages: asText(request), tools: [] });
      // Some servers recognise the tags, and have made the calls already.
      if (completion.kind !== "reply" || request.tools.length === 0 || completion.message.toolCalls.length > 0) {
        return completion;
      }
      const text = textOf(completion.message);
      const maxCalls = completion.truncated ? usableCalls(text, request.tools) : undefined;
      const { prose, calls } = parseTextCalls(text, request.tools, maxCalls);
      if (calls.length === 0) return completion;
      const freshId = freshCallIds(request.messages);
      const toolCalls = calls.map((call) => ({ id: freshId(), ...call }));
      const truncated = completion.truncated && calls.some(isMalformed);
      return { ...completion, truncated, message: { ...completion.message, content: textParts(prose), toolCalls } };
    },
  };
}
