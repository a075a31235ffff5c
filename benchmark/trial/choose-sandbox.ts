import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import type Docker from "dockerode";
import { connectDocker, hasGpus } from "../../harness/sandboxes/docker/engine.js";
import { browserImage, defaultImage, findImage } from "../../harness/sandboxes/docker/images.js";
import { openBubblewrap } from "../../harness/sandboxes/local/bubblewrap.js";
import type { ImageRecipe, SandboxKind } from "../../harness/sandboxes/sandbox.js";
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

export function isOnPath(program: string, folders = /^/): boolean {
  return (process.env.PATH ?? "").split(delimiter).some((folder) => {
    if (!folders.test(folder)) return false;
    try {
      accessSync(resolve(folder, program), constants.X_OK);
      return statSync(resolve(folder, program)).isFile();
    } catch {
      return false;
    }
  });
}

/** Null if bubblewrap works. It can be installed and still be denied user namespaces, so one is really started. */
export async function bubblewrapProblem(): Promise<string | null> {
  if (process.platform !== "linux") return "bubblewrap runs on Linux only.";
  if (!isOnPath("bwrap")) return "bubblewrap is not installed (on Debian and Ubuntu: apt install bubblewrap).";
  try {
    await (await openBubblewrap({ network: false })).close();
    return null;
  } catch (error) {
    return `bubblewrap does not start here, perhaps for lack of user namespaces. ${messageOf(error)}`;
  }
}

/** The programs behind a bubblewrap sandbox's own network, each with its Debian package. */
const NETWORK_PROGRAMS = {
  slirp4netns: "slirp4netns",
  unshare: "util-linux",
  nsenter: "util-linux",
  perl: "perl-base",
};

/** Null if bubblewrap can give a sandbox a network of its own. That also takes /dev/net/tun, so one is really started. */
export async function bubblewrapNetworkProblem(): Promise<string | null> {
  for (const [program, debian] of Object.entries(NETWORK_PROGRAMS)) {
    if (!isOnPath(program)) return `${program} is not installed (on Debian and Ubuntu: apt install ${debian}).`;
  }
  try {
    await (await openBubblewrap({ network: true })).close();
    return null;
  } catch (error) {
    return messageOf(error);
  }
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

async function inDocker(docker: Docker, tasks: readonly Task[], why: string): Promise<SandboxChoice> {
  return { kind: "docker", why, ...(tasks.some(wantsGpu) ? { gpus: await hasGpus(docker) } : {}) };
}

/** The image of a task that brings none. */
export function shippedImage({ requires }: Pick<Task, "requires">): ImageRecipe {
  return requires.includes("chromium") ? browserImage() : defaultImage();
}

async function imagesAreBuilt(docker: Docker, tasks: readonly Task[]): Promise<boolean> {
  const names = new Set((tasks.length > 0 ? tasks.map(shippedImage) : [defaultImage()]).map(({ name }) => name));
  return (await Promise.all([...names].map((name) => findImage(docker, name)))).every(Boolean);
}

/** Docker, then bubblewrap, then, for our own code only, the host. */
export async function chooseSandbox(tasks: readonly Task[], request: SandboxRequest): Promise<SandboxChoice> {
  const need = whyDockerIsNeeded(tasks, request.image);
  const why = "as asked";
  if (request.sandbox === "docker") return inDocker(await connectDocker(), tasks, why);
  if (request.sandbox) {
    if (need) throw new InputError(`${need}, and the sandbox is ${request.sandbox}. Use --sandbox docker.`);
    const problem = request.sandbox === "bubblewrap" ? await bubblewrapProblem() : null;
    if (problem) throw new InputError(problem);
    return { kind: request.sandbox, why };
  }

  const docker = await connectDocker().catch(messageOf);
  const hasEngine = typeof docker !== "string";
  if (hasEngine && (need || !request.trusted || (await imagesAreBuilt(docker, tasks)))) {
    return inDocker(docker, tasks, "an engine answers");
  }
  if (need) throw new InputError(`${need}. ${docker}`);
  const notDocker = hasEngine
    ? "Docker's image is not built yet; --sandbox docker builds it"
    : "no Docker engine answers";
  const problem = await bubblewrapProblem();
  if (!problem) return { kind: "bubblewrap", why: notDocker };
  if (request.trusted) return { kind: "host", why: `no isolation, as only our own code runs; ${notDocker}` };
  throw new InputError(
    `No sandbox is available.\n${docker}\n${problem}\nTo run with no isolation, so that the agent's commands can do all that you can, pass --sandbox host.`,
  );
}

/** The programs that a task requires and that a local sandbox would lack. */
export function missingPrograms(task: Task, kind: SandboxKind): string[] {
  // Ubuntu's Chromium is a snap, which bubblewrap neither shows nor could start.
  const within = (program: string) => (kind === "bubblewrap" && program === "chromium" ? /^\/(usr|bin|nix)\b/ : /^/);
  const lacks = (program: string): boolean => program !== "node" && !isOnPath(program, within(program));
  return kind === "docker" ? [] : task.requires.filter(lacks);
}
