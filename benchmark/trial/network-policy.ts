import { backendOf } from "../../harness/sandboxes/backend.js";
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

/** Moves the tasks whose network policy cannot be enforced here to `skipped`. It really starts a filter to find out. */
export async function withEnforceablePolicies(
  kind: SandboxKind,
  set: TaskSet,
  options: ImageOptions & { image?: string },
): Promise<TaskSet> {
  const filtered = set.tasks.filter(needsFilter);
  const [first] = filtered;
  if (!first) return set;
  const image = first.image ?? (options.image ? { name: options.image } : shippedImage(first));
  const problem =
    settingsProblem(kind, options.network) ?? (await (await backendOf(kind)).filterProblem?.(image, options));
  if (!problem) return set;
  const reason = `${CANNOT_ENFORCE}, and ${problem.replace(/\.$/, "")}`;
  return {
    tasks: set.tasks.filter((task) => !needsFilter(task)),
    skipped: [...set.skipped, ...filtered.map(({ name }) => ({ task: name, reason }))],
  };
}
