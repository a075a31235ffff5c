import { existsSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { InfrastructureError, InputError } from "../harness/errors.js";
import { hashJson } from "../harness/hash.js";
import { readText } from "../harness/input-files.js";
import { DEFAULT_BASE_IMAGE } from "../harness/sandboxes/docker-images.js";
import type { FileEntry, ImageRecipe, SandboxSpec } from "../harness/sandboxes/sandbox.js";
import { withoutIgnored } from "./docker-ignore.js";
import { hashTree, readTree, withRunnableScripts } from "./file-tree.js";
import { expandVariables, networkModeOf, readTaskFile, type TaskFile, unsupportedNeeds } from "./task-file.js";

export interface Task {
  /** Its folder's name. */
  name: string;
  directory: string;
  hash: string;
  instruction: string;
  category: string | null;
  split: string | null;
  testCommand: string | null;
  protectedGlobs: string[];
  /** Programs that must be on PATH. */
  requires: string[];
  /** Null means the default image. */
  image: ImageRecipe | null;
  spec: SandboxSpec;
  agentSeconds: number | null;
  verifier: { timeoutSeconds: number; user: string | undefined; env: Record<string, string> };
  solutionEnv(): Record<string, string>;
  /** What goes into the work directory, /tests and /solution. */
  files: Record<"workspace" | "tests" | "solution", () => readonly FileEntry[]>;
}

export interface SkippedTask {
  task: string;
  reason: string;
}

export const TASK_FILE = "task.toml";
const COMPOSE_FILES = ["docker-compose.yaml", "docker-compose.yml"];
const KEPT_BYTES = 2 ** 20;

/** A small folder stays in memory. A large one is read again when needed, and must not have changed. */
function pinnedTree(folder: string, prepare: (files: FileEntry[]) => FileEntry[] = (files) => files) {
  const first = prepare(readTree(folder));
  const hash = hashTree(first);
  const kept = first.reduce((sum, { bytes }) => sum + bytes.length, 0) <= KEPT_BYTES ? first : null;
  const reread = (): FileEntry[] => {
    const files = prepare(readTree(folder));
    if (hashTree(files) === hash) return files;
    throw new InfrastructureError("sandbox", `${folder} changed while the run was under way.`);
  };
  const executables = first.flatMap(({ path, kind, executable }) => (executable && kind === "file" ? [path] : []));
  return { hash, executables, read: (): readonly FileEntry[] => kept ?? reread() };
}

function withoutCanary(instruction: string): string {
  return instruction.replace(/^(?:[ \t]*(?:<!--.*canary.*-->[ \t]*|#.*canary.*)(?:\n|$))+/i, "").trim();
}

function imageOf(file: TaskFile, context: ReturnType<typeof pinnedTree> | null): ImageRecipe | null {
  const { docker_image: name, build_timeout_sec: timeoutSeconds } = file.environment;
  // A task that lists the programs that it requires names our base image only so that Harbor can run it too.
  if (name === DEFAULT_BASE_IMAGE && file.metadata.requires.length > 0) return null;
  if (name) return { name };
  return (
    context && {
      // A `chmod +x` makes no new version of the task, but the image that was built without it is stale.
      name: `harness-lab/task:${hashJson([context.hash, context.executables])}`,
      build: { context: async () => context.read(), timeoutSeconds },
    }
  );
}

/** Loads a Harbor task folder. One that is valid but needs more than a single container comes back as skipped. */
export function loadTask(directory: string, allowEnv: readonly string[] = []): Task | SkippedTask {
  const name = basename(directory);
  const inside = (...path: string[]): string => join(directory, ...path);
  const file = readTaskFile(inside(TASK_FILE));
  const needs = unsupportedNeeds(
    file,
    COMPOSE_FILES.some((compose) => existsSync(inside("environment", compose))),
  );
  if (needs.length > 0)
    return { task: name, reason: `it needs ${needs.join(" and ")}, which harness-lab cannot provide` };
  const instruction = withoutCanary(readText(inside("instruction.md")));
  if (instruction === "") throw new InputError(`${inside("instruction.md")} is empty. Write what the agent should do.`);
  if (!existsSync(inside("tests", "test.sh"))) {
    throw new InputError(
      `${inside("tests", "test.sh")} is missing. It grades the trial by writing 1 or 0 to reward.txt.`,
    );
  }
  const hasDockerfile = existsSync(inside("environment", "Dockerfile"));
  const environment = pinnedTree(inside("environment"), hasDockerfile ? withoutIgnored : undefined);
  const tests = pinnedTree(inside("tests"), withRunnableScripts);
  const solution = pinnedTree(inside("solution"), withRunnableScripts);
  const variables = (table: TaskFile["verifier"]["env"]) => expandVariables(table, allowEnv, inside(TASK_FILE));
  const { metadata, agent, verifier } = file;
  const { docker_image, workdir, cpus, memory_mb, memory, env } = file.environment;
  const spec = {
    workdir: workdir && posix.resolve(workdir),
    user: agent.user,
    cpus,
    memoryMb: memory_mb ?? memory,
    network: networkModeOf(file, "agent") === "public",
  };
  // The meaning and not the bytes: a comment, a line ending or an older spelling makes no new version of the task.
  // Variables count as written, because their values can be secrets.
  const meaning = [metadata, spec, docker_image, agent.timeout_sec, verifier.timeout_sec, verifier.user];
  const written = [env, verifier.env, file.solution.env];
  return {
    name,
    directory,
    hash: hashJson([meaning, written, instruction, environment.hash, tests.hash, solution.hash]),
    instruction,
    category: metadata.category ?? null,
    split: metadata.split?.trim().toLowerCase() ?? null,
    testCommand: metadata.test_command ?? null,
    protectedGlobs: metadata.protected,
    requires: metadata.requires,
    image: imageOf(file, hasDockerfile ? environment : null),
    spec: { ...spec, env: variables(env) },
    agentSeconds: agent.timeout_sec ?? null,
    verifier: { timeoutSeconds: verifier.timeout_sec, user: verifier.user, env: variables(verifier.env) },
    solutionEnv: () => variables(file.solution.env),
    files: { workspace: hasDockerfile ? () => [] : environment.read, tests: tests.read, solution: solution.read },
  };
}
