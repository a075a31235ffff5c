import type { Sandbox } from "../harness/sandboxes/sandbox.js";
import { printed } from "../harness/tools/commands.js";
import { InfrastructureError, messageOf } from "../lib/errors.js";
import type { Step, Task } from "./task.js";
import type { SandboxProvider } from "./trial/sandbox-provider.js";
import { rootOf } from "./trial/setup-workspace.js";
import { type Act, type Attempt, attempt } from "./trial/steps.js";

export interface TaskCheck {
  task: string;
  ok: boolean;
  problem: string | null;
  /** Present if repeated gradings of the same work gave different rewards. */
  flaky?: true;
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

/** What one fresh sandbox gave: an attempt or, if the grader wrote no reward, the reason. */
type Grading = { attempt: Attempt; solveErrors: string } | { attempt: null; problem: string };

function gradeOnce(
  task: Task,
  solve: boolean,
  sandboxProvider: SandboxProvider,
  signal: AbortSignal,
): Promise<Grading> {
  let solveErrors = "";
  const act: Act = async (step, sandbox) => {
    if (solve) solveErrors += await applySolution(step, sandbox, task.steps !== undefined, signal);
  };
  return sandboxProvider.use(task, async (opened) => {
    try {
      return { attempt: await attempt(task, opened, sandboxProvider, signal, act), solveErrors };
    } catch (error) {
      const problem = `${solve ? "The solution" : "Doing nothing"} cannot be graded.${solveErrors} ${messageOf(error)}`;
      // A broken sandbox says nothing about whether the grader agrees with itself.
      if (error instanceof InfrastructureError && error.fault === "grader") return { attempt: null, problem };
      throw new Error(problem);
    }
  });
}

function solutionProblem(task: Task, solved: Attempt, solveErrors: string): string | null {
  if (solved.reward < 1) {
    const step = solved.steps.find(({ grade }) => grade.reward < 1);
    const tail = tailOf((step?.grade ?? solved).graderOutput);
    const why = solved.violation ?? (tail ? `The grader's output ends: ${tail}` : "The grader printed nothing.");
    return `The solution fails${step ? ` at the step "${step.name}"` : ""}, with reward ${solved.reward}.${solveErrors} ${why}`;
  }
  if (solved.steps.length < (task.steps?.length ?? 0)) {
    return `The solution misses the min_reward of the step "${solved.steps.at(-1)?.name}", so later steps never run.`;
  }
  return null;
}

function problemIn(task: Task, solve: boolean, grading: Grading): string | null {
  if (!grading.attempt) return grading.problem;
  if (solve) return solutionProblem(task, grading.attempt, grading.solveErrors);
  return grading.attempt.reward >= 1 ? `Doing nothing passes, with reward ${grading.attempt.reward}.` : null;
}

async function findProblem(
  task: Task,
  sandboxProvider: SandboxProvider,
  signal: AbortSignal,
  repeats: number,
): Promise<Pick<TaskCheck, "problem" | "flaky">> {
  const unsolved = unsolvedPart(task);
  if (unsolved) return { problem: `It has no ${task.steps ? `steps/${unsolved.name}/` : ""}solution/solve.sh.` };
  for (const solve of [true, false]) {
    const gradings: Grading[] = [];
    while (gradings.length < repeats) gradings.push(await gradeOnce(task, solve, sandboxProvider, signal));
    const problem = gradings.map((grading) => problemIn(task, solve, grading)).find(Boolean);
    const rewards = gradings.map((grading) => grading.attempt?.reward ?? "none");
    if (new Set(rewards).size > 1) {
      const disagreement = `It is flaky: ${solve ? "the solution" : "doing nothing"} got the rewards ${rewards.join(", ")}.`;
      return { problem: problem ? `${disagreement} In one run: ${problem}` : disagreement, flaky: true };
    }
    if (problem) return { problem };
  }
  return { problem: null };
}

/** A task can tell agents apart only if its solution passes and doing nothing fails, with the same reward each time. */
export async function checkTask(
  task: Task,
  sandboxProvider: SandboxProvider,
  signal: AbortSignal,
  repeats = 1,
): Promise<TaskCheck> {
  const found = await findProblem(task, sandboxProvider, signal, repeats).catch((error: unknown) => ({
    problem: messageOf(error),
  }));
  signal.throwIfAborted();
  return { task: task.name, ok: found.problem === null, ...found };
}
