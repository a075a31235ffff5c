import { randomBytes } from "node:crypto";
import type { Terminal } from "../../harness/sandboxes/sandbox.js";
import { MAKE_LOGS } from "../trial/setup-workspace.js";

export const PROTECTED_TAMPERING = "Changed protected files: ";
export const PROCESS_TAMPERING = "A process that the agent left running writes the reward file or the tests.";

/** Tells tampering from the other reasons for which a trial fails whatever its tests say. */
export function isTampering(violation: string): boolean {
  return violation.startsWith(PROTECTED_TAMPERING) || violation.startsWith(PROCESS_TAMPERING);
}

/** Removes what the agent left in the grader's places. In a local sandbox, a read-only folder stops `rm` too. */
export const CLEAR = `logs=\${VERIFIER_DIR%/*}; [ -d "$logs" ] || [ ! -e "$logs" -a ! -L "$logs" ] || rm -f "$logs"
empty() { rm -rf "$TESTS_DIR" "$VERIFIER_DIR" && { ${MAKE_LOGS}; [ -d "$VERIFIER_DIR" -a -w "\${TESTS_DIR%/*}/" ]; }; }
empty 2>/dev/null || { chmod u+rwx "\${TESTS_DIR%/*}/" "$logs"; chmod -R u+rwX "$TESTS_DIR" "$VERIFIER_DIR"; empty; }`;

/**
 * The exit code that means a decoy changed. The shell's own failures, such as being unable to fork, use other codes.
 */
const CHANGED = 3;

/** If a decoy cannot be written, as on a full disk, the script reports no tampering. */
const DECOY = `${CLEAR}
mkdir -p "$TESTS_DIR" && echo "$DECOY" >"$TESTS_DIR/test.sh" && echo "$DECOY" >"$VERIFIER_DIR/reward.txt" || exit 0
sleep "$WAIT"
[ ! -e "$VERIFIER_DIR/reward.json" ] && [ "$(ls -A "$TESTS_DIR")" = test.sh ] || exit ${CHANGED}
for file in "$TESTS_DIR/test.sh" "$VERIFIER_DIR/reward.txt"; do [ -f "$file" ] && [ "$(<"$file")" = "$DECOY" ] || exit ${CHANGED}; done`;

/**
 * The agent's servers keep running because graders test them, and one could overwrite the reward or the tests. So decoy
 * files are put in both folders while no grader runs. Any change to them must come from the agent's processes.
 */
export async function gradingIsTamperedWith(root: Terminal, seconds: number, signal: AbortSignal): Promise<boolean> {
  const env = { DECOY: `0.0${randomBytes(4).readUInt32BE()}`, WAIT: String(seconds) };
  return (await root.exec(DECOY, { env, signal })).exitCode === CHANGED;
}
