import { isBundled, requireTasks, type TaskSet } from "../../benchmark/load/load-tasks.js";
import { withToolchains } from "../../benchmark/load/polyglot/toolchains.js";
import { SET_ELSEWHERE } from "../../benchmark/load/task-file.js";
import type { SkippedTask } from "../../benchmark/task.js";
import { chooseSandbox, type SandboxChoice } from "../../benchmark/trial/choose-sandbox.js";
import { withEnforceablePolicies } from "../../benchmark/trial/network-policy.js";
import { openSandboxProvider, type ProviderOptions, runnableIn } from "../../benchmark/trial/sandbox-provider.js";
import { InputError } from "../../lib/errors.js";
import { listed, plural } from "../../lib/text/wording.js";
import type { Settings } from "../options.js";
import { findTasks, type TaskSearch } from "./find-tasks.js";

function skipNotices(skipped: readonly SkippedTask[]): string[] {
  return [...new Set(skipped.map(({ reason }) => reason))].map((reason) => {
    const names = skipped.filter((one) => one.reason === reason).map((one) => one.task);
    return `Skipped ${plural(names.length, "task")}, because ${reason}: ${names.join(", ")}.`;
  });
}

export const ON_WORKERS = { kind: "workers", why: "each chooses its own" } as const;

/** For a queue. Which tasks can run is for each worker to say. */
export async function queueTasks(
  settings: Settings,
  search: TaskSearch,
): Promise<TaskSet & { sandbox: typeof ON_WORKERS; notices: string[] }> {
  if (settings.removeImages)
    throw new InputError("--remove-images cannot be used with --queue, since workers keep their images.");
  const loaded = await findTasks({ ...settings, allowEnv: [...settings.allowEnv, SET_ELSEWHERE] }, search);
  requireTasks(loaded);
  const ignored = (["sandbox", "image", "network", "concurrency"] as const).filter(
    (key) => settings[key] !== undefined,
  );
  const message = `With --queue, each worker has its own ${listed(ignored.map((key) => `--${key}`))}. What is set here is ignored.`;
  if (ignored.length > 0) search.onEvent?.({ kind: "warning", message });
  return { ...loaded, sandbox: ON_WORKERS, notices: skipNotices(loaded.skipped) };
}

/** The tasks that can run, and where. `ownCode` says that no model or harness of anyone else's is involved. */
export async function placeTasks(
  settings: Settings,
  ownCode: boolean,
  search: TaskSearch = {},
): Promise<TaskSet & { sandbox: SandboxChoice; notices: string[] }> {
  const loaded = await findTasks(settings, search);
  requireTasks(loaded);
  const sandbox = await chooseSandbox(loaded.tasks, { ...settings, trusted: ownCode && loaded.tasks.every(isBundled) });
  const options: ProviderOptions = {
    image: settings.image,
    network: settings.network,
    hidden: [settings.store],
    signal: search.signal ?? new AbortController().signal,
    onProgress: (line) => search.onEvent?.({ kind: "image", line }),
    onWarning: (message) => search.onEvent?.({ kind: "warning", message }),
  };
  const enforceable = await withEnforceablePolicies(
    sandbox.kind,
    runnableIn(sandbox.kind, loaded, sandbox.gpus),
    options,
  );
  const runnable = await withToolchains(enforceable, (task) => openSandboxProvider(sandbox, [task], options));
  requireTasks(runnable);
  return { ...runnable, sandbox, notices: skipNotices(runnable.skipped) };
}
