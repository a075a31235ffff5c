import { hashBytes } from "../../../../lib/hash.js";
import type { Code } from "../outline.js";
import { dropClause, dropNegation, negate, swapBranches } from "./conditions.js";
import {
  changeCall,
  changeStatement,
  dropTerm,
  regroup,
  swapArguments,
  swapOperands,
  wrapValue,
} from "./expressions.js";
import { swapSibling, wrongNameOperator } from "./names.js";
import { addOne, changeConstant, dropOne } from "./numbers.js";
import { accumulate, swapOperator } from "./operators.js";
import type { Mutation, Operator } from "./syntax.js";

export interface Mutant extends Mutation {
  /** Stays the same while other lines change. */
  id: string;
  path: string;
  line: number;
  /** The changed lines, whole. */
  before: string;
  after: string;
}

const OPERATORS: Operator[] = [
  swapOperator,
  accumulate,
  dropOne,
  addOne,
  dropNegation,
  negate,
  dropClause,
  swapBranches,
  swapArguments,
  swapOperands,
  regroup,
  dropTerm,
  changeCall,
  wrapValue,
  changeStatement,
  swapSibling,
];

const PLUMBING = /^\s*(import\b|from \S+ import\b|export \{|module\.exports = \{.*\}|if __name__|@)|\brequire\(/;
const LONGEST_LINE = 400;

export function applied(text: string, mutation: Mutation): string {
  return text.slice(0, mutation.start) + mutation.replacement + text.slice(mutation.end);
}

/** Every distinct one-place change to the lines that `wanted` picks. `prose` may offer values for constants. */
export function mutantsOf(code: Code, prose: string, wanted: (line: number) => boolean = () => true): Mutant[] {
  const present = new Set(code.tokens.filter(({ kind }) => kind === "number").map(({ text }) => Number(text)));
  const named = (`${prose}\n${code.text}`.match(/(?<![\w.])\d+(\.\d+)?/g) ?? []).map(Number);
  const hints = [...new Set(named)].filter((value) => !present.has(value)).slice(0, 8);
  const wrongName = wrongNameOperator(code);
  const mutants = new Map<string, Mutant>();
  code.tokens.forEach(({ line }, at) => {
    const text = code.lines[line - 1] ?? "";
    if (!wanted(line) || text.length > LONGEST_LINE || PLUMBING.test(text)) return;
    const general = OPERATORS.flatMap((operator) => operator(code, at));
    for (const mutation of [...general, ...changeConstant(code, at, hints), ...wrongName(at)]) {
      if (mutation.end <= mutation.start) continue;
      const head = code.text.slice(code.text.lastIndexOf("\n", mutation.start) + 1, mutation.start);
      const tail = /^.*/.exec(code.text.slice(mutation.end))?.[0] ?? "";
      const before = head + code.text.slice(mutation.start, mutation.end) + tail;
      const after = head + mutation.replacement + tail;
      const id = hashBytes(`${code.path}:${line}:${after}`).slice(0, 6);
      // Ids, feedback and tracebacks all go by line number, so no mutant may move a line.
      if (after.split("\n").length !== before.split("\n").length) continue;
      if (after !== before && mutation.prior > (mutants.get(id)?.prior ?? 0)) {
        mutants.set(id, { ...mutation, id, path: code.path, line, before, after });
      }
    }
  });
  return [...mutants.values()];
}
