import type { IncomingHttpHeaders } from "node:http";
import type { ProtocolName } from "../../harness/models/protocols/registry.js";

type Json = Record<string, unknown>;

/** One request, in the same terms for every protocol. It is read without the gateway's code, to be a check on it. */
export interface Turn {
  protocol: ProtocolName;
  model: string;
  /** A tool that takes no JSON Schema has empty `parameters`. */
  tools: { name: string; parameters: Json }[];
  /** Of the system and user messages, in order. */
  texts: string[];
  toolResults: string[];
  body: Json;
  /** With its query. */
  path: string;
  headers: IncomingHttpHeaders;
}

const list = (value: unknown): Json[] => (Array.isArray(value) ? value : []);

function textsIn(content: unknown): string[] {
  if (typeof content === "string") return [content];
  return list(content).flatMap(({ text }) => (typeof text === "string" ? [text] : []));
}

function toolsIn(tools: unknown): Turn["tools"] {
  return list(tools).flatMap((entry) => {
    if (entry.functionDeclarations || entry.tools) return toolsIn(entry.functionDeclarations ?? entry.tools);
    const tool = (entry.function ?? entry) as Json;
    const parameters = (tool.parameters ?? tool.input_schema ?? tool.parametersJsonSchema ?? {}) as Json;
    return [{ name: String(tool.name ?? tool.type), parameters }];
  });
}

function resultsIn(message: Json): string[] {
  if (message.role === "tool") return [textsIn(message.content).join("\n")];
  if (String(message.type).endsWith("_output")) return [textsIn(message.output).join("\n")];
  return list(message.content ?? message.parts).flatMap((part) => {
    if (part.type === "tool_result") return [textsIn(part.content).join("\n")];
    if (!part.functionResponse) return [];
    const response = (part.functionResponse as Json).response as Json;
    return [typeof response.output === "string" ? response.output : JSON.stringify(response)];
  });
}

export function readTurn(body: Json): Pick<Turn, "tools" | "texts" | "toolResults"> {
  const messages = list(body.messages ?? body.input ?? body.contents);
  const system = body.system ?? body.instructions ?? (body.systemInstruction as Json | undefined)?.parts;
  const told = messages.filter(({ role }) => !["assistant", "model", "tool"].includes(String(role)));
  return {
    // For recent models, Codex and Pi list their tools in an item of the input.
    tools: toolsIn([...list(body.tools), ...messages.filter(({ type }) => type === "additional_tools")]),
    texts: [system, body.input, ...told.map(({ content, parts }) => content ?? parts)].flatMap(textsIn),
    toolResults: messages.flatMap(resultsIn),
  };
}
