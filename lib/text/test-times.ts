const NUMBER = String.raw`\d{1,12}(?:[.,]\d{1,12})?`;
const UNIT = "(?:[nuµμm]?s|secs?|(?:milli)?seconds?)";
const DURATION = String.raw`(?:\d{1,6}m ?)?${NUMBER} ?${UNIT}`;
const COUNT = String.raw`\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?|rerun|subtests \w+)`;

/** The lines in which test runners say how long they took. In each, `TIME` stands for the time. */
const RUNNER_LINES = [
  // pytest
  String.raw`=* ?(?:no tests ran|${COUNT}(?:, ${COUNT})*) in TIME(?: \(\d+:\d\d:\d\d\))? ?=*`,
  // unittest and Django
  String.raw`Ran \d+ tests? in TIME`,
  // node --test
  `(?:[#ℹ] | +)duration_ms:? ${NUMBER}`,
  // A test's own line from node --test, Jest or Mocha
  String.raw` *[✔✖✓✕×▶﹣❯] .{1,500} \(TIME\)(?: # \w+.*)?`,
  // Vitest's is indented, and always in whole milliseconds. Any script may print a tick before a time of its own.
  String.raw` +[✓×❯] .{1,500}(?<![=:]) \d{1,12}ms`,
  // Mocha, Jest and Vitest
  String.raw` *\d+ passing \(TIME\)`,
  String.raw`(?:PASS|FAIL) \S+ \(TIME\)`,
  "Time: {2,}TIME(?:, estimated TIME)?",
  String.raw` +Duration  TIME \(transform .{1,300}\)`,
  // go test
  String.raw`(?:ok  |FAIL)\t\S+\tTIME(?:\t.*)?`,
  String.raw` *--- (?:PASS|FAIL|SKIP): \S+ \(TIME\)`,
  // cargo test
  "test result: .{1,200}; finished in TIME",
  String.raw` +Finished .{1,100} target\(s\) in TIME`,
  // RSpec and Minitest
  String.raw`Finished in TIME(?: \(files took TIME to load\)|, ${NUMBER} runs/s, ${NUMBER} assertions/s\.)`,
  // Maven, Gradle, CTest and dotnet test
  String.raw`.{0,10}Tests run: \d+, .{1,100} Time elapsed: TIME.*`,
  "BUILD (?:SUCCESSFUL|FAILED) in TIME",
  String.raw`Total Test time \(real\) = +TIME`,
  "(?:Passed|Failed)! +- Failed: .{1,200} Duration: TIME.*",
];

const RUNNER_LINE = new RegExp(`^(?:${RUNNER_LINES.join("|").replaceAll("TIME", DURATION)})\\r?$`, "gm");
/** A time within a test's name is the user's text, so on a test's own line only the one at the end counts. */
const LAST_TIME = new RegExp(String.raw`(?<![\w.])${DURATION}(?=\)?(?: # \w+.*)?\r?$)`);
const ANY_TIME = new RegExp(
  String.raw`duration_ms:? ${NUMBER}|(?<![\w./-])${DURATION}\b|\d+:\d\d:\d\d|${NUMBER}(?= \w+/s)`,
  "g",
);

/**
 * The text with test runners' elapsed times blanked, so that two runs of the same tests compare equal. Any other time
 * or date stays, because the agent may need it exactly.
 */
export function maskTestTimes(text: string): string {
  return text.replace(RUNNER_LINE, (line) => line.replace(/^ *[✔✖✓✕×▶﹣❯]/.test(line) ? LAST_TIME : ANY_TIME, "\0"));
}
