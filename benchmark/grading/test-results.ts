import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import { parseJson } from "./reward.js";

export interface TestResult {
  name: string;
  status: "passed" | "failed" | "skipped";
  /** Why it failed, where the report gives that with the test's name. */
  message: string | null;
}

const reportSchema = z.object({
  results: z.object({
    tests: z.array(z.object({ name: z.string(), status: z.string(), message: z.string().nullable().catch(null) })),
  }),
});

const PASSED = /^(ok|pass|passed|xpass|xfail|expected failure|[✓✔√])$/i;
const FAILED = /^(not ok|fail|failed|error|unexpected success|[✕✖✗×])$/i;
/** No runner prints a longer line for one test, and the patterns would be slow on it. */
const MAX_LINE_CHARACTERS = 1000;

/** How each runner prints one test's result. */
const RESULT_LINES: RegExp[] = [
  // TAP, which node:test prints into a pipe
  /^ *(?<status>ok|not ok) \d+ (?:- )?(?<name>.+?)(?: # (?<skip>SKIP|TODO|skip|todo)\b.*)?$/,
  // pytest's summary, and pytest -v
  /^(?<status>PASSED|FAILED|ERROR|XFAIL|XPASS) (?<name>\S+\.py\b.*?)(?: - (?<message>.*))?$/,
  /^(?<name>\S+\.py::.+?) (?<status>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b.*$/,
  // Cargo
  /^test (?<name>\S+) \.\.\. (?<status>ok|FAILED|ignored)\b/,
  // unittest -v, and unittest's list of failures
  /^(?<name>\w+ \([\w.]+\)) \.\.\. (?<status>ok|FAIL|ERROR|skipped|expected failure|unexpected success)\b/,
  /^(?<status>FAIL|ERROR): (?<name>\w+ \([\w.]+\))/,
  // Go
  /^ *--- (?<status>PASS|FAIL|SKIP): (?<name>\S+)/,
  // Gradle
  /^(?<name>\S+ > .+) (?<status>PASSED|FAILED|SKIPPED)$/,
  // Jest, Vitest, Mocha and node:test's spec reporter
  /^ *(?<status>[✓✔√✕✖✗×﹣]) (?!failing tests:)(?<name>.+?)(?: \(?[\d.]+ ?m?s\)?)?(?: # (?<skip>SKIP|TODO)\b.*)?$/,
];

function statusOf(word: string): TestResult["status"] {
  if (PASSED.test(word)) return "passed";
  return FAILED.test(word) ? "failed" : "skipped";
}

function resultOn(line: string): TestResult | null {
  for (const pattern of RESULT_LINES) {
    const { name, status = "", skip, message = null } = pattern.exec(line)?.groups ?? {};
    if (name) return { name, status: skip ? "skipped" : statusOf(status), message };
  }
  return null;
}

/** Each test's result, from ctrf.json or else from the grader's output. It is empty if neither names a test. */
export function testResults(ctrf: string | null, output: string): TestResult[] {
  const reported = reportSchema.safeParse(parseJson(ctrf ?? "")).data?.results.tests;
  if (reported?.length)
    return reported.map(({ name, status, message }) => ({ name, status: statusOf(status), message }));
  // Runners list a failed test again in their summary.
  const results = new Map<string, TestResult>();
  for (const line of stripVTControlCharacters(output).split(/\r?\n/)) {
    const result = resultOn(line.slice(0, MAX_LINE_CHARACTERS));
    if (result) results.set(`${result.status} ${result.name}`, result);
  }
  return [...results.values()];
}
