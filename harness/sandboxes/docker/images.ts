import { readFileSync } from "node:fs";
import type Docker from "dockerode";
import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import type { FileEntry } from "../../../lib/files/tree.js";
import { hashBytes } from "../../../lib/hash.js";
import { packagePath } from "../../../lib/package-files.js";
import type { DockerRecipe } from "../compose/spec.js";
import type { ImageRecipe } from "../sandbox.js";
import { archiveStream } from "./archive.js";
import { statusOf } from "./engine.js";

export interface ImageOptions {
  signal: AbortSignal;
  /** The network for build steps. */
  network?: string;
  onProgress(line: string): void;
}

interface EngineLine {
  stream?: string;
  status?: string;
  id?: string;
  progress?: string;
  error?: string;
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

/** The image's id, or null if the engine lacks it. */
export async function findImage(docker: Docker, name: string): Promise<string | null> {
  try {
    return (await docker.getImage(name).inspect()).Id;
  } catch (error) {
    if (statusOf(error) === 404) return null;
    throw error;
  }
}

/** The engine answers 200 and reports a failure inside the stream. The last lines explain it. */
function follow(docker: Docker, stream: NodeJS.ReadableStream, onProgress: (line: string) => void): Promise<void> {
  let recent: string[] = [];
  return new Promise((resolve, reject) => {
    docker.modem.followProgress(
      stream,
      (error) => (error ? reject(error) : resolve()),
      ({ stream: output, status, id, progress, error }: EngineLine) => {
        if (error) return reject(new Error([...recent, error].join("\n")));
        const line = (output ?? [id, status, progress].filter(Boolean).join(" ")).trim();
        if (output && line) recent = [...recent.slice(-7), line];
        if (line) onProgress(line);
      },
    );
  });
}

/** Pulls or builds the image unless the engine has it, and returns its id. */
export async function ensureImage(
  docker: Docker,
  { name, build, buildOptions }: DockerRecipe,
  options: ImageOptions,
): Promise<string> {
  const timeout = build && AbortSignal.timeout(build.timeoutSeconds * 1000);
  const abortSignal = timeout ? AbortSignal.any([options.signal, timeout]) : options.signal;
  try {
    const present = await findImage(docker, name);
    if (present) return present;
    options.onProgress(`${build ? "Building" : "Pulling"} ${name}`);
    const settings = { ...buildOptions, t: name, forcerm: true, networkmode: options.network, abortSignal };
    // With no tag, the engine would pull every tag of the repository.
    const tagged = /[:@]/.test(name.slice(name.lastIndexOf("/") + 1)) ? name : `${name}:latest`;
    const stream = build
      ? await docker.buildImage(archiveStream(await build.context()), settings)
      : await docker.pull(tagged, { abortSignal });
    await follow(docker, stream, options.onProgress);
    return (await docker.getImage(name).inspect()).Id;
  } catch (error) {
    options.signal.throwIfAborted();
    const why = timeout?.aborted ? `it took over ${build?.timeoutSeconds} s` : messageOf(error).trim();
    const fix = build ? "" : "\nCheck its name. If it is private, `docker pull` it first.";
    throw new InfrastructureError(
      "sandbox",
      `The image ${name} could not be ${build ? "built" : "pulled"}: ${why}${fix}`,
    );
  }
}
