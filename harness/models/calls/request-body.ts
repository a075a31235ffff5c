import { isObject } from "../../../lib/is-object.js";
import type { Body, Protocol } from "../protocols/protocol.js";
import { lowestCap } from "../protocols/writing.js";
import type { Target } from "../target.js";

/** What one call asks for beyond its profile. */
export interface CallSettings {
  maxOutputTokens?: number;
  /** In the protocol's own words. They override the profile's. */
  fields?: readonly Body[];
}

function mergeFields(protocol: Protocol, body: Body, fields: Body): Body {
  const merged = { ...body, ...fields };
  for (const name of protocol.groupFields) {
    if (isObject(body[name]) && isObject(fields[name])) merged[name] = { ...body[name], ...fields[name] };
  }
  return merged;
}

export function toolsIn(protocol: Protocol, body: Body): unknown[] {
  return protocol.toolsIn?.(body) ?? (Array.isArray(body.tools) ? body.tools : []);
}

export function withModel(protocol: Protocol, body: Body, { model }: Target): Body {
  return protocol.withModel?.(body, model) ?? { model, ...body };
}

/** Applies the profile's settings to a request for a reply, whether our own loop or an agent CLI wrote it. */
export function withSettings(protocol: Protocol, body: Body, target: Target, call: CallSettings = {}): Body {
  const { temperature, extraBody, quirks, maxOutputTokens } = target.options;
  const profileFields = {
    ...(temperature !== undefined && !quirks?.refusesTemperature && { temperature }),
    ...extraBody,
  };
  let merged = withModel(protocol, body, target);
  if (quirks?.refusesTemperature)
    merged = mergeFields(protocol, merged, protocol.translateFields({ temperature: undefined }));
  for (const fields of [protocol.translateFields(profileFields), ...(call.fields ?? [])]) {
    merged = mergeFields(protocol, merged, fields);
  }
  // Providers reject these in a request without tools, such as a summary. The request's own stay as they were.
  if (toolsIn(protocol, body).length === 0)
    merged = { ...merged, tool_choice: body.tool_choice, parallel_tool_calls: body.parallel_tool_calls };
  return protocol.finishRequest(merged, target, lowestCap(call.maxOutputTokens, maxOutputTokens));
}
