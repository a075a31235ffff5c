/**
 * A bash function for graders: `count_passed LOG` prints how many tests the log says have passed, or 0 for a runner
 * that it does not know. It is awk because a task's image need have no Node. Summaries win over lines for single tests.
 */
export const COUNT_PASSED = String.raw`count_passed() {
  LC_ALL=C awk '
    function number(pattern,  found) {
      if (!match($0, pattern)) return 0
      found = substr($0, RSTART, RLENGTH); gsub(/[^0-9]/, "", found); return found + 0
    }
    function add(count) { summed += count; summaries++ }
    { gsub(/\033\[[0-9;]*[A-Za-z]|\r/, "") }
    # node:test, tape
    /^(#|ℹ) pass +[0-9]+$/ { add($NF); next }
    # pytest, Jest, Vitest, Cargo
    /^=* ?[0-9]+ [a-z]+.* in [0-9.]+ ?s|^ *Tests:? +[0-9]+ [a-z]+|^test result: / { add(number("[0-9]+ passed")); next }
    # Mocha, AVA
    /^ +[0-9]+ (passing|tests? passed)/ { add($1); next }
    # unittest
    /^Ran [0-9]+ tests? in / { add($2); next }
    /^(OK|FAILED) \([a-z ]+=/ { add(-number("skipped=[0-9]+") - number("failures=[0-9]+") - number("errors=[0-9]+")); next }
    # RSpec
    /^[0-9]+ examples?, [0-9]+ failure/ { add($1 - $3 - number("[0-9]+ pending")); next }
    # Maven
    /Tests run: [0-9]+, Failures: [0-9]+, Errors: [0-9]+, Skipped: [0-9]+$/ {
      add(number("run: [0-9]+") - number("Failures: [0-9]+") - number("Errors: [0-9]+") - number("Skipped: [0-9]+")); next
    }
    # The console launcher of JUnit
    /^\[ +[0-9]+ tests successful/ { add($2); next }
    # Catch2
    /^All tests passed \(/ { add(number("[0-9]+ test case")); next }
    # Go, TAP, Gradle
    /^ *--- PASS: |^ok[ \t]| > .* PASSED$/ && !/# (SKIP|skip)|no tests to run/ { single++ }
    END { print (summaries ? (summed > 0 ? summed : 0) : single + 0) }
  ' "$1"
}`;
