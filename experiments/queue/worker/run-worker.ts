import { chooseSandbox } from "../../../benchmark/trial/choose-sandbox.js";
import type { SandboxKind } from "../../../harness/sandboxes/registry.js";
import { InputError } from "../../../lib/errors.js";
import { type Observers, type SettingsInput, settingsOf } from "../../options.js";
import { grantsOf } from "../model-settings.js";

/** What a worker did, which `worker --json` prints on leaving. */
export interface WorkerSummary {
  worker: string;
  version: string;
  sandbox: SandboxKind;
  concurrency: number;
  /** The sibling groups that it ran to their end, and the trials that it ended. */
  groups: number;
  trials: number;
}

type WorkerSettingKey =
  "queue" | "concurrency" | "sandbox" | "image" | "network" | "allowEnv" | "profiles" | "baseUrl" | "apiKeyEnv";

/** The options of `runWorker`. */
export interface WorkerOptions extends Pick<SettingsInput, WorkerSettingKey>, Observers {
  /** Each is VARIABLE=URL, and lets that key be sent to that address. */
  allowKey?: string[];
  onReady?(worker: WorkerSummary & { queue: string }): void;
  onTrial?(trial: { run: string; task: string; harness: string; model: string; passed: boolean | null }): void;
}

/** Runs trials for every coordinator on the queue, until `signal` aborts. */
export async function runWorker(options: WorkerOptions): Promise<WorkerSummary> {
  const settings = settingsOf(options);
  if (!settings.queue) throw new InputError("--queue is required, such as --queue redis://:PASSWORD@127.0.0.1:6379.");
  const grants = grantsOf(settings, options.allowKey ?? []);
  const link = await (await import("../connection.js")).openLink(settings.queue);
  try {
    const sandbox = await chooseSandbox([], { ...settings, trusted: false });
    const { serve } = await import("./worker.js");
    options.onEvent?.({ kind: "sandbox", sandbox: sandbox.kind, why: sandbox.why });
    return await serve(link, { settings, sandbox, grants }, options);
  } finally {
    link.close();
  }
}
