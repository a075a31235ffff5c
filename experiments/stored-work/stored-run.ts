// What `regrade` and `shell` need of a stored run.
import { existsSync } from "node:fs";
import type { StoredWork } from "../../benchmark/evidence/restore.js";
import { InputError } from "../../lib/errors.js";
import { readContent, readManifest } from "../../store/evidence.js";
import { readInputs, taskKey } from "../../store/journal/inputs.js";
import type { RunRecord } from "../../store/journal/records.js";
import { journalPath } from "../../store/paths.js";
import { readRun, type StoredRun } from "../../store/stored-runs.js";
import type { Settings } from "../options.js";
import { sandboxSettingsOf } from "../run/inputs.js";
import { type RunState, readState } from "../run/run-state.js";

export interface OwnRun {
  run: StoredRun;
  state: RunState;
  header: RunRecord;
  /** The given settings, with the run's own sandbox, network and image where they name none. */
  settings: Settings;
  /** Where a task lay when it ran, if that folder is still there. */
  folderOf(task: string): string | undefined;
  workOf(trial: string): StoredWork | null;
}

/** Refuses an import, since it holds no work. */
export async function readOwnRun(name: string, given: Settings): Promise<OwnRun> {
  const { store } = given;
  const run = await readRun(store, name);
  const state = await readState(journalPath(store, name));
  const { header } = state;
  if (!header)
    throw new InputError(`The run "${name}" was imported or has lost its journal, so it holds no work to restore.`);
  const folders = readInputs(store, name, "tasks");
  return {
    run,
    state,
    header,
    settings: { ...given, ...sandboxSettingsOf(name, header, given) },
    folderOf(task) {
      const folder = folders[taskKey(task, state.tasks.get(task)?.hash ?? null)]?.directory;
      return folder && existsSync(folder) ? folder : undefined;
    },
    workOf(trial) {
      const manifest = readManifest(store, name, trial);
      return manifest && { manifest, read: (id) => readContent(store, name, id) };
    },
  };
}
