import { z } from "zod";
import { InputError, messageOf, suggest } from "../errors.js";
import { decode } from "./decoding.js";
import { isTooDeepJson, TOO_DEEP } from "./nesting.js";
import { type Reading, readBytes } from "./read-bytes.js";

/** `path` names the file in an error. */
export function decodeText(bytes: Buffer, path: string): string {
  return decode(bytes, path).replace(/\r\n?/g, "\n");
}

/** Normalises the white space around a harness's text. The model never sees it, so it must not change the hash. */
export function heldText(text: string): string {
  return text.trim() && `${text.trim()}\n`;
}

/** A user's text file, the same whether it was saved with a BOM, CRLF or UTF-16. */
export function readText(path: string, reading: Reading = {}): string {
  const text = decodeText(readBytes(path, { limit: "textFileBytes", ...reading }), path);
  if (text.includes("\0")) throw new InputError(`Cannot read ${path}: it holds NUL bytes; save it as UTF-8 text.`);
  return text;
}

export function tooDeep(place: string): InputError {
  return new InputError(`Cannot read ${place}: ${TOO_DEEP}. Flatten it.`);
}

export function readJson(path: string, reading?: Reading): unknown {
  const text = readText(path, reading);
  if (isTooDeepJson(text)) throw tooDeep(path);
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const line = position ? `, line ${text.slice(0, Number(position)).split("\n").length}` : "";
    const cause = text.trim() === "" ? "it is empty" : messageOf(error).replace(/( in JSON)? at position.*/s, "");
    throw new InputError(
      `${path}${line} is not valid JSON: ${cause}. JSON needs straight double quotes, and allows no comment or trailing comma.`,
    );
  }
}

/** The keys that a schema allows at a path. */
function keysAt(schema: z.core.$ZodType | undefined, path: readonly PropertyKey[]): string[] {
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((option) => keysAt(option, path));
  if (schema instanceof z.ZodPipe) return [schema.in, schema.out].flatMap((side) => keysAt(side, path));
  if (schema instanceof z.ZodRecord) {
    if (path.length > 0) return keysAt(schema.valueType, path.slice(1));
    return schema.keyType instanceof z.ZodEnum ? schema.keyType.options.map(String) : [];
  }
  if (schema instanceof z.ZodArray) return keysAt(schema.element, path.slice(1));
  if (schema instanceof z.ZodObject) {
    if (path.length === 0) return Object.keys(schema.shape);
    return keysAt(schema.shape[String(path[0])] ?? schema.def.catchall, path.slice(1));
  }
  return schema && "innerType" in schema._zod.def ? keysAt(schema._zod.def.innerType as z.ZodType, path) : [];
}

/**
 * Describes a zod issue. For a union, it reports the branch that matches the value's type, which is the most useful.
 */
function describe(issue: z.core.$ZodIssue, above: PropertyKey[], schema: z.ZodType): string[] {
  const path = [...above, ...issue.path];
  const place = path.length > 0 ? `"${path.join(".")}"` : "the top level";
  if (issue.code === "unrecognized_keys") {
    const known = new Set(keysAt(schema, path));
    return issue.keys.map((key) => `unknown key "${[...path, key].join(".")}". ${suggest(key, known)}`);
  }
  if (issue.code === "invalid_key") return issue.issues.map((inner) => `${place}: ${inner.message}.`);
  if (issue.code !== "invalid_union") return [`${place}: ${issue.message.replace("Invalid input: ", "")}.`];
  const wrongType = (inner: z.core.$ZodIssue): boolean =>
    inner.path.length === 0 && (inner.code === "invalid_type" || inner.code === "invalid_value");
  const [fitting] = issue.errors.filter((branch) => !branch.some(wrongType)).sort((a, b) => a.length - b.length);
  if (fitting) return fitting.flatMap((inner) => describe(inner, path, schema));
  const expected = issue.errors.flat().map((inner) => /expected ([^,]+)/.exec(inner.message)?.[1] ?? inner.message);
  return [`${place}: expected ${[...new Set(expected)].join(" or ")}.`];
}

/** Checks what a user wrote. The error names the source, each wrong key and, for an unknown one, the nearest. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, value: unknown, source: string): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.flatMap((issue) => describe(issue, [], schema));
  throw new InputError(faults.map((fault) => `${source}: ${fault}`).join("\n"));
}
