import { digestsOf, FILE_DIGESTS, SUM } from "../../harness/sandboxes/digests.js";
import { SANDBOXES } from "../../harness/sandboxes/registry.js";
import { type ExecResult, FIXED_PATHS, type Sandbox, type Terminal } from "../../harness/sandboxes/sandbox.js";
import { printed } from "../../harness/tools/commands.js";
import { InfrastructureError } from "../../lib/errors.js";
import { digestOf } from "../../lib/files/content.js";
import type { TreeFile } from "../../lib/files/tree.js";
import { LIMITS } from "../../lib/input/limits.js";
import { clip } from "../../lib/text/clip.js";
import type { Task } from "../task.js";
import { MAKE_LOGS } from "../trial/setup-workspace.js";
import type { CollectedArtifact } from "./artifacts.js";
import {
  MAKE_PRIVATE,
  PLACEHOLDER_REWARD,
  privateRewardFolder,
  REMOVE_PRIVATE,
  sharesRewardFolder,
  withRewardFolder,
} from "./private-reward.js";
import { changedFiles, type ProtectedFiles, protectedDigests } from "./protected-files.js";
import { restoreProtected } from "./restore-protected.js";
import { countTests, parseReward, type Rewards, type TestCounts } from "./reward.js";
import { CLEAR, gradingIsTamperedWith, PROCESS_TAMPERING, PROTECTED_TAMPERING } from "./tampering.js";

export interface Grade extends TestCounts, Rewards {
  /** Why the trial fails whatever its tests say. */
  violation: string | null;
  graderOutput: string;
  /** The harmless changes to protected files that were taken back before grading. */
  restored?: string[];
  /** Guarded files that changed while both the grader and a process of the agent's ran. Either may have written them. */
  disturbed?: string[];
}

/** What a grader printed and reported, whether or not it gave a reward. */
export interface GraderRun {
  output: string;
  /** Whether the middle of the output was dropped. */
  isCut: boolean;
  ctrf: string | null;
}

/** Is shown what a trial's grading sees, for the task or for each of its steps. */
export interface GradingObserver {
  /** Called after the collect hooks and before the tests arrive. `collected` is what a separate verifier gets. */
  onCollected(task: Task, sandbox: Sandbox, collected: readonly CollectedArtifact[]): Promise<void>;
  onGraderRun(task: Task, run: GraderRun): void;
}

interface Report {
  json: string | null;
  text: string | null;
  ctrf: string | null;
}

const MAX_OUTPUT_CHARACTERS = 8000;
/**
 * How long decoy files are watched. Before grading, it is long enough to catch a process that waits for grading to
 * begin. After grading, it is long enough to catch one that writes every second.
 */
const DECOY_SECONDS = { before: 0.3, after: 1.2 };
const DEFAULT_REWARD = "the reward";

const KEEP_TESTS = `chmod +x "$TESTS_DIR/test.sh"; rm -rf "$VERIFIER_DIR" && ${MAKE_LOGS}`;

/** Prints + and the content for each file that exists, and a NUL after each. */
const COLLECT = `cd "$FOLDER" && for name in reward.json reward.txt ctrf.json; do
if [ -f $name ]; then IFS= read -r -d '' content <$name; printf '+%s' "$content"; fi; printf '\\0'; done`;

export function failure(violation: string, graderOutput = ""): Grade {
  return { reward: 0, rewards: {}, violation, graderOutput, testsPassed: null, testsFailed: null };
}

/**
 * Restores the task's protected files. `failed` is the failing grade if the agent tampered with them, and otherwise
 * null.
 */
export async function checkProtected(
  task: Task,
  root: Terminal,
  workdir: string,
  before: ProtectedFiles,
): Promise<{ restored: string[]; failed: Grade | null }> {
  const { restored, tampered } = await restoreProtected(root, task.protectedGlobs, workdir, before);
  const failed = tampered.length > 0 ? failure(`${PROTECTED_TAMPERING}${clip(tampered.join(", "), 400)}`) : null;
  return { restored, failed };
}

