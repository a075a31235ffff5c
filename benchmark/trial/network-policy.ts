import { backendOf, prepareOpener } from "../../harness/sandboxes/backend.js";
import type { ImageOptions } from "../../harness/sandboxes/docker/images.js";
import type { NetworkPolicy } from "../../harness/sandboxes/egress/policy.js";
import { SANDBOXES, type SandboxKind } from "../../harness/sandboxes/registry.js";
import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { InfrastructureError } from "../../lib/errors.js";
import { environmentsOf } from "../load/environment.js";
import type { TaskSet } from "../load/load-tasks.js";
import type { Task } from "../task.js";
import { shippedImage } from "./choose-sandbox.js";

export const CANNOT_ENFORCE = "it needs a network allowlist or a network for one phase only";

const needsFilter = (task: Task): boolean => environmentsOf(task).some(({ spec }) => spec.egress);

/** Puts a phase's policy in force. A task whose network is all or nothing has none. */
export async function usePolicy(sandbox: Sandbox, policy: NetworkPolicy | undefined): Promise<void> {
  if (!policy) return;
  if (!sandbox.setNetworkPolicy) throw new InfrastructureError("sandbox", "This sandbox cannot limit its network.");
  await sandbox.setNetworkPolicy(policy);
}

/** Why the settings rule out a filter, or null. */
export function settingsProblem(kind: SandboxKind, network: string | undefined): string | null {
  if (!SANDBOXES[kind].isolates) return `the ${kind} sandbox cannot limit the network`;
  return network === "host" || network === "none" ? `--network ${network} rules that out` : null;
}

function skipping(set: TaskSet, tasks: readonly Task[], reason: string): TaskSet {
  return {
    tasks: set.tasks.filter((task) => !tasks.includes(task)),
    skipped: [...set.skipped, ...tasks.map(({ name }) => ({ task: name, reason }))],
  };
}

/** Without its network such a task would fail, and look like the agent's failure. A `--network` is the user's own choice. */
async function withAvailableNetwork(kind: SandboxKind, set: TaskSet, network?: string): Promise<TaskSet> {
  const online = set.tasks.filter(
    (task) => task.asksForNetwork && !needsFilter(task) && environmentsOf(task).some(({ spec }) => spec.network),
  );
  if (online.length === 0 || network !== undefined) return set;
  const { networkProblem } = await prepareOpener(kind, true);
  if (!networkProblem) return set;
  const cause = "reason" in networkProblem ? networkProblem.reason : "This Docker engine has no default network.";
  const reason = `it asks for the network, and there is none. ${cause} Name one with --network, or pass --network none to run without`;
  return skipping(set, online, reason);
}

/** Moves the tasks whose network policy cannot be met here to `skipped`. It really starts a filter to find out. */
export async function withEnforceablePolicies(
  kind: SandboxKind,
  given: TaskSet,
  options: ImageOptions & { image?: string },
): Promise<TaskSet> {
  const set = await withAvailableNetwork(kind, given, options.network);
  const filtered = set.tasks.filter(needsFilter);
  const [first] = filtered;
  if (!first) return set;
  const image = first.image ?? (options.image ? { name: options.image } : shippedImage(first));
  const problem =
    settingsProblem(kind, options.network) ?? (await (await backendOf(kind)).filterProblem?.(image, options));
  if (!problem) return set;
  return skipping(set, filtered, `${CANNOT_ENFORCE}, and ${problem.replace(/\.$/, "")}`);
}
