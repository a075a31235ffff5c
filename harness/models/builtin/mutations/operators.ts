import { blockAt } from "../outline.js";
import { enclosing, isBinary, type Operator, replace, startsLine, textAt } from "./syntax.js";

type Swaps = Record<string, Record<string, number>>;

const BINARY: Swaps = {
  "<": { "<=": 1, ">": 0.45, ">=": 0.2 },
  "<=": { "<": 1, ">=": 0.4, ">": 0.2, "==": 0.08 },
  ">": { ">=": 1, "<": 0.45, "<=": 0.2 },
  ">=": { ">": 1, "<=": 0.4, "<": 0.2, "==": 0.08 },
  "==": { "!=": 0.6, "<=": 0.2, ">=": 0.2 },
  "!=": { "==": 0.6, "<": 0.1, ">": 0.1 },
  "===": { "!==": 0.6, "<=": 0.2, ">=": 0.2 },
  "!==": { "===": 0.6, "<": 0.1, ">": 0.1 },
  "+": { "-": 0.65, "*": 0.35 },
  "-": { "+": 0.7, "*": 0.08, "/": 0.08 },
  "*": { "/": 0.4, "+": 0.4, "-": 0.1 },
  "/": { "*": 0.45, "%": 0.2, "-": 0.1 },
  "//": { "/": 0.6, "%": 0.35, "*": 0.2 },
  "%": { "/": 0.3, "*": 0.08 },
  "**": { "*": 0.4 },
  "+=": { "-=": 0.5, "=": 0.3, "*=": 0.25 },
  "-=": { "+=": 0.7, "=": 0.15 },
  "*=": { "+=": 0.45, "/=": 0.3, "=": 0.15 },
  "/=": { "*=": 0.45, "-=": 0.15 },
  "//=": { "%=": 0.2, "/=": 0.2, "-=": 0.1 },
  "&&": { "||": 0.85 },
  "||": { "&&": 0.75, "??": 0.4 },
  "??": { "||": 0.3 },
  and: { or: 0.85 },
  or: { and: 0.8 },
  "&": { "|": 0.6, "^": 0.25 },
  "|": { "&": 0.6, "^": 0.25 },
  "^": { "&": 0.4, "|": 0.4, "**": 0.2 },
  "&=": { "|=": 0.6, "^=": 0.2 },
  "|=": { "&=": 0.6, "^=": 0.2 },
  "^=": { "&=": 0.5, "|=": 0.5 },
  "<<": { ">>": 0.6 },
  ">>": { "<<": 0.6 },
};

const PYTHON_BINARY: Swaps = { "/": { "//": 0.6 }, "%": { "//": 0.35 }, "/=": { "//=": 0.6 }, is: { "==": 0.05 } };
const JAVASCRIPT_BINARY: Swaps = { "==": { "===": 0.3 }, "!=": { "!==": 0.3 }, in: { of: 0.8 } };

const ANYWHERE: Swaps = {
  true: { false: 0.55 },
  false: { true: 0.55 },
  True: { False: 0.55 },
  False: { True: 0.55 },
  "++": { "--": 0.4 },
  "--": { "++": 0.5 },
  break: { continue: 0.7 },
  continue: { break: 0.5 },
  elif: { if: 0.15 },
  null: { undefined: 0.08 },
  undefined: { null: 0.08 },
};

export const swapOperator: Operator = (code, at) => {
  const text = textAt(code, at);
  const ownBinary = code.language === "python" ? PYTHON_BINARY : JAVASCRIPT_BINARY;
  const tables = isBinary(code, at) ? [ANYWHERE, BINARY, ownBinary] : [ANYWHERE];
  // Text can be joined and compared for equality, but seldom subtracted or ordered.
  const besideText = [at - 1, at + 1].some((side) => /["'`]$|^(null|undefined|None)$/.test(textAt(code, side)));
  return tables
    .flatMap((table) => (Object.hasOwn(table, text) ? Object.entries(table[text] ?? {}) : []))
    .map(([other, prior]) => replace(code, [at, at], other, besideText && /^[-*/<>]/.test(other) ? prior / 8 : prior));
};

/** `total = x` where `total += x` was meant: only a variable or an element that already has a value can be. */
export const accumulate: Operator = (code, at) => {
  const token = code.tokens[at];
  if (token?.text !== "=" || /^[([]$/.test(textAt(code, enclosing(code, at)))) return [];
  if (/^(const|let|var)$/.test(textAt(code, at - 2))) return [];
  const target = textAt(code, at - 1);
  const isMember = textAt(code, at - 2) === "." && !startsLine(code, at - 1);
  const scope = isMember ? code.tokens : (blockAt(code, token.line)?.tokens ?? []);
  const hasValue = scope.some((other, index) => {
    return other.line < token.line && other.text === target && scope[index + 1]?.text === "=";
  });
  if (!hasValue && target !== "]") return [];
  return Object.entries({ "+=": 0.4, "-=": 0.12, "*=": 0.08 }).map(([to, prior]) => replace(code, [at, at], to, prior));
};
