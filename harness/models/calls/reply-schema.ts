import { isObject } from "../../../lib/is-object.js";
import type { ModelRequest } from "../model.js";

type Json = Record<string, unknown>;

/** What every server's decoder knows. The caller validates the reply, so the rest is still enforced. */
const STRUCTURE = ["type", "enum", "required", "description", "$ref"];

/**
 * Each bound is sent only below this size. llama.cpp cannot compile 2,000 repetitions of a rule, and zod bounds every
 * integer by 2^53, which says nothing.
 */
const BOUNDS = { minLength: 2000, maxLength: 2000, minItems: 500, maxItems: 500, minimum: 2 ** 31, maximum: 2 ** 31 };

/** Each of these refuses some bounds, or routes to a provider that does. */
const REFUSE_BOUNDS = ["openai", "anthropic", "gemini", "openrouter"];

/** Strict mode needs a type everywhere, and objects that are closed and have no optional key. */
function suitsStrictMode({ type, properties, required, additionalProperties, items, anyOf, $ref }: Json): boolean {
  const types = [type].flat();
  if (types.includes("array")) return items !== undefined;
  if (!types.includes("object")) return (type ?? anyOf ?? $ref) !== undefined;
  const keys = Object.keys(isObject(properties) ? properties : {});
  return additionalProperties === false && keys.every((key) => Array.isArray(required) && required.includes(key));
}

/** A schema for the reply, loosened to what the server can compile. */
export function replySchema(
  { name, schema }: NonNullable<ModelRequest["schema"]>,
  server = "",
): { name: string; strict: boolean; schema: Json } {
  const bounds = REFUSE_BOUNDS.includes(server) ? [] : Object.entries(BOUNDS);
  let strict = schema.type === "object";

  function loosen(given: unknown): Json {
    const node = isObject(given) ? given : {};
    const kept: Json = Object.fromEntries(Object.entries(node).filter(([key]) => STRUCTURE.includes(key)));
    if ("const" in node) kept.enum = [node.const];
    for (const [key, limit] of bounds) if (Math.abs(Number(node[key])) < limit) kept[key] = node[key];
    for (const key of ["properties", "$defs", "definitions"]) {
      const table = node[key];
      if (isObject(table)) kept[key] = Object.fromEntries(Object.entries(table).map(([at, it]) => [at, loosen(it)]));
    }
    // Beside `prefixItems`, `items` describes only the rest of a tuple.
    if (isObject(node.items) && !node.prefixItems) kept.items = loosen(node.items);
    const more = node.additionalProperties;
    if (more !== undefined && !node.patternProperties) kept.additionalProperties = isObject(more) ? loosen(more) : more;
    const choices = node.anyOf ?? node.oneOf;
    if (Array.isArray(choices)) kept.anyOf = choices.map(loosen);
    strict &&= suitsStrictMode(kept);
    return kept;
  }

  const loosened = loosen(schema);
  const safeName = name.replace(/[^\w-]/g, "_").slice(0, 64) || "answer";
  return { name: safeName, strict, schema: loosened };
}
