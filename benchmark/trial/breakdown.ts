import { type Condition, FileError, type Sandbox } from "../../harness/sandboxes/sandbox.js";
import { InfrastructureError } from "../../lib/errors.js";

/**
 * A sandbox or a grader failed, and nothing points to a cause outside the sandbox. It fails the trial if the task can be
 * graded without the agent's work, and otherwise leaves it ungraded like any other InfrastructureError.
 */
export class Breakdown extends InfrastructureError {
  readonly condition: Exclude<Condition, "outage">;

  constructor(cause: Error, condition: Breakdown["condition"]) {
    super(cause instanceof InfrastructureError ? cause.fault : "sandbox", cause.message, { cause });
    this.condition = condition;
  }

  /** Why the trial fails, once the agent's work is known to be the cause. */
  get reason(): string {
    if (this.condition === "filled") return "The agent's work filled the sandbox's disk.";
    return `The agent's work broke ${this.condition === "damaged" ? "the sandbox" : "the grader"}. ${this.message}`;
  }
}

/**
 * Runs `work`, and turns a failure that the agent may have caused into a Breakdown. If the sandbox still works, only a
 * failure during grading can be the agent's doing.
 */
export async function diagnosing<Value>(
  sandbox: Sandbox,
  phase: "working" | "grading",
  work: () => Promise<Value>,
): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    const isOfSandbox =
      error instanceof FileError ||
      (error instanceof InfrastructureError && (error.fault === "sandbox" || error.fault === "grader"));
    if (!isOfSandbox) throw error;
    const condition = await sandbox.diagnose();
    if (condition === "outage" || (condition === "working" && phase === "working")) throw error;
    // Free the disk space now, since nothing else can run until then.
    if (condition === "filled") await sandbox.close();
    throw new Breakdown(error, condition);
  }
}
