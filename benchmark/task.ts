import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { McpServers } from "../harness/mcp/server-config.js";
import type { NetworkPolicy } from "../harness/sandboxes/egress/policy.js";
import { InputError } from "../lib/errors.js";
import type { TreeFile } from "../lib/files/tree.js";
import { hashJson } from "../lib/hash.js";
import { readText } from "../lib/input/input-files.js";
import {
  composeFileIn,
  type Environment,
  loadEnvironment,
  refuseUnsupported,
  type TaskSource,
} from "./load/environment.js";
import { pinnedTree, withRunnableScripts } from "./load/file-tree.js";
import { isSeparate, loadVerifier, type Verifier } from "./load/load-verifier.js";
import { mcpServersOf } from "./load/mcp-servers.js";
import { asksForNetwork, type NetworkPlan, phasePolicy, planNetwork } from "./load/network-plan.js";
import { expandVariables, type Healthcheck, readTaskFile, type StepTable, type TaskFile } from "./load/task-file.js";
import { Refusal } from "./load/unsupported.js";

export interface Task extends Environment {
  /** Its folder's name. */
  name: string;
  directory: string;
  hash: string;
  /** The part of the hash that covers the agent's sandbox and the files in it. */
  environmentHash: string;
  /** Its task.toml says that it gets the network, so it is skipped where there is none. */
  asksForNetwork?: boolean;
  instruction: string;
  category: string | null;
  split: string | null;
  testCommand: string | null;
  protectedGlobs: string[];
  /** Programs that must be on PATH. */
  requires: string[];
  agentSeconds: number | null;
  /** The policy while the agent works, if its sandbox has `egress`. */
  agentNetwork?: NetworkPolicy;
  /** What the task gives every agent: MCP servers, and a folder of skills in its sandbox. */
  mcp?: McpServers;
  skillsDir?: string;
  verifier: Verifier;
  solutionEnv(): Record<string, string>;
  /** What goes into the work directory, /tests and /solution. */
  files: Record<"workspace" | "tests" | "solution", () => readonly TreeFile[]>;
  /** One of the files that go into the work directory. Undefined for any other, such as one that the image brings. */
  workspaceFile(path: string): Uint8Array | undefined;
  /** Only a multi-step task has them. Its own instruction, tests and solution are then those of the first. */
  steps?: Step[];
  /** Grades it as if the agent had left a process running, to learn which guarded files the grader itself writes. */
  isWatched?: boolean;
  rewardStrategy?: TaskFile["multi_step_reward_strategy"];
}

/** One instruction and its grading. Its workspace files are added to what the steps before it left. */
export interface Step
  extends Pick<
    Task,
    "name" | "instruction" | "agentSeconds" | "agentNetwork" | "verifier" | "files" | "workspaceFile"
  > {
  user: string | undefined;
  healthcheck: Healthcheck | undefined;
  /** The trial ends here unless each of these rewards is at least this. */
  minRewards: Record<string, number>;
}

export interface SkippedTask {
  task: string;
  reason: string;
}

export const TASK_FILE = "task.toml";

