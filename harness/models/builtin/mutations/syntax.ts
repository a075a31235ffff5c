import type { Code } from "../outline.js";
import { endsValue } from "../tokens.js";

/** Token indices, both ends included. */
export type Span = [first: number, last: number];

export interface Mutation {
  start: number;
  end: number;
  replacement: string;
  /** How often this slip is the bug, where 1 is `<` for `<=`. */
  prior: number;
}

/** The mutations that one token gives rise to. */
export type Operator = (code: Code, at: number) => Mutation[];

export function textAt(code: Code, at: number): string {
  return code.tokens[at]?.text ?? "";
}

export function sourceOf(code: Code, [first, last]: Span): string {
  return code.text.slice(code.tokens[first]?.start ?? 0, code.tokens[last]?.end ?? 0);
}

export function replace(code: Code, [first, last]: Span, replacement: string, prior: number): Mutation {
  return { start: code.tokens[first]?.start ?? 0, end: code.tokens[last]?.end ?? 0, replacement, prior };
}

export function exchange(code: Code, left: Span, right: Span, prior: number): Mutation {
  const between = code.text.slice(code.tokens[left[1]]?.end, code.tokens[right[0]]?.start);
  return replace(code, [left[0], right[1]], sourceOf(code, right) + between + sourceOf(code, left), prior);
}

export function startsLine(code: Code, at: number): boolean {
  return code.tokens[at - 1]?.line !== code.tokens[at]?.line;
}

export function isBinary(code: Code, at: number): boolean {
  return endsValue(code.tokens[at - 1]) || /^(\+\+|--)$/.test(textAt(code, at - 1));
}

/** Whether the bracket at `at` calls or indexes what stands before it. */
export function isApplied(code: Code, at: number): boolean {
  return /^[([]$/.test(textAt(code, at)) && endsValue(code.tokens[at - 1]) && !startsLine(code, at);
}

/** Whether the parenthesis at `at` opens the parameters of a function. */
export function opensParameters(code: Code, at: number): boolean {
  if (textAt(code, at) !== "(") return false;
  const after = textAt(code, (code.tokens[at]?.partner ?? -2) + 1);
  if (after === "=>" || textAt(code, at - 1) === "function" || textAt(code, at - 2) === "def") return true;
  return after === "{" && code.tokens[at - 1]?.kind === "name";
}

/** The index of the innermost bracket that is open at `at`, or -1. */
export function enclosing(code: Code, at: number): number {
  for (let index = at - 1; index >= 0; index--) {
    const partner = code.tokens[index]?.partner;
    if (partner === undefined) continue;
    if (partner > index) return index;
    index = partner;
  }
  return -1;
}

/** The operand, such as `a.b(c)[d]`, that starts at `first`. */
export function operandFrom(code: Code, first: number): Span {
  let last = Math.max(first, code.tokens[first]?.partner ?? first);
  for (;;) {
    if (/^\??\.$/.test(textAt(code, last + 1))) last += 2;
    else if (isApplied(code, last + 1)) last = code.tokens[last + 1]?.partner ?? last + 1;
    else return [first, last];
  }
}

export function operandTo(code: Code, last: number): Span {
  let first = last;
  for (;;) {
    first = Math.min(first, code.tokens[first]?.partner ?? first);
    if (isApplied(code, first)) first -= 1;
    else if (/^\??\.$/.test(textAt(code, first - 1))) first -= 2;
    else return [first, last];
  }
}

const ENDS_EXPRESSION = /^([,;:?]|[-+*/%|&]?=|=>|return|if|elif|else|while|for|yield|assert|lambda)$/;

/** From `from`, forwards or backwards, to the edge of the expression or to a token that `stop` matches. */
export function expressionEdge(code: Code, from: number, step: 1 | -1, stop?: RegExp): number {
  let edge = from - step;
  for (let at = from; ; at = edge + step) {
    const token = code.tokens[at];
    if (token === undefined || ENDS_EXPRESSION.test(token.text) || stop?.test(token.text)) return edge;
    const later = Math.max(at, edge);
    const continues = code.tokens[later]?.kind === "symbol" || /^(and|or)$/.test(textAt(code, later));
    if (at !== from && startsLine(code, later) && endsValue(code.tokens[later - 1]) && !continues) return edge;
    if (token.partner !== undefined && (token.partner - at) * step < 0) return edge;
    edge = token.partner ?? at;
  }
}

/** The parts, between separators, of the bracket that opens at `open`. */
export function partsOf(code: Code, open: number, separator = /^,$/): Span[] {
  const close = code.tokens[open]?.partner ?? open;
  const parts: Span[] = [];
  for (let first = open + 1, at = first; at <= close; at++) {
    if (at === close || separator.test(textAt(code, at))) {
      if (at > first) parts.push([first, at - 1]);
      first = at + 1;
    } else at = Math.max(at, code.tokens[at]?.partner ?? at);
  }
  return parts;
}
