import { InputError } from "../../../lib/errors.js";
import { tooDeep } from "../../../lib/input/input-files.js";
import { LIMITS } from "../../../lib/input/limits.js";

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

/**
 * Expands Compose's variables: $$, $VAR, ${VAR}, and the forms with an operator such as ${VAR:-default}, which may
 * nest.
 */
export function interpolate(text: string, lookup: Lookup, onMissing: (name: string) => void, path: string): string {
  function expand(part: string, depth: number): string {
    if (depth > LIMITS.nesting) throw tooDeep(`a variable of ${path}`);
    let done = "";
    let rest = part;
    for (let match = REFERENCE.exec(rest); match; match = REFERENCE.exec(rest)) {
      const [whole, bare, braced, operator = ""] = match;
      const after = rest.slice(match.index + whole.length);
      const name = bare ?? braced;
      const end = braced ? closingBrace(after) : -1;
      if (whole !== "$$" && (!name || (braced && end < 0))) {
        throw new InputError(
          `${path}: ${JSON.stringify(rest)} holds a malformed variable. Write $$ for a dollar sign.`,
        );
      }
      done +=
        rest.slice(0, match.index) +
        (name ? resolve(name, operator, () => expand(after.slice(0, end), depth + 1)) : "$");
      rest = after.slice(end + 1);
    }
    return done + rest;
  }

  function resolve(name: string, operator: string, other: () => string): string {
    const value = lookup(name);
    const isSet = operator.startsWith(":") ? Boolean(value) : value !== undefined;
    if (operator.endsWith("+")) return isSet ? other() : "";
    if (!isSet && operator.endsWith("-")) return other();
    if (!isSet) onMissing(name);
    return value ?? "";
  }

  return expand(text, 0);
}

/** Splits a command as a shell would, and expands nothing. Null if a quote is left open. */
export function splitWords(command: string): string[] | null {
  const word = /(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/gs;
  if (command.replace(word, "").trim() !== "") return null;
  const unquote = (_whole: string, escaped?: string, single?: string, double = ""): string =>
    escaped ?? single ?? double.replace(/\\(["\\$`])/g, "$1");
  return (command.match(word) ?? []).map((one) => one.replace(/\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"/gs, unquote));
}
