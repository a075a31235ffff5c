#!/bin/bash
# browser.cjs writes the reward: 0 once Chromium has started, and 1 when every check has passed.
mkdir -p "${VERIFIER_DIR:-/logs/verifier}"
unset NODE_OPTIONS
node "${TESTS_DIR:-/tests}/hidden.cjs" < /dev/null
