import type { Usage } from "../../harness/models/model.js";
import type { ProtocolName } from "../../harness/models/protocols/registry.js";

export interface WireReply {
  /** Makes the ids of the reply and its call. */
  number: number;
  model: string;
  text?: string;
  reasoning?: string;
  /** With Responses, a string for a custom tool is its free-text input. */
  call?: { name: string; namespace?: string; arguments: object | string };
  usage: Usage;
  /** Signs or encrypts the reasoning. */
  signature?: string;
  /** In the protocol's own words, in place of the usual one. */
  finishReason?: string;
}

/** A reply as one document, and as the events of a stream. */
export interface Wire {
  whole: object;
  events: Record<string, unknown>[];
}

const halves = (text: string): string[] => {
  const letters = [...text];
  const middle = Math.ceil(letters.length / 2);
  return [letters.slice(0, middle).join(""), letters.slice(middle).join("")];
};
const jsonOf = (value: object | string): string => (typeof value === "string" ? value : JSON.stringify(value));
const promptOf = (usage: Usage): number => usage.input + usage.cacheRead + usage.cacheWrite;

function chat({ finishReason, number, model, text, reasoning, call, usage }: WireReply): Wire {
  const head = { id: `chatcmpl-${number}`, created: 1, model };
  const counts = {
    prompt_tokens: promptOf(usage),
    completion_tokens: usage.output,
    total_tokens: promptOf(usage) + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cacheRead },
    completion_tokens_details: { reasoning_tokens: 1 },
  };
  const finish_reason = finishReason ?? (call ? "tool_calls" : "stop");
  const called = (json: string) => ({
    id: `call_${number}`,
    type: "function",
    function: { name: call?.name, arguments: json },
  });
  const deltas = [
    { role: "assistant", content: "", reasoning_content: reasoning },
    ...(text ? halves(text).map((content) => ({ content })) : []),
    ...(call ? [{ tool_calls: [{ index: 0, ...called("") }] }] : []),
    ...(call ? halves(jsonOf(call.arguments)) : []).map((json) => ({
      tool_calls: [{ index: 0, function: { arguments: json } }],
    })),
  ];
  const tool_calls = call && [called(jsonOf(call.arguments))];
  const message = { role: "assistant", content: text ?? null, reasoning_content: reasoning, tool_calls };
  return {
    whole: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage: counts },
    events: [
      ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
      { choices: [{ index: 0, delta: {}, finish_reason }] },
      { choices: [], usage: counts },
    ].map((chunk) => ({ ...head, object: "chat.completion.chunk", ...chunk })),
  };
}

function responses({ signature = "ZW5j", finishReason, number, model, text, reasoning, call, usage }: WireReply): Wire {
  const output: object[] = [];
  const events: Record<string, unknown>[] = [];
  const add = (item: { id: string } & Record<string, unknown>, empty: object, inner: [string, object][]): void => {
    const output_index = output.push(item) - 1;
    events.push(
      { type: "response.output_item.added", output_index, item: { ...item, ...empty, status: "in_progress" } },
      ...inner.map(([type, fields]) => ({ type: `response.${type}`, item_id: item.id, output_index, ...fields })),
      { type: "response.output_item.done", output_index, item },
    );
  };
  const deltas = (type: string, whole: string, fields = {}) =>
    halves(whole).map((delta): [string, object] => [`${type}.delta`, { ...fields, delta }]);
  if (reasoning) {
    const part = { type: "summary_text", text: reasoning };
    add({ id: `rs_${number}`, type: "reasoning", summary: [part], encrypted_content: signature }, { summary: [] }, [
      ["reasoning_summary_part.added", { summary_index: 0, part: { ...part, text: "" } }],
      ...deltas("reasoning_summary_text", reasoning, { summary_index: 0 }),
      ["reasoning_summary_part.done", { summary_index: 0, part }],
    ]);
  }
  if (text) {
    const part = { type: "output_text", text, annotations: [] };
    add(
      { id: `msg_${number}`, type: "message", role: "assistant", status: "completed", content: [part] },
      { content: [] },
      [
        ["content_part.added", { content_index: 0, part: { ...part, text: "" } }],
        ...deltas("output_text", text, { content_index: 0, logprobs: [] }),
        ["output_text.done", { content_index: 0, text, logprobs: [] }],
        ["content_part.done", { content_index: 0, part }],
      ],
    );
  }
  if (call) {
    const [type, field] =
      typeof call.arguments === "string" ? ["custom_tool_call", "input"] : ["function_call", "arguments"];
    const given = { [field]: jsonOf(call.arguments) };
    add(
      {
        id: `fc_${number}`,
        type,
        call_id: `call_${number}`,
        name: call.name,
        namespace: call.namespace,
        status: "completed",
        ...given,
      },
      { [field]: "" },
      [...deltas(`${type}_${field}`, jsonOf(call.arguments)), [`${type}_${field}.done`, { name: call.name, ...given }]],
    );
  }
  const counts = {
    input_tokens: promptOf(usage),
    input_tokens_details: { cached_tokens: usage.cacheRead },
    output_tokens: usage.output,
    output_tokens_details: { reasoning_tokens: 1 },
    total_tokens: promptOf(usage) + usage.output,
  };
  const head = {
    id: `resp_${number}`,
    object: "response",
    created_at: 1,
    model,
    error: null,
    incomplete_details: null,
  };
  const status = finishReason ? "incomplete" : "completed";
  const whole = {
    ...head,
    status,
    incomplete_details: finishReason && { reason: finishReason },
    output,
    usage: counts,
  };
  const created = { type: "response.created", response: { ...head, status: "in_progress", output: [], usage: null } };
  const all = [created, ...events, { type: `response.${status}`, response: whole }];
  return { whole, events: all.map((event, sequence_number) => ({ ...event, sequence_number })) };
}

