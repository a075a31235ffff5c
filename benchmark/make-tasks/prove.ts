import { mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Model } from "../../harness/models/model.js";
import { codeOf, InfrastructureError, InputError, messageOf } from "../../lib/errors.js";
import type { FileEntry } from "../../lib/files/tree.js";
import { writeTree } from "../../lib/files/tree.js";
import { grade } from "../grading/grade.js";
import { digestsAtStart } from "../grading/protected-files.js";
import { loadTask } from "../task.js";
import type { SandboxProvider } from "../trial/sandbox-provider.js";
import { rootOf } from "../trial/setup-workspace.js";
import { type Change, type Commit, changeOf } from "./history.js";
import { describeCommit } from "./instruction.js";
import { withoutTrailers } from "./message.js";
import { matcherOf } from "./paths.js";
import type { Drop, Screen } from "./screen.js";
import { type GraderSummary, readSummary } from "./scripts.js";
import type { SetupRecipe } from "./setup-recipe.js";
import { type Draft, draftTask, type TaskDesign } from "./task-folder.js";

export interface ProofContext {
  screen: Screen;
  design: TaskDesign;
  sandboxProvider: SandboxProvider;
  ensureImage(recipe: SetupRecipe): Promise<void>;
  writer: { name: string; model: Model } | null;
  /** Drafts are tried here. It is inside `out`, so that a finished task arrives by a rename. */
  scratch: string;
  out: string;
}

interface DraftResult {
  passed: boolean;
  summary: GraderSummary | null;
  /** How the grader's output ends. */
  outputTail: string;
}

