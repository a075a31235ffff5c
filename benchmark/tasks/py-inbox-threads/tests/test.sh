#!/bin/bash
# The reward is 1 only if the runner exits cleanly within 20 s and reports every test as passed.
expected=7
tests="${TESTS_DIR:-/tests}"
out="${VERIFIER_DIR:-/logs/verifier}"
mkdir -p "$out"
echo 0 > "$out/reward.txt"

python3 -I -S -B -c '
import faulthandler, os, sys, unittest
faulthandler.dump_traceback_later(20, exit=True)
sys.pycache_prefix = os.devnull  # Bytecode left in the workspace may be stale.
sys.path.append(os.getcwd())
unittest.main(module=None, argv=["unittest", "discover", "-v", "-s", sys.argv[1]])
' "$tests" < /dev/null > "$out/tests.log" 2>&1
status=$?

tail -n 200 "$out/tests.log"
if [ "$status" -eq 0 ] && grep -q "^Ran $expected tests " "$out/tests.log" && grep -qx OK "$out/tests.log"; then
  echo 1 > "$out/reward.txt"
fi
