import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { z } from "zod";
import { harnessFolder } from "../../experiments/harnesses.js";
import { mergeChain } from "../../harness/config/merge-layers.js";
import { InputError } from "../../lib/errors.js";
import { packagePath } from "../../lib/package-files.js";
import { isWithin } from "../../lib/paths.js";
import { CONFIG_FILE, harnessesFolder } from "../../store/paths.js";
import { PRIVATE_FOLDER, readStored, realPath, refuseLinks, writeJson } from "../folder.js";
import type { Repository } from "../git/repository.js";
import { innerRepositories } from "../git/staging.js";
import { guardedListPath } from "./sandbox-times.js";

/** Those of the paths that a sandbox could write, relative to the folder. A link in it counts, wherever it leads. */
function writablePaths(directory: string, paths: readonly string[]): string[] {
  const inside = paths.flatMap((path) => [resolve(path), realPath(path)]).filter((path) => isWithin(path, directory));
  const names = [...new Set(inside.map((path) => relative(directory, path)))];
  return names.filter((name) => ![PRIVATE_FOLDER, ".git"].includes(name.split("/")[0] as string));
}

/** The folders of a harness and its parents, and the files that they name. It runs none of the harness's code. */
export function harnessPaths(directory: string, reference: string, store: string): string[] {
  const folder = harnessFolder(reference, store);
  const chain: string[] = [];
  const merged = mergeChain(folder, [harnessesFolder(store)], chain);
  const configs = [merged.tools, merged.middleware, merged.hooks, merged.workflow].flatMap(Object.values);
  const named = (key: string): string[] =>
    configs.map((config) => config?.[key]).filter((value) => typeof value === "string");
  const module = named("module").find((path) => isWithin(realPath(path), directory));
  if (module) {
    throw new InputError(
      `${module} would run on this machine, and a model can write what it imports from ${directory}. Move the harness out of that folder.`,
    );
  }
  if (chain.includes(directory))
    throw new InputError(`${directory} is the harness itself, which a model must not change. Name another folder.`);
  const texts = [merged.prompt, merged.memory, ...Object.values(merged.skills), ...Object.values(merged.instructions)];
  const files = [...texts, ...named("script"), ...named("prompt")].flatMap((path) => path || []);
  return [folder, ...chain, ...files];
}

/**
 * A config file can send a key anywhere, and a harness can read any file. So one that lies in the folder is used only if
 * no sandbox could ever write it, or if the user vouches for it. Returns all that must be read-only for that to last.
 */
export function vetSettings(directory: string, harness: readonly string[], trust: boolean): string[] {
  const stored = readStored(guardedListPath(directory), z.array(z.string()));
  const own = writablePaths(directory, [packagePath()]);
  const used = writablePaths(
    directory,
    [CONFIG_FILE, ...harness].filter((path) => existsSync(path)),
  ).filter((path) => !own.some((ours) => isWithin(path, ours)));
  const guarded = (stored ?? [CONFIG_FILE]).filter((path) => existsSync(join(directory, path)));
  const untrusted = used.find((path) => !guarded.some((safe) => isWithin(path, safe)));
  if (stored && untrusted !== undefined && !trust) {
    throw new InputError(
      `A model could have written ${join(directory, untrusted)}, which decides where keys and files are sent. Read it, and if it is yours pass --trust once.`,
    );
  }
  const all = [...new Set([...guarded, ...used])];
  for (const path of all) refuseLinks(directory, path);
  return all;
}

/**
 * The paths besides .git that the sandbox may read but not write. It also stores the vetted list, whose presence tells
 * later commands that a sandbox has been opened here.
 */
export async function readOnlyPaths(repository: Repository, vetted: readonly string[]): Promise<string[]> {
  const { directory, gitFolder, commonFolder, settingsPaths } = repository;
  writeJson(guardedListPath(directory), vetted);
  // When harness-lab is installed in node_modules, its dependencies are there too, so protect that whole folder.
  const ours = realPath(packagePath()).replace(/(?<=\/node_modules)\/.*/, "");
  const inner = await innerRepositories(repository);
  const others = [ours, gitFolder, commonFolder, ...settingsPaths, ...inner].filter((path) => existsSync(path));
  return [...new Set([...vetted, ...writablePaths(directory, others.map(realPath)).filter(Boolean)])];
}
