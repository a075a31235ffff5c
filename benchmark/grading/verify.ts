import { type Spool, withSpool } from "../../harness/sandboxes/docker/spool.js";
import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import type { Task } from "../task.js";
import { diagnosing } from "../trial/breakdown.js";
import { usePolicy } from "../trial/network-policy.js";
import type { SandboxProvider } from "../trial/sandbox-provider.js";
import { type CollectedArtifact, collect, uploadArtifacts } from "./artifacts.js";
import { checkProtected, type Grade, type GradingObserver, grade } from "./grade.js";
import { NO_PROTECTED_FILES, type ProtectedFiles } from "./protected-files.js";

export interface Verification {
  sandboxProvider: SandboxProvider;
  protectedBefore: ProtectedFiles;
  /** No later step needs the agent's sandbox. */
  isLast: boolean;
  signal: AbortSignal;
  observer?: GradingObserver;
}

/** Checks the sandbox's health before returning a failing grade, since a broken sandbox is not the agent's failure. */
async function confirmed(given: Grade, sandbox: Sandbox): Promise<Grade> {
  if (given.reward < 1) await sandbox.checkHealth();
  return given;
}

/** Grades artifacts in a fresh sandbox of the verifier's own. */
export function gradeSeparately(
  task: Task,
  separate: NonNullable<Task["verifier"]["separate"]>,
  collected: readonly CollectedArtifact[],
  { sandboxProvider, signal, observer }: Pick<Verification, "sandboxProvider" | "signal" | "observer">,
): Promise<Grade> {
  const grading: Task = {
    ...task,
    ...separate.environment,
    protectedGlobs: [],
    files: { ...task.files, workspace: separate.workspace },
  };
  return sandboxProvider.use(grading, (fresh) =>
    diagnosing(fresh, "grading", async () => {
      await uploadArtifacts(collected, fresh.freshTerminal("0"), signal);
      await usePolicy(fresh, task.verifier.network);
      return confirmed(await grade(grading, fresh, NO_PROTECTED_FILES, signal, observer), fresh);
    }),
  );
}

async function collectAndGrade(task: Task, sandbox: Sandbox, verification: Verification, spool: Spool): Promise<Grade> {
  const { protectedBefore, isLast, signal, observer } = verification;
  const { separate } = task.verifier;
  const collectArtifacts = async (): Promise<CollectedArtifact[]> => {
    // As in Harbor, collect hooks belong to neither phase.
    if (task.verifier.collect) await usePolicy(sandbox, task.spec.egress);
    const collected = await collect(task.verifier, sandbox, isLast, spool, signal);
    await observer?.onCollected(task, sandbox, collected);
    return collected;
  };
  if (!separate) {
    return diagnosing(sandbox, "grading", async () => {
      await collectArtifacts();
      await usePolicy(sandbox, task.verifier.network);
      return confirmed(await grade(task, sandbox, protectedBefore, signal, observer), sandbox);
    });
  }
  const handedOver = await diagnosing(sandbox, "grading", async () => {
    const { restored, failed } = await checkProtected(
      task,
      sandbox.freshTerminal("0"),
      sandbox.workdir,
      protectedBefore,
    );
    if (failed) return confirmed(failed, sandbox);
    return { restored, collected: await collectArtifacts() };
  });
  if (!("collected" in handedOver)) return handedOver;
  const given = await gradeSeparately(task, separate, handedOver.collected, verification);
  return { ...given, restored: handedOver.restored };
}

/** Grades the agent's work in its own sandbox or, for a separate verifier, its artifacts in a fresh one. */
export function verify(task: Task, sandbox: Sandbox, verification: Verification): Promise<Grade> {
  return withSpool((spool) => collectAndGrade(task, sandbox, verification, spool));
}
