import type { FileEntry } from "../../lib/files/tree.js";
import { textFile } from "../load/git-tree.js";

/**
 * A test command such as `npm test` or `make check` hides its runner, so no flag can be added to it. Each runner is
 * asked for its report through the environment instead. Reports go to the folder $TEST_REPORTS.
 */

const NODE_HOOK = String.raw`// Node loads this before each program of the test command. It asks a test runner to name each test's result.
const fs = require("fs");
const path = require("path");

const { argv } = process;
const program = argv[1] || "";
const report = path.join(process.env.TEST_REPORTS || ".", process.pid + ".json");
const RUNNERS = [
  [/\/(jest(\.js)?|react-scripts\/scripts\/test\.js)$/, ["--json", "--outputFile=" + report]],
  [/\/vitest(\.mjs)?$/, ["--reporter=default", "--reporter=json", "--outputFile.json=" + report]],
  [/\/_?mocha(\.js)?$/, ["--reporter=tap"]],
  [/\/ava(\/entrypoints\/cli\.m?js|\/cli\.js)?$/, ["--tap"]],
];

// Jest and Vitest write the same format.
function listResults() {
  if (!fs.existsSync(report)) return;
  const lines = JSON.parse(fs.readFileSync(report, "utf8")).testResults.flatMap((file) =>
    file.assertionResults.map((test) => {
      const name = [path.relative(".", file.name), ...test.ancestorTitles, test.title].filter(Boolean).join(" > ");
      return test.status + "\t" + name.replace(/\s+/g, " ") + "\n";
    }),
  );
  fs.writeFileSync(report + ".tsv", lines.join(""));
}

const runner = RUNNERS.find(([name]) => name.test(program));
if (runner && process.env.TEST_REPORTS) {
  const end = argv.indexOf("--");
  const at = end < 0 ? argv.length : end;
  argv.splice(at, 0, ...runner[1]);
  // Jest and Mocha read the flags at once, and then run tests in this process. Those tests must not see the flags.
  if (!/vitest|ava/.test(runner[0].source)) process.nextTick(() => argv.splice(at, runner[1].length));
  // A runner that a test starts is left alone.
  delete process.env.TEST_REPORTS;
  process.on("exit", listResults);
}
`;

const PYTHON_HOOK = String.raw`# Python loads this before each program of the test command. It has unittest name each test's result.
import os
import unittest


def record(method, status):
    original = getattr(unittest.TextTestResult, method)
    report = os.path.join(os.environ["TEST_REPORTS"], "unittest.tsv")

    def recorded(self, test, *rest, open=open):
        with open(report, "ab") as lines:
            lines.write((status + "\t" + " ".join(test.id().split()) + "\n").encode("utf8", "replace"))
        return original(self, test, *rest)

    setattr(unittest.TextTestResult, method, recorded)


if "TEST_REPORTS" in os.environ:
    record("addSuccess", "passed")
    record("addFailure", "failed")
    record("addError", "failed")
`;

/** They go beside the grader. */
export const RUNNER_HOOKS: readonly FileEntry[] = [
  textFile("hooks/node.cjs", NODE_HOOK),
  textFile("hooks/sitecustomize.py", PYTHON_HOOK),
];

/** A bash function: `ask_for_reports HOOKS` sets the variables that make runners report. */
export const ASK_FOR_REPORTS = String.raw`ask_for_reports() {
  export PYTEST_ADDOPTS="$PYTEST_ADDOPTS --junitxml=\$TEST_REPORTS/pytest.xml --continue-on-collection-errors --maxfail=0"
  export NODE_OPTIONS="$NODE_OPTIONS --require \"$1/node.cjs\""
  export GOFLAGS="$GOFLAGS -v"
  if [ -n "$PYTHONPATH" ]; then PYTHONPATH+=:; fi
  export PYTHONPATH="$PYTHONPATH$1"
}`;

