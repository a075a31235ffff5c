import { mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Model } from "../../harness/models/model.js";
import type { FileEntry } from "../../harness/sandboxes/sandbox.js";
import { InfrastructureError, InputError, messageOf } from "../../lib/errors.js";
import { grade } from "../grading/grade.js";
import { digestsAtStart } from "../grading/protected-files.js";
import { writeTree } from "../load/git-tree.js";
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

export interface Bench {
  screen: Screen;
  design: TaskDesign;
  sandboxProvider: SandboxProvider;
  ensureImage(recipe: SetupRecipe): Promise<void>;
  writer: { name: string; model: Model } | null;
  /** Drafts are tried here. It is inside `out`, so that a finished task arrives by a rename. */
  scratch: string;
  out: string;
}

interface Attempt {
  passed: boolean;
  summary: GraderSummary | null;
  /** How the grader's output ends. */
  ending: string;
}

const NOT_FOUND = [126, 127];
const HIDDEN = "tests/files/";
/** Python's doctests, Rust's unit tests and doctests, and Vitest's tests in source. */
const TEST_IN_SOURCE = /^\s*(>>> |#\[(\w+::)?test\b|\/\/[/!] ```)|import\.meta\.vitest/m;

async function inFolder<Value>(bench: Bench, files: FileEntry[], work: (folder: string) => Promise<Value>) {
  const parent = mkdtempSync(join(bench.scratch, "draft-"));
  try {
    writeTree(join(parent, "task"), files);
    return await work(join(parent, "task"));
  } finally {
    rmSync(parent, { recursive: true, force: true });
  }
}

/** Grades the folder just as a run would, in a new sandbox. */
async function attempt(bench: Bench, folder: string, solved: boolean, signal: AbortSignal): Promise<Attempt> {
  const task = loadTask(folder);
  if ("reason" in task) throw new Error(`A generated task cannot run, because ${task.reason}.`);
  const { reward, violation, graderOutput } = await bench.sandboxProvider.use(task, async (sandbox) => {
    const before = await digestsAtStart(task, sandbox);
    if (solved) {
      await rootOf(task, sandbox).upload(task.files.solution(), sandbox.paths.SOLUTION_DIR);
      await sandbox.exec('"$SOLUTION_DIR/solve.sh"', { signal });
    }
    return grade(task, sandbox, before, signal);
  });
  const ending = graderOutput.trim().slice(-600).toWellFormed();
  const silent = `The tests did not end within ${task.verifier.timeoutSeconds} s (--timeout).`;
  return { passed: reward >= 1, summary: readSummary(graderOutput), ending: violation ?? (ending || silent) };
}

async function setupProblem(bench: Bench, { recipe }: Draft): Promise<Drop | null> {
  try {
    if (recipe) await bench.ensureImage(recipe);
    return null;
  } catch (error) {
    if (!(error instanceof InfrastructureError)) throw error;
    return { reason: "setup-failed", detail: error.message };
  }
}

/** Throws unless the tests run at one of the commits. Otherwise every commit would be dropped, slowly, for one cause. */
export async function requireWorkingSuite(
  bench: Bench,
  commits: readonly Commit[],
  signal: AbortSignal,
): Promise<void> {
  const { screen, design } = bench;
  const problems: string[] = [];
  for (const commit of new Set(commits)) {
    const draft = await draftTask(screen.repository, await changeOf(screen.repository, commit, screen.keep), design);
    const failed = await setupProblem(bench, draft);
    const tried = failed
      ? null
      : await inFolder(bench, draft.files("-", null), (folder) => attempt(bench, folder, true, signal));
    if (tried?.summary && (tried.summary.exitCode === 0 || tried.summary.passed > 0)) return;
    problems.push(`At ${commit.id.slice(0, 8)}:\n${failed?.detail ?? tried?.ending}`);
    if (tried && (!tried.summary || NOT_FOUND.includes(tried.summary.exitCode))) break;
  }
  const fix = design.setup
    ? "The set-up sees only the dependency files (--dependency-files), and the tests have no network."
    : "The sandbox has no network, and only committed files. Install dependencies with --setup, or name an --image.";
  throw new InputError(`The tests cannot run in the sandbox with: ${design.testCommand}\n${problems[0]}\n${fix}`);
}

/** The number of tests that the solution passes. The grader counts nothing yet, so the parent must fail outright. */
async function measure(bench: Bench, folder: string, signal: AbortSignal): Promise<number | Drop> {
  const after = await attempt(bench, folder, true, signal);
  if (!after.passed)
    return { reason: after.summary?.exitCode === 0 ? "unverifiable" : "fails-after", detail: after.ending };
  if ((await attempt(bench, folder, false, signal)).passed) {
    return { reason: "passes-before", detail: "Its tests pass without its change to the source." };
  }
  if ((await attempt(bench, folder, false, signal)).passed) {
    return { reason: "flaky", detail: "Without its change, the tests failed once and passed once." };
  }
  return after.summary?.passed ?? 0;
}

/** The passes that remain with the test files emptied. A right solution need not bring the commit's own doctests. */
async function passesInSource(bench: Bench, draft: Draft, signal: AbortSignal): Promise<number> {
  const files = draft.files("-", null);
  const holdsTests = ({ path, bytes }: FileEntry): boolean =>
    path.startsWith("solution/files/") && TEST_IN_SOURCE.test(Buffer.from(bytes).toString());
  if (!files.some(holdsTests)) return 0;
  const isTest = matcherOf(bench.design.tests);
  const emptied = files.map((file) =>
    file.kind === "file" && file.path.startsWith(HIDDEN) && isTest(file.path.slice(HIDDEN.length))
      ? { ...file, bytes: new Uint8Array() }
      : file,
  );
  const { summary } = await inFolder(bench, emptied, (folder) => attempt(bench, folder, true, signal));
  return summary?.passed ?? 0;
}

/** Writes the commit's task into `out` if its tests fail twice before and pass twice after. */
export async function proveCommit(bench: Bench, change: Change, signal: AbortSignal): Promise<{ task: string } | Drop> {
  const { screen, writer } = bench;
  const draft = await draftTask(screen.repository, change, bench.design);
  const failed = await setupProblem(bench, draft);
  if (failed) return failed;
  try {
    const measured = await inFolder(bench, draft.files("-", null), (folder) => measure(bench, folder, signal));
    if (typeof measured !== "number") return measured;
    const expected = Math.max(0, measured - (await passesInSource(bench, draft, signal)));
    const request = writer
      ? await describeCommit(change, screen, writer.model, signal)
      : withoutTrailers(change.commit.message);
    if (typeof request !== "string") return request;
    return await inFolder(bench, draft.files(request, expected, writer?.name), async (folder) => {
      const again = await attempt(bench, folder, true, signal);
      if (!again.passed) return { reason: "flaky", detail: `The tests passed once, and then not. ${again.ending}` };
      renameSync(folder, join(bench.out, draft.name));
      return { task: draft.name };
    });
  } catch (error) {
    // Such as two names that differ only in case, or one that is too long.
    if (!/^(EEXIST|ENAMETOOLONG|EILSEQ)\b/.test(messageOf(error))) throw error;
    return { reason: "unusable-files", detail: `This file system cannot hold its files. ${messageOf(error)}` };
  }
}
