import { z } from "zod";
import { readLooseJson } from "../../models/replies/loose-json.js";
import type { Question } from "../parts.js";

const MAX_PROBLEMS = 12;
const MAX_OPENINGS = 200;

export function jsonSchemaOf({ schema }: Pick<Question<unknown>, "schema">): Record<string, unknown> {
  const { $schema: _dialect, ...plain } = z.toJSONSchema(schema, { unrepresentable: "any" });
  return plain;
}

/** The outermost JSON objects in a reply, whatever prose or fences lie around them. */
function objectsIn(text: string): unknown[] {
  const found: unknown[] = [];
  let at = text.indexOf("{");
  for (let tries = 0; at >= 0 && tries < MAX_OPENINGS; tries++) {
    const read = readLooseJson(text, at);
    if (read) found.push(read.value);
    at = text.indexOf("{", read?.end ?? at + 1);
  }
  return found;
}

/** The reply's last object that fits the schema, since a model may quote an example first. Else, what is wrong. */
export function readAnswer<Value>(text: string, question: Question<Value>): { value: Value } | { problems: string[] } {
  const parsed = objectsIn(text).map((candidate) => question.schema.safeParse(candidate));
  const chosen = parsed.findLast(({ success }) => success) ?? parsed.at(-1);
  if (!chosen) return { problems: ["The reply holds no complete JSON object."] };
  const problems = chosen.success
    ? (question.problems?.(chosen.data) ?? [])
    : chosen.error.issues.map(({ path, message }) => `${path.join(".") || "The object"}: ${message}`);
  return chosen.success && problems.length === 0
    ? { value: chosen.data }
    : { problems: [...new Set(problems)].slice(0, MAX_PROBLEMS) };
}
