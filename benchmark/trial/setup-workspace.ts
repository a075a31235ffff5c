import { FileError, type Sandbox, type Terminal } from "../../harness/sandboxes/sandbox.js";
import type { TreeFile } from "../../lib/files/tree.js";
import type { Task } from "../task.js";

/** Harbor mounts these three, open to every user, and tasks take them for granted. */
export const MAKE_LOGS = `mkdir -p -m 777 "$VERIFIER_DIR" "\${VERIFIER_DIR%/*}"/{agent,artifacts}`;

/** A root terminal for set-up before the agent starts. It opens a new shell only if the agent's user is not root. */
export function rootOf(task: Task, sandbox: Sandbox): Terminal {
  return sandbox.isRoot(task.spec.user) ? sandbox : sandbox.freshTerminal("0");
}

/** Puts into a new sandbox what the agent should find there. */
export async function setupWorkspace(task: Task, sandbox: Sandbox): Promise<void> {
  // Only tasks whose agent may use /logs get these folders, because making them costs a round trip to the sandbox.
  const isPlain = !(task.image || task.compose || task.steps || task.verifier.separate);
  if (!isPlain || task.instruction.includes("/logs")) await rootOf(task, sandbox).exec(MAKE_LOGS);
  await placeFiles(task, sandbox, task.files.workspace());
}

/** Copies files into the work directory, as the agent's own where it may write there. */
export async function placeFiles(task: Task, sandbox: Sandbox, files: readonly TreeFile[]): Promise<void> {
  if (files.length === 0) return;
  try {
    await sandbox.upload(files, sandbox.workdir);
  } catch (error) {
    if (!(error instanceof FileError) || sandbox.isRoot(task.spec.user)) throw error;
    // A work directory that the image filled may be owned by root on purpose. An empty one should have been given to
    // the agent's user, and an agent that cannot write there must not be graded.
    const root = rootOf(task, sandbox);
    if ((await root.exec("ls -A")).stdout === "") {
      throw new FileError(`The agent's user cannot write to the work directory. ${error.message}`);
    }
    await root.upload(files, sandbox.workdir);
  }
}
