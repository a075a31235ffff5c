import { indentOf } from "../outline.js";
import {
  exchange,
  expressionEdge,
  isApplied,
  isBinary,
  type Mutation,
  type Operator,
  opensParameters,
  operandFrom,
  operandTo,
  partsOf,
  replace,
  type Span,
  sourceOf,
  startsLine,
  textAt,
} from "./syntax.js";

const SYMMETRIC_OR_FIXED = /^(min|max|isinstance|getattr|hasattr|reduce|get|round|Error|sorted)$/;

export const swapArguments: Operator = (code, at) => {
  if (!/^[([]$/.test(textAt(code, at)) || opensParameters(code, at)) return [];
  const isCall = isApplied(code, at);
  if (isCall && SYMMETRIC_OR_FIXED.test(textAt(code, at - 1))) return [];
  const parts = partsOf(code, at);
  if (parts.length > 5) return [];
  const isPlain = (part: Span): boolean => !/=|\bfor\b|\bfunction\b|^\*/.test(sourceOf(code, part));
  return parts.flatMap((right, index) => {
    const left = parts[index - 1];
    return left && isPlain(left) && isPlain(right) ? [exchange(code, left, right, isCall ? 0.4 : 0.22)] : [];
  });
};

export const swapOperands: Operator = (code, at) => {
  const text = textAt(code, at);
  if (!/^(-|\/\/?|%|\*\*|\+|,)$/.test(text) || !isBinary(code, at)) return [];
  const left = operandTo(code, at - 1);
  const right = operandFrom(code, at + 1);
  if (text === ",") return /^(return|=|for)$/.test(textAt(code, left[0] - 1)) ? [exchange(code, left, right, 0.3)] : [];
  const hasNumber = [at - 1, at + 1].some((side) => code.tokens[side]?.kind === "number");
  return [exchange(code, left, right, (text === "+" ? 0.1 : 0.5) * (hasNumber ? 0.15 : 1))];
};

/** `a + b / 2` to `(a + b) / 2`, and back. */
export const regroup: Operator = (code, at) => {
  if (!/^[-+]$/.test(textAt(code, at)) || !isBinary(code, at)) return [];
  const sum: Span = [operandTo(code, at - 1)[0], operandFrom(code, at + 1)[1]];
  const isFactor = ([first, last]: Span): boolean =>
    [first - 1, last + 1].some((side) => /^[*/%]+$/.test(textAt(code, side)));
  if (isFactor(sum)) return [replace(code, sum, `(${sourceOf(code, sum)})`, 0.35)];
  const group: Span = [sum[0] - 1, sum[1] + 1];
  const isGroup = code.tokens[group[0]]?.partner === group[1] && !isApplied(code, group[0]);
  return isGroup && isFactor(group) ? [replace(code, group, sourceOf(code, sum), 0.1)] : [];
};

export const dropTerm: Operator = (code, at) => {
  if (!/^[-+*/]$/.test(textAt(code, at)) || !isBinary(code, at)) return [];
  return [replace(code, [at - 1, operandFrom(code, at + 1)[1]], textAt(code, at - 1), 0.1)];
};

/** A call that should not be there, or one that lacks its usual argument. */
export const changeCall: Operator = (code, at) => {
  const close = code.tokens[at + 1]?.partner;
  if (textAt(code, at + 1) !== "(" || close === undefined || code.tokens[at]?.kind !== "name") return [];
  const name = textAt(code, at);
  const inside = close > at + 2 ? sourceOf(code, [at + 2, close - 1]) : "";
  const withArguments = (text: string, prior: number): Mutation => replace(code, [at + 1, close], `(${text})`, prior);
  const found: Mutation[] = [];
  if (/^(abs|floor|ceil|round|trunc|int|reversed|sorted|set)$/.test(name) && partsOf(code, at + 1).length === 1) {
    found.push(replace(code, operandTo(code, close), inside.includes(" ") ? `(${inside})` : inside, 0.2));
  }
  if (/^(reverse|sort|trim|strip|lower|upper|to(Lower|Upper)Case)$/.test(name) && textAt(code, at - 1) === ".") {
    found.push(replace(code, [at - 1, close], "", 0.15));
  }
  if (code.language === "python" && /^sort(ed)?$/.test(name) && !inside.includes("reverse")) {
    found.push(withArguments(inside === "" ? "reverse=True" : `${inside}, reverse=True`, 0.4));
  }
  if (code.language === "javascript" && /^(sort|toSorted)$/.test(name) && inside === "") {
    found.push(withArguments("(a, b) => a - b", 1), withArguments("(a, b) => b - a", 0.3));
  }
  if (code.language === "python" && name === "pop" && /^0?$/.test(inside)) {
    found.push(withArguments(inside === "" ? "0" : "", 0.6));
  }
  if (name === "enumerate" && partsOf(code, at + 1).length === 1) found.push(withArguments(`${inside}, 1`, 0.3));
  return found;
};

/** A result that was not rounded or made positive. */
export const wrapValue: Operator = (code, at) => {
  if (!/^(=|return)$/.test(textAt(code, at))) return [];
  const value: Span = [at + 1, expressionEdge(code, at + 1, 1)];
  const source = sourceOf(code, value);
  if (/^(Math\.\w+|abs|round|int)\(|[<>=\n]/.test(source)) return [];
  const isPython = code.language === "python";
  const rounding = isPython ? ["round"] : ["Math.floor", "Math.ceil", "Math.round"];
  const wrappers = [
    ...(source.includes(" / ") ? rounding : []),
    ...(source.includes(" - ") ? [isPython ? "abs" : "Math.abs"] : []),
  ];
  return wrappers.map((wrapper) => replace(code, value, `${wrapper}(${source})`, 0.18));
};

/** A forgotten `return` or, in Python, a last statement that is indented into the block above it. */
export const changeStatement: Operator = (code, at) => {
  const token = code.tokens[at];
  if (token === undefined || !startsLine(code, at)) return [];
  const line = code.lines[token.line - 1] ?? "";
  const indent = indentOf(line);
  const next = code.tokens.find((other) => other.line > token.line);
  const nextIndent = indentOf(code.lines[(next?.line ?? 0) - 1] ?? "");
  if (indent === 0 || nextIndent >= indent || /^[)\]}]$|^[,(]$/.test(token.text)) return [];
  if (/^[,([]$/.test(textAt(code, at - 1))) return [];
  const found: Mutation[] = [];
  if (token.kind === "name" && !/[^=!<>]=[^=>]|\+\+|--|: /.test(line)) {
    found.push(replace(code, [at, at], `return ${token.text}`, 0.12));
  }
  const outer = code.lines.slice(0, token.line).findLast((above) => above.trim() !== "" && indentOf(above) < indent);
  if (code.language === "python" && textAt(code, at - 1) !== ":" && /^\s+(for|while|if|else)\b/.test(outer ?? "")) {
    const prior = token.text === "return" && /^\s+(for|while)/.test(outer ?? "") ? 0.9 : 0.12;
    found.push({ start: token.start - indent + indentOf(outer ?? ""), end: token.start, replacement: "", prior });
  }
  return found;
};
