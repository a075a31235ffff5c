import type { NetworkPolicy } from "../../harness/sandboxes/egress/policy.js";
import { hashJson } from "../../lib/hash.js";
import type { EnvironmentTable, StepTable, TaskFile } from "./task-file.js";

/** The network of one sandbox over its life. */
export interface NetworkPlan {
  /** Whether the first phase has the whole network. */
  isPublic: boolean;
  /** The policy to start under. It is set only if the network is limited or changes, which takes a filter. */
  egress?: NetworkPolicy;
  /** What goes into a hash beside `isPublic`: nothing, if that says how every phase runs. */
  hashed: unknown[];
}

type PolicyKeys = Pick<EnvironmentTable, "network_mode" | "allowed_hosts">;

function ownPolicy(table: PolicyKeys | undefined): NetworkPolicy | undefined {
  return table?.network_mode && { mode: table.network_mode, allowedHosts: [...new Set(table.allowed_hosts)].sort() };
}

/** The policy outside the agent's and the verifier's phases, and of a phase that names none. */
export function baselinePolicy(table: EnvironmentTable): NetworkPolicy {
  return ownPolicy(table) ?? { mode: table.allow_internet === false ? "no-network" : "public", allowedHosts: [] };
}

/** Whether the task's makers wrote that it gets the network. One that says nothing has it by default, and seldom needs it. */
export function asksForNetwork({ environment, agent, verifier, steps }: TaskFile): boolean {
  const phases = [agent, verifier, ...steps.flatMap((step) => [step.agent, step.verifier])];
  if (phases.some(({ network_mode }) => network_mode === "public")) return true;
  return [environment, verifier.environment].some((table) =>
    table?.network_mode ? table.network_mode === "public" : table?.allow_internet === true,
  );
}

/** As in Harbor, the nearest table that names a mode gives the whole policy. Lists of hosts are never merged. */
export function phasePolicy(
  phase: "agent" | "verifier",
  file: TaskFile,
  step: StepTable | undefined,
  environment = file.environment,
): NetworkPolicy {
  return ownPolicy(step?.[phase]) ?? ownPolicy(file[phase]) ?? baselinePolicy(environment);
}

/** Whether policies can be met by giving a sandbox the network, or none, once and for all. */
function isAllOrNothing(policies: readonly NetworkPolicy[]): boolean {
  return policies.every(({ mode }) => mode !== "allowlist" && mode === policies[0]?.mode);
}

/** `hasSetup` says that the task runs commands of its own outside the phases. If not, only the phases' policies count. */
export function planNetwork(table: EnvironmentTable, phases: readonly NetworkPolicy[], hasSetup: boolean): NetworkPlan {
  const baseline = baselinePolicy(table);
  return {
    isPublic: phases[0]?.mode === "public",
    egress: isAllOrNothing(hasSetup ? [baseline, ...phases] : phases) ? undefined : baseline,
    hashed: isAllOrNothing(phases) ? [] : [hashJson([baseline, phases])],
  };
}
