import { existsSync, mkdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { fetchSource, isGitUrl, parseGitUrl } from "../../benchmark/load/git-source.js";
import { type FoundTask, loadTasks, type TaskSet } from "../../benchmark/load/load-tasks.js";
import { findInstances } from "../../benchmark/load/swe-bench/find-instances.js";
import { TASK_FILE } from "../../benchmark/task.js";
import { writeAtomically } from "../../lib/files/write-atomically.js";
import { hashJson } from "../../lib/hash.js";
import { parseInput, readJson } from "../../lib/input/input-files.js";
import { readRecords } from "../../store/formats/files/records.js";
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

const isInstanceFile = (path: string): boolean =>
  basename(path) !== TASK_FILE && statSync(path, { throwIfNoEntry: false })?.isFile() === true;

async function instancesIn(file: string, store: string, { signal, onEvent }: TaskSearch): Promise<FoundTask[]> {
  return findInstances(await readRecords(file), file, join(sourcesFolder(store), "swe-bench"), {
    signal: signal ?? new AbortController().signal,
    onProgress: (line) => onEvent?.({ kind: "image", line }),
  });
}

/** The tasks that the settings select, from folders, files of SWE-bench instances and git URLs. */
export async function findTasks(settings: Settings, search: TaskSearch = {}): Promise<TaskSet> {
  const paths = await localPaths(settings, search);
  const instances: FoundTask[] = [];
  for (const file of new Set(paths.filter(isInstanceFile))) {
    instances.push(...(await instancesIn(file, settings.store, search)));
  }
  const folders = paths.filter((path) => !isInstanceFile(path));
  return loadTasks(folders, settings.allowEnv, settings, instances);
}
