import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { FileError, type Sandbox } from "../../harness/sandboxes/sandbox.js";
import { type FileEntry, writeTree } from "../../lib/files/tree.js";
import { LIMITS } from "../../lib/input/limits.js";
import { grade } from "../grading/grade.js";
import { digestsAtStart } from "../grading/protected-files.js";
import { loadTask } from "../task.js";
import type { SandboxProvider } from "../trial/sandbox-provider.js";
import { rootOf } from "../trial/setup-workspace.js";
import { type GraderSummary, RESULTS_FILE, readSummary } from "./scripts.js";

/** One grading of a draft task. */
export interface Attempt {
  isRewarded: boolean;
  summary: GraderSummary | null;
  /** The names of the tests. Both are empty if the runner names none. */
  passed: Set<string>;
  failed: Set<string>;
  /** How the grader's output ends. */
  outputTail: string;
}

/** Writes the files to a new folder inside `scratch`, and removes what is left of it afterwards. */
export async function inFolder<Value>(
  scratch: string,
  files: FileEntry[],
  work: (folder: string) => Promise<Value>,
): Promise<Value> {
  const parent = mkdtempSync(join(scratch, "draft-"));
  try {
    await writeTree(join(parent, "task"), files);
    return await work(join(parent, "task"));
  } finally {
    rmSync(parent, { recursive: true, force: true });
  }
}

async function readResults(sandbox: Sandbox): Promise<Pick<Attempt, "passed" | "failed">> {
  const path = `${sandbox.paths.VERIFIER_DIR}/${RESULTS_FILE}`;
  const bytes = await sandbox.readFile(path, LIMITS.rewardBytes).catch((error: unknown) => {
    // A grader that timed out wrote none.
    if (error instanceof FileError) return new Uint8Array();
    throw error;
  });
  const lines = Buffer.from(bytes).toString("latin1").split("\n");
  const namesAfter = (prefix: string): Set<string> =>
    new Set(lines.filter((line) => line.startsWith(prefix)).map((line) => line.slice(prefix.length)));
  return { passed: namesAfter("passed\t"), failed: namesAfter("failed\t") };
}

/** Grades the folder just as a run would, in a new sandbox. */
export async function attempt(
  sandboxProvider: SandboxProvider,
  folder: string,
  state: "solved" | "untouched",
  signal: AbortSignal,
): Promise<Attempt> {
  const task = loadTask(folder);
  if ("reason" in task) throw new Error(`A generated task cannot run, because ${task.reason}.`);
  return sandboxProvider.use(task, async (sandbox) => {
    const before = await digestsAtStart(task, sandbox);
    if (state === "solved") {
      await rootOf(task, sandbox).upload(task.files.solution(), sandbox.paths.SOLUTION_DIR);
      await sandbox.exec('"$SOLUTION_DIR/solve.sh"', { signal });
    }
    const { reward, violation, graderOutput } = await grade(task, sandbox, before, signal);
    const outputTail = graderOutput.trim().slice(-600).toWellFormed();
    const timeoutNote = `The tests did not end within ${task.verifier.timeoutSeconds} s (--timeout).`;
    return {
      isRewarded: reward >= 1,
      summary: readSummary(graderOutput),
      ...(await readResults(sandbox)),
      outputTail: violation ?? (outputTail || timeoutNote),
    };
  });
}
