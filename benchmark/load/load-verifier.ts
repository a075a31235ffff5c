import { existsSync } from "node:fs";
import { join } from "node:path";
import { MAIN } from "../../harness/sandboxes/docker/docker.js";
import type { NetworkPolicy } from "../../harness/sandboxes/egress/policy.js";
import { InputError } from "../../lib/errors.js";
import type { TreeFile } from "../../lib/files/tree.js";
import { hashJson } from "../../lib/hash.js";
import {
  composeFileIn,
  type Environment,
  type LoadedEnvironment,
  loadEnvironment,
  refuseUnsupported,
  type TaskSource,
} from "./environment.js";
import { pinnedTree, withRunnableScripts } from "./file-tree.js";
import { phasePolicy, planNetwork } from "./network-plan.js";
import { type Artifact, type CollectHook, expandVariables, type StepTable, type TaskFile } from "./task-file.js";

export interface Verifier {
  timeoutSeconds: number;
  user: string | undefined;
  env: Record<string, string>;
  /** The policy while the tests run, if their sandbox has `egress`. */
  network?: NetworkPolicy;
  /** Commands that run when the agent has ended, to put a service's state into files. */
  collect?: CollectHook[];
  /** With no separate verifier, the artifacts are only stored with the trial. */
  artifacts?: Artifact[];
  /** A fresh sandbox to grade in, and what is carried over to it. */
  separate?: Pick<LoadedEnvironment, "environment" | "workspace"> & { artifacts: Artifact[] };
  /** The verifier's image already contains /tests, so they are not uploaded. */
  testsInImage?: boolean;
}

const ownMode = ({ environment_mode, environment }: TaskFile["verifier"]) =>
  environment_mode ?? (environment && "separate");

export function isSeparate(file: TaskFile, step?: StepTable): boolean {
  return ((step && ownMode(step.verifier)) ?? ownMode(file.verifier)) === "separate";
}

/** The nearest image or build file wins, a step's before the task's. With none, it is a fresh copy of the agent's. */
function separateEnvironment(source: TaskSource, step: StepTable | undefined, testFolders: readonly string[]) {
  const { file, directory } = source;
  const table = step?.verifier.environment ?? file.verifier.environment ?? file.environment;
  refuseUnsupported(table);
  const tables = [...(step ? [step.verifier] : []), file.verifier];
  const own = testFolders
    .map((folder, index) => ({ folder, image: tables[index]?.environment?.docker_image }))
    .find(({ folder, image }) => image || existsSync(join(folder, "Dockerfile")) || composeFileIn(folder));
  const docker_image = own ? own.image : file.environment.docker_image;
  const folder = own?.folder ?? join(directory, "environment");
  const network = phasePolicy("verifier", file, step, table);
  const plan = planNetwork(table, [network], composeFileIn(folder) !== undefined);
  const loaded = loadEnvironment(source, { ...table, docker_image }, folder, plan);
  // As in Harbor, a health check belongs to the agent's environment.
  const environment = { ...loaded.environment, healthcheck: undefined };
  return {
    environment,
    workspace: own ? () => [] : loaded.workspace,
    network,
    hash: [loaded.hash, ...plan.hashed].join(" "),
    testsInImage: Boolean(own),
  };
}

/** How a task, or one step of it, is graded. A step's test files override the task's. */
export function loadVerifier(
  source: TaskSource,
  agentEnvironment: Environment,
  step?: StepTable,
): { verifier: Verifier; tests(): readonly TreeFile[]; hash: string } {
  const { file, directory, allowEnv, path } = source;
  const folders = [...(step ? [join(directory, "steps", step.name, "tests")] : []), join(directory, "tests")];
  const separate = isSeparate(file, step) ? separateEnvironment(source, step, folders) : undefined;
  if (!separate?.testsInImage && !folders.some((folder) => existsSync(join(folder, "test.sh")))) {
    const script = join(folders[0] ?? "", "test.sh");
    throw new InputError(`${script} is missing. It grades the trial by writing 1 or 0 to reward.txt.`);
  }
  const collect = [...file.verifier.collect, ...(step?.verifier.collect ?? [])];
  const listed = [...file.artifacts, ...(step?.artifacts ?? [])];
  const artifacts = separate ? listed : [];
  const services = agentEnvironment.compose?.services.map(({ name }) => name) ?? [MAIN];
  const unknownService = [...collect, ...artifacts].find(({ service }) => !services.includes(service));
  if (unknownService)
    throw new InputError(
      `${path} names the service "${unknownService.service}". The task has: ${services.join(", ")}.`,
    );
  const trees = folders.map((folder) => pinnedTree(folder, withRunnableScripts)).reverse();
  const env = { ...file.verifier.env, ...step?.verifier.env };
  const settings = {
    timeoutSeconds: (step ?? file).verifier.timeout_sec,
    user: step?.verifier.user ?? file.verifier.user,
  };
  const { egress } = (separate?.environment ?? agentEnvironment).spec;
  return {
    verifier: {
      ...settings,
      env: expandVariables(env, allowEnv, path),
      ...(egress && { network: separate?.network ?? phasePolicy("verifier", file, step) }),
      ...(collect.length > 0 && { collect }),
      ...(!separate && listed.length > 0 && { artifacts: listed.filter(({ service }) => services.includes(service)) }),
      ...(separate && {
        separate: { environment: separate.environment, workspace: separate.workspace, artifacts },
        testsInImage: separate.testsInImage,
      }),
    },
    // With a single folder, return the same array each time, since tar archives are cached by the array's identity.
    tests: (!step && trees[0]?.read) || (() => trees.flatMap((tree) => tree.read())),
    hash: hashJson([settings, env, collect, artifacts, separate?.hash, trees.map(({ hash }) => hash)]),
  };
}
