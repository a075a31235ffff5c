import type Docker from "dockerode";
import { backendOf } from "../../harness/sandboxes/backend.js";
import { connectDocker, hasGpus } from "../../harness/sandboxes/docker/engine.js";
import { browserImage, defaultImage, findImage } from "../../harness/sandboxes/docker/images.js";
import { isOnPath } from "../../harness/sandboxes/local/on-path.js";
import type { SandboxKind } from "../../harness/sandboxes/registry.js";
import { SANDBOX_KINDS, SANDBOXES } from "../../harness/sandboxes/registry.js";
import type { ImageRecipe } from "../../harness/sandboxes/sandbox.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { environmentsOf } from "../load/environment.js";
import type { Task } from "../task.js";

export interface SandboxRequest {
  sandbox?: SandboxKind;
  /** In place of the default image. */
  image?: string;
  /** Only our own code will run, so no isolation is needed and no image is worth waiting for. */
  trusted: boolean;
}

export interface SandboxChoice {
  kind: SandboxKind;
  why: string;
  /** Whether it can hand out GPUs. It is looked into only if a task wants one. */
  gpus?: boolean;
}

/** Why only Docker will do, or null. */
function whyDockerIsNeeded(tasks: readonly Task[], image: string | undefined): string | null {
  if (image) return `--image ${image} needs Docker`;
  const names = tasks
    .filter((task) => task.image || task.compose || environmentsOf(task).length > 1)
    .map(({ name }) => name);
  if (names.length === 0) return null;
  const more = names.length > 3 ? ` and ${names.length - 3} more` : "";
  return `${names.slice(0, 3).join(", ")}${more} cannot run without an image or a second container of ${names.length > 1 ? "their" : "its"} own, which needs Docker`;
}

export const wantsGpu = (task: Task): boolean => environmentsOf(task).some(({ gpus }) => gpus);

async function inDocker(
  kind: SandboxKind,
  docker: Docker,
  tasks: readonly Task[],
  why: string,
): Promise<SandboxChoice> {
  return { kind, why, ...(tasks.some(wantsGpu) ? { gpus: await hasGpus(docker) } : {}) };
}

/** The image of a task that brings none. */
export function shippedImage({ requires }: Pick<Task, "requires">): ImageRecipe {
  return requires.includes("chromium") ? browserImage() : defaultImage();
}

async function imagesAreBuilt(docker: Docker, tasks: readonly Task[]): Promise<boolean> {
  const names = new Set((tasks.length > 0 ? tasks.map(shippedImage) : [defaultImage()]).map(({ name }) => name));
  return (await Promise.all([...names].map((name) => findImage(docker, name)))).every(Boolean);
}

/** The first kind in the table that works. A kind that does not isolate is for our own code only. */
export async function chooseSandbox(tasks: readonly Task[], request: SandboxRequest): Promise<SandboxChoice> {
  const need = whyDockerIsNeeded(tasks, request.image);
  const asked = request.sandbox;
  if (asked) {
    if (SANDBOXES[asked].runsImages) return inDocker(asked, await connectDocker(), tasks, "as asked");
    if (need) throw new InputError(`${need}, and the sandbox is ${asked}. Use --sandbox docker.`);
    await (await backendOf(asked)).check();
    return { kind: asked, why: "as asked" };
  }

  const problems: string[] = [];
  let notDocker = "no Docker engine answers";
  for (const kind of SANDBOX_KINDS) {
    const { isolates, runsImages } = SANDBOXES[kind];
    if (!isolates && !request.trusted) continue;
    if (runsImages) {
      const docker = await connectDocker().catch(messageOf);
      if (typeof docker === "string") problems.push(docker);
      else if (need || !request.trusted || (await imagesAreBuilt(docker, tasks))) {
        return inDocker(kind, docker, tasks, "an engine answers");
      } else notDocker = "Docker's image is not built yet; --sandbox docker builds it";
    } else if (!need) {
      const problem = await (await backendOf(kind)).check().then(() => null, messageOf);
      if (problem === null)
        return { kind, why: isolates ? notDocker : `no isolation, as only our own code runs; ${notDocker}` };
      problems.push(problem);
    }
  }
  if (need) throw new InputError(`${need}. ${problems.join("\n")}`);
  throw new InputError(
    `No sandbox is available.\n${problems.join("\n")}\nTo run with no isolation, so that the agent's commands can do all that you can, pass --sandbox host.`,
  );
}

/** The programs that a task requires and that a local sandbox would lack. */
export function missingPrograms(task: Task, kind: SandboxKind): string[] {
  const { runsImages, programFolders } = SANDBOXES[kind];
  if (runsImages) return [];
  return task.requires.filter((program) => program !== "node" && !isOnPath(program, programFolders?.get(program)));
}
