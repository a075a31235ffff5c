import type { FileEntry } from "../../lib/files/tree.js";
import { quote } from "../../lib/text/shell-quote.js";
import { COUNT_PASSED } from "../grading/count-passed.js";
import { textFile, under } from "../load/git-tree.js";
import type { PathPattern } from "./paths.js";
import { ASK_FOR_REPORTS, LIST_RESULTS, RUNNER_HOOKS, withoutFailFast } from "./runner-reports.js";

/** What a solution must achieve. Names are as `list_results` prints them, in Latin-1 so that every byte survives. */
export type Expectation =
  | { failToPass: string[]; passToPass: string[] }
  /** For a runner that names no test: the command succeeds and this many pass. It is 0 if the runner gives no count. */
  | { count: number };

export interface Grading {
  command: string;
  /** Runs first, without the network, so that a build covers the agent's edits. It may fail. */
  reinstall: string | undefined;
  tests: PathPattern;
  /** Each is removed before the commit's files are copied in. */
  replaced: readonly string[];
  /** The test files that the commit adds or edits. */
  changed: readonly string[];
  /** Null until it is measured. */
  expected: Expectation | null;
}

export interface GraderSummary {
  exitCode: number;
  passed: number;
}

/** The grader leaves each test's result in this file, beside the reward. */
export const RESULTS_FILE = "results.tsv";
export const ENDS_EARLY =
  "They also pass with a failure added at the end of each test file, so they do not run to there.";

/** A raw template has no escape for this. */
const OPEN = "${";

const list = (paths: readonly string[]): string => `(${paths.map((path) => quote(`./${path}`)).join(" ")})`;

const SPOIL = String.raw`# Adds a failure to the end of each changed test file. Code that exits early never gets there.
spoil() {
  for path in "${OPEN}changed[@]}"; do
    case $path in
      *.js | *.[cm]js | *.ts | *.[cm]ts) failure=';throw new Error("spoiled by the grader");' ;;
      *.py) failure='raise Exception("spoiled by the grader")' ;;
      *.rb) failure='raise "spoiled by the grader"' ;;
      *) failure=') spoiled by the grader (' ;;
    esac
    [ -L "$path" ] || printf '\n%s\n' "$failure" >> "$path"
  done
}`;

const BY_NAME = String.raw`# The CTRF report lists the tests that were to be fixed, and the others that broke.
LC_ALL=C report="$out/ctrf.json" awk '
  function json(text) { gsub(/[\\"]/, "\\\\&", text); gsub(/[\001-\037]/, " ", text); return "\"" text "\"" }
  { sub(/\r$/, "") }
  part == "results" { results[$0]; next }
  $0 == "" { next }
  {
    status = ("passed\t" $0) in results ? "passed" : "failed"
    if (++count[status] <= 50 && status == "failed") print "Did not pass: " $0
    if (status == "failed" || part == "fixed") rows[++listed] = "{\"name\":" json($0) ",\"status\":\"" status "\"}"
  }
  END {
    report = ENVIRON["report"]
    printf "{\"results\":{\"summary\":{\"passed\":%d,\"failed\":%d},\"tests\":[", count["passed"], count["failed"] > report
    for (at = 1; at <= listed; at++) printf "%s%s", (at > 1 ? "," : ""), rows[at] > report
    print "]}}" > report
    printf "%d of the %d required tests passed.\n", count["passed"], count["passed"] + count["failed"]
    exit (count["failed"] > 0 || count["passed"] == 0)
  }
' part=results "$out/${RESULTS_FILE}" part=fixed "$tests/fail-to-pass.txt" part=kept "$tests/pass-to-pass.txt" || exit

# A plain script is one test, named after its file, and it passes whenever it exits with 0.
scripts=$(printf '%s\n' "${OPEN}changed[@]#./}" | grep -Fx -f - "$tests/fail-to-pass.txt")
if [ -n "$scripts" ]; then
  spoil
  run spoiled.log spoiled.tsv
  if grep -a ^passed "$out/spoiled.tsv" | cut -f 2- | grep -Fxq -e "$scripts"; then echo "${ENDS_EARLY}"; exit; fi
  cp -RPf "$tests/files/." .
fi`;

function byExitCode(count: number | null): string {
  const spoiled = `spoil
if run spoiled.log spoiled.tsv; then echo "${ENDS_EARLY}"; exit; fi
cp -RPf "$tests/files/." .`;
  const succeeds = '[ "$status" -eq 0 ] || exit';
  if (count === null)
    return `${succeeds}\nif [ "$passed" -eq 0 ] && [ ! -s "$out/${RESULTS_FILE}" ]; then\n${spoiled}\nfi`;
  if (count === 0) return `${succeeds}\n${spoiled}`;
  return `${succeeds}\nexpected=${count}\n[ "$passed" -ge "$expected" ] || { echo "With the solution, $expected pass."; exit; }`;
}

