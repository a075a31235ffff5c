import type { Sandbox } from "../harness/sandboxes/sandbox.js";
import { collect, deliver } from "./artifacts.js";
import { type Grade, grade, protectionFailure } from "./grade.js";
import type { SandboxSupply } from "./sandbox-supply.js";
import type { Task } from "./task.js";

export interface Verification {
  supply: SandboxSupply;
  protectedBefore: ReadonlyMap<string, string>;
  /** No later step needs the agent's sandbox. */
  isLast: boolean;
  signal: AbortSignal;
}

/** A failure is the agent's only if the sandbox was sound. */
async function confirmed(given: Grade, sandbox: Sandbox): Promise<Grade> {
  if (given.reward < 1) await sandbox.checkHealth();
  return given;
}

/** Grades the agent's work in its own sandbox or, for a separate verifier, its artifacts in a fresh one. */
export async function verify(task: Task, sandbox: Sandbox, verification: Verification): Promise<Grade> {
  const { supply, protectedBefore, isLast, signal } = verification;
  const { separate } = task.verifier;
  if (!separate) {
    await collect(task.verifier, sandbox, isLast, signal);
    return confirmed(await grade(task, sandbox, protectedBefore, signal), sandbox);
  }
  const failed = await protectionFailure(task, sandbox.freshTerminal("0"), sandbox.workdir, protectedBefore);
  if (failed) return confirmed(failed, sandbox);
  const parcels = await collect(task.verifier, sandbox, isLast, signal);
  const grading: Task = {
    ...task,
    ...separate.environment,
    protectedGlobs: [],
    files: { ...task.files, workspace: separate.workspace },
  };
  return supply.use(grading, async (fresh) => {
    await deliver(parcels, fresh.freshTerminal("0"), signal);
    return confirmed(await grade(grading, fresh, new Map(), signal), fresh);
  });
}
