import { Queue } from "bullmq";
import { protocolIn } from "../../../harness/models/resolve.js";
import { endpointsOf } from "../../run/endpoints.js";
import type { Plan } from "../../run/plan.js";
import type { Group } from "../../run/sibling-group.js";
import { packHarness, packTask } from "../bundles/cache.js";
import { type BundleTransfer, openBundleTransfer } from "../bundles/transfer.js";
import { commit, type Link } from "../connection.js";
import { modelSettingsOf } from "../model-settings.js";
import { type Job, PREFIX } from "../protocol.js";
import { expireQueue } from "../registry.js";

export interface Dispatch {
  describe(group: Group): Promise<Pick<Job, "name" | "group" | "task" | "model" | "repeat" | "trials" | "settings">>;
  /** Adding a job that is there already does nothing. */
  add(worker: string, job: Job): Promise<void>;
  forget(worker: string): void;
  answer: BundleTransfer["answer"];
}

/** Turns groups into jobs, and puts them in workers' queues. */
export function openDispatch({ redis }: Link, plan: Plan): Dispatch {
  const { seed, fork, budgetUsd, budgetTokens } = plan.settings;
  const models = [...plan.models, ...plan.roleModels];
  const protocols = Object.fromEntries(models.map(({ name, settings }) => [name, protocolIn(settings)]));
  const settings = {
    ...modelSettingsOf(plan.settings),
    protocols,
    endpoints: endpointsOf(models),
    seed,
    fork,
    budgetUsd,
    budgetTokens,
  };
  const bundles = openBundleTransfer(redis);
  const queues = new Map<string, Queue<Job>>();

  function queueOf(worker: string): Queue<Job> {
    const options = { connection: redis, prefix: PREFIX, skipVersionCheck: true, streams: { events: { maxLen: 10 } } };
    // These errors come from the connection, whose failures are reported elsewhere.
    const queue = queues.get(worker) ?? new Queue<Job>(worker, options).on("error", () => {});
    queues.set(worker, queue);
    return queue;
  }

  function forget(worker: string): void {
    queues
      .get(worker)
      ?.close()
      .catch(() => {});
    queues.delete(worker);
  }

  return {
    async describe({ id, task, model, repeat, trials }) {
      const bundle = await bundles.send(`the task ${task.name}`, () => packTask(task));
      const described = trials.map(async ({ id, arm: { harness, unshared = false } }) => ({
        id,
        harness: harness.name,
        unshared,
        bundle: await bundles.send(`the harness ${harness.name} (${harness.hash})`, () => packHarness(harness)),
      }));
      return {
        name: plan.name,
        group: id,
        task: { name: task.name, bundle },
        model: model.name,
        repeat,
        settings,
        trials: await Promise.all(described),
      };
    },
    async add(worker, job) {
      try {
        await queueOf(worker).add("group", job, { jobId: job.delivery, removeOnComplete: true, removeOnFail: true });
        await commit(expireQueue(redis.multi(), worker, [job.delivery]));
      } catch (error) {
        // A Queue that was made during an outage never recovers.
        forget(worker);
        throw error;
      }
    },
    forget,
    answer: bundles.answer,
  };
}
