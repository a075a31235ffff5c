import { blockAt, type Code } from "../outline.js";
import { type Language, type Token, wordsOf } from "../tokens.js";
import { enclosing, type Mutation, type Operator, opensParameters, replace, textAt } from "./syntax.js";

/** Each group holds standard names that are taken for one another. */
const SIBLINGS: Record<Language, string> = {
  javascript: `min max, floor ceil round, trunc floor round, some every, push unshift, pop shift, slice splice,
    indexOf lastIndexOf, find findLast, find findIndex filter, startsWith endsWith includes, toLowerCase toUpperCase,
    trim trimStart trimEnd, padStart padEnd, keys values entries, replace replaceAll, forEach map, map flatMap,
    reduce reduceRight, parseInt parseFloat, substr substring, length size, sin cos, getDay getDate`,
  python: `min max, floor ceil, round int, int float, any all, sum len, append extend, pop popleft, append appendleft,
    find rfind, index rindex, startswith endswith, lower upper, title capitalize, strip lstrip rstrip, ljust rjust,
    split rsplit, partition rpartition, keys values items, sorted reversed, sort reverse, union intersection difference,
    bisect_left bisect_right, isdigit isalpha isalnum, islower isupper, issubset issuperset, remove discard, sin cos`,
};

const OPPOSITES = `min max, lo hi, low high, lower upper, left right, start end, start stop, first last, prev next,
  width height, row col, row column, x y, i j, a b, old new, source target, src dst, from to, head tail, key value`;

export const swapSibling: Operator = (code, at) => {
  const name = textAt(code, at);
  if (code.tokens[at]?.kind !== "name" || (textAt(code, at + 1) !== "(" && textAt(code, at - 1) !== ".")) return [];
  if (/^(def|function)$/.test(textAt(code, at - 1)) || opensParameters(code, at + 1)) return [];
  const groups = SIBLINGS[code.language].split(/,\s+/).map((group) => group.split(" "));
  const others = groups.filter((group) => group.includes(name)).flat();
  let prior = 0.45;
  if (/^(length|len|map)$/.test(name)) prior = 0.06;
  else if (/^(min|max|floor|ceil|round|any|all)$/.test(name)) prior = 0.8;
  return others.map((other) => replace(code, [at, at], other, prior));
};

function isDeclared(code: Code, at: number): boolean {
  const before = textAt(code, at - 1);
  const after = textAt(code, at + 1);
  if (/^(const|let|var|for|as|lambda)$/.test(before) || after === "=>") return true;
  const open = enclosing(code, at);
  if (before !== "." && before !== "=" && before !== ":" && opensParameters(code, open)) return true;
  if (/^(const|let|var)$/.test(textAt(code, open - 1))) return true;
  if (code.language !== "python" || before === ".") return false;
  const line = code.lines[(code.tokens[at]?.line ?? 0) - 1] ?? "";
  const targets =
    /^\s*([\w,][\w, ]*?) ?=(?!=)/.exec(open < 0 ? line : "")?.[1] ?? /\bfor ([\w, ()]{1,200}) in\b/.exec(line)?.[1];
  return /^(,|=|in|\))$/.test(after) && (targets?.split(/\W+/).includes(textAt(code, at)) ?? false);
}

function areAlike(one: string, other: string): boolean {
  const these = wordsOf(one);
  const those = wordsOf(other);
  if (these.some((word) => those.includes(word))) return true;
  return OPPOSITES.split(/,\s+/).some((pair) => {
    const [left = "", right = ""] = wordsOf(pair);
    return (these.includes(left) && those.includes(right)) || (these.includes(right) && those.includes(left));
  });
}

/** The tokens on each side of each use: names that are used alike tend to have the same type. */
function usesOf(name: string, scope: readonly Token[]): Set<string> {
  const shape = (text = ""): string => (/^([-+*/%]+=?|[<>]=?)$/.test(text) ? "number" : text);
  const uses = scope.flatMap((token, index) => {
    if (token.text !== name) return [];
    const before = shape(scope[index - 1]?.text);
    const after = shape(scope[index + 1]?.text);
    return [before, after].filter((side, which) => side === "number" || (which === 1 && /^[.[(]$/.test(side)));
  });
  return new Set(uses);
}

/** Built once for a file, since every use of a name consults the same declarations. */
export function wrongNameOperator(code: Code): (at: number) => Mutation[] {
  const declared = new Set(code.tokens.filter((token, at) => token.kind === "name" && isDeclared(code, at)));
  const count = (name: string, scope: readonly Token[]): number => scope.filter(({ text }) => text === name).length;

  const choose = (at: number, names: string[], scope: readonly Token[], share: number): Mutation[] => {
    const name = textAt(code, at);
    const uses = usesOf(name, scope);
    const others = [...new Set(names)].filter((other) => other !== name && other !== "self").slice(0, 16);
    return others.map((other) => {
      const otherUses = usesOf(other, scope);
      let fits = 0.7;
      if (uses.size > 0 && otherUses.size > 0) fits = [...uses].some((use) => otherUses.has(use)) ? 1 : 0.2;
      // Prefer a name that is declared and never used: a wrong name has most often taken its place.
      const idle = count(other, scope) === 1 ? 4 : 1;
      const prior = (share * fits * idle * (areAlike(name, other) ? 2.2 : 1)) / Math.sqrt(others.length);
      return replace(code, [at, at], other, Math.min(1, prior));
    });
  };

  return (at) => {
    const token = code.tokens[at];
    const block = token && blockAt(code, token.line);
    if (token?.kind !== "name" || block === undefined || declared.has(token)) return [];
    const before = textAt(code, at - 1);
    const after = textAt(code, at + 1);
    if (before === ".") {
      const isMember = (other: Token, index: number): boolean =>
        other.kind === "name" &&
        textAt(code, index - 1) === "." &&
        textAt(code, index - 2) === textAt(code, at - 2) &&
        (textAt(code, index + 1) === "(") === (after === "(");
      const members = code.tokens.filter(isMember).map(({ text }) => text);
      return choose(at, members, code.tokens, after === "(" ? 0.04 : 0.14);
    }
    const isLabel = /^[{,(]$/.test(before) && after === (code.language === "python" ? "=" : ":");
    if (isLabel || /^(self|this|def|function)$/.test(token.text) || /^(def|function)$/.test(before)) return [];
    const locals = block.tokens.filter((other) => declared.has(other) && other.line <= token.line);
    const names = locals.map(({ text }) => text);
    if (names.includes(token.text)) return choose(at, names, block.tokens, before === "return" ? 0.45 : 0.25);
    const kind = after === "(" ? "function" : "variable";
    const globals = code.blocks.filter((other) => other.kind === kind && other !== block).map(({ name }) => name);
    if (globals.includes(token.text)) return choose(at, globals, code.tokens, 0.18);
    const isStray = after !== "(" && !/^[A-Z]/.test(token.text) && count(token.text, code.tokens) === 1;
    return isStray ? choose(at, names, block.tokens, 0.3) : [];
  };
}