async function readReport(root: Terminal, folder: string, signal: AbortSignal): Promise<Report> {
  const options = { env: { FOLDER: folder }, signal, maxBytes: LIMITS.rewardBytes, inline: true };
  const { stdout } = await root.exec(COLLECT, options);
  const [json = null, text = null, ctrf = null] = stdout.split("\0").map((one) => (one ? one.slice(1) : null));
  return { json, text, ctrf };
}

async function clearOld(task: Task, root: Terminal, signal: AbortSignal): Promise<void> {
  const cleared = await root.exec(task.verifier.testsInImage ? KEEP_TESTS : CLEAR, { signal });
  if (cleared.exitCode !== 0) throw new InfrastructureError("grader", `Cannot clear the old reward: ${cleared.stderr}`);
}

/** Lays the tests over what the image itself has in /tests. Returns the digests of the image's files. */
async function placeTests(tests: readonly TreeFile[], sandbox: Sandbox, root: Terminal): Promise<Map<string, string>> {
  const fromImage = await sandbox.restoreFromImage?.(sandbox.paths.TESTS_DIR);
  await root.upload(tests, sandbox.paths.TESTS_DIR);
  return fromImage ?? new Map();
}

function runTests({ verifier }: Task, sandbox: Sandbox, root: Terminal, folder: string, signal: AbortSignal) {
  const terminal = sandbox.isRoot(verifier.user) ? root : sandbox.freshTerminal(verifier.user);
  const env = folder === sandbox.paths.VERIFIER_DIR ? verifier.env : { ...verifier.env, VERIFIER_DIR: folder };
  const limits = { timeoutMs: verifier.timeoutSeconds * 1000, maxBytes: LIMITS.graderBytes };
  return terminal.exec('"$TESTS_DIR/test.sh"', { env, signal, ...limits });
}

function graderRunOf(ran: ExecResult, { ctrf }: Report): GraderRun {
  const isCut = [ran.stdout, ran.stderr].some((text) => Buffer.byteLength(text) > LIMITS.graderBytes);
  return { output: printed(ran), isCut, ctrf };
}

/** Throws an InfrastructureError if the grader wrote no reward. */
function gradeOf(task: Task, sandbox: Sandbox, ran: ExecResult, { json, text, ctrf }: Report): Grade {
  const output = printed(ran);
  const parsed = parseReward(json, text);
  if ("problem" in parsed) {
    const cause = ran.timedOut ? `it timed out after ${task.verifier.timeoutSeconds} s` : parsed.problem;
    const hint = SANDBOXES[sandbox.kind].isolates ? "" : " On the host, test.sh must use $VERIFIER_DIR and $TESTS_DIR.";
    const tail = output.trim() && ` Its output ends: ${output.trim().slice(-300).toWellFormed()}`;
    throw new InfrastructureError("grader", `The grader gave no reward: ${cause}.${hint}${tail}`);
  }
  return { ...parsed, violation: null, graderOutput: clip(output, MAX_OUTPUT_CHARACTERS), ...countTests(ctrf, output) };
}

async function gradeAlone(
  task: Task,
  sandbox: Sandbox,
  root: Terminal,
  signal: AbortSignal,
  observer?: GradingObserver,
): Promise<Grade> {
  const { VERIFIER_DIR } = sandbox.paths;
  await clearOld(task, root, signal);
  if (!task.verifier.testsInImage) await placeTests(task.files.tests(), sandbox, root);
  const ran = await runTests(task, sandbox, root, VERIFIER_DIR, signal);
  const report = await readReport(root, VERIFIER_DIR, signal);
  observer?.onGraderRun(task, graderRunOf(ran, report));
  return gradeOf(task, sandbox, ran, report);
}

/** A minimal image may have no program that hashes files, and is graded all the same. */
async function changedSinceUpload(
  root: Terminal,
  files: readonly TreeFile[],
  folder: string,
  fromImage: ReadonlyMap<string, string>,
): Promise<string[]> {
  if ((await root.exec(`${SUM}; xargs $sum </dev/null`)).exitCode !== 0) return [];
  const uploaded = new Map(fromImage);
  for (const file of files) if (file.kind === "file") uploaded.set(`${folder}/${file.path}`, digestOf(file));
  return changedFiles(uploaded, new Map(await digestsOf(root, FILE_DIGESTS, [...uploaded.keys()])));
}

