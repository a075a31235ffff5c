import { stripVTControlCharacters } from "node:util";
import { isTestPath } from "./layout.js";
import { CUT_NOTICE } from "./toolbox.js";

export interface Frame {
  path: string;
  line: number;
}

/** What a test run showed. No field depends on a duration. */
export interface TestResult {
  /** `refused` means that the tests did not run. */
  status: "passed" | "failed" | "hung" | "refused";
  /** Null where the output does not count them, as with bare asserts. */
  failures: number | null;
  total: number | null;
  /** An exception ended the run early, so the counts are short. */
  crashed: boolean;
  /** As a test framework lists them. */
  failingTests: string[];
  /** Lines that report a failure, in any format. */
  headings: string[];
  /** Error messages, and expected and actual values. */
  symptoms: string[];
  frames: Frame[];
}

const ENDING = /^\[(?:exit code (-?\d+)\]|timed out after).*/m;
const DURATION = /\(?\b\d+(\.\d+)? ?(ms|s|secs?|seconds?|milliseconds?)\b\)?|duration_ms:? [\d.]+|\b0x[\da-f]+/gi;
/** Where a cap cuts depends on how many digits the durations have, so the lines beside its notice are dropped. */
const AROUND_CUT = new RegExp(`^.*\\n${CUT_NOTICE.source}\\n(?!\\[).*`, "gim");
const FAILING_TEST =
  /^ *(?:not ok \d+ - (.+)|✖ (?!failing tests)(.+)|(?:FAIL|ERROR): (\w+) \(.*|FAILED \S+::(\w+).*)$/gm;
const HEADING = /^\W*(not ok|FAIL(ED)?|ERROR)\b(?! \((failures|errors)=)|^\s*[✖✗✘×❌]|(?<!\.{3}) FAIL(ED)?$/u;
const SYMPTOM = /Error\b|\b(expected|actual|got)\b|^\s*[-+E] |!==? /i;
const FRAME = /File "([^"]+)", line (\d+)|(?<=^|[\s('"])(?:file:\/\/)?([^\s('":]+\.(?:[cm]?js|py)):(\d+)/gm;

function numberAfter(text: string, ...patterns: RegExp[]): number | null {
  for (const pattern of patterns) {
    const found = [...text.matchAll(pattern)].at(-1)?.[1];
    if (found !== undefined) return Number(found);
  }
  return null;
}

function countsOf(text: string): Pick<TestResult, "failures" | "total"> {
  const unittest = /^FAILED \((?:failures=(\d+))?(?:, )?(?:errors=(\d+))?/m.exec(text);
  if (unittest) {
    return { failures: Number(unittest[1] ?? 0) + Number(unittest[2] ?? 0), total: numberAfter(text, /^Ran (\d+)/gm) };
  }
  const share = /\b(\d+)(?:\/| of | out of )(\d+) (?:\w+ )?(pass|fail)/i.exec(text);
  if (share) {
    const part = Number(share[1]);
    const total = Number(share[2]);
    return { failures: share[3]?.toLowerCase() === "fail" ? part : total - part, total };
  }
  const count = (stem: string): number | null =>
    numberAfter(
      text,
      new RegExp(`^[#ℹ] ${stem} (\\d+)`, "gm"),
      new RegExp(`\\b${stem}(?:ed|ures|es)[:=] ?(\\d+)`, "gi"),
      new RegExp(`(?:^ *|[,=:] +)(\\d+) (?:\\w+(?:\\(s\\))? )?${stem}(?:ed|ing|ure)`, "gim"),
    );
  const failures = count("fail");
  const passes = count("pass");
  return { failures, total: failures === null ? null : failures + (passes ?? 0) };
}

function statusOf(text: string, looksClean: boolean): TestResult["status"] {
  const ending = ENDING.exec(text);
  if (ending === null && (text.startsWith("Error: ") || text === "")) return "refused";
  if (/(heap|likely) out of memory|^MemoryError/m.test(text) || (ending && ending[1] === undefined)) return "hung";
  // A cap may have cut the exit code off.
  if (ending === null) return looksClean && /^(OK$|[#ℹ] fail 0|.*\d passed)/m.test(text) ? "passed" : "failed";
  return ending[1] === "0" ? "passed" : "failed";
}

export function readTestResult(output: string): TestResult {
  // Whatever follows the line with the exit code or time-out was added by middleware.
  const ending = ENDING.exec(output);
  const own = ending ? output.slice(0, ending.index + ending[0].length) : output;
  const text = stripVTControlCharacters(own).replaceAll("\r", "").replace(DURATION, "");
  const lines = text
    .replace(AROUND_CUT, "")
    .split("\n")
    .map((line) => line.slice(0, 300).trimEnd());
  const tidy = lines.join("\n");
  const headings = lines.filter((line) => HEADING.test(line));
  const counts = countsOf(tidy);
  return {
    status: statusOf(tidy, headings.length === 0 && !counts.failures),
    failures: counts.failures ?? (headings.length || null),
    // Without a count of passes, the total would fall with the failures.
    total: /pass|^Ran |\d(\/| of )\d/im.test(tidy) ? counts.total : null,
    crashed: counts.failures === null && /^(Node\.js v\d|Traceback )/m.test(tidy),
    failingTests: [...new Set([...tidy.matchAll(FAILING_TEST)].map((match) => match.slice(1).join("").trim()))],
    headings,
    symptoms: lines.filter((line) => SYMPTOM.test(line) && !/^\s*at |^FAILED \(/.test(line)),
    frames: [...tidy.matchAll(FRAME)]
      .map((match) => ({ path: match[1] ?? match[3] ?? "", line: Number(match[2] ?? match[4]) }))
      .filter(({ path }) => !/node_modules|\/lib\/python|-packages\//.test(path)),
  };
}

/** Whether the same tests fail, but at later assertions. */
function gotFurther(next: TestResult, base: TestResult): boolean {
  const linesOf = ({ frames }: TestResult): number[] => {
    // A frame's folders may be the sandbox's, so only the last two parts of its path say what the file is.
    const inTests = frames.filter(({ path }) => isTestPath(path.split("/").slice(-2).join("/")));
    return [...new Set(inTests.map(({ line }) => line))].sort((a, b) => a - b);
  };
  const now = linesOf(next);
  const before = linesOf(base);
  const gains = now.map((line, index) => line - (before[index] ?? 0));
  return now.length === before.length && gains.every((gain) => gain >= 0) && gains.some((gain) => gain > 0);
}

/** Whether something that passed in `base` fails in `next`, or no longer runs. */
export function regressed(next: TestResult, base: TestResult): boolean {
  if (next.status === "passed" || base.status === "hung") return false;
  if (next.status !== "failed" || (next.crashed && !base.crashed) || gotFurther(base, next)) return true;
  if (base.crashed) return false;
  if ((next.total ?? Infinity) < (base.total ?? 0) || (next.failures ?? 0) > (base.failures ?? 0)) return true;
  return base.failingTests.length > 0 && next.failingTests.some((name) => !base.failingTests.includes(name));
}

export function improved(next: TestResult, base: TestResult): boolean {
  if (next.status === "passed") return base.status !== "passed";
  // A run that ends is no gain over one that hangs: any mutant that crashes early ends.
  if (base.status !== "failed" || regressed(next, base)) return false;
  if (base.crashed && !next.crashed && next.failures !== null) return true;
  if (!next.crashed && next.failures !== null && next.failures < (base.failures ?? 0)) return true;
  return next.failures === base.failures && gotFurther(next, base);
}

const ABSENT = [
  /not (yet )?implemented|NotImplementedError|unexpected keyword argument/i,
  /ImportError|ModuleNotFoundError|Cannot find (module|package)|does not provide an export|Named export .* not found/,
];
const ABSENT_NAME =
  /(?<![\w$])([\w$]+)\)? is not a (?:function|constructor)|AttributeError: .{0,500}has no attribute '(\w+)'/;

/** The error that shows that code has yet to be written, which no mutation can do. */
export function missingCode(testResult: TestResult, sourceNames: ReadonlySet<string>): string | undefined {
  return testResult.symptoms
    .find((line) => {
      // A name that the source does use is more likely called on the wrong value.
      const name = ABSENT_NAME.exec(line)?.slice(1).join("");
      const isUnknown = name !== undefined && !sourceNames.has(name) && !line.includes("'NoneType'");
      return isUnknown || ABSENT.some((pattern) => pattern.test(line));
    })
    ?.trim();
}
