import { z } from "zod";
import { InputError, messageOf } from "../../../lib/errors.js";
import { decode } from "../../../lib/input/decoding.js";
import { tooDeep } from "../../../lib/input/input-files.js";
import { isTooDeepJson } from "../../../lib/input/nesting.js";
import { bytesOf, type SourceFile } from "./source-file.js";
import { textChunks } from "./text.js";

const STRING_OR_NON_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?\b(?:NaN|Infinity)\b/g;

export function parseJson(text: string, place: string): unknown {
  if (isTooDeepJson(text)) throw tooDeep(place);
  try {
    return JSON.parse(text);
  } catch (error) {
    try {
      // Python writes NaN and Infinity, which JSON lacks.
      return JSON.parse(text.replace(STRING_OR_NON_FINITE, (match) => (match.startsWith('"') ? match : "null")));
    } catch {
      const cause = messageOf(error).replace(/\s+/g, " ");
      throw new InputError(`${place} is not valid JSON (${cause}). If it was cut short, copy it again.`);
    }
  }
}

export async function readJson(file: SourceFile): Promise<unknown> {
  return parseJson(decode(await bytesOf(file, "documentBytes"), file.path), file.path);
}

/** Passes on each value of a JSON Lines file, with its line number. */
export async function eachJsonLine(
  file: SourceFile,
  encoding: string | undefined,
  take: (value: unknown, line: number) => void,
): Promise<void> {
  let number = 0;
  const line = (text: string): void => {
    number += 1;
    const record = text.trim();
    if (record !== "") take(parseJson(record, `${file.path}, line ${number}`), number);
  };
  let rest = "";
  for await (const chunk of textChunks(file, encoding)) {
    const lines = chunk.split(/\n|\r(?=\{)/);
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    lines.forEach(line);
  }
  line(rest);
}

/** Validates a value, or throws "PLACE is not WHAT". `what` is a noun phrase, such as "a Harbor trial". */
export function checked<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  place: string,
  what: string,
): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const where = issue && issue.path.length > 0 ? `${z.core.toDotPath(issue.path)}: ` : "";
  throw new InputError(`${place} is not ${what} (${where}${issue?.message}).`);
}

/** Runs `read`. If the input is bad, says so in `warnings` and gives null, so that the other files still load. */
export async function orWarn<Value>(warnings: string[], read: () => Promise<Value>): Promise<Value | null> {
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    warnings.push(`Skipped: ${error.message}`);
    return null;
  }
}
