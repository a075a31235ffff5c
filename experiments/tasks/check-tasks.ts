import { checkTask, type TaskCheck } from "../../benchmark/check-task.js";
import type { SkippedTask } from "../../benchmark/task.js";
import type { SandboxKind } from "../../harness/sandboxes/registry.js";
import { InputError } from "../../lib/errors.js";
import { type RunOptions, settingsOf } from "../options.js";
import { warn } from "../run/plan.js";
import { sandboxProviderFor } from "../run/run.js";
import { defaultConcurrency, eachConcurrently } from "../run/scheduler.js";
import { placeTasks } from "./place-tasks.js";

export interface TaskChecks {
  tasks: TaskCheck[];
  skipped: SkippedTask[];
  sandbox: SandboxKind;
}

/**
 * Checks that each task's solution passes and that doing nothing fails, `repeats` times each. It calls no model and
 * stores nothing.
 */
export async function checkTasks(options: RunOptions = {}): Promise<TaskChecks> {
  const settings = settingsOf(options);
  const { repeats } = settings;
  if (repeats === "auto") throw new InputError('To check tasks, repeats must be a number, not "auto".');
  const { tasks, skipped, sandbox, notices } = await placeTasks(settings, true, options);
  options.onEvent?.({ kind: "sandbox", sandbox: sandbox.kind, why: sandbox.why });
  for (const notice of notices) warn(options, notice);
  const sandboxProvider = await sandboxProviderFor(
    { tasks, sandbox, settings },
    options,
    options.signal ?? new AbortController().signal,
  );
  const checks: TaskCheck[] = [];
  const unchecked = new Set(tasks);
  const total = tasks.length;
  options.onEvent?.({ kind: "start", run: null, total, done: 0 });
  try {
    await eachConcurrently(
      tasks,
      settings.concurrency ?? defaultConcurrency(true),
      options.signal,
      async (task, signal) => {
        const check = await checkTask(task, sandboxProvider, signal, repeats);
        checks.push(check);
        unchecked.delete(task);
        if (settings.removeImages) await sandboxProvider.removeImages([...unchecked]);
        options.onEvent?.({ kind: "result", task: task.name, passed: check.ok, done: checks.length, total });
      },
    );
  } finally {
    options.onEvent?.({ kind: "end" });
    await sandboxProvider.close();
  }
  return { tasks: checks.sort((a, b) => (a.task < b.task ? -1 : 1)), skipped, sandbox: sandbox.kind };
}
