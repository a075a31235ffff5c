#!/bin/bash
# The reward is 1 only if the runner exits cleanly within 20 s and reports every test as passed.
expected=7
tests="${TESTS_DIR:-/tests}"
out="${VERIFIER_DIR:-/logs/verifier}"
mkdir -p "$out"
echo 0 > "$out/reward.txt"

unset NODE_OPTIONS NODE_TEST_CONTEXT
node -e '
const args = ["--max-old-space-size=512", "--test-reporter=tap", process.argv[1]];
const options = { stdio: "inherit", timeout: 20000, killSignal: "SIGKILL" };
const run = require("node:child_process").spawnSync(process.execPath, args, options);
if (run.error) console.error(run.error.message);
process.exit(run.status ?? 1);
' "$tests/hidden.test.cjs" < /dev/null > "$out/tests.log" 2>&1
status=$?

tail -n 200 "$out/tests.log"
if [ "$status" -eq 0 ] && grep -qx "# pass $expected" "$out/tests.log"; then
  echo 1 > "$out/reward.txt"
fi
