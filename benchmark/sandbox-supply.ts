import { dirname } from "node:path";
import type Docker from "dockerode";
import { InputError, messageOf } from "../harness/errors.js";
import { openBubblewrap } from "../harness/sandboxes/bubblewrap.js";
import { openDocker, sweepContainers } from "../harness/sandboxes/docker.js";
import { connectDocker } from "../harness/sandboxes/docker-engine.js";
import { defaultImage, ensureImage } from "../harness/sandboxes/docker-images.js";
import { openHost } from "../harness/sandboxes/host.js";
import type { Sandbox, SandboxKind } from "../harness/sandboxes/sandbox.js";
import { sweepScratch } from "../harness/sandboxes/scratch.js";
import { missingPrograms, type SandboxChoice } from "./choose-sandbox.js";
import { furnish } from "./furnish.js";
import { bundledTasksFolder, type TaskSet } from "./load-tasks.js";
import type { Task } from "./task.js";

export interface SupplyOptions {
  /** In place of the default image. */
  image?: string;
  /** The Docker network for tasks that have the network, and for builds. */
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
  over(base: string, options: SupplyOptions): Promise<string>;
}

/** Hands out sandboxes of one kind. */
export interface SandboxSupply {
  kind: SandboxKind;
  /** The id of the task's image, pulled or built once; for a local sandbox, its kind. */
  imageOf(task: Task, layer?: ImageLayer): Promise<string>;
  /** Runs `work` in a new sandbox that holds the task's files. It returns while the sandbox is being removed. */
  use<Value>(task: Task, work: (sandbox: Sandbox) => Promise<Value>, layer?: ImageLayer): Promise<Value>;
  /** Waits until every sandbox is gone. */
  close(): Promise<void>;
}

/** Beyond this many removals under way, new sandboxes wait, so that a slow engine cannot pile them up. */
const MOST_REMOVALS = 8;

/** Moves the tasks whose toolchain is missing to `skipped`. */
export function runnableIn(kind: SandboxKind, { tasks, skipped }: TaskSet): TaskSet {
  const lacking = tasks.map((task) => ({ task, missing: missingPrograms(task, kind).join(" and ") }));
  return {
    tasks: lacking.flatMap(({ task, missing }) => (missing ? [] : [task])),
    skipped: [
      ...skipped,
      ...lacking.flatMap(({ task, missing }) =>
        missing ? [{ task: task.name, reason: `${missing} is not installed` }] : [],
      ),
    ],
  };
}

async function checkNetwork(docker: Docker, tasks: readonly Task[], options: SupplyOptions): Promise<void> {
  if (!(options.network || tasks.some((task) => task.spec.network))) return;
  const names = (await docker.listNetworks()).map(({ Name }) => Name);
  if (names.includes(options.network ?? "bridge")) return;
  if (options.network) throw new InputError(`Docker has no network "${options.network}". It has: ${names.join(", ")}.`);
  options.onWarning("This Docker engine has no default network, so tasks get none. Name one with --network.");
}

/** First removes what killed runs of ours left behind. */
export async function openSupply(
  choice: SandboxChoice,
  tasks: readonly Task[],
  options: SupplyOptions,
): Promise<SandboxSupply> {
  const docker = choice.kind === "docker" ? await connectDocker() : null;
  if (docker) await checkNetwork(docker, tasks, options);
  await (docker ? sweepContainers(docker) : sweepScratch());
  const fallback = options.image ? { name: options.image } : defaultImage();
  const images = new Map<string, Promise<string>>();
  const workdirs = new Map<string, string>();
  const removals = new Set<Promise<void>>();
  // A lone task's parent could be anything, such as /usr/src, and hiding that would take toolchains with it.
  const folders =
    tasks.length > 1 ? tasks.map(({ directory }) => dirname(directory)) : tasks.map(({ directory }) => directory);
  const hidden = [...new Set([bundledTasksFolder(), ...folders, ...options.hidden])];

  async function imageOf(task: Task, layer?: ImageLayer): Promise<string> {
    if (!docker) return choice.kind;
    if (layer) {
      const base = await imageOf(task);
      const layered = images.get(base + layer.id) ?? layer.over(base, options);
      images.set(base + layer.id, layered);
      return layered;
    }
    const recipe = task.image ?? fallback;
    const image = images.get(recipe.name) ?? ensureImage(docker, recipe, options);
    images.set(recipe.name, image);
    // A registry may be back for the retry. A build that failed would only fail again, slowly.
    if (!recipe.build) image.catch(() => images.delete(recipe.name));
    return image;
  }

  /** In an image that names none, Harbor works in /, which is also where a relative COPY puts the files. */
  async function workdirOf(docker: Docker, image: string): Promise<string> {
    const workdir = workdirs.get(image) ?? ((await docker.getImage(image).inspect()).Config.WorkingDir || "/");
    workdirs.set(image, workdir);
    return workdir;
  }

  async function open(task: Task, layer: ImageLayer | undefined): Promise<Sandbox> {
    while (removals.size >= MOST_REMOVALS) await Promise.race(removals);
    if (!docker) return (choice.kind === "host" ? openHost : openBubblewrap)({ ...task.spec, hidden });
    const network = task.spec.network && (options.network ?? true);
    const image = await imageOf(task, layer);
    const workdir = task.spec.workdir ?? (task.image ? await workdirOf(docker, image) : undefined);
    return openDocker(docker, { ...task.spec, network, image, workdir });
  }

  return {
    kind: choice.kind,
    imageOf,
    async use(task, work, layer) {
      const sandbox = await open(task, layer);
      try {
        await furnish(task, sandbox);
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
