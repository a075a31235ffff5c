import { plural } from "../analysis/wording.js";
import { chooseSandbox, type SandboxChoice } from "../benchmark/choose-sandbox.js";
import { demandTasks, isBundled, loadTasks, type TaskSet } from "../benchmark/load-tasks.js";
import { runnableIn } from "../benchmark/sandbox-supply.js";
import type { SkippedTask } from "../benchmark/task.js";
import type { Settings } from "./options.js";

function skipNotices(skipped: readonly SkippedTask[]): string[] {
  return [...new Set(skipped.map(({ reason }) => reason))].map((reason) => {
    const names = skipped.flatMap((one) => (one.reason === reason ? [one.task] : []));
    return `Skipped ${plural(names.length, "task")}, because ${reason}: ${names.join(", ")}.`;
  });
}

/** The tasks that can run, and where. `ownCode` says that no model or harness of anyone else's is involved. */
export async function placeTasks(
  settings: Settings,
  ownCode: boolean,
): Promise<TaskSet & { sandbox: SandboxChoice; notices: string[] }> {
  const loaded = loadTasks(settings.tasks, settings.allowEnv);
  demandTasks(loaded);
  const sandbox = await chooseSandbox(loaded.tasks, { ...settings, trusted: ownCode && loaded.tasks.every(isBundled) });
  const runnable = runnableIn(sandbox.kind, loaded);
  demandTasks(runnable);
  return { ...runnable, sandbox, notices: skipNotices(runnable.skipped) };
}
