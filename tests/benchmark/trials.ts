import { join } from "node:path";
import { onTestFinished } from "vitest";
import { checkTask } from "../../benchmark/check-task.js";
import { environmentsOf } from "../../benchmark/load/environment.js";
import { loadTask, type Task } from "../../benchmark/task.js";
import { chooseSandbox } from "../../benchmark/trial/choose-sandbox.js";
import { openSandboxProvider } from "../../benchmark/trial/sandbox-provider.js";
import { runTrial } from "../../benchmark/trial/trial.js";
import type { TrialSetup } from "../../benchmark/trial/work.js";
import { loadHarness } from "../../harness/config/load-harness.js";
import { textParts } from "../../harness/loop/messages.js";
import type { Limits } from "../../harness/loop/meter.js";
import type { Completion, Model } from "../../harness/models/model.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import type { SandboxKind } from "../../harness/sandboxes/registry.js";
import { type Files, tempFolder, writeTask } from "../support/files.js";
import { TEST_IMAGE } from "../support/services.js";

export const SOLVE = "echo 42 > answer.txt";

/** A task.toml with no network. `rest` goes on in its [environment] table. */
export const offline = (rest = ""): string => `[environment]\nnetwork_mode = "no-network"\n${rest}\n`;

export function loaded(folder: string, allowEnv: string[] = []): Task {
  const task = loadTask(folder, allowEnv);
  if ("reason" in task) throw new Error(task.reason);
  return task;
}

export function taskWith(files: Files = {}, allowEnv: string[] = []): Task {
  return loaded(writeTask(join(tempFolder(), "tâche one"), files), allowEnv);
}

/** A grader that gives 1 if the command succeeds. */
export function graderOf(command: string): Files {
  return { "tests/test.sh": `#!/bin/bash\n{ ${command}; } && r=1 || r=0\necho $r > "$VERIFIER_DIR/reward.txt"\n` };
}

/** A string is a terminal command, and null ends a step's work. */
type Move = string | null | { tool: string; input: object } | "overflow";

/** Makes one move a step, then says that it is done. */
export function scripted(moves: readonly Move[]): Model {
  let step = 0;
  return {
    async complete(): Promise<Completion> {
      const move = moves[step++];
      if (move === "overflow") return { kind: "overflow", detail: "too long", durationMs: 0 };
      const call = typeof move === "string" ? { tool: "terminal", input: { command: move } } : move;
      const toolCalls = call ? [{ id: `call-${step}`, name: call.tool, arguments: JSON.stringify(call.input) }] : [];
      const message = {
        role: "assistant" as const,
        content: textParts(call ? "" : "Fixed. All tests pass."),
        toolCalls,
      };
      return { kind: "reply", message, truncated: false, usage: null, costUsd: null, durationMs: 0 };
    },
  };
}

type Extras = Partial<Pick<TrialSetup, "model" | "intercept" | "signal" | "onEvidence">> & { limits?: Partial<Limits> };

export async function sandboxProviderOf(kind: SandboxKind, task: Task, network = "none") {
  const { signal } = new AbortController();
  const choice = await chooseSandbox([task], { sandbox: kind, trusted: false });
  const quiet = { onProgress: () => {}, onWarning: () => {} };
  return openSandboxProvider(choice, [task], { image: TEST_IMAGE, network, hidden: [], signal, ...quiet });
}

/** What check-tasks finds wrong with the task, or null. */
export async function problemOf(kind: SandboxKind, task: Task) {
  const sandboxProvider = await sandboxProviderOf(kind, task);
  return (await checkTask(task, sandboxProvider, new AbortController().signal).finally(sandboxProvider.close)).problem;
}

/** Removes the images that the test builds for the task. */
export function removingImages(task: Task): Task {
  const recipes = environmentsOf(task).flatMap((one) =>
    [one, ...(one.compose?.services ?? [])].map(({ image }) => image),
  );
  onTestFinished(async () => {
    const docker = await connectDocker();
    for (const recipe of recipes)
      if (recipe?.build)
        await docker
          .getImage(recipe.name)
          .remove()
          .catch(() => {});
  });
  return task;
}

/** One trial of baseline. `shown` holds what each tool call showed the model, and `checks` what the harness recorded. */
export async function trial(kind: SandboxKind, task: Task, moves: readonly Move[], extras: Extras = {}) {
  const { content } = await loadHarness("baseline");
  const { signal } = new AbortController();
  const sandboxProvider = await sandboxProviderOf(kind, task);
  const shown: string[] = [];
  const checks: string[] = [];
  try {
    const outcome = await runTrial({
      task,
      sandboxProvider,
      signal,
      contextWindow: null,
      model: scripted(moves),
      ...extras,
      harness: { ...content, limits: { ...content.limits, ...extras.limits } },
      onEvent(event) {
        if (event.kind === "tool_call") shown.push(event.result.text);
        if (event.kind === "check") checks.push(event.output);
      },
    });
    return { ...outcome, shown, checks };
  } finally {
    await sandboxProvider.close();
  }
}