function graderScript({ command, reinstall, tests, replaced, changed, expected }: Grading): string {
  const offline = "PIP_NO_INDEX=1 UV_OFFLINE=1 npm_config_offline=true CARGO_NET_OFFLINE=true";
  const installs = `env -u TESTS_DIR -u VERIFIER_DIR -u SOLUTION_DIR ${offline} bash -ec ${quote(reinstall ?? "")}`;
  return String.raw`#!/bin/bash
# Puts the commit's tests in place of the workspace's, runs them, and gives 1 if they pass as they do with the commit.
command=${quote(withoutFailFast(command))}
included=${quote(tests.included)}
excepted=${quote(tests.excepted)}
replaced=${list(replaced)}
changed=${list(changed)}
tests="${OPEN}TESTS_DIR:-/tests}"
out="${OPEN}VERIFIER_DIR:-/logs/verifier}"
mkdir -p "$out"
echo 0 > "$out/reward.txt"

${COUNT_PASSED}

${ASK_FOR_REPORTS}

${LIST_RESULTS}

${SPOIL}

# Takes the names of the files for the command's output and for each test's result.
run() (
  export TEST_REPORTS="$out/reports"
  rm -rf "$TEST_REPORTS" && mkdir "$TEST_REPORTS" && touch "$TEST_REPORTS/start"
  # A report that is dated in the future would be taken for this run's.
  new_xml "$TEST_REPORTS" | while IFS= read -r -d '' path; do touch -r "$TEST_REPORTS/start" "$path"; done
  ask_for_reports "$tests/hooks"
  env -u TESTS_DIR -u VERIFIER_DIR -u SOLUTION_DIR bash -c "$command" < /dev/null > "$out/$1" 2>&1
  status=$?
  list_results "$TEST_REPORTS" "$out/$1" > "$out/$2"
  exit $status
)

# Installed packages keep their own tests. Bytecode goes, since it could stand in for a test.
while IFS= read -r -d '' path; do
  name=${OPEN}path#./}
  if [[ $name == */__pycache__/* ]] || [[ $name =~ $included && ! $name =~ $excepted ]]; then rm -f "$path"; fi
done < <(find . \( -name node_modules -o -name site-packages -o -name .git -o -path ./vendor -o -path ./target \) -prune \
  -o ! -type d -print0)
rm -rf "${OPEN}replaced[@]}"
if [ -d "$tests/files" ]; then cp -RPf "$tests/files/." . || exit; fi
${reinstall ? `${installs} < /dev/null 2>&1 | tail -n 20\n` : ""}
run tests.log ${RESULTS_FILE}
status=$?
passed=$(count_passed "$out/tests.log")
tail -n 200 "$out/tests.log"
echo
echo "The command exited with $status, and $passed tests were seen to pass."

${expected && "failToPass" in expected ? BY_NAME : byExitCode(expected?.count ?? null)}
echo 1 > "$out/reward.txt"
`;
}

function nameList(path: string, names: readonly string[]): FileEntry {
  return { ...textFile(path, ""), bytes: Buffer.from(names.map((name) => `${name}\n`).join(""), "latin1") };
}

/** The grader and what it reads, apart from the commit's test files. */
export function graderFiles(grading: Grading): FileEntry[] {
  const { expected } = grading;
  const lists =
    expected && "failToPass" in expected
      ? [nameList("fail-to-pass.txt", expected.failToPass), nameList("pass-to-pass.txt", expected.passToPass)]
      : [];
  return under("tests", [textFile("test.sh", graderScript(grading)), ...RUNNER_HOOKS, ...lists]);
}

/** Null if the grader did not get as far, as when it timed out. */
export function readSummary(graderOutput: string): GraderSummary | null {
  const last = [...graderOutput.matchAll(/^The command exited with (\d+), and (\d+) tests were seen/gm)].at(-1);
  return last ? { exitCode: Number(last[1]), passed: Number(last[2]) } : null;
}

/** Whole files and not a patch, so that binary files, links and modes need no git in the image. */
export function solutionScript(replaced: readonly string[]): string {
  return `#!/bin/bash
set -e
replaced=${list(replaced)}
files="\${SOLUTION_DIR:-/solution}/files"
for path in "\${replaced[@]}"; do
  rm -rf "$path"
  rmdir -p "\${path%/*}" 2> /dev/null || true
done
if [ -d "$files" ]; then cp -RPf "$files/." .; fi
`;
}
