import { toolsIn } from "../models/calls/request-body.js";
import type { Body } from "../models/protocols/protocol.js";
import { PROTOCOLS, type ProtocolName } from "../models/protocols/registry.js";
import { asBody } from "../models/protocols/writing.js";
import type { ForwardedRequest } from "./routes.js";

/** Top-level fields that label a request for the provider's logs or its prompt cache. They are no part of the prompt. */
const LABELS = ["metadata", "client_metadata", "user", "safety_identifier", "prompt_cache_key"];
const STATE_FIELDS = ["conversation", "container", "mcp_servers"];
const STATEFUL_TOOL = /^(code_execution|code_interpreter|container|mcp$)/;

/**
 * All of a request that can shape its reply. Any field that we do not know counts. So does the order of keys, because
 * the model reads a tool's schema in the order in which it is written.
 */
export function contentOf({ path, query, headers = {}, body }: ForwardedRequest, model: string): string {
  const { "user-agent": _client, ...formats } = headers;
  const fields = Object.entries(JSON.parse(body)).filter(([name]) => !LABELS.includes(name));
  return JSON.stringify([model, path, query, formats, fields]);
}

/** Whether the provider may keep or change state for this request, which a replay would skip or let two trials share. */
export function usesProviderState(protocol: ProtocolName, body: Body): boolean {
  const types = toolsIn(PROTOCOLS[protocol], body)
    .map(asBody)
    .flatMap((tool) => [tool.type, asBody(tool.environment).type]);
  return STATE_FIELDS.some((name) => body[name]) || types.some((type) => STATEFUL_TOOL.test(String(type)));
}