function messages({ signature = "c2ln", finishReason, number, model, text, reasoning, call, usage }: WireReply): Wire {
  const content: object[] = [];
  const events: Record<string, unknown>[] = [];
  const add = (block: object, empty: object, deltas: object[]): void => {
    const index = content.push(block) - 1;
    events.push(
      { type: "content_block_start", index, content_block: { ...block, ...empty } },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    );
  };
  if (reasoning) {
    add({ type: "thinking", thinking: reasoning, signature }, { thinking: "", signature: "" }, [
      { type: "thinking_delta", thinking: reasoning },
      { type: "signature_delta", signature },
    ]);
  }
  if (text)
    add(
      { type: "text", text },
      { text: "" },
      halves(text).map((half) => ({ type: "text_delta", text: half })),
    );
  if (call) {
    const deltas = halves(jsonOf(call.arguments)).map((partial_json) => ({ type: "input_json_delta", partial_json }));
    add({ type: "tool_use", id: `toolu_${number}`, name: call.name, input: call.arguments }, { input: {} }, deltas);
  }
  const head = { id: `msg_${number}`, type: "message", role: "assistant", model, stop_sequence: null };
  const counts = {
    input_tokens: usage.input,
    cache_read_input_tokens: usage.cacheRead,
    cache_creation_input_tokens: usage.cacheWrite,
  };
  const stop_reason = finishReason ?? (call ? "tool_use" : "end_turn");
  return {
    whole: { ...head, content, stop_reason, usage: { ...counts, output_tokens: usage.output } },
    events: [
      {
        type: "message_start",
        message: { ...head, content: [], stop_reason: null, usage: { ...counts, output_tokens: 1 } },
      },
      { type: "ping" },
      ...events,
      { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: usage.output } },
      { type: "message_stop" },
    ],
  };
}

function gemini({ finishReason = "STOP", number, model, text, reasoning, call, usage }: WireReply): Wire {
  const parts = [
    ...(reasoning ? [{ text: reasoning, thought: true }] : []),
    ...(text ? halves(text).map((half) => ({ text: half })) : []),
    ...(call ? [{ functionCall: { name: call.name, args: call.arguments }, thoughtSignature: "c2ln" }] : []),
  ];
  const chunk = (some: object[], last: boolean) => ({
    candidates: [{ index: 0, content: { role: "model", parts: some }, finishReason: last ? finishReason : undefined }],
    usageMetadata: {
      promptTokenCount: promptOf(usage),
      cachedContentTokenCount: usage.cacheRead,
      ...(last && { candidatesTokenCount: usage.output - 1, thoughtsTokenCount: 1 }),
      totalTokenCount: promptOf(usage) + (last ? usage.output : 0),
    },
    modelVersion: model,
    responseId: `response-${number}`,
  });
  const events = [...parts.slice(0, -1).map((part) => chunk([part], false)), chunk(parts.slice(-1), true)];
  return { whole: chunk(parts, true), events };
}

export const WIRES: Record<ProtocolName, (reply: WireReply) => Wire> = { chat, responses, messages, gemini };
