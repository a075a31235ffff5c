import { existsSync, realpathSync, statSync } from "node:fs";
import { relative, resolve } from "node:path";
import { parseEnv } from "node:util";
import type { DockerRecipe, Service } from "../../../harness/sandboxes/compose/spec.js";
import { MAIN } from "../../../harness/sandboxes/docker/docker.js";
import { InputError } from "../../../lib/errors.js";
import type { TreeFile } from "../../../lib/files/tree.js";
import { hashBytes, hashJson } from "../../../lib/hash.js";
import { readText } from "../../../lib/input/input-files.js";
import { isWithin } from "../../../lib/paths.js";
import { copyableFiles, withoutIgnored } from "../docker-ignore.js";
import { hashContent, pin, pinnedTree } from "../file-tree.js";
import { Refusal } from "../unsupported.js";
import type { ServiceEntry } from "./file.js";

/** Where a compose file may take files from, and a record of what it took. */
export interface Sources {
  task: string;
  /** The compose file's folder. */
  folder: string;
  hashes: string[];
  folders: Map<string, () => readonly TreeFile[]>;
}

/** Stands for the host folder in which Harbor keeps a trial's logs. */
export const HOST_LOGS = "/harbor-trial";
const ADDED_DOCKERFILE = ".harness-lab.Dockerfile";

/**
 * Resolves a path inside the task's folder. One that leads outside, even through a link, makes the task unsupported.
 */
function ownPath({ task, folder }: Sources, written: string, setting: string, base = folder): string {
  const path = resolve(realpathSync(base), written);
  const real = existsSync(path) ? realpathSync(path) : path;
  if (isWithin(real, realpathSync(task)) && !/^~|^[A-Za-z]:\\|:\/\/|^git@/.test(written)) return real;
  throw new Refusal([`${written}, from outside its folder (${setting})`]);
}

export function readEnvFile(sources: Sources, written: string, setting: string): Record<string, string> {
  const text = readText(ownPath(sources, written, setting));
  sources.hashes.push(hashBytes(text));
  return parseEnv(text) as Record<string, string>;
}

/** A built image's name holds its platform too, since the same files give another image on each. */
export function onPlatform(recipe: DockerRecipe | null, platform: string | undefined): DockerRecipe | null {
  if (!platform) return recipe;
  if (!recipe) throw new Refusal([`the platform ${platform} for a service with no image of its own`]);
  return {
    ...recipe,
    platform,
    name: recipe.build ? `harness-lab/task:${hashJson([recipe.name, platform])}` : recipe.name,
  };
}

export function buildRecipe(
  sources: Sources,
  service: string,
  build: Omit<NonNullable<ServiceEntry["build"]>, "args">,
  buildargs: Record<string, string>,
  timeoutSeconds: number,
): DockerRecipe {
  const setting = `services.${service}.build`;
  const folder = ownPath(sources, build.context, setting);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new InputError(`${folder} is no folder, and the service "${service}" is built from it.`);
  }
  const path = ownPath(sources, build.dockerfile ?? "Dockerfile", setting, folder);
  const bytes = Buffer.from(build.dockerfile_inline ?? readText(path));
  const isDefaultDockerfile = !build.dockerfile_inline && relative(folder, path) === "Dockerfile";
  const added: TreeFile[] = isDefaultDockerfile
    ? []
    : [{ path: ADDED_DOCKERFILE, kind: "file", bytes, executable: false }];
  const context = pinnedTree(folder, (files) => [...withoutIgnored(files), ...added]);
  const buildOptions = {
    dockerfile: added[0]?.path ?? "Dockerfile",
    buildargs,
    ...(build.target ? { target: build.target } : {}),
  };
  sources.hashes.push(context.hash);
  return {
    name: `harness-lab/task:${hashJson([context.hash, context.executables, buildOptions])}`,
    build: { context: async () => context.read(), timeoutSeconds },
    buildOptions,
    buildKit: { copyable: (files) => copyableFiles(files).filter(({ path }) => path !== ADDED_DOCKERFILE) },
  };
}

/** Nothing is mounted from the host. A folder becomes a volume that its services share, and a file is copied in. */
export function mountsOf(sources: Sources, service: string, entry: ServiceEntry): Pick<Service, "volumes" | "files"> {
  const setting = `services.${service}.volumes`;
  const task = realpathSync(sources.task);
  const volumes: Service["volumes"] = [];
  const files: TreeFile[] = [];
  for (const { type, source, target, read_only: readOnly = false } of entry.volumes) {
    if (type === "volume") {
      volumes.push({ volume: source ?? `${service}:${target}`, target, readOnly });
      continue;
    }
    if (source?.startsWith(HOST_LOGS)) {
      if (service === MAIN && source === HOST_LOGS + target) continue;
      throw new Refusal([`a second mount of Harbor's log folders (${setting})`]);
    }
    const path = ownPath(sources, source ?? ".", setting);
    const hidden = ["tests", "solution", "steps"].map((name) => resolve(task, name));
    const isVerifierCompose = hidden.some((folder) => isWithin(realpathSync(sources.folder), folder));
    if (
      service === MAIN &&
      !isVerifierCompose &&
      hidden.some((folder) => isWithin(folder, path) || isWithin(path, folder))
    ) {
      throw new Refusal([`its tests or solution in the agent's sight (${setting})`]);
    }
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isFile()) {
      const executable = (stats.mode & 0o100) !== 0;
      const pinned = pin([{ path: target.slice(1), kind: "file", executable, source: path, size: stats.size }], path);
      files.push(...pinned);
      sources.hashes.push(...pinned.map(hashContent));
      continue;
    }
    const tree = pinnedTree(path);
    sources.folders.set(path, tree.read);
    sources.hashes.push(tree.hash);
    volumes.push({ volume: path, target, readOnly });
  }
  return { volumes, files: () => files };
}
