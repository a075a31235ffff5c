import { dirname } from "node:path";
import type Docker from "dockerode";
import { installLocally } from "../../harness/programs/install-locally.js";
import type { Installable } from "../../harness/programs/install-script.js";
import { type NetworkProblem, prepareOpener } from "../../harness/sandboxes/backend.js";
import { openCompose } from "../../harness/sandboxes/compose/compose.js";
import type { DockerRecipe } from "../../harness/sandboxes/compose/spec.js";
import { browserImage, defaultImage, presentImage } from "../../harness/sandboxes/docker/images.js";
import type { SandboxKind } from "../../harness/sandboxes/registry.js";
import { SANDBOXES } from "../../harness/sandboxes/registry.js";
import type { Mount, Sandbox } from "../../harness/sandboxes/sandbox.js";
import { InfrastructureError, InputError, messageOf } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import { type Environment, environmentsOf } from "../load/environment.js";
import { bundledTasksFolder, type TaskSet } from "../load/load-tasks.js";
import type { Task } from "../task.js";
import { missingPrograms, type SandboxChoice, shippedImage, wantsGpu } from "./choose-sandbox.js";
import { healthProblem } from "./healthcheck.js";
import { type ImageCache, openImageCache } from "./image-cache.js";
import { CANNOT_ENFORCE, settingsProblem } from "./network-policy.js";
import { setupWorkspace } from "./setup-workspace.js";

export interface ProviderOptions {
  /** In place of the default image. */
  image?: string;
  /** The network that tasks with the network, and builds, join as it is. Bubblewrap takes `host` and `none`. */
  network?: string;
  /** Host folders to keep from the agent, beside the tasks' own. */
  hidden: readonly string[];
  signal: AbortSignal;
  onProgress(line: string): void;
  onWarning(message: string): void;
}

/** What a harness adds to a task's image. */
export interface ImageLayer {
  /** Equal layers have equal ids. */
  id: string;
  /** The id of an image that is `base` with the layer on top. It is made only if the engine lacks it. */
  over(base: string, options: ProviderOptions): Promise<string>;
  /** The part of the layer that a sandbox with no image can have too. */
  programs?: readonly Installable[];
}

/** Hands out sandboxes of one kind. */
export interface SandboxProvider {
  kind: SandboxKind;
  /** A warning that was printed when it opened, and that should also be shown with the results. */
  notice?: string;
  /** The id of the task's image, pulled or built once, or one hash of all its images; for a local sandbox, its kind. */
  imageOf(task: Task, layer?: ImageLayer): Promise<string>;
  /** Whether `imageOf` would have nothing to pull or build. */
  hasImages(task: Task): Promise<boolean>;
  /** Removes the images that it pulled or built, apart from the default ones and those that the given tasks need. */
  removeImages(keep: readonly Task[]): Promise<void>;
  /** Runs `work` in a new sandbox that holds the task's files. It returns while the sandbox is being removed. */
  use<Value>(task: Task, work: (sandbox: Sandbox) => Promise<Value>, layer?: ImageLayer): Promise<Value>;
  /** Waits until every sandbox is gone. */
  close(): Promise<void>;
}

/** Beyond this many removals under way, new sandboxes wait, so that a slow engine cannot pile them up. */
const MAX_REMOVALS = 8;
const NO_NETWORK =
  "Tasks that ask for the network get none, so a trial that needs it fails through no fault of the agent's.";

/** Moves the tasks whose toolchain or GPU is missing to `skipped`. */
export function runnableIn(kind: SandboxKind, { tasks, skipped }: TaskSet, hasGpus = false): TaskSet {
  const checked = tasks.map((task) => {
    const missing = missingPrograms(task, kind).join(" and ");
    const noGpu = wantsGpu(task) && !hasGpus;
    const reason = noGpu
      ? "it needs a GPU, which takes a Docker engine with NVIDIA's runtime"
      : missing && `${missing} is not installed`;
    return { task, reason };
  });
  return {
    tasks: checked.filter(({ reason }) => !reason).map(({ task }) => task),
    skipped: [
      ...skipped,
      ...checked.filter(({ reason }) => reason).map(({ task, reason }) => ({ task: task.name, reason })),
    ],
  };
}

/** The network to try before any trial. An engine is asked for a named one even if no task wants it. */
function networkToCheck(kind: SandboxKind, tasks: readonly Task[], network?: string): boolean | string {
  const online = tasks.flatMap(environmentsOf).filter(({ spec }) => spec.network);
  if (!SANDBOXES[kind].runsImages) return online.length > 0 && network !== "none" && (network ?? true);
  if (network === "host" && online.some(({ compose }) => compose)) {
    throw new InputError("Compose services cannot share the host's network. Name another with --network, or none.");
  }
  return network ?? online.length > 0;
}

/** Why the tasks that want a network can have none. It refuses a network that is named and cannot be had. */
function explainNoNetwork(problem: NetworkProblem, network?: string): string {
  if ("reason" in problem)
    return `${problem.reason} With --network host, they share this machine's network, loopback included.`;
  if (network) throw new InputError(`Docker has no network "${network}". It has: ${problem.others.join(", ")}.`);
  return "This Docker engine has no default network. Name one with --network.";
}

