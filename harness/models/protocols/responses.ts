import { z } from "zod";
import { textOf } from "../../messages.js";
import { wireUsageSchema } from "../usage.js";
import { count, listOf, maybe, partsOf, text } from "./lenient.js";
import type { Dialect, Item, ReplyDraft } from "./protocol.js";

const anything = z.unknown().optional();
const itemSchema = z.object({
  type: text,
  role: text,
  call_id: text,
  name: text,
  content: anything,
  summary: anything,
  output: anything,
  arguments: anything,
  input: anything,
  action: anything,
  operation: anything,
});
const itemsSchema = listOf(itemSchema);

const responseSchema = z.object({
  id: text,
  status: text,
  output: itemsSchema,
  usage: maybe(
    wireUsageSchema.extend({
      input_tokens: count,
      output_tokens: count,
      input_tokens_details: wireUsageSchema.shape.prompt_tokens_details.catch(null),
    }),
  ),
});
const eventSchema = maybe(
  z.object({ type: text, delta: text, item: maybe(itemSchema), response: maybe(responseSchema) }),
);

type WireItem = z.infer<typeof itemSchema>;

const said = (content: unknown): string => textOf({ content: partsOf(content) });
/** Built-in tools that the client runs, such as `local_shell_call`, have a type and no name. */
const nameOf = ({ name, type }: WireItem): string => name || type.replace(/_call$/, "");

function itemOf(item: WireItem): Item[] {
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

function argumentsOf(item: WireItem): string {
  if (typeof item.arguments === "string") return item.arguments;
  // A custom tool takes free text, and ours are always JSON.
  return JSON.stringify(item.arguments ?? item.action ?? item.operation ?? { input: item.input });
}

function takeOutput(draft: ReplyDraft, output: readonly WireItem[]): void {
  const ofType = (wanted: string): WireItem[] => output.filter(({ type }) => type === wanted);
  const thoughts = ofType("reasoning").map((item) => said(item.content) || said(item.summary));
  draft.text =
    ofType("message")
      .map((item) => said(item.content))
      .join("\n") || draft.text;
  if (thoughts.some(Boolean)) draft.reasoning = { field: "reasoning", text: thoughts.join("\n") };
  draft.calls = output
    .filter(({ call_id, type }) => call_id && !type.endsWith("_output"))
    .map((item, index) => ({ index, id: item.call_id, name: nameOf(item), arguments: argumentsOf(item) }));
}

export const responses: Dialect = {
  items: ({ instructions, input }) => [
    { kind: "system", parts: partsOf(instructions) },
    ...itemsSchema.parse(typeof input === "string" ? [{ role: "user", content: input }] : input).flatMap(itemOf),
  ],
  reader(draft) {
    const done: WireItem[] = [];
    return (json) => {
      const event = eventSchema.parse(json);
      if (!event) return;
      if (event.type === "response.output_text.delta") draft.text += event.delta;
      if (/^response\.reasoning(_summary)?_text\.delta$/.test(event.type)) {
        draft.reasoning = { field: "reasoning", text: (draft.reasoning?.text ?? "") + event.delta };
      }
      if (event.type === "response.output_item.done" && event.item) {
        done.push(event.item);
        takeOutput(draft, done);
      }
      const response = event.type ? event.response : responseSchema.parse(json);
      if (!response) return;
      const { id, status, output, usage } = response;
      draft.responseId = id;
      // A compaction's output is the conversation that it kept, and no reply.
      if (output.length > 0 && !output.some(({ role }) => role === "user")) takeOutput(draft, output);
      if (usage) {
        const { input_tokens, output_tokens, input_tokens_details: prompt_tokens_details } = usage;
        draft.usage = {
          ...usage,
          prompt_tokens: input_tokens,
          completion_tokens: output_tokens,
          prompt_tokens_details,
        };
      }
      if (event.type === "response.incomplete" || status === "incomplete") draft.finishReason = "length";
      else if (/^response\.(completed|done)$/.test(event.type) || (!event.type && id)) draft.finishReason = "stop";
    };
  },
};
