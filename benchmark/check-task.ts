import { messageOf } from "../harness/errors.js";
import type { Sandbox } from "../harness/sandboxes/sandbox.js";
import { printed } from "../harness/tools/commands.js";
import { rootOf } from "./furnish.js";
import { type Grade, grade } from "./grade.js";
import { digestsAtStart } from "./protected-files.js";
import type { SandboxSupply } from "./sandbox-supply.js";
import type { Task } from "./task.js";

export interface TaskCheck {
  task: string;
  ok: boolean;
  problem: string | null;
}

const SOLUTION_SECONDS = 3600;

const tailOf = (output: string): string => output.trim().slice(-400).toWellFormed();

/** Returns what went wrong on the way, which explains a low reward but is no fault by itself. */
async function applySolution(task: Task, sandbox: Sandbox, signal: AbortSignal): Promise<string> {
  await rootOf(task, sandbox).upload(task.files.solution(), sandbox.paths.SOLUTION_DIR);
  const timeoutMs = (task.agentSeconds ?? SOLUTION_SECONDS) * 1000;
  const solved = await sandbox.exec('"$SOLUTION_DIR/solve.sh"', { env: task.solutionEnv(), timeoutMs, signal });
  if (solved.exitCode === 0) return "";
  return ` solve.sh ${solved.timedOut ? "timed out" : `exited with ${solved.exitCode}`}: ${tailOf(printed(solved))}`;
}

async function problemOf(task: Task, supply: SandboxSupply, signal: AbortSignal): Promise<string | null> {
  if (!task.files.solution().some(({ path }) => path === "solve.sh")) return "It has no solution/solve.sh.";
  const attempt = (what: string, act: (sandbox: Sandbox) => Promise<string>): Promise<Grade & { trouble: string }> =>
    supply.use(task, async (sandbox) => {
      const before = await digestsAtStart(task, sandbox);
      const trouble = await act(sandbox);
      const graded = await grade(task, sandbox, before, signal).catch((error: unknown) => {
        throw new Error(`${what} cannot be graded.${trouble} ${messageOf(error)}`);
      });
      return { ...graded, trouble };
    });
  const solved = await attempt("The solution", (sandbox) => applySolution(task, sandbox, signal));
  if (solved.reward < 1) {
    const tail = tailOf(solved.graderOutput);
    const why = solved.violation ?? (tail ? `The grader's output ends: ${tail}` : "The grader printed nothing.");
    return `The solution fails, with reward ${solved.reward}.${solved.trouble} ${why}`;
  }
  const untouched = await attempt("Doing nothing", async () => "");
  return untouched.reward >= 1 ? `Doing nothing passes, with reward ${untouched.reward}.` : null;
}

/** A task can tell agents apart only if its solution passes and doing nothing fails. */
export async function checkTask(task: Task, supply: SandboxSupply, signal: AbortSignal): Promise<TaskCheck> {
  const problem = await problemOf(task, supply, signal).catch(messageOf);
  signal.throwIfAborted();
  return { task: task.name, ok: problem === null, problem };
}
