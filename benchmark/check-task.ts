import type { Sandbox } from "../harness/sandboxes/sandbox.js";
import { printed } from "../harness/tools/commands.js";
import { messageOf } from "../lib/errors.js";
import type { Step, Task } from "./task.js";
import type { SandboxProvider } from "./trial/sandbox-provider.js";
import { rootOf } from "./trial/setup-workspace.js";
import { type Attempt, attempt } from "./trial/steps.js";

export interface TaskCheck {
  task: string;
  ok: boolean;
  problem: string | null;
}

const SOLUTION_SECONDS = 3600;

const tailOf = (output: string): string => output.trim().slice(-400).toWellFormed();

/**
 * Runs the task's solution. Returns a note if solve.sh failed, which can explain a low reward but is not itself a
 * fault.
 */
export async function applySolution(
  task: Task,
  sandbox: Sandbox,
  isStep: boolean,
  signal: AbortSignal,
): Promise<string> {
  const root = rootOf(task, sandbox);
  // Remove any solution that an earlier step left.
  if (isStep) await root.exec('rm -rf "$SOLUTION_DIR"', { signal });
  await root.upload(task.files.solution(), sandbox.paths.SOLUTION_DIR);
  const timeoutMs = (task.agentSeconds ?? SOLUTION_SECONDS) * 1000;
  const solved = await sandbox.exec('"$SOLUTION_DIR/solve.sh"', { env: task.solutionEnv(), timeoutMs, signal });
  if (solved.exitCode === 0) return "";
  return ` solve.sh ${solved.timedOut ? "timed out" : `exited with ${solved.exitCode}`}: ${tailOf(printed(solved))}`;
}

/** The task, or its first step, that has no solution. */
export function unsolvedPart(task: Task): Task | Step | undefined {
  return (task.steps ?? [task]).find(({ files }) => !files.solution().some(({ path }) => path === "solve.sh"));
}

async function problemOf(task: Task, sandboxProvider: SandboxProvider, signal: AbortSignal): Promise<string | null> {
  const unsolved = unsolvedPart(task);
  if (unsolved) return `It has no ${task.steps ? `steps/${unsolved.name}/` : ""}solution/solve.sh.`;
  let solveErrors = "";
  const run = (what: string, solve: boolean): Promise<Attempt> =>
    sandboxProvider.use(task, (opened) =>
      attempt(task, opened, sandboxProvider, signal, async (step, sandbox) => {
        if (solve) solveErrors += await applySolution(step, sandbox, task.steps !== undefined, signal);
      }).catch((error: unknown) => {
        throw new Error(`${what} cannot be graded.${solve ? solveErrors : ""} ${messageOf(error)}`);
      }),
    );
  const solved = await run("The solution", true);
  if (solved.reward < 1) {
    const step = solved.steps.find(({ grade }) => grade.reward < 1);
    const tail = tailOf((step?.grade ?? solved).graderOutput);
    const why = solved.violation ?? (tail ? `The grader's output ends: ${tail}` : "The grader printed nothing.");
    return `The solution fails${step ? ` at the step "${step.name}"` : ""}, with reward ${solved.reward}.${solveErrors} ${why}`;
  }
  if (solved.steps.length < (task.steps?.length ?? 0)) {
    return `The solution misses the min_reward of the step "${solved.steps.at(-1)?.name}", so later steps never run.`;
  }
  const untouched = await run("Doing nothing", false);
  return untouched.reward >= 1 ? `Doing nothing passes, with reward ${untouched.reward}.` : null;
}

/** A task can tell agents apart only if its solution passes and doing nothing fails. */
export async function checkTask(task: Task, sandboxProvider: SandboxProvider, signal: AbortSignal): Promise<TaskCheck> {
  const problem = await problemOf(task, sandboxProvider, signal).catch(messageOf);
  signal.throwIfAborted();
  return { task: task.name, ok: problem === null, problem };
}
