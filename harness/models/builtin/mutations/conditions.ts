import {
  exchange,
  expressionEdge,
  isBinary,
  type Operator,
  operandFrom,
  replace,
  type Span,
  sourceOf,
  startsLine,
  textAt,
} from "./syntax.js";

const CONNECTIVE = /^(&&|\|\||and|or)$/;

export const dropNegation: Operator = (code, at) => {
  const text = textAt(code, at);
  if (text !== "!" && text !== "not" && (text !== "-" || isBinary(code, at))) return [];
  return [replace(code, [at, at + 1], textAt(code, at + 1), text === "-" ? 0.35 : 0.65)];
};

export const negate: Operator = (code, at) => {
  const text = textAt(code, at);
  const isPython = code.language === "python";
  if (isPython && text === "is" && textAt(code, at + 1) !== "not") return [replace(code, [at, at], "is not", 0.55)];
  if (isPython && text === "in" && textAt(code, at - 1) !== "not") {
    const isLoop = /\bfor [\w\s,()]*$/.test(sourceOf(code, [Math.max(0, at - 10), at - 1]));
    return isLoop ? [] : [replace(code, [at, at], "not in", 0.6)];
  }
  if (!/^(if|elif|while|return|=>)$/.test(text) && !CONNECTIVE.test(text)) return [];
  const first = !isPython && /^(if|while)$/.test(text) ? at + 2 : at + 1;
  const operand = operandFrom(code, first);
  // A comparison is negated by swapping its operator.
  if (operand[1] !== expressionEdge(code, first, 1, CONNECTIVE)) return [];
  if (code.tokens[first]?.kind !== "name" && textAt(code, first) !== "(") return [];
  const source = sourceOf(code, operand);
  const isResult = /^(return|=>)$/.test(text) && textAt(code, operand[1] + 1) !== "?";
  const soundsBoolean = /\b(is|has|can|includes|some|every|any|all|test|startswith|endswith)/i.test(source);
  const prior = isResult && !soundsBoolean ? 0.04 : 0.5;
  return [replace(code, operand, `${isPython ? "not " : "!"}${source}`, prior)];
};

export const dropClause: Operator = (code, at) => {
  if (!CONNECTIVE.test(textAt(code, at))) return [];
  const left: Span = [expressionEdge(code, at - 1, -1, CONNECTIVE), at - 1];
  const right: Span = [at + 1, expressionEdge(code, at + 1, 1, CONNECTIVE)];
  return [left, right].map((kept) => replace(code, [left[0], right[1]], sourceOf(code, kept), 0.12));
};

export const swapBranches: Operator = (code, at) => {
  const isInlineIf = code.language === "python" && textAt(code, at) === "if" && !startsLine(code, at);
  if (textAt(code, at) !== "?" && !isInlineIf) return [];
  const middle = expressionEdge(code, at + 1, 1);
  if (textAt(code, middle + 1) !== (isInlineIf ? "else" : ":")) return [];
  const first: Span = isInlineIf ? [expressionEdge(code, at - 1, -1), at - 1] : [at + 1, middle];
  return [exchange(code, first, [middle + 2, expressionEdge(code, middle + 2, 1)], 0.4)];
};
