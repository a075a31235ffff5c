import { renameSync } from "node:fs";
import { join } from "node:path";
import type { Model } from "../../harness/models/model.js";
import { codeOf, InfrastructureError, InputError, messageOf } from "../../lib/errors.js";
import type { FileEntry } from "../../lib/files/tree.js";
import type { SandboxProvider } from "../trial/sandbox-provider.js";
import { type Attempt, attempt, inFolder } from "./attempt.js";
import { dependencyAdvice, type TaskDesign } from "./design.js";
import { type Attempts, expectationOf, failureAfter } from "./expectation.js";
import { type Change, type Commit, changeOf } from "./history.js";
import { matcherOf } from "./paths.js";
import { planRequest } from "./request.js";
import type { Drop, Screen } from "./screen.js";
import { ENDS_EARLY, type Expectation } from "./scripts.js";
import type { SetupRecipe } from "./setup-recipe.js";
import { type Draft, draftTask } from "./task-folder.js";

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

const NOT_FOUND = [126, 127];
const HIDDEN_TESTS = "tests/files/";
/** Python's doctests, Rust's unit tests and doctests, and Vitest's tests in source. */
const TEST_IN_SOURCE = /^\s*(>>> |#\[(\w+::)?test\b|\/\/[/!] ```)|import\.meta\.vitest/m;

function attemptSolved(context: ProofContext, files: FileEntry[], signal: AbortSignal): Promise<Attempt> {
  return inFolder(context.scratch, files, (folder) => attempt(context.sandboxProvider, folder, "solved", signal));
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
    const tried = failed ? null : await attemptSolved(context, draft.files("-", null), signal);
    if (tried?.summary && (tried.summary.exitCode === 0 || tried.summary.passed + tried.passed.size > 0)) return;
    problems.push(`At ${commit.id.slice(0, 8)}, with: ${draft.testCommand}\n${failed?.detail ?? tried?.outputTail}`);
    if (tried && (!tried.summary || NOT_FOUND.includes(tried.summary.exitCode))) break;
  }
  throw new InputError(`The tests cannot run in the sandbox. ${problems[0]}\n${dependencyAdvice(design)}`);
}

/** Runs the solution with the test files emptied. Null if no file that the commit changes holds tests. */
async function attemptInSource(context: ProofContext, draft: Draft, signal: AbortSignal): Promise<Attempt | null> {
  const files = draft.files("-", null);
  const holdsTests = ({ path, bytes }: FileEntry): boolean =>
    path.startsWith("solution/files/") && TEST_IN_SOURCE.test(Buffer.from(bytes).toString());
  if (!files.some(holdsTests)) return null;
  const isTest = matcherOf(context.design.tests);
  const emptied = files.map((file) =>
    file.kind === "file" && file.path.startsWith(HIDDEN_TESTS) && isTest(file.path.slice(HIDDEN_TESTS.length))
      ? { ...file, bytes: new Uint8Array() }
      : file,
  );
  return attemptSolved(context, emptied, signal);
}

/** Runs the tests once with the change and twice without it, and stops as soon as the commit is of no use. */
function measure(context: ProofContext, draft: Draft, signal: AbortSignal): Promise<Attempts | Drop> {
  return inFolder(context.scratch, draft.files("-", null), async (folder) => {
    const solved = await attempt(context.sandboxProvider, folder, "solved", signal);
    if (!solved.isRewarded && solved.passed.size === 0) return failureAfter(solved);
    const untouched = await attempt(context.sandboxProvider, folder, "untouched", signal);
    const early = expectationOf({ after: [solved], before: [untouched], inSource: null });
    if ("reason" in early) return early;
    const before = [untouched, await attempt(context.sandboxProvider, folder, "untouched", signal)];
    return { after: [solved], before, inSource: await attemptInSource(context, draft, signal) };
  });
}

/**
 * Has the finished task grade its own solution, and moves it into `out`. If some tests pass only now and then, they are
 * left out and it is tried once more.
 */
async function confirm(
  context: ProofContext,
  name: string,
  filesFor: (expected: Expectation) => FileEntry[],
  attempts: Attempts,
  signal: AbortSignal,
): Promise<{ task: string } | Drop> {
  const expected = expectationOf(attempts);
  if ("reason" in expected) return expected;
  const again = await inFolder(context.scratch, filesFor(expected), async (folder) => {
    const tried = await attempt(context.sandboxProvider, folder, "solved", signal);
    if (tried.isRewarded) renameSync(folder, join(context.out, name));
    return tried;
  });
  if (again.isRewarded) return { task: name };
  if (again.outputTail.endsWith(ENDS_EARLY)) return { reason: "unverifiable", detail: again.outputTail };
  if (attempts.after.length > 1 || "count" in expected || !again.summary) {
    return { reason: "flaky", detail: `The tests passed once, and then not. ${again.outputTail}` };
  }
  return confirm(context, name, filesFor, { ...attempts, after: [...attempts.after, again] }, signal);
}

/** Writes the commit's task into `out` if its tests fail twice before and pass twice after. */
export async function proveCommit(
  context: ProofContext,
  change: Change,
  signal: AbortSignal,
): Promise<{ task: string } | Drop> {
  const { screen, writer } = context;
  const draft = await draftTask(screen.repository, change, context.design);
  const writeRequest = planRequest(change, draft.readText(), screen, writer?.model);
  if ("reason" in writeRequest) return writeRequest;
  const failed = await setupProblem(context, draft);
  if (failed) return failed;
  try {
    const attempts = await measure(context, draft, signal);
    if ("reason" in attempts) return attempts;
    const request = await writeRequest(signal);
    if (typeof request !== "string") return request;
    const filesFor = (expected: Expectation): FileEntry[] => draft.files(request, expected, writer?.name);
    return await confirm(context, draft.name, filesFor, attempts, signal);
  } catch (error) {
    // Such as two names that differ only in case, or one that is too long.
    if (!["EEXIST", "ENAMETOOLONG", "EILSEQ"].includes(codeOf(error) ?? "")) throw error;
    return { reason: "unusable-files", detail: `This file system cannot hold its files. ${messageOf(error)}` };
  }
}
