import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import type { Compose, DockerRecipe } from "../../harness/sandboxes/compose/spec.js";
import { DEFAULT_BASE_IMAGE } from "../../harness/sandboxes/docker/images.js";
import type { SandboxSpec } from "../../harness/sandboxes/sandbox.js";
import type { TreeFile } from "../../lib/files/tree.js";
import { hashJson } from "../../lib/hash.js";
import type { Task } from "../task.js";
import { loadCompose } from "./compose/load-compose.js";
import { copyableFiles, withoutIgnored } from "./docker-ignore.js";
import { type PinnedTree, pinnedTree } from "./file-tree.js";
import type { NetworkPlan } from "./network-plan.js";
import { type EnvironmentTable, expandVariables, type Healthcheck, type TaskFile } from "./task-file.js";
import { Refusal } from "./unsupported.js";

/** Where an agent works, or a separate verifier. */
export interface Environment {
  /** Null means the default image. */
  image: DockerRecipe | null;
  spec: SandboxSpec;
  compose?: Compose;
  gpus?: number;
  /** It must pass before the agent starts. */
  healthcheck?: Healthcheck;
}

/** The task that is being loaded. */
export interface TaskSource {
  directory: string;
  /** Of task.toml. */
  path: string;
  file: TaskFile;
  allowEnv: readonly string[];
}

export interface LoadedEnvironment {
  environment: Environment;
  workspace(): readonly TreeFile[];
  workspaceFile(path: string): Uint8Array | undefined;
  hash: string;
}

export function composeFileIn(folder: string): string | undefined {
  return ["docker-compose.yaml", "docker-compose.yml"].map((name) => join(folder, name)).find(existsSync);
}

export function refuseUnsupported(table: EnvironmentTable): void {
  const features: [wanted: boolean, what: string][] = [
    [table.tpu !== undefined, "a TPU"],
    [table.gpus > 0 && table.gpu_types.length > 0, `a GPU of a given type (${table.gpu_types.join(" or ")})`],
    [table.os.toLowerCase() !== "linux", `the ${table.os} operating system`],
  ];
  const needs = features.filter(([wanted]) => wanted).map(([, what]) => what);
  if (needs.length > 0) throw new Refusal(needs);
}

function imageOf(table: EnvironmentTable, file: TaskFile, context: PinnedTree | null): DockerRecipe | null {
  const { docker_image: name, build_timeout_sec: timeoutSeconds } = table;
  // A task that lists the programs that it requires names our base image only so that Harbor can run it too.
  if (name === DEFAULT_BASE_IMAGE && file.metadata.requires.length > 0) return null;
  if (name) return { name };
  return (
    context && {
      // A `chmod +x` makes no new version of the task, but the image that was built without it is stale.
      name: `harness-lab/task:${hashJson([context.hash, context.executables])}`,
      build: { context: async () => context.read(), timeoutSeconds },
      buildKit: { copyable: copyableFiles },
    }
  );
}

/** Loads the environment that a table of task.toml and a folder define together. */
export function loadEnvironment(
  { directory, path, file, allowEnv }: TaskSource,
  table: EnvironmentTable,
  folder: string,
  { isPublic: network, egress }: NetworkPlan,
  user?: string,
): LoadedEnvironment {
  const { cpus, gpus, healthcheck } = table;
  const env = expandVariables(table.env, allowEnv, path);
  const composeFile = composeFileIn(folder);
  const composed = composeFile
    ? loadCompose(composeFile, { directory, table, env, allowEnv, offline: !network, filtered: egress !== undefined })
    : null;
  const hasDockerfile = existsSync(join(folder, "Dockerfile"));
  const tree = composed ? null : pinnedTree(folder, hasDockerfile ? withoutIgnored : undefined);
  const workdir = table.workdir ?? composed?.workdir;
  const spec = {
    workdir: workdir && posix.resolve("/", workdir),
    user,
    cpus,
    memoryMb: table.memory_mb ?? table.memory,
    network,
  };
  return {
    environment: {
      image: composed ? composed.image : imageOf(table, file, hasDockerfile ? tree : null),
      spec: { ...spec, env, ...(egress && { network: true, egress }) },
      compose: composed?.compose,
      gpus,
      healthcheck,
    },
    workspace: tree && !hasDockerfile ? tree.read : () => [],
    workspaceFile: (name) => (hasDockerfile ? undefined : tree?.readOne(name)),
    // Variables are hashed before expansion, because their values can be secrets.
    hash: hashJson([spec, table.docker_image, table.env, gpus, healthcheck, tree?.hash, composed?.hash]),
  };
}

/** The agent's environment, then those of the task's separate verifiers. */
export function environmentsOf(task: Task): Environment[] {
  const verifiers = (task.steps ?? [task]).map(({ verifier }) => verifier.separate?.environment);
  return [task, ...verifiers.filter((environment) => environment !== undefined)];
}
