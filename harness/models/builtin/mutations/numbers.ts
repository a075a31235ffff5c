import { blockAt, type Code } from "../outline.js";
import {
  expressionEdge,
  isApplied,
  isBinary,
  type Mutation,
  type Operator,
  opensParameters,
  operandFrom,
  partsOf,
  replace,
  type Span,
  sourceOf,
  textAt,
} from "./syntax.js";

/** `hints` are the numbers that prose gives and the code lacks. */
export function changeConstant(code: Code, at: number, hints: readonly number[]): Mutation[] {
  const text = textAt(code, at);
  if (code.tokens[at]?.kind !== "number" || !/^[\d_.]+$/.test(text)) return [];
  const value = Number(text.replaceAll("_", ""));
  const isWhole = Number.isInteger(value);
  const near = value <= 2 ? 0.55 : 0.3;
  const options: [number, number][] = [];
  // `x + 1` to `x + 0` is left to dropOne, which writes it properly.
  const isStep = value === 1 && /^[-+]$/.test(textAt(code, at - 1)) && isBinary(code, at - 1);
  if (isWhole) options.push([value + 1, value === 0 ? 0.7 : near * 0.6]);
  if (isWhole && !isStep) options.push([value - 1, value === 0 ? 0.2 : near]);
  if (value >= 10 || !isWhole) options.push([value * 10, 0.2], [value / 10, 0.2]);
  for (const hint of hints) {
    const isAlike = value > 1 === hint > 1 && Math.abs(Math.log10(hint / value)) <= 1;
    options.push([hint, (isAlike ? 0.8 : 0.08) / Math.sqrt(hints.length)]);
  }
  for (const unit of [7, 10, 12, 24, 60, 100, 255, 256, 360, 365, 1000, 1024, 3600]) {
    if (value > 2 && Math.abs(Math.log2(unit / value)) < 1) options.push([unit, 0.15]);
  }
  return options.map(([other, prior]) => replace(code, [at, at], String(Number(other.toPrecision(12))), prior));
}

export const dropOne: Operator = (code, at) => {
  if (!/^[-+]$/.test(textAt(code, at)) || !isBinary(code, at) || textAt(code, at + 1) !== "1") return [];
  return [replace(code, [at - 1, at + 1], textAt(code, at - 1), 0.9)];
};

function shifted(code: Code, span: Span, up: number, down: number): Mutation[] {
  const source = sourceOf(code, span);
  const isStepped = /[-+] ?\d+$/.test(source) || /^[-+] ?1$/.test(sourceOf(code, [span[1] + 1, span[1] + 2]));
  if (span[1] < span[0] || isStepped || /^-?[\d.]+$|["'`=]|^[[{]/.test(source)) return [];
  const isFactor = [span[0] - 1, span[1] + 1].some((side) => /^[*/%]+$/.test(textAt(code, side)));
  const step = (sign: string): string => (isFactor ? `(${source} ${sign} 1)` : `${source} ${sign} 1`);
  return [replace(code, span, step("+"), up), replace(code, span, step("-"), down)];
}

/** Adds or takes one from a bound, an index, a length, a factor, a result or the argument of a recursive call. */
export const addOne: Operator = (code, at) => {
  const text = textAt(code, at);
  if (text === "[" && isApplied(code, at)) {
    const isSlice = sourceOf(code, [at, code.tokens[at]?.partner ?? at]).includes(":");
    const prior = isSlice ? 0.45 : 0.18;
    return partsOf(code, at, /^:$/).flatMap((part) => shifted(code, part, prior, prior));
  }
  if (text === "(" && /^(range|slice|substring|substr|splice|repeat|Array|randint)$/.test(textAt(code, at - 1))) {
    return partsOf(code, at).flatMap((part) => shifted(code, part, 0.7, 0.35));
  }
  if (text === "(" && textAt(code, at - 1) === blockAt(code, code.tokens[at]?.line ?? 0)?.name) {
    return opensParameters(code, at) ? [] : partsOf(code, at).flatMap((part) => shifted(code, part, 0.3, 0.45));
  }
  if (/^(=|return)$/.test(text) && code.tokens[at + 1]?.line === code.tokens[at]?.line) {
    const value: Span = [at + 1, expressionEdge(code, at + 1, 1)];
    const source = sourceOf(code, value);
    if (/^(true|false|null|none|undefined|new .*)$|[<>]|^\(.*\)$/i.test(source)) return [];
    const prior = /^\w+$| [-+*/%]+ /.test(source) ? 0.14 : 0.04;
    return shifted(code, value, prior, prior);
  }
  if (code.tokens[at]?.kind !== "name" || /^\??\.$/.test(textAt(code, at - 1))) return [];
  const operand = operandFrom(code, at);
  if (/^len\(.*\)$|\.(length|size)$/.test(sourceOf(code, operand))) return shifted(code, operand, 0.15, 0.45);
  const isFactor = [at - 1, operand[1] + 1].some((side) => /^(\*\*?|\/\/?|%)$/.test(textAt(code, side)));
  return isFactor ? shifted(code, operand, 0.08, 0.14) : [];
};