/** First removes what killed runs of ours left behind. */
export async function openSandboxProvider(
  choice: SandboxChoice,
  tasks: readonly Task[],
  options: ProviderOptions,
): Promise<SandboxProvider> {
  const opener = await prepareOpener(choice.kind, networkToCheck(choice.kind, tasks, options.network));
  const { docker } = opener;
  const problem = opener.networkProblem && explainNoNetwork(opener.networkProblem, options.network);
  const notice = problem ? `${NO_NETWORK} ${problem}` : undefined;
  if (notice) options.onWarning(notice);
  const availableNetwork = !problem && options.network !== "none" && (options.network ?? true);
  const fallbackOf = (task: Task): DockerRecipe => (options.image ? { name: options.image } : shippedImage(task));
  const images = docker && openImageCache(docker, options);
  const installs = new Map<string, Promise<Mount[]>>();
  const workdirs = new Map<string, string>();
  const removals = new Set<Promise<void>>();
  // A lone task's parent could be anything, such as /usr/src, and hiding that would take toolchains with it.
  const folders =
    tasks.length > 1 ? tasks.map(({ directory }) => dirname(directory)) : tasks.map(({ directory }) => directory);
  const hidden = [...new Set([bundledTasksFolder(), ...folders, ...options.hidden])];

  /** What stands in for a layer in a sandbox with no image. */
  async function mountsOf(layer?: ImageLayer): Promise<Mount[]> {
    if (!layer?.programs) return [];
    const mounts = installs.get(layer.id) ?? installLocally(layer.programs, choice.kind, { ...options, hidden });
    installs.set(layer.id, mounts);
    return mounts;
  }

  const recipeOf = (task: Task, { image }: Environment = task): DockerRecipe => image ?? fallbackOf(task);

  /** The image of each of the task's environments, followed by those of its services. */
  function recipesOf(task: Task): DockerRecipe[] {
    return environmentsOf(task).flatMap((one) => [
      recipeOf(task, one),
      ...(one.compose?.services ?? []).map(({ image }) => image ?? recipeOf(task, one)),
    ]);
  }

  async function serviceImages(images: ImageCache, task: Task): Promise<Map<string, string>> {
    const ids = new Map<string, string>();
    for (const { name, image } of task.compose?.services ?? [])
      ids.set(name, await images.idOf(image ?? recipeOf(task)));
    return ids;
  }

  async function imageOf(task: Task, layer?: ImageLayer): Promise<string> {
    if (!images) await mountsOf(layer);
    // A run must not pool trials that had the network with trials that were denied it.
    if (!images && SANDBOXES[choice.kind].isolates && task.spec.network && !availableNetwork) return "no network";
    if (!images) return choice.kind;
    const agentImage = await images.idOf(recipeOf(task), layer);
    const recipes = recipesOf(task);
    if (recipes.length === 1) return agentImage;
    const ids = [agentImage];
    for (const recipe of recipes) ids.push(await images.idOf(recipe));
    return hashJson(ids);
  }

  /** In an image that names none, Harbor works in /, which is also where a relative COPY puts the files. */
  async function workdirOf(docker: Docker, image: string): Promise<string> {
    const workdir = workdirs.get(image) ?? ((await docker.getImage(image).inspect()).Config.WorkingDir || "/");
    workdirs.set(image, workdir);
    return workdir;
  }

  async function open(task: Task, layer: ImageLayer | undefined): Promise<Sandbox> {
    while (removals.size >= MAX_REMOVALS) await Promise.race(removals);
    const unenforced = task.spec.egress && (problem || settingsProblem(choice.kind, options.network));
    if (unenforced)
      throw new InfrastructureError("sandbox", `${task.name} cannot run: ${CANNOT_ENFORCE}: ${unenforced}`);
    const network = task.spec.network && availableNetwork;
    if (!docker || !images) return opener.open({ ...task.spec, network, hidden, mounts: await mountsOf(layer) });
    const image = await images.idOf(recipeOf(task), layer);
    const workdir = task.spec.workdir ?? (task.image ? await workdirOf(docker, image) : undefined);
    const spec = { ...task.spec, network, image, workdir, gpus: task.gpus, imageOptions: options };
    if (!task.compose) return opener.open(spec);
    return openCompose(docker, task.compose, spec, await serviceImages(images, task), options.signal);
  }

  return {
    kind: choice.kind,
    notice,
    imageOf,
    async hasImages(task) {
      return (
        !docker || (await Promise.all(recipesOf(task).map((recipe) => presentImage(docker, recipe)))).every(Boolean)
      );
    },
    async removeImages(keep) {
      // The engine keeps an image while a container of it exists.
      await Promise.all(removals);
      await images
        ?.removeFetched([defaultImage(), browserImage(), ...keep.flatMap(recipesOf)])
        .catch((error: unknown) => options.onWarning(`An image could not be removed: ${messageOf(error)}`));
    },
    async use(task, work, layer) {
      const sandbox = await open(task, layer);
      try {
        await setupWorkspace(task, sandbox);
        const problem = task.healthcheck && (await healthProblem(task.healthcheck, sandbox, options.signal));
        if (problem) throw new InfrastructureError("sandbox", problem);
        return await work(sandbox);
      } finally {
        const removal: Promise<void> = sandbox
          .close()
          .catch((error: unknown) => options.onWarning(`A sandbox could not be removed: ${messageOf(error)}`))
          .finally(() => removals.delete(removal));
        removals.add(removal);
      }
    },
    async close() {
      await Promise.all(removals);
    },
  };
}
