import { readFileSync } from "node:fs";
import type Docker from "dockerode";
import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import type { FileEntry } from "../../../lib/files/tree.js";
import { hashBytes } from "../../../lib/hash.js";
import { packagePath } from "../../../lib/package-files.js";
import type { DockerRecipe } from "../compose/spec.js";
import type { ImageRecipe } from "../sandbox.js";
import { buildImage } from "./build.js";
import { registryOf, userCredentials } from "./credentials.js";
import { statusOf } from "./engine.js";
import { architectureOf } from "./platform.js";
import { followProgress } from "./progress.js";

export interface ImageOptions {
  signal: AbortSignal;
  /** The network for build steps. */
  network?: string;
  onProgress(line: string): void;
}

/** What the default image is built on, and what bundled tasks name so that Harbor can run them. */
export const DEFAULT_BASE_IMAGE = "node:22-bookworm";

function recipeOf(repository: string, dockerfile: string): ImageRecipe {
  const bytes = Buffer.from(dockerfile);
  const context: FileEntry[] = [{ path: "Dockerfile", kind: "file", bytes, executable: false }];
  return {
    name: `harness-lab/${repository}:${hashBytes(bytes)}`,
    build: { context: async () => context, timeoutSeconds: 1800 },
  };
}

const shipped = (name: string): string => readFileSync(packagePath("harness/sandboxes", name), "utf8");

export function defaultImage(): ImageRecipe {
  return recipeOf("default", shipped("Dockerfile"));
}

/** The default image with Chromium and fonts. */
export function browserImage(): ImageRecipe {
  return recipeOf("browser", shipped("Dockerfile") + shipped("chromium.Dockerfile"));
}

/** Another image with Chromium and fonts. Only root can install them, so its own user is put back afterwards. */
export function withChromium(base: string, user: string): ImageRecipe {
  const steps = shipped("chromium.Dockerfile");
  return recipeOf("browser", `FROM ${base}\n${user ? `USER 0\n${steps}USER ${user}\n` : steps}`);
}

/** The image's id, or null if the engine lacks it, or has it only for another platform than the one given. */
export async function findImage(docker: Docker, name: string, platform?: string): Promise<string | null> {
  try {
    const { Id, Architecture } = await docker.getImage(name).inspect();
    return Architecture === (architectureOf(platform ?? "") ?? Architecture) ? Id : null;
  } catch (error) {
    if (statusOf(error) === 404) return null;
    throw error;
  }
}

/** DOCKER_DEFAULT_PLATFORM applies to what Harbor would pull or build, and not to the layers that we add. */
function platformOf({ platform, build, buildKit }: DockerRecipe): string | undefined {
  return platform ?? (build && !buildKit ? undefined : process.env.DOCKER_DEFAULT_PLATFORM || undefined);
}

/** The id of the recipe's image if the engine already has it. A Dockerfile's FROM may choose its own platform. */
export function presentImage(docker: Docker, recipe: DockerRecipe): Promise<string | null> {
  return findImage(docker, recipe.name, recipe.build ? undefined : platformOf(recipe));
}

function adviceOn(why: string, wasPulled: boolean): string[] {
  if (/no match(ing manifest)? for/.test(why)) {
    return ["To run an amd64 image under emulation, set DOCKER_DEFAULT_PLATFORM=linux/amd64."];
  }
  if (why.includes("exec format error")) return ["It is for another architecture, which this engine cannot emulate."];
  return wasPulled ? ["Check its name. If it is private, `docker login` to its registry."] : [];
}

/** Pulls or builds the image with the user's registry logins, unless the engine has it, and returns its id. */
export async function ensureImage(docker: Docker, recipe: DockerRecipe, options: ImageOptions): Promise<string> {
  const { name, build } = recipe;
  const platform = platformOf(recipe);
  const timeout = build && AbortSignal.timeout(build.timeoutSeconds * 1000);
  const signal = timeout ? AbortSignal.any([options.signal, timeout]) : options.signal;
  const loginProblems = new Set<string>();
  const credentials = userCredentials((problem) => loginProblems.add(messageOf(problem)));
  try {
    const present = await presentImage(docker, recipe);
    if (present) return present;
    options.onProgress(`${build ? "Building" : "Pulling"} ${name}`);
    if (build) {
      await buildImage(docker, { ...recipe, platform }, await build.context(), { ...options, signal, credentials });
    } else {
      // With no tag, the engine would pull every tag of the repository.
      const tagged = /[:@]/.test(name.slice(name.lastIndexOf("/") + 1)) ? name : `${name}:latest`;
      const authconfig = await credentials(registryOf(name));
      const progress = await docker.pull(tagged, { authconfig, abortSignal: signal, ...(platform && { platform }) });
      await followProgress(docker, progress, options.onProgress);
    }
    const id = await presentImage(docker, recipe);
    if (!id)
      throw new Error(platform ? `it is not published for ${platform}.` : "the engine stopped before it was done.");
    return id;
  } catch (error) {
    options.signal.throwIfAborted();
    const why = timeout?.aborted ? `it took over ${build?.timeoutSeconds} s` : messageOf(error).trim();
    const lines = [why, ...loginProblems, ...adviceOn(why, !build)];
    throw new InfrastructureError(
      "sandbox",
      `The image ${name} could not be ${build ? "built" : "pulled"}: ${lines.join("\n")}`,
    );
  }
}
