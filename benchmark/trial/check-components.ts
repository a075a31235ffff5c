import type { Harness } from "../../harness/config/harness.js";
import { startMcp } from "../../harness/mcp/session.js";
import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { InfrastructureError, InputError } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import type { Task } from "../task.js";
import { layerOf } from "./layers.js";
import { usePolicy } from "./network-policy.js";
import type { SandboxProvider } from "./sandbox-provider.js";
import { taskComponentsProblem, withTaskServers } from "./task-components.js";

/** Throws an InputError if the harness cannot take the task's MCP servers or skills, or a server does not start. */
export type ComponentCheck = (harness: Harness, task: Task, sandboxProvider: SandboxProvider) => Promise<void>;

const placeOf = (harness: Harness, task: Task): string => `${harness.name}, on the task ${task.name}`;

/** The part of the check that needs no image. */
export function requireTaskComponents(harness: Harness, task: Task): void {
  const problem = taskComponentsProblem(harness.content, task);
  if (problem) throw new InputError(`${placeOf(harness, task)}: ${problem}.`);
}

/** A harness's servers are tried once in each image, and a task's own once for that task. */
export function createComponentCheck(signal: AbortSignal): ComponentCheck {
  const passed = new Set<string>();
  return async (harness, task, sandboxProvider) => {
    requireTaskComponents(harness, task);
    const { content } = harness;
    // A step's setup.sh may be what starts the task's own server.
    const { mcp = {} } = task.steps ? content : withTaskServers(content, task);
    if (Object.keys(mcp).length === 0) return;
    const layer = layerOf(content);
    try {
      const key = hashJson([await sandboxProvider.imageOf(task, layer), mcp, task.mcp && task.hash, task.agentNetwork]);
      if (passed.has(key)) return;
      const tryServers = async (sandbox: Sandbox): Promise<void> => {
        await usePolicy(sandbox, task.agentNetwork);
        await (await startMcp(mcp, sandbox, signal)).close();
      };
      await sandboxProvider.use(task, tryServers, layer);
      passed.add(key);
    } catch (error) {
      if (!(error instanceof InfrastructureError)) throw error;
      // A sandbox that fails for a reason of its own is left to the trials, which report it and retry.
      if (error.fault === "agent") throw new InputError(`${placeOf(harness, task)}: ${error.message}`);
    }
  };
}
