import { quote } from "../../../lib/text/shell-quote.js";
import { COUNT_PASSED } from "../../grading/count-passed.js";
import type { Language } from "./languages.js";

/** A lower bound, since one test in the source can run several times. */
export function countWritten(language: Language, testTexts: readonly string[]): number {
  const counts = testTexts.map((text) => (language.conditional?.test(text) ? 0 : text.match(language.test)?.length));
  return counts.reduce((sum: number, count) => sum + (count ?? 0), 0);
}

export function graderScript(language: Language, command: string, written: number): string {
  return `#!/bin/bash
echo 0 > "$VERIFIER_DIR/reward.txt"
${COUNT_PASSED}
rm -rf ${language.overrideFiles ?? ""}
cp -RPf "$TESTS_DIR/files/." . || exit
log="$VERIFIER_DIR/tests.log"
env -u TESTS_DIR -u VERIFIER_DIR -u SOLUTION_DIR bash -c ${quote(command)} < /dev/null > "$log" 2>&1
status=$?
tail -n 200 "$log"
[ "$status" -eq 0 ] || exit
passed=$(count_passed "$log")
[ "$passed" -ge ${Math.max(1, written)} ] || { echo "Only $passed of ${written} tests were seen to pass."; exit; }
echo 1 > "$VERIFIER_DIR/reward.txt"
`;
}

export const SOLUTION_SCRIPT = '#!/bin/bash\ncp -RPf "$SOLUTION_DIR/files/." .\n';
