import { LIMITS } from "./limits.js";

// Parsing takes any depth, but writing, hashing and checking a value recurse, and would overflow the stack later.
export const TOO_DEEP = `it nests deeper than the limit of ${LIMITS.nesting} levels`;

/** Whether a value nests too deeply. A cyclic value does. */
export function isTooDeep(value: unknown, room: number = LIMITS.nesting): boolean {
  if (typeof value !== "object" || value === null) return false;
  return room === 0 || Object.values(value).some((inner) => isTooDeep(inner, room - 1));
}

/** Where the string that opens at `start` closes, or the text's length. */
function closingQuote(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text[before] === "\\") before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

/** Checks the depth without parsing, because parsing megabytes of brackets would exhaust memory. */
export function isTooDeepJson(text: string): boolean {
  if (text.length <= LIMITS.nesting) return false;
  for (let at = 0, depth = 0; at < text.length; at++) {
    const sign = text[at];
    if (sign === '"') at = closingQuote(text, at);
    else if (sign === "]" || sign === "}") depth--;
    else if ((sign === "[" || sign === "{") && ++depth > LIMITS.nesting) return true;
  }
  return false;
}

/** `JSON.parse` for text from outside. */
export function parseBoundedJson(text: string): unknown {
  if (isTooDeepJson(text)) throw new SyntaxError(TOO_DEEP);
  return JSON.parse(text);
}