function readInstruction(path: string): string {
  const instruction = readText(path)
    .replace(/^(?:[ \t]*(?:<!--.*canary.*-->[ \t]*|#.*canary.*)(?:\n|$))+/i, "")
    .trim();
  if (instruction === "") throw new InputError(`${path} is empty. Write what the agent should do.`);
  return instruction;
}

/** The network of the agent's sandbox, from the phases that take place in it. */
function agentNetworkPlan({ directory, file }: TaskSource): NetworkPlan {
  const policies = (file.steps.length > 0 ? file.steps : [undefined]).flatMap((step) => {
    const phases = isSeparate(file, step) ? (["agent"] as const) : (["agent", "verifier"] as const);
    return phases.map((phase) => phasePolicy(phase, file, step));
  });
  const hasSetup =
    composeFileIn(join(directory, "environment")) !== undefined ||
    [file.environment, ...file.steps].some(({ healthcheck }) => healthcheck) ||
    [file, ...file.steps].some(({ verifier }) => verifier.collect.length > 0) ||
    file.steps.some(({ name }) => existsSync(join(directory, "steps", name, "workdir", "setup.sh")));
  return planNetwork(file.environment, policies, hasSetup);
}

/** Loads one step. With no `table`, the whole task is loaded as a single step. */
function loadStep(source: TaskSource, environment: Environment, table?: StepTable): Step & { hash: string } {
  const { directory, file } = source;
  const folder = table ? join(directory, "steps", table.name) : directory;
  const instruction = readInstruction(join(folder, "instruction.md"));
  const { verifier, tests, hash } = loadVerifier(source, environment, table);
  const solutions = table && existsSync(join(folder, "solution")) ? folder : directory;
  const solution = pinnedTree(join(solutions, "solution"), withRunnableScripts);
  const runnableSetup = (files: TreeFile[], root: string): TreeFile[] =>
    files.flatMap((one) => (one.path === "setup.sh" ? withRunnableScripts([one], root) : one));
  const workdir = table && pinnedTree(join(folder, "workdir"), runnableSetup);
  const settings = {
    name: table?.name ?? "",
    instruction,
    agentSeconds: table?.agent.timeout_sec ?? file.agent.timeout_sec ?? null,
    user: table?.agent.user ?? file.agent.user,
    healthcheck: table?.healthcheck,
    minRewards: table?.min_reward ?? {},
  };
  return {
    ...settings,
    ...(environment.spec.egress && { agentNetwork: phasePolicy("agent", file, table) }),
    verifier,
    files: { workspace: workdir?.read ?? (() => []), tests, solution: solution.read },
    workspaceFile: (path) => workdir?.readOne(path),
    hash: hashJson([settings, hash, solution.hash, workdir?.hash]),
  };
}

function readTask(directory: string, allowEnv: readonly string[]): Task {
  const path = join(directory, TASK_FILE);
  const file = readTaskFile(path);
  const source = { directory, path, file, allowEnv };
  const { metadata, multi_step_reward_strategy: rewardStrategy } = file;
  refuseUnsupported(file.environment);
  const network = agentNetworkPlan(source);
  const [firstTable, ...laterTables] = file.steps;
  const { environment, workspace, workspaceFile, hash } = loadEnvironment(
    source,
    file.environment,
    join(directory, "environment"),
    network,
    firstTable?.agent.user ?? file.agent.user,
  );
  const first = loadStep(source, environment, firstTable);
  const steps = [first, ...laterTables.map((table) => loadStep(source, environment, table))];
  const { mcp_servers: servers, skills_dir: skillsDir } = file.environment;
  // A task with neither keeps the hash that it had before they were supported.
  const components = servers.length > 0 || skillsDir ? [[servers, skillsDir]] : [];
  return {
    name: basename(directory),
    directory,
    // Hash the parsed values and not the bytes, so that a comment, a line ending or a legacy key makes no new version.
    hash: hashJson([
      metadata,
      hash,
      file.solution.env,
      rewardStrategy,
      steps.map((step) => step.hash),
      ...components,
      ...network.hashed,
    ]),
    environmentHash: hash,
    asksForNetwork: asksForNetwork(file),
    instruction: first.instruction,
    category: metadata.category ?? null,
    split: metadata.split?.trim().toLowerCase() ?? null,
    testCommand: metadata.test_command ?? null,
    protectedGlobs: metadata.protected,
    requires: metadata.requires,
    ...environment,
    agentSeconds: first.agentSeconds,
    ...(first.agentNetwork && { agentNetwork: first.agentNetwork }),
    ...(servers.length > 0 && { mcp: mcpServersOf(source) }),
    ...(skillsDir && { skillsDir }),
    verifier: first.verifier,
    solutionEnv: () => expandVariables(file.solution.env, allowEnv, path),
    files: { ...first.files, workspace },
    workspaceFile: (name) => first.workspaceFile(name) ?? workspaceFile(name),
    ...(firstTable && { steps, rewardStrategy }),
  };
}

/** Loads a Harbor task folder. One that is valid but asks for what cannot be honoured comes back as skipped. */
export function loadTask(directory: string, allowEnv: readonly string[] = []): Task | SkippedTask {
  try {
    return readTask(directory, allowEnv);
  } catch (error) {
    if (error instanceof Refusal) return { task: basename(directory), reason: error.message };
    throw error;
  }
}