/** Cargo and Maven stop at the first part of a project in which a test fails, and no variable changes that. */
export function withoutFailFast(command: string): string {
  return command
    .replace(/\bcargo test\b(?!.*--no-fail-fast)/g, "$& --no-fail-fast")
    .replace(/(?<=^|[\s;&|(/])mvnw?(?= )/g, "$& --fail-at-end");
}

const READ_JUNIT = String.raw`read_junit() {
  awk '
    function attribute(key,  value) {
      if (!match($0, "[ \t\n]" key "=\"[^\"]*\"")) return ""
      value = substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 4)
      gsub(/&quot;/, "\"", value); gsub(/&lt;/, "<", value); gsub(/&gt;/, ">", value); gsub(/&amp;/, "\\&", value)
      gsub(/[\t\n]/, " ", value)
      return value
    }
    function finish() { if (name != "") print status "\t" name; name = "" }
    BEGIN { RS = "<" }
    /^!\[CDATA\[/ { quoted = 1 }
    quoted { quoted = !index($0, "]]>"); next }
    /^testcase[ \t\n]/ { finish(); name = attribute("classname") "::" attribute("name"); status = "passed" }
    /^(failure|error)[ \t\n>\/]/ { status = "failed" }
    /^skipped[ \t\n>\/]/ && status == "passed" { status = "skipped" }
    /^\/testcase/ { finish() }
    END { finish() }
  ' "$1"
}`;

const READ_OUTPUT = String.raw`read_output() {
  awk '
    function result(passed, name) { return (passed ? "passed" : "failed") "\t" name }
    function nested(name,  at) {
      for (at = depth - 1; at >= 0; at--) if (at in suites) name = suites[at] " > " name
      return name
    }
    function release(prefix,  at, line) {
      for (at = 1; at <= held; at++) { line = lines[at]; print substr(line, 1, 7) prefix substr(line, 8) }
      held = 0
    }
    { gsub(/\033\[[0-9;]*[A-Za-z]|\r/, ""); match($0, /^ */); depth = RLENGTH }
    # TAP, from node:test, Mocha, AVA, tape, Bats and others
    /^ *# Subtest: / { suites[depth] = substr($0, depth + 12); next }
    /^ *(not )?ok [0-9]+( |$)/ {
      if (toupper($0) ~ / # (SKIP|TODO)/) next
      name = $0; sub(/^ *(not )?ok ([0-9]+ (- )?)?/, "", name); sub(/ # time=.*/, "", name)
      print result($1 == "ok", nested(name)); next
    }
    # Cargo
    /^ +(Running|Doc-tests) / { target = $0; sub(/^ +(Running )?/, "", target); sub(/ \(.*/, "", target); next }
    /^test .* \.\.\. (ok|FAILED)$/ {
      name = substr($0, 6); sub(/ \.\.\. [a-zA-Z]+$/, "", name); sub(/ \(line [0-9]+\)/, "", name)
      print result($NF == "ok", target "::" name); next
    }
    # Go names the package after its tests.
    match($0, /--- (PASS|FAIL): [^ ]+/) {
      lines[++held] = result(substr($0, RSTART + 4, 4) == "PASS", substr($0, RSTART + 10, RLENGTH - 10)); next
    }
    /^(ok  |FAIL)\t/ { release($2 "::"); next }
    # The spec reporter of node:test, which its summary tells from others that look alike.
    /^ *▶ / { name = $0; sub(/^ *[^ ]+ /, "", name); suites[depth] = name; next }
    /^ *(✔|✖) .* \([0-9.]+ms\)$/ {
      name = $0; sub(/^ *[^ ]+ /, "", name); sub(/ \([0-9.]+ms\)$/, "", name)
      lines[++held] = result($1 == "✔", nested(name)); next
    }
    /^ℹ tests [0-9]+$/ { release("") }
  ' "$1"
}`;

/**
 * A bash function: `list_results REPORTS LOG` prints "passed" or "failed", a tab and a name for each test. It also reads
 * the JUnit files in the workspace that are newer than REPORTS/start, as Maven and Gradle write them. It is awk because
 * a task's image need have no Node.
 */
export const LIST_RESULTS = String.raw`${READ_JUNIT}

${READ_OUTPUT}

new_xml() { find . "$1" -name node_modules -prune -o -type f -name '*.xml' -newer "$1/start" -print0; }

list_results() (
  export LC_ALL=C
  {
    cat "$1"/*.tsv 2> /dev/null
    new_xml "$1" | while IFS= read -r -d '' report; do read_junit "$report"; done
    read_output "$2"
  } | awk '
    # Names lose the path of the workspace, and a name that passes more than once is numbered.
    BEGIN { folder = ENVIRON["PWD"] "/" }
    /^(passed|failed)\t/ {
      while (at = index($0, folder)) $0 = substr($0, 1, at - 1) substr($0, at + length(folder))
      if (!seen[$0]++) print; else if (/^passed/) print $0 " (" seen[$0] ")"
    }'
)`;
