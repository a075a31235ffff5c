import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { fetchSource, isGitUrl, parseGitUrl } from "../../benchmark/load/git-source.js";
import { loadTasks, type TaskSet } from "../../benchmark/load/load-tasks.js";
import { writeAtomically } from "../../lib/files/write-atomically.js";
import { hashJson } from "../../lib/hash.js";
import { parseInput, readJson } from "../../lib/input/input-files.js";
import { campaignPath, journalPath, sourcesFolder } from "../../store/paths.js";
import type { Observers, Settings } from "../options.js";

export interface TaskSearch extends Observers {
  /** The run or campaign that the tasks are for. Once it has begun, each git URL stays at the commit that it had. */
  name?: string;
}

const pinsSchema = z.record(z.string(), z.string().regex(/^[0-9a-f]{40}$/));

async function localPaths({ tasks, store }: Settings, { name, signal, onEvent }: TaskSearch): Promise<string[]> {
  if (!tasks.some(isGitUrl)) return tasks;
  const cache = sourcesFolder(store);
  const pinFile = join(cache, "pins", `${hashJson(name ?? "")}.json`);
  const begun = name !== undefined && [journalPath(store, name), campaignPath(store, name)].some(existsSync);
  const pins = begun && existsSync(pinFile) ? parseInput(pinsSchema, readJson(pinFile), pinFile) : {};
  const onWarning = (message: string): void => onEvent?.({ kind: "warning", message });
  const paths = tasks.filter((given) => !isGitUrl(given));
  for (const source of tasks.filter(isGitUrl).map(parseGitUrl)) {
    const key = `${source.shown}#${source.ref}`;
    const { path, commit } = await fetchSource(source, { cache, pinned: pins[key], signal, onWarning });
    onEvent?.({ kind: "source", url: source.shown, commit });
    pins[key] = commit;
    paths.push(path);
  }
  if (name !== undefined) {
    mkdirSync(dirname(pinFile), { recursive: true });
    writeAtomically(pinFile, JSON.stringify(pins));
  }
  return paths;
}

/** The tasks that the settings select, from folders and from git URLs. */
export async function findTasks(settings: Settings, search: TaskSearch = {}): Promise<TaskSet> {
  return loadTasks(await localPaths(settings, search), settings.allowEnv, settings);
}
