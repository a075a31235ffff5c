import { z } from "zod";
import { code, codeList, described, type Row, table } from "./markdown.js";

type Schema = z.core.JSONSchema.JSONSchema;

/** A schema and all the alternatives of its unions. */
function alternativesOf(schema: Schema): Schema[] {
  return [schema, ...[...(schema.anyOf ?? []), ...(schema.oneOf ?? [])].flatMap(alternativesOf)];
}

function keyRow(path: string, schema: Schema): Row {
  const alternatives = alternativesOf(schema);
  const fallback = alternatives.find((one) => one.default !== undefined)?.default ?? null;
  const choices = alternatives.flatMap((one) => one.enum ?? []).map(String);
  const meaning = described(path, alternatives.find((one) => one.description)?.description);
  return [
    code(path),
    fallback === null ? "" : code(JSON.stringify(fallback)),
    choices.length > 0 ? `${meaning} One of ${codeList(choices)}.` : meaning,
  ];
}

/** The rows of the keys below `path`. A set of keys that occurs again is listed once, and `seen` says where. */
function rowsBelow(schema: Schema, path: string, seen: Map<string, string>): Row[] {
  const below = (key: string): string => (path ? `${path}.${key}` : key);
  return alternativesOf(schema).flatMap(({ properties = {}, additionalProperties }) => {
    const identity = JSON.stringify(properties);
    const first = seen.get(identity);
    if (first) return [[code(below("*")), "", `The same keys as ${code(first)}.`]];
    if (Object.keys(properties).length > 2) seen.set(identity, path);
    const named = Object.entries(properties as Record<string, Schema>).flatMap(([key, child]) => [
      keyRow(below(key), child),
      ...rowsBelow(child, below(key), seen),
    ]);
    const others = typeof additionalProperties === "object" ? rowsBelow(additionalProperties, below("NAME"), seen) : [];
    return [...named, ...others];
  });
}

/** A row for each key of a schema, at any depth: its path, default and description. */
export function keyRows(schema: z.ZodType): Row[] {
  return rowsBelow(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }), "", new Map());
}

export const keyTable = (rows: Row[]): string => table(["Key", "Default", "Meaning"], rows);
