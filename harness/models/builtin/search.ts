import { seededRandom } from "../../../lib/random.js";
import { isTest } from "./layout.js";
import { type Mutant, mutantsOf } from "./mutations/mutants.js";
import { type Code, extentOf, outline } from "./outline.js";
import { type Program, suspicionOf } from "./suspicion.js";
import { improved, missingCode, regressed, type TestResult } from "./test-result.js";
import { CUT_NOTICE } from "./toolbox.js";

/** The mutants of one version of the program. */
export interface Search {
  /**
   * Sorting by `draw / weight ** SHARPNESS`, with exponential draws, gives a weighted shuffle whose weights can change
   * during the search.
   */
  candidates: { mutant: Mutant; weight: number; draw: number }[];
  /** What the mutants tried so far say about a file or a `path:line`, as a factor on its weight. */
  feedback: ReadonlyMap<string, number>;
  /** The number of lines under suspicion. */
  size: number;
  /** The error that shows that code has yet to be written. */
  missing: string | undefined;
}

/** Above 1, so that the many unlikely mutants do not crowd out the few likely ones. */
const SHARPNESS = 3;
const MIN_WEIGHT = 0.025;
const MAX_LINES = 400;

/** The lines that decide whether a loop ends: a `while` header, and the assignments to what it tests. */
function loopControl(code: Code): Set<number> {
  const lines = new Set<number>();
  for (const { line } of code.tokens.filter(({ text }) => text === "while")) {
    const tested: string[] = code.lines[line - 1]?.match(/[\w$]+/g) ?? [];
    lines.add(line);
    for (let inner = line + 1, last = extentOf(code, line); inner <= last; inner++) {
      const changes =
        code.lines[inner - 1]?.matchAll(/(?<![\w$])([\w$]+)(?: ?[-+*/]*=(?!=)|\+\+|--|\.(?:pop|shift))/g) ?? [];
      if ([...changes].some(([, name = ""]) => tested.includes(name) || name === "mid")) lines.add(inner);
    }
  }
  return lines;
}

/** A mutant that hangs costs as much as twenty that end, unless a hang is the very bug. */
function loopFactor(mutant: Mutant, control: ReadonlySet<number>, hung: boolean): number {
  const stepOf = (line: string): string | undefined => /\bfor ?\(.{0,200};.{0,200};([^)]*)/.exec(line)?.[1];
  const changesStep = stepOf(mutant.before) !== stepOf(mutant.after);
  const movesBound = /^[<>]=?$|[-+] 1$/.test(mutant.replacement);
  if (hung) {
    if (!changesStep && !control.has(mutant.line)) return 1;
    return movesBound ? 10 : 4;
  }
  if (changesStep) return /^[1-9]\d*$/.test(mutant.replacement) ? 1 : 0.1;
  return control.has(mutant.line) && !movesBound ? 0.6 : 1;
}

export function openSearch(
  files: ReadonlyMap<string, string>,
  testResult: TestResult,
  instruction: string,
  seed: number,
): Search {
  const program: Program = { sources: [], tests: [] };
  for (const [path, text] of files) program[isTest(path, text) ? "tests" : "sources"].push(outline(path, text));
  const names = new Set(program.sources.flatMap((code) => code.tokens.map(({ text }) => text)));
  const missing = missingCode(testResult, names);
  if (missing !== undefined) return { candidates: [], feedback: new Map(), size: 0, missing };

  const suspicion = suspicionOf(program, testResult, instruction);
  const suspects = program.sources
    .flatMap((code) =>
      [...new Set(code.tokens.filter(({ kind }) => kind !== "symbol").map(({ line }) => line))]
        .filter((line) => !CUT_NOTICE.test(code.lines[line - 1] ?? ""))
        .map((line) => ({ code, line, score: suspicion(code, line) })),
    )
    .sort((a, b) => b.score - a.score)
    .slice(0, MAX_LINES);
  const random = seededRandom(seed, "builtin");
  const candidates = program.sources.flatMap((code) => {
    const scores = new Map(suspects.filter((each) => each.code === code).map(({ line, score }) => [line, score]));
    const control = loopControl(code);
    return mutantsOf(code, instruction, (line) => scores.has(line)).map((mutant) => ({
      mutant,
      weight: mutant.prior * (scores.get(mutant.line) ?? 0) * loopFactor(mutant, control, testResult.status === "hung"),
      draw: -Math.log(1 - random()),
    }));
  });
  return { candidates, feedback: new Map(), size: suspects.filter(({ score }) => score > 0.35).length, missing };
}

/** `discounts` holds a factor for each mutant that has been tried. Undefined when nothing plausible is left. */
export function nextMutant(search: Search, discounts: ReadonlyMap<string, number>): Mutant | undefined {
  let best: Mutant | undefined;
  let earliest = Infinity;
  for (const { mutant, weight, draw } of search.candidates) {
    const feedback =
      (search.feedback.get(`${mutant.path}:${mutant.line}`) ?? 1) * (search.feedback.get(mutant.path) ?? 1);
    const current = weight * feedback * (discounts.get(mutant.id) ?? 1);
    const rank = draw / current ** SHARPNESS;
    if (current >= MIN_WEIGHT && rank < earliest) {
      best = mutant;
      earliest = rank;
    }
  }
  return best;
}

export function reweighted(search: Search, place: string, factor: number): Search {
  const current = search.feedback.get(place) ?? 1;
  // Weak signs must not pile up until one line takes all the effort.
  const bounded = Math.min(current * factor, Math.max(current, factor, 1.4));
  return { ...search, feedback: new Map(search.feedback).set(place, bounded) };
}

/** Mutation-based fault localisation: a faulty line, when changed, alters the failures and spares the passes. */
export function lineFactor(result: TestResult, base: TestResult): number {
  if (improved(result, base)) return 2;
  if (result.status === "hung") return base.status === "hung" ? 0.9 : 0.6;
  if (base.status === "hung") return 1.2;
  const sameSymptoms = base.symptoms.every((line) => result.symptoms.includes(line));
  if (regressed(result, base)) return sameSymptoms ? 0.75 : 0.97;
  return sameSymptoms ? 0.88 : 1.15;
}
