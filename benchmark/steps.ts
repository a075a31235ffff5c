import { InfrastructureError } from "../harness/errors.js";
import { FileError, type Sandbox } from "../harness/sandboxes/sandbox.js";
import { printed } from "../harness/tools/commands.js";
import { placeFiles } from "./furnish.js";
import { failure, type Grade } from "./grade.js";
import { healthProblem } from "./healthcheck.js";
import { digestsAtStart } from "./protected-files.js";
import type { SandboxSupply } from "./sandbox-supply.js";
import { CLEAR } from "./tampering.js";
import type { Step, Task } from "./task.js";
import { verify } from "./verify.js";

/** Does the work of one step, which it is handed as a task of its own. */
export type Act = (task: Task, sandbox: Sandbox) => Promise<void>;

export interface Attempt extends Grade {
  /** The steps that were reached. A task with no steps has none. */
  steps: { name: string; grade: Grade }[];
}

const SETUP_SECONDS = 3600;

/** Returns what went wrong, or null. */
async function prepare(step: Step, task: Task, sandbox: Sandbox, signal: AbortSignal): Promise<string | null> {
  const files = step.files.workspace();
  try {
    await placeFiles(task, sandbox, files);
  } catch (error) {
    if (error instanceof FileError) return `Its files could not be copied: ${error.message}`;
    throw error;
  }
  if (files.some(({ path }) => path === "setup.sh")) {
    const ran = await sandbox.exec('bash "$PWD/setup.sh"', { timeoutMs: SETUP_SECONDS * 1000, signal });
    const how = ran.timedOut ? "timed out" : `exited with ${ran.exitCode}`;
    if (ran.exitCode !== 0) return `setup.sh ${how}: ${printed(ran).trim().slice(-400).toWellFormed()}`;
  }
  return step.healthcheck ? healthProblem(step.healthcheck, sandbox, signal) : null;
}

function combine(steps: Attempt["steps"], strategy: Task["rewardStrategy"]): Attempt {
  const grades = steps.map(({ grade }) => grade);
  const counted = strategy === "final" ? grades.slice(-1) : grades;
  const mean = (read: (grade: Grade) => number): number =>
    counted.reduce((sum, one) => sum + read(one), 0) / counted.length;
  const total = (key: "testsPassed" | "testsFailed"): number | null =>
    counted.some((one) => one[key] === null) ? null : counted.reduce((sum, one) => sum + (one[key] ?? 0), 0);
  const names = new Set(counted.flatMap(({ rewards }) => Object.keys(rewards)));
  return {
    steps,
    reward: mean(({ reward }) => reward),
    rewards: Object.fromEntries([
      ...[...names].map((name) => [name, mean(({ rewards }) => rewards[name] ?? 0)]),
      ...steps.flatMap(({ name, grade }) =>
        Object.entries({ ...grade.rewards, reward: grade.reward }).map(([key, value]) => [`${name}/${key}`, value]),
      ),
    ]),
    violation: grades.at(-1)?.violation ?? null,
    graderOutput: steps.map(({ name, grade }) => `== ${name} ==\n${grade.graderOutput}`).join("\n"),
    testsPassed: total("testsPassed"),
    testsFailed: total("testsFailed"),
  };
}

async function clearTests(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
  const { exitCode, stderr } = await sandbox.freshTerminal("0").exec(CLEAR, { signal });
  if (exitCode !== 0) throw new InfrastructureError("grader", `Cannot remove the last step's tests: ${stderr}`);
}

/** Lets `act` work on each step of a task in one sandbox, and grades each. Trials and check-tasks both come this way. */
export async function attempt(
  task: Task,
  opened: Sandbox,
  supply: SandboxSupply,
  signal: AbortSignal,
  act: Act,
): Promise<Attempt> {
  const actAndGrade = async (part: Task, sandbox: Sandbox, isLast: boolean): Promise<Grade> => {
    const protectedBefore = await digestsAtStart(part, sandbox);
    await act(part, sandbox);
    return verify(part, sandbox, { supply, protectedBefore, isLast, signal });
  };
  if (!task.steps) return { ...(await actAndGrade(task, opened, true)), steps: [] };

  const reached: Attempt["steps"] = [];
  let watched = opened;
  for (const step of task.steps) {
    const { name, instruction, agentSeconds, verifier, files, user } = step;
    const part: Task = {
      ...task,
      instruction,
      agentSeconds,
      verifier,
      files,
      spec: { ...task.spec, user },
      steps: undefined,
    };
    // The sandbox notices only what its first user leaves running.
    if (user !== task.spec.user) watched = { ...opened, hasBackground: async () => true };
    const sandbox = user === task.spec.user ? watched : { ...watched, ...opened.freshTerminal(user) };
    const problem = await prepare(step, part, sandbox, signal);
    if (problem) {
      const message = `The step "${name}" could not be set up. ${problem}`;
      if (reached.length === 0) throw new InfrastructureError("sandbox", message);
      // A later set-up builds on the agent's work. To leave it ungraded would hide the trials that did worst.
      reached.push({ name, grade: failure(message) });
      break;
    }
    const isLast = step === task.steps.at(-1);
    const grade = await actAndGrade(part, sandbox, isLast);
    reached.push({ name, grade });
    if (grade.violation) return { ...combine(reached, task.rewardStrategy), reward: 0, rewards: {} };
    const goesOn = Object.entries(step.minRewards).every(([key, least]) => (grade.rewards[key] ?? -Infinity) >= least);
    if (isLast || !goesOn) break;
    if (!verifier.separate) await clearTests(sandbox, signal);
  }
  return combine(reached, task.rewardStrategy);
}
