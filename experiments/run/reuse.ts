import type { Task } from "../../benchmark/task.js";
import type { ModelSource } from "../../harness/models/model.js";
import { hashJson } from "../../lib/hash.js";
import type { Place } from "../../store/journal/records.js";
import { journalPath, slug } from "../../store/paths.js";
import type { Settings } from "../options.js";
import { movedModels } from "./endpoints.js";
import { type RunState, readState } from "./run-state.js";
import type { Arm } from "./sibling-group.js";

interface RunContent {
  settings: Settings;
  arms: readonly Arm[];
  roleModels: readonly ModelSource[];
  sandbox: Place;
  tasks: readonly Task[];
}

/**
 * The run that holds trials of just this content, or else the name for one. Which tasks run, and how often, is left
 * out of the name, so that more of either extends the run. An edited task, or a model at another
 * address, moves on to the next free suffix.
 */
export async function reusableRun(label: string, content: RunContent): Promise<{ name: string; state: RunState }> {
  const { settings, sandbox, tasks } = content;
  const arms = content.arms.map(({ harness, model }) =>
    hashJson([harness.name, harness.hash, model.name, model.settings]),
  );
  const roles = content.roleModels.map((model) => hashJson([model.name, model.settings]));
  const { seed, fork, image = null } = settings;
  const hash = hashJson({ arms: arms.sort(), roles: roles.sort(), seed, fork, image, sandbox });
  const stem = `${slug(label)}-${hash.slice(0, 8)}`;
  for (let version = 1; ; version++) {
    const name = version === 1 ? stem : `${stem}-${version}`;
    const state = await readState(journalPath(settings.store, name));
    const models = [...content.arms.map(({ model }) => model), ...content.roleModels];
    if (!settings.sameModel && movedModels(state.notes, models).length > 0) continue;
    if (tasks.every((task) => (state.tasks.get(task.name)?.hash ?? task.hash) === task.hash)) return { name, state };
  }
}
