import { InputError } from "../harness/errors.js";

/** A variable's value, or undefined if it is not set. */
export type Lookup = (name: string) => string | undefined;

const REFERENCE = /\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(:?[-+?]|(?=\}))|\{)/;

function closingBrace(text: string): number {
  let depth = 1;
  for (const { 0: brace, index } of text.matchAll(/[{}]/g)) {
    depth += brace === "{" ? 1 : -1;
    if (depth === 0) return index;
  }
  return -1;
}

/** Compose's own forms: $$, $VAR, ${VAR} and ${VAR:-default} with its kin, which may nest. */
export function interpolate(text: string, lookup: Lookup, onMissing: (name: string) => void, path: string): string {
  const match = REFERENCE.exec(text);
  if (!match) return text;
  const expand = (part: string): string => interpolate(part, lookup, onMissing, path);
  const [whole, bare, braced, operator = ""] = match;
  const [before, after] = [text.slice(0, match.index), text.slice(match.index + whole.length)];
  if (whole === "$$") return `${before}$${expand(after)}`;
  const name = bare ?? braced;
  const end = bare ? -1 : closingBrace(after);
  if (!name || (braced && end < 0)) {
    throw new InputError(`${path}: ${JSON.stringify(text)} holds a malformed variable. Write $$ for a dollar sign.`);
  }
  const value = lookup(name);
  const isSet = operator.startsWith(":") ? Boolean(value) : value !== undefined;
  const rest = after.slice(end + 1);
  if (operator.endsWith("+")) return before + (isSet ? expand(after.slice(0, end)) : "") + expand(rest);
  if (!isSet && operator.endsWith("-")) return before + expand(after.slice(0, end)) + expand(rest);
  if (!isSet) onMissing(name);
  return before + (value ?? "") + expand(rest);
}

/** Splits a command as a shell would, and expands nothing. Null if a quote is left open. */
export function splitWords(command: string): string[] | null {
  const word = /(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/gs;
  if (command.replace(word, "").trim() !== "") return null;
  const unquote = (_whole: string, escaped?: string, single?: string, double = ""): string =>
    escaped ?? single ?? double.replace(/\\(["\\$`])/g, "$1");
  return (command.match(word) ?? []).map((one) => one.replace(/\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"/gs, unquote));
}
