import { clip } from "../harness/clip.js";
import { InfrastructureError } from "../harness/errors.js";
import { MOST } from "../harness/input-limits.js";
import type { Sandbox, Terminal } from "../harness/sandboxes/sandbox.js";
import { printed } from "../harness/tools/commands.js";
import { MAKE_LOGS } from "./furnish.js";
import { changedFiles, protectedDigests } from "./protected-files.js";
import { countTests, parseReward, type Rewards, type TestCounts } from "./reward.js";
import { CLEAR, gradingIsTamperedWith } from "./tampering.js";
import type { Task } from "./task.js";

export interface Grade extends TestCounts, Rewards {
  /** Why the trial fails whatever its tests say. */
  violation: string | null;
  graderOutput: string;
}

const KEPT_OUTPUT = 8000;
/** Long enough for a process that waits for grading to begin, and for one that writes every second. */
const DECOY_SECONDS = { before: 0.3, after: 1.2 };
const TAMPERING = "A process that the agent left running writes the reward file or the tests.";

const KEEP_TESTS = `chmod +x "$TESTS_DIR/test.sh"; rm -rf "$VERIFIER_DIR" && ${MAKE_LOGS}`;

/** Prints + and the content for each file that exists, and a NUL after each. */
const COLLECT = `cd "$VERIFIER_DIR" && for name in reward.json reward.txt ctrf.json; do
if [ -f $name ]; then IFS= read -r -d '' content <$name; printf '+%s' "$content"; fi; printf '\\0'; done`;

export function failure(violation: string, graderOutput = ""): Grade {
  return { reward: 0, rewards: {}, violation, graderOutput, testsPassed: null, testsFailed: null };
}

/** The failure that a changed protected file earns, or null. */
export async function protectionFailure(
  task: Task,
  root: Terminal,
  workdir: string,
  before: ReadonlyMap<string, string>,
): Promise<Grade | null> {
  const changed = changedFiles(before, await protectedDigests(root, task.protectedGlobs, workdir));
  return changed.length > 0 ? failure(`Changed protected files: ${clip(changed.join(", "), 400)}`) : null;
}

/** Grades the workspace as it stands, over shells that the agent never used. No reward is an InfrastructureError. */
export async function grade(
  task: Task,
  sandbox: Sandbox,
  protectedBefore: ReadonlyMap<string, string>,
  signal: AbortSignal,
): Promise<Grade> {
  const { timeoutSeconds, user, env, testsInImage } = task.verifier;
  const root = sandbox.freshTerminal("0");
  const verifier = sandbox.isRoot(user) ? root : sandbox.freshTerminal(user);
  const failed = await protectionFailure(task, root, sandbox.workdir, protectedBefore);
  if (failed) return failed;

  const hadBackground = await sandbox.hasBackground();
  if (hadBackground && (await gradingIsTamperedWith(root, DECOY_SECONDS.before, signal))) return failure(TAMPERING);
  const cleared = await root.exec(testsInImage ? KEEP_TESTS : CLEAR, { signal });
  if (cleared.exitCode !== 0) throw new InfrastructureError("grader", `Cannot clear the old reward: ${cleared.stderr}`);
  if (!testsInImage) await root.upload(task.files.tests(), sandbox.paths.TESTS_DIR);
  const ran = await verifier.exec('"$TESTS_DIR/test.sh"', { env, signal, timeoutMs: timeoutSeconds * 1000 });
  const collected = await root.exec(COLLECT, { signal, maxBytes: MOST.rewardBytes, inline: true });
  const [json = null, text = null, ctrf = null] = collected.stdout
    .split("\0")
    .map((one) => (one ? one.slice(1) : null));
  const output = printed(ran);
  const parsed = parseReward(json, text);
  // Nobody gains by forging a 0.
  const worthForging = "problem" in parsed || parsed.reward > 0;
  if (hadBackground && worthForging && (await gradingIsTamperedWith(root, DECOY_SECONDS.after, signal))) {
    return failure(TAMPERING, clip(output, KEPT_OUTPUT));
  }
  if ("problem" in parsed) {
    const cause = ran.timedOut ? `it timed out after ${timeoutSeconds} s` : parsed.problem;
    const hint = sandbox.kind === "host" ? " On the host, test.sh must use $VERIFIER_DIR and $TESTS_DIR." : "";
    const tail = output.trim() && ` Its output ends: ${output.trim().slice(-300).toWellFormed()}`;
    throw new InfrastructureError("grader", `The grader gave no reward: ${cause}.${hint}${tail}`);
  }
  return {
    ...parsed,
    violation: null,
    graderOutput: clip(output, KEPT_OUTPUT),
    ...countTests(ctrf, output),
  };
}
