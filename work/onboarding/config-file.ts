// Decides which settings go in the config file, and which on the command line.
import { lstatSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { isGitUrl } from "../../benchmark/load/git-source.js";
import { overConfig, type Settings, type SettingsInput, settingsOf } from "../../experiments/options.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { CONFIG_FILE, DEFAULT_STORE } from "../../store/paths.js";

/** The settings that `init` takes and that the experiment needs too, with their flags. */
const FLAGS = {
  store: "--store",
  tasks: "--tasks",
  taskName: "--task-name",
  sandbox: "--sandbox",
  image: "--image",
  network: "--network",
  concurrency: "--concurrency",
  baseUrl: "--base-url",
  apiKeyEnv: "--api-key-env",
} as const;

function withPathsFrom(folder: string, settings: Settings): Settings {
  const near = (path: string): string => (isGitUrl(path) ? path : relative(folder, resolve(folder, path)) || ".");
  return { ...settings, store: near(settings.store), tasks: settings.tasks.map(near) };
}

/**
 * Writes the config file unless there is one, and returns its path if so. The model and the sandbox stay out of it, so
 * that no later command spends money or gives up isolation without being told to.
 */
export function writeConfig(folder: string, settings: Settings): string | null {
  const path = join(folder, CONFIG_FILE);
  if (lstatSync(path, { throwIfNoEntry: false })) return null;
  const { store, tasks, image } = withPathsFrom(folder, settings);
  // A git URL can hold a password.
  const config = {
    tasks: tasks.filter((source) => !isGitUrl(source)),
    image,
    ...(store !== DEFAULT_STORE && { store }),
  };
  try {
    writeFileSync(path, `${JSON.stringify(config, null, 2)}\n`, { flag: "wx" });
  } catch (error) {
    throw new InputError(`Cannot write ${path}: ${messageOf(error)}`);
  }
  return path;
}

/** The flags that, in `folder` and over its config file, give these settings. */
export function flagsFor(folder: string, settings: Settings, config: SettingsInput): string[] {
  const wanted = withPathsFrom(folder, settings);
  const configured = withPathsFrom(folder, settingsOf(overConfig({ model: settings.model }, config)));
  const keys = (Object.keys(FLAGS) as (keyof typeof FLAGS)[]).filter(
    (key) => !isDeepStrictEqual(wanted[key], configured[key]),
  );
  const flags = keys.flatMap((key) => [wanted[key] ?? []].flat().flatMap((value) => [FLAGS[key], String(value)]));
  return [...flags, ...settings.model.flatMap((model) => ["--model", model])];
}
