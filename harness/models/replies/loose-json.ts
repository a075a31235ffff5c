import { LIMITS } from "../../../lib/input/limits.js";

const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'/sy;
const WORD = /[\w.+-]+/y;
const KEY_END = /\s*:/y;
const CLOSER = /\s*[}\]]/y;
const PYTHON_WORDS = new Map([
  ["True", "true"],
  ["False", "false"],
  ["None", "null"],
]);

function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

/** An escape that JSON lacks, such as the `\d` of a regular expression, keeps its backslash. */
function strictString(quoted: string): string {
  const inner = quoted.slice(1, -1).replace(/\\u[\da-fA-F]{4}|\\["\\/bfnrt']|["\\\p{Cc}]/gu, (piece) => {
    if (piece === "\\'") return "'";
    return piece.length > 1 ? piece : JSON.stringify(piece).slice(1, -1);
  });
  return `"${inner}"`;
}

/**
 * Reads the object or array that opens at `start`. It forgives what has only one reading: single quotes, bare keys,
 * raw line breaks in strings, trailing commas and Python's constants. It never closes what was left open, since half
 * a file must not be written as if it were whole.
 */
export function readLooseJson(text: string, start: number): { value: unknown; end: number } | null {
  let json = "";
  let depth = 0;
  for (let at = start; at < text.length; ) {
    const quoted = matchAt(STRING, text, at);
    const word = matchAt(WORD, text, at);
    const token = quoted ?? word ?? text.charAt(at);
    at += token.length;
    if (quoted) json += strictString(quoted);
    else if (word) json += matchAt(KEY_END, text, at) ? `"${word}"` : (PYTHON_WORDS.get(word) ?? word);
    else if (!/[\s{}[\]:,]/.test(token)) return null;
    else if (token !== "," || !matchAt(CLOSER, text, at)) json += token;

    if ((token === "{" || token === "[") && ++depth > LIMITS.nesting) return null;
    if ((token === "}" || token === "]") && --depth === 0) {
      try {
        return { value: JSON.parse(json), end: at };
      } catch {
        return null;
      }
    }
  }
  return null;
}
