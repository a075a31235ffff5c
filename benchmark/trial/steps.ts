import { FileError, type Sandbox } from "../../harness/sandboxes/sandbox.js";
import { printed } from "../../harness/tools/commands.js";
import { InfrastructureError } from "../../lib/errors.js";
import { clip } from "../../lib/text/clip.js";
import { failure, type Grade, type GradingObserver } from "../grading/grade.js";
import { digestsAtStart, NO_PROTECTED_FILES } from "../grading/protected-files.js";
import { CLEAR, PROCESS_TAMPERING } from "../grading/tampering.js";
import { verify } from "../grading/verify.js";
import type { Step, Task } from "../task.js";
import { Breakdown, diagnosing } from "./breakdown.js";
import { healthProblem } from "./healthcheck.js";
import { usePolicy } from "./network-policy.js";
import type { SandboxProvider } from "./sandbox-provider.js";
import { placeFiles } from "./setup-workspace.js";

/** Does the work of one step, which it is handed as a task of its own. */
export type Act = (task: Task, sandbox: Sandbox) => Promise<void>;

export interface Attempt extends Grade {
  /** The steps that were reached. A task with no steps has none. */
  steps: { name: string; grade: Grade }[];
}

/** How the task fares without the agent's work, which tells the agent's failures from the task's and the machine's. */
export interface Reference {
  /** False if the task has no solution, so that its untouched workspace stands in. */
  isSolution(): boolean;
  /** Null if it cannot be graded. */
  attempt(): Promise<Attempt | null>;
}

const SETUP_SECONDS = 3600;

const setupFailure = (step: string): string => `The step "${step}" could not be set up.`;

/** Returns what went wrong, or null. */
export async function prepareStep(
  step: Step,
  task: Task,
  sandbox: Sandbox,
  signal: AbortSignal,
): Promise<string | null> {
  const files = step.files.workspace();
  const hasScript = files.some(({ path }) => path === "setup.sh");
  if (hasScript || step.healthcheck) await usePolicy(sandbox, task.spec.egress);
  try {
    await placeFiles(task, sandbox, files);
  } catch (error) {
    if (error instanceof FileError) return `Its files could not be copied: ${error.message}`;
    throw error;
  }
  if (hasScript) {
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
    restored: grades.flatMap(({ restored = [] }) => restored),
    disturbed: grades.flatMap(({ disturbed = [] }) => disturbed),
    graderOutput: steps.map(({ name, grade }) => `== ${name} ==\n${grade.graderOutput}`).join("\n"),
    testsPassed: total("testsPassed"),
    testsFailed: total("testsFailed"),
  };
}

async function clearTests(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
  const { exitCode, stderr } = await sandbox.freshTerminal("0").exec(CLEAR, { signal });
  if (exitCode !== 0) throw new InfrastructureError("grader", `Cannot remove the last step's tests: ${stderr}`);
}

/** Grades the work, and asks the reference whatever is needed to tell the agent's doing from the grader's. */
async function gradeWithReference(run: (isRepeat: boolean) => Promise<Grade>, reference: Reference): Promise<Grade> {
  const given = await run(false).catch(async (error: unknown) => {
    // A grader can fail once for a reason of its own. If the same work breaks it again, that work is the cause.
    if (error instanceof Breakdown && error.condition === "working" && (await reference.attempt())) return run(true);
    throw error;
  });
  if (!given.disturbed?.length || given.reward <= 0) return given;
  const referenceAttempt = await reference.attempt();
  if (!referenceAttempt)
    throw new InfrastructureError("grader", "Files changed during grading, and the reference gets no grade.");
  const unexplained = given.disturbed.filter((path) => !referenceAttempt.disturbed?.includes(path));
  if (unexplained.length === 0) return given;
  return failure(`${PROCESS_TAMPERING} It changed ${clip(unexplained.join(", "), 400)}.`, given.graderOutput);
}

/** Whether a step cannot be set up after the solution's work either. */
async function failsForSolution(step: string, reference: Reference | undefined): Promise<boolean> {
  if (!reference?.isSolution()) return false;
  const solved = await reference.attempt();
  return (
    !solved || solved.steps.some(({ name, grade }) => name === step && grade.violation?.startsWith(setupFailure(step)))
  );
}

/**
 * Lets `act` work on each step of a task in one sandbox, and grades each. Trials and check-tasks both come this way, and
 * only trials have a `reference` and an `observer`.
 */
export async function attempt(
  task: Task,
  opened: Sandbox,
  sandboxProvider: SandboxProvider,
  signal: AbortSignal,
  act: Act,
  reference?: Reference,
  observer?: GradingObserver,
): Promise<Attempt> {
  let hasActed = false;
  const afterWork = <Value>(work: () => Promise<Value>): Promise<Value> =>
    hasActed ? diagnosing(opened, "grading", work) : work();
  const actAndGrade = async (part: Task, sandbox: Sandbox, isLast: boolean): Promise<Grade> => {
    const protectedBefore = await afterWork(() => digestsAtStart(part, sandbox));
    await usePolicy(sandbox, part.agentNetwork);
    await diagnosing(sandbox, "working", () => act(part, sandbox));
    hasActed = true;
    // Protected files are checked only once, since the grader's first run may have replaced them.
    const run = (isRepeat: boolean): Promise<Grade> =>
      isRepeat
        ? verify({ ...part, protectedGlobs: [] }, sandbox, {
            sandboxProvider,
            protectedBefore: NO_PROTECTED_FILES,
            isLast,
            signal,
            observer,
          })
        : verify(part, sandbox, { sandboxProvider, protectedBefore, isLast, signal, observer });
    return reference ? gradeWithReference(run, reference) : run(false);
  };
  if (!task.steps) return { ...(await actAndGrade(task, opened, true)), steps: [] };

  const reached: Attempt["steps"] = [];
  let watched = opened;
  for (const step of task.steps) {
    const { name, instruction, agentSeconds, agentNetwork, verifier, files, user } = step;
    const part: Task = {
      ...task,
      instruction,
      agentSeconds,
      agentNetwork,
      verifier,
      files,
      spec: { ...task.spec, user },
      steps: undefined,
    };
    // The sandbox tracks only its first user's background processes, so after a change of user assume that there are
    // some.
    if (user !== task.spec.user) watched = { ...opened, hasBackground: async () => true };
    const sandbox = user === task.spec.user ? watched : { ...watched, ...opened.freshTerminal(user) };
    const problem = await afterWork(() => prepareStep(step, part, sandbox, signal));
    if (problem) {
      const message = `${setupFailure(name)} ${problem}`;
      if (reached.length === 0 || (await failsForSolution(name, reference))) {
        throw new InfrastructureError("sandbox", message);
      }
      await afterWork(() => sandbox.checkHealth());
      // A later step's set-up depends on the agent's work, so this is a failure. Leaving it ungraded would hide the
      // worst trials.
      reached.push({ name, grade: failure(message) });
      break;
    }
    const isLast = step === task.steps.at(-1);
    const grade = await actAndGrade(part, sandbox, isLast);
    reached.push({ name, grade });
    if (grade.violation) return { ...combine(reached, task.rewardStrategy), reward: 0, rewards: {} };
    const meetsMinimum = Object.entries(step.minRewards).every(
      ([key, least]) => (grade.rewards[key] ?? -Infinity) >= least,
    );
    if (isLast || !meetsMinimum) break;
    if (!verifier.separate) await afterWork(() => clearTests(sandbox, signal));
  }
  return combine(reached, task.rewardStrategy);
}