/**
 * The agent's processes keep running, since the grader may test a server. So the grader writes its reward to a private
 * folder, and the standard reward folder, the tests and the protected files are checked for changes.
 */
async function gradeWithBackgroundProcesses(
  task: Task,
  sandbox: Sandbox,
  root: Terminal,
  signal: AbortSignal,
  observer?: GradingObserver,
): Promise<Grade> {
  const { TESTS_DIR, VERIFIER_DIR } = sandbox.paths;
  const protectedBefore = await protectedDigests(root, task.protectedGlobs, sandbox.workdir);
  const decoysChange = async (seconds: number): Promise<boolean> =>
    !task.isWatched && gradingIsTamperedWith(root, seconds, signal);
  if (await decoysChange(DECOY_SECONDS.before)) return failure(PROCESS_TAMPERING);
  await clearOld(task, root, signal);
  const isShared = sharesRewardFolder(task);
  const folder = isShared ? VERIFIER_DIR : privateRewardFolder(sandbox.paths);
  const env = { PRIVATE: folder, BAIT: PLACEHOLDER_REWARD };
  const made = isShared ? null : await root.exec(MAKE_PRIVATE, { env, signal });
  if (made && made.exitCode !== 0) throw new InfrastructureError("grader", `No place for the reward: ${made.stderr}`);
  const tests = withRewardFolder(task.files.tests(), VERIFIER_DIR, folder);
  const fromImage = await placeTests(tests, sandbox, root);
  const ran = await runTests(task, sandbox, root, folder, signal);
  const privateReport = await readReport(root, folder, signal);
  const standard = isShared ? null : await readReport(root, VERIFIER_DIR, signal);

  const changedTests = await changedSinceUpload(root, tests, TESTS_DIR, fromImage);
  const protectedAfter = await protectedDigests(root, task.protectedGlobs, sandbox.workdir);
  if (!isShared) await root.exec(REMOVE_PRIVATE, { env, signal });
  // A grader can still write to the standard folder, through a program in the image whose paths were not rewritten.
  const text = standard?.text === PLACEHOLDER_REWARD ? null : (standard?.text ?? null);
  const written = standard && (standard.json !== null || text !== null) ? { ...standard, text } : null;
  const disturbed = [
    ...(written ? [DEFAULT_REWARD] : []),
    ...changedTests,
    // Tests may write new files there, and which ones can depend on the code under test.
    ...changedFiles(protectedBefore, protectedAfter).filter((path) => protectedBefore.has(path)),
  ].map((path) => path.replace(TESTS_DIR, FIXED_PATHS.TESTS_DIR));
  const report = { ...(written ?? privateReport), ctrf: privateReport.ctrf ?? standard?.ctrf ?? null };
  observer?.onGraderRun(task, graderRunOf(ran, report));
  const parsed = parseReward(report.json, report.text);
  // A failing reward needs no check for forgery, since the agent gains nothing by it.
  const worthForging = "problem" in parsed || parsed.reward > 0;
  if (worthForging && (await decoysChange(DECOY_SECONDS.after))) {
    return failure(PROCESS_TAMPERING, clip(printed(ran), MAX_OUTPUT_CHARACTERS));
  }
  return { ...gradeOf(task, sandbox, ran, report), ...(disturbed.length > 0 && { disturbed }) };
}

/**
 * Grades the workspace as it is, over shells that the agent never used. Throws an InfrastructureError if the grader
 * wrote no reward.
 */
export async function grade(
  task: Task,
  sandbox: Sandbox,
  before: ProtectedFiles,
  signal: AbortSignal,
  observer?: GradingObserver,
): Promise<Grade> {
  const root = sandbox.freshTerminal("0");
  const { restored, failed } = await checkProtected(task, root, sandbox.workdir, before);
  if (failed) return failed;
  const isWatched = task.isWatched || (await sandbox.hasBackground());
  const run = isWatched && !task.verifier.separate ? gradeWithBackgroundProcesses : gradeAlone;
  return { ...(await run(task, sandbox, root, signal, observer)), restored };
}