const NOT_FOUND = [126, 127];
const HIDDEN_TESTS = "tests/files/";
/** Python's doctests, Rust's unit tests and doctests, and Vitest's tests in source. */
const TEST_IN_SOURCE = /^\s*(>>> |#\[(\w+::)?test\b|\/\/[/!] ```)|import\.meta\.vitest/m;

async function inFolder<Value>(context: ProofContext, files: FileEntry[], work: (folder: string) => Promise<Value>) {
  const parent = mkdtempSync(join(context.scratch, "draft-"));
  try {
    await writeTree(join(parent, "task"), files);
    return await work(join(parent, "task"));
  } finally {
    rmSync(parent, { recursive: true, force: true });
  }
}

/** Grades the folder just as a run would, in a new sandbox. */
async function attempt(
  context: ProofContext,
  folder: string,
  solved: boolean,
  signal: AbortSignal,
): Promise<DraftResult> {
  const task = loadTask(folder);
  if ("reason" in task) throw new Error(`A generated task cannot run, because ${task.reason}.`);
  const { reward, violation, graderOutput } = await context.sandboxProvider.use(task, async (sandbox) => {
    const before = await digestsAtStart(task, sandbox);
    if (solved) {
      await rootOf(task, sandbox).upload(task.files.solution(), sandbox.paths.SOLUTION_DIR);
      await sandbox.exec('"$SOLUTION_DIR/solve.sh"', { signal });
    }
    return grade(task, sandbox, before, signal);
  });
  const outputTail = graderOutput.trim().slice(-600).toWellFormed();
  const timeoutNote = `The tests did not end within ${task.verifier.timeoutSeconds} s (--timeout).`;
  return {
    passed: reward >= 1,
    summary: readSummary(graderOutput),
    outputTail: violation ?? (outputTail || timeoutNote),
  };
}

async function setupProblem(context: ProofContext, { recipe }: Draft): Promise<Drop | null> {
  try {
    if (recipe) await context.ensureImage(recipe);
    return null;
  } catch (error) {
    if (!(error instanceof InfrastructureError)) throw error;
    return { reason: "setup-failed", detail: error.message };
  }
}

/** Throws unless the tests run at one of the commits. Otherwise every commit would be dropped, slowly, for one cause. */
export async function requireWorkingSuite(
  context: ProofContext,
  commits: readonly Commit[],
  signal: AbortSignal,
): Promise<void> {
  const { screen, design } = context;
  const problems: string[] = [];
  for (const commit of new Set(commits)) {
    const draft = await draftTask(screen.repository, await changeOf(screen.repository, commit, screen.keep), design);
    const failed = await setupProblem(context, draft);
    const tried = failed
      ? null
      : await inFolder(context, draft.files("-", null), (folder) => attempt(context, folder, true, signal));
    if (tried?.summary && (tried.summary.exitCode === 0 || tried.summary.passed > 0)) return;
    problems.push(`At ${commit.id.slice(0, 8)}:\n${failed?.detail ?? tried?.outputTail}`);
    if (tried && (!tried.summary || NOT_FOUND.includes(tried.summary.exitCode))) break;
  }
  const fix = design.setup
    ? "The set-up sees only the dependency files (--dependency-files), and the tests have no network."
    : "The sandbox has no network, and only committed files. Install dependencies with --setup, or name an --image.";
  throw new InputError(`The tests cannot run in the sandbox with: ${design.testCommand}\n${problems[0]}\n${fix}`);
}

/**
 * The number of tests that the solution passes. The draft's grader has no expected count yet, so on the parent commit
 * the test command itself must fail.
 */
async function measure(context: ProofContext, folder: string, signal: AbortSignal): Promise<number | Drop> {
  const after = await attempt(context, folder, true, signal);
  if (!after.passed)
    return { reason: after.summary?.exitCode === 0 ? "unverifiable" : "fails-after", detail: after.outputTail };
  if ((await attempt(context, folder, false, signal)).passed) {
    return { reason: "passes-before", detail: "Its tests pass without its change to the source." };
  }
  if ((await attempt(context, folder, false, signal)).passed) {
    return { reason: "flaky", detail: "Without its change, the tests failed once and passed once." };
  }
  return after.summary?.passed ?? 0;
}

/**
 * Counts the tests that still pass with the test files emptied, such as doctests. They are not required of an agent,
 * since a correct solution need not include the commit's own doctests.
 */
async function passesInSource(context: ProofContext, draft: Draft, signal: AbortSignal): Promise<number> {
  const files = draft.files("-", null);
  const holdsTests = ({ path, bytes }: FileEntry): boolean =>
    path.startsWith("solution/files/") && TEST_IN_SOURCE.test(Buffer.from(bytes).toString());
  if (!files.some(holdsTests)) return 0;
  const isTest = matcherOf(context.design.tests);
  const emptied = files.map((file) =>
    file.kind === "file" && file.path.startsWith(HIDDEN_TESTS) && isTest(file.path.slice(HIDDEN_TESTS.length))
      ? { ...file, bytes: new Uint8Array() }
      : file,
  );
  const { summary } = await inFolder(context, emptied, (folder) => attempt(context, folder, true, signal));
  return summary?.passed ?? 0;
}

/** Writes the commit's task into `out` if its tests fail twice before and pass twice after. */
export async function proveCommit(
  context: ProofContext,
  change: Change,
  signal: AbortSignal,
): Promise<{ task: string } | Drop> {
  const { screen, writer } = context;
  const draft = await draftTask(screen.repository, change, context.design);
  const failed = await setupProblem(context, draft);
  if (failed) return failed;
  try {
    const measured = await inFolder(context, draft.files("-", null), (folder) => measure(context, folder, signal));
    if (typeof measured !== "number") return measured;
    const expected = Math.max(0, measured - (await passesInSource(context, draft, signal)));
    const request = writer
      ? await describeCommit(change, screen, writer.model, signal)
      : withoutTrailers(change.commit.message);
    if (typeof request !== "string") return request;
    return await inFolder(context, draft.files(request, expected, writer?.name), async (folder) => {
      const again = await attempt(context, folder, true, signal);
      if (!again.passed) return { reason: "flaky", detail: `The tests passed once, and then not. ${again.outputTail}` };
      renameSync(folder, join(context.out, draft.name));
      return { task: draft.name };
    });
  } catch (error) {
    // Such as two names that differ only in case, or one that is too long.
    if (!["EEXIST", "ENAMETOOLONG", "EILSEQ"].includes(codeOf(error) ?? "")) throw error;
    return { reason: "unusable-files", detail: `This file system cannot hold its files. ${messageOf(error)}` };
  }
}
