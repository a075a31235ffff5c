import { parseBoundedJson } from "../../../lib/input/nesting.js";
import { isObject } from "../../../lib/is-object.js";
import type { Passage } from "./steps.js";

const SUBJECTS = ["path", "file_path", "filePath", "notebook_path", "absolute_path"];
const MAX_EDITS = 20;

/** By the names that our tools and the common agent CLIs use. */
const STYLES: [RegExp, Passage["style"]][] = [
  [/^(command|cmd|keystrokes)$/, "command"],
  [/^old_?(text|string|str)$/i, "removed"],
  [/^(new_?(text|string|str|source)|contents?|file_text)$/i, "added"],
];

function passagesOf(fields: Record<string, unknown>, onFile: boolean): Passage[] {
  const styled: Passage[] = [];
  const others: string[] = [];
  for (const [key, value] of Object.entries(fields)) {
    const style = STYLES.find(([names]) => names.test(key))?.[1];
    // An editor's `command` is a verb such as "view", and `content` is an addition only to a file.
    if (style && typeof value === "string" && (style === "command") !== onFile) styled.push({ style, text: value });
    else if (key === "edits" && Array.isArray(value) && value.length <= MAX_EDITS && value.every(isObject)) {
      styled.push(...value.flatMap((edit) => passagesOf(edit, true)));
    } else {
      const text = typeof value === "string" ? value : JSON.stringify(value);
      others.push(`${key}:${text.includes("\n") ? "\n" : " "}${text}`);
    }
  }
  if (!("edits" in fields)) styled.sort((a, b) => Number(b.style === "removed") - Number(a.style === "removed"));
  return [...styled, { style: "output", text: others.join("\n") }];
}

/** A call's arguments as a person would write them. What is not a JSON object stays as the model wrote it. */
export function readableArguments(json: string): { subject?: string; passages: Passage[] } {
  try {
    const fields: unknown = parseBoundedJson(json);
    if (isObject(fields)) {
      const key = SUBJECTS.find((name) => typeof fields[name] === "string");
      if (key === undefined) return { passages: passagesOf(fields, false) };
      const { [key]: subject, ...rest } = fields;
      return { subject: String(subject), passages: passagesOf(rest, true) };
    }
  } catch {
    // Malformed, or nested too deeply to walk.
  }
  return { passages: [{ style: "output", text: json }] };
}
