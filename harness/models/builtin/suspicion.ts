import { type Block, blockAt, type Code, extentOf, tokensBetween } from "./outline.js";
import type { Frame, TestResult } from "./test-result.js";
import { type Token, wordsOf } from "./tokens.js";

export interface Program {
  sources: Code[];
  tests: Code[];
}

/** How likely a line is to hold the bug, where 1 is a line of a function that every failing test calls. */
export type Suspicion = (code: Code, line: number) => number;

type Reach = Map<Block, number>;

const PER_CALL = 0.85;
const UNREACHED = 0.04;
const OUTSIDE_BLOCKS = 0.3;
const COMMON_WORDS = new Set(wordsOf("the and for with that this from not are when test tests self return should"));

function isIn(frame: Frame, code: Code): boolean {
  return `/${frame.path}`.endsWith(`/${code.path}`);
}

function namesOf(tokens: readonly Token[]): string[] {
  // Interpolated strings call functions too.
  const namesIn = ({ kind, text }: Token): string[] => {
    if (kind === "name") return [text];
    return /^(`|f["'])/.test(text) ? (text.match(/\b\w+(?=\()/g) ?? []) : [];
  };
  return tokens.flatMap(namesIn);
}

/** The blocks that these names lead to, through any chain of calls: a static stand-in for coverage. */
function reachFrom(blocks: readonly Block[], names: readonly string[], strength = 1, reach: Reach = new Map()): Reach {
  let frontier = new Set(names);
  for (let weight = strength; frontier.size > 0; weight *= PER_CALL) {
    const found = blocks.filter((block) => frontier.has(block.name) && (reach.get(block) ?? 0) < weight);
    for (const block of found) reach.set(block, weight);
    frontier = new Set(found.flatMap((block) => namesOf(block.tokens)));
  }
  return reach;
}

/** The blocks reached by each failing test or assertion, and by each passing test. */
function spectrum(program: Program, testResult: TestResult): { failing: Reach[]; passing: Reach[] } {
  const blocks = [...program.sources, ...program.tests].flatMap((code) => code.blocks);
  const callable = blocks.filter(({ kind }) => kind !== "test");
  const failing: Reach[] = [];
  const passing: Reach[] = [];
  for (const code of program.tests) {
    const traced = testResult.frames.filter((frame) => isIn(frame, code)).map(({ line }) => line);
    const isNamed = (name: string): boolean =>
      name.length > 3 && testResult.headings.some((line) => line.includes(name));
    const labelled = code.tokens.filter(({ kind, text }) => kind === "string" && isNamed(text.slice(1, -1)));
    const lines = [...new Set([...traced, ...labelled.map(({ line }) => line)])];
    const namesAt = (line: number): string[] => namesOf(tokensBetween(code, line, extentOf(code, line)));
    for (const block of code.blocks.filter(({ kind }) => kind === "test")) {
      const inside = lines.filter((line) => line > block.firstLine && line <= block.lastLine);
      if (inside.length > 0) {
        const leadUp = namesOf(tokensBetween(code, block.firstLine, Math.max(...inside)));
        failing.push(reachFrom(callable, inside.flatMap(namesAt), 1, reachFrom(callable, leadUp, 0.7)));
      } else {
        const fails = isNamed(block.name) || lines.includes(block.firstLine);
        (fails ? failing : passing).push(reachFrom(callable, namesOf(block.tokens)));
      }
    }
    for (const line of lines.filter((each) => blockAt(code, each)?.kind !== "test")) {
      const leadUp = namesOf(tokensBetween(code, Math.max(line - 4, blockAt(code, line)?.firstLine ?? 0), line));
      failing.push(reachFrom(callable, namesAt(line), 1, reachFrom(callable, leadUp, 0.25)));
    }
  }
  const printed = reachFrom(callable, testResult.headings.join(" ").match(/[\w$]+/g) ?? []);
  const own = program.sources.flatMap((code) => code.blocks);
  const touchesSource = (reach: Reach): boolean => own.some((block) => reach.has(block));
  const found = failing.filter(touchesSource);
  return { failing: found.length > 0 ? found : [printed].filter(touchesSource), passing };
}

function blockScores(program: Program, testResult: TestResult, instruction: string): Reach {
  const { failing, passing } = spectrum(program, testResult);
  const blocks = program.sources.flatMap((code) => code.blocks);
  const mentioned = reachFrom(blocks, instruction.match(/(?<![\w$])[\w$]+(?=[(`])|\b\w+[A-Z_]\w+/g) ?? []);
  const sum = (reaches: Reach[], block: Block): number => reaches.reduce((all, one) => all + (one.get(block) ?? 0), 0);
  const scores = blocks.map((block): [Block, number] => {
    const failed = sum(failing, block);
    const passed = sum(passing, block);
    // Ochiai's coefficient, softened: a passing test may call a function and miss its faulty branch.
    const ochiai = failed === 0 ? 0 : (failed / failing.length) * (failed / (failed + passed)) ** 0.25;
    return [block, (failing.length === 0 ? 1 : Math.max(UNREACHED, ochiai)) * (1 + 0.5 * (mentioned.get(block) ?? 0))];
  });
  const top = Math.max(...scores.map(([, score]) => score));
  return new Map(scores.map(([block, score]) => [block, score / top]));
}

export function suspicionOf(program: Program, testResult: TestResult, instruction: string): Suspicion {
  const scores = blockScores(program, testResult, instruction);
  const instructionWords = new Set(wordsOf(instruction));
  const failed = new Set(wordsOf(testResult.headings.map((line) => line.replace(/\(\w+\..*/, "")).join(" ")));
  return (code, line) => {
    const block = blockAt(code, line);
    const words = [...new Set(wordsOf(code.lines[line - 1] ?? ""))];
    const distinctive = words.filter((word) => word.length > 2 && !COMMON_WORDS.has(word));
    let overlap = 0;
    for (const word of distinctive) {
      if (failed.has(word)) overlap += 0.3;
      else if (instructionWords.has(word)) overlap += 0.1;
    }
    const frames = testResult.frames.filter((frame) => isIn(frame, code));
    const isTraced = frames.some((frame) => frame.line === line);
    const isNearTrace = block !== undefined && frames.some((frame) => blockAt(code, frame.line) === block);
    const blockScore = block === undefined ? OUTSIDE_BLOCKS : (scores.get(block) ?? UNREACHED);
    const base = isNearTrace ? 1.5 : blockScore;
    return base * (isTraced ? 2 : 1) * (1 + Math.min(0.7, overlap));
  };
}
