import { quote } from "../../lib/text/shell-quote.js";
import { COUNT_PASSED } from "../grading/count-passed.js";
import type { PathPattern } from "./paths.js";

export interface Grading {
  command: string;
  tests: PathPattern;
  /** Each is removed before the commit's files are copied in. */
  replaced: readonly string[];
  /** The test files that the commit adds or edits. */
  changed: readonly string[];
  /** How many tests the solution passes: 0 if the runner does not say, and null until that is measured. */
  expected: number | null;
}

export interface GraderSummary {
  exitCode: number;
  passed: number;
}

/** A raw template has no escape for this. */
const OPEN = "${";

const list = (paths: readonly string[]): string => `(${paths.map((path) => quote(`./${path}`)).join(" ")})`;

export function graderScript({ command, tests, replaced, changed, expected }: Grading): string {
  return String.raw`#!/bin/bash
# The reward is 1 if, with the commit's tests in place of the workspace's, the command succeeds and really ran them.
command=${quote(command)}
expected=${expected ?? ""}
included=${quote(tests.included)}
excepted=${quote(tests.excepted)}
replaced=${list(replaced)}
changed=${list(changed)}
tests="${OPEN}TESTS_DIR:-/tests}"
out="${OPEN}VERIFIER_DIR:-/logs/verifier}"
mkdir -p "$out"
echo 0 > "$out/reward.txt"

${COUNT_PASSED}

run() { env -u TESTS_DIR -u VERIFIER_DIR -u SOLUTION_DIR bash -c "$command" < /dev/null > "$1" 2>&1; }

# Installed packages keep their own tests. Bytecode goes, since it could stand in for a test.
while IFS= read -r -d '' path; do
  name=${OPEN}path#./}
  if [[ $name == */__pycache__/* ]] || [[ $name =~ $included && ! $name =~ $excepted ]]; then rm -f "$path"; fi
done < <(find . \( -name node_modules -o -name site-packages -o -name .git -o -path ./vendor -o -path ./target \) -prune \
  -o ! -type d -print0)
rm -rf "${OPEN}replaced[@]}"
if [ -d "$tests/files" ]; then cp -RPf "$tests/files/." . || exit; fi

run "$out/tests.log"
status=$?
passed=$(count_passed "$out/tests.log")
tail -n 200 "$out/tests.log"
echo
echo "The command exited with $status, and $passed tests were seen to pass."
[ "$status" -eq 0 ] || exit

if [ "${OPEN}expected:-$passed}" -gt 0 ]; then
  [ "$passed" -ge "${OPEN}expected:-0}" ] || { echo "With the solution, $expected pass."; exit; }
else
  # This runner gives no count, so it must show that it reads the tests: it has to fail once they are spoiled.
  for path in "${OPEN}changed[@]}"; do [ -L "$path" ] || echo ') spoiled by the grader (' > "$path"; done
  if run "$out/spoiled.log"; then echo "It also succeeds with the tests spoiled, so it does not run them."; exit; fi
  cp -RPf "$tests/files/." .
fi
echo 1 > "$out/reward.txt"
`;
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
