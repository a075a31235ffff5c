import type { Redis } from "ioredis";
import { protocolIn } from "../../../harness/models/resolve.js";
import { endpointsOf } from "../../run/endpoints.js";
import type { Plan } from "../../run/plan.js";
import { headOf } from "../../run/run-state.js";
import type { RunJournal } from "../../run/runner.js";
import type { Group } from "../../run/sibling-group.js";
import { packHarness, packTask } from "../bundles/cache.js";
import { bundleUploader } from "../bundles/transfer.js";
import { modelSettingsOf } from "../model-settings.js";
import type { Assignment } from "../protocol.js";

export type MakeAssignment = (group: Group, insist: boolean) => Promise<Assignment>;

/** Returns a function that describes a group as it stands in the journal, and uploads the bundles that it needs. */
export function assignmentMaker(redis: Redis, plan: Plan, journal: RunJournal): MakeAssignment {
  const { seed, fork, budgetUsd, budgetTokens } = plan.settings;
  const models = [...plan.models, ...plan.roleModels];
  const settings = {
    ...modelSettingsOf(plan.settings),
    protocols: Object.fromEntries(models.map(({ name, settings }) => [name, protocolIn(settings)])),
    endpoints: endpointsOf(models),
    seed,
    fork,
    budgetUsd,
    budgetTokens,
  };
  const upload = bundleUploader(redis);
  return async ({ id, task, model, repeat, trials }, insist) => ({
    name: plan.name,
    group: id,
    task: { name: task.name, bundle: await upload(`the task ${task.name}`, () => packTask(task)) },
    model: model.name,
    repeat,
    trials: await Promise.all(
      trials.map(async ({ id, arm: { harness, unshared = false } }) => ({
        id,
        harness: harness.name,
        unshared,
        bundle: await upload(`the harness ${harness.name} (${harness.hash})`, () => packHarness(harness)),
      })),
    ),
    settings,
    earlier: await journal.recall(id),
    after: headOf(journal.state, id),
    insist,
  });
}
