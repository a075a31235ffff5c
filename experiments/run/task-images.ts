import type { Task } from "../../benchmark/task.js";
import { createComponentCheck, requireTaskComponents } from "../../benchmark/trial/check-components.js";
import { layerOf } from "../../benchmark/trial/layers.js";
import type { ImageLayer, SandboxProvider } from "../../benchmark/trial/sandbox-provider.js";
import { InfrastructureError } from "../../lib/errors.js";
import type { Observers } from "../options.js";
import { groupsOf, type Plan, warn } from "./plan.js";
import { isOpen, type RunState } from "./run-state.js";
import type { RunJournal } from "./runner.js";

/** A task's image id, or why its trials cannot run. */
type ImageResult = { image: string; problem: null } | { image: null; problem: string };

/** The images of a local run. Each is pulled or built when its task's first trial comes up. */
export interface TaskImages {
  /** Finds what would stop every trial, before any is paid for. Returns the ids of the images at hand, by task. */
  prepare(signal: AbortSignal): Promise<Map<string, string | null>>;
  /** Gets the task's image, and records it in the journal. */
  obtain(task: Task, journal: RunJournal): Promise<ImageResult>;
  /** With `removeImages`, removes those that no remaining trial needs. */
  removeUnneeded(state: RunState): Promise<void>;
  close(): Promise<void>;
}

/** MCP servers are tried in at most this many images before a run, so that a large set still starts soon. */
const MAX_CHECKED_IMAGES = 5;

export function taskImagesOf(plan: Plan, sandboxProvider: SandboxProvider, observers: Observers): TaskImages {
  const groups = groupsOf(plan);
  const warned = new Set<string>();
  const openGroups = (state: RunState) => groups.filter(({ trials }) => trials.some(({ id }) => isOpen(state, id)));

  function warnOnce(problem: string): void {
    if (!warned.has(problem)) warn(observers, problem);
    warned.add(problem);
  }

  async function tryImage(task: Task, layer?: ImageLayer): Promise<ImageResult> {
    try {
      return { image: await sandboxProvider.imageOf(task, layer), problem: null };
    } catch (error) {
      if (error instanceof InfrastructureError) return { image: null, problem: error.message };
      throw error;
    }
  }

  /** A task whose image cannot be had gives ungraded trials. If no task has one, there is nothing to run. */
  async function requireOneImage(tasks: ReadonlySet<Task>, layer?: ImageLayer): Promise<void> {
    const problems = new Set<string>();
    for (const task of tasks) {
      const { problem } = await tryImage(task, layer);
      if (problem === null) return problems.forEach(warnOnce);
      problems.add(problem);
    }
    if (problems.size > 0) throw new InfrastructureError("sandbox", [...problems].join("\n"));
  }

  /** Tries the MCP servers of the trials that remain, so that one which does not start costs nothing. */
  async function checkComponents(images: ReadonlyMap<string, string | null>, signal: AbortSignal): Promise<void> {
    const check = createComponentCheck(signal);
    const remaining = openGroups(plan.state);
    const atHand = new Set(remaining.map(({ task }) => images.get(task.name)).filter(Boolean));
    const checked = new Set([...atHand].slice(0, MAX_CHECKED_IMAGES));
    try {
      for (const { task, trials } of remaining) {
        for (const { arm } of trials.filter(({ id }) => isOpen(plan.state, id))) {
          if (checked.has(images.get(task.name))) await check(arm.harness, task, sandboxProvider);
          else requireTaskComponents(arm.harness, task);
        }
      }
    } finally {
      await sandboxProvider.close();
    }
  }

  return {
    async prepare(signal) {
      const tasks = new Set(openGroups(plan.state).map(({ task }) => task));
      await requireOneImage(tasks);
      for (const { harness } of plan.arms) await requireOneImage(tasks, layerOf(harness.content));
      const images = new Map<string, string | null>();
      for (const task of plan.tasks) {
        images.set(task.name, (await sandboxProvider.hasImages(task)) ? (await tryImage(task)).image : null);
      }
      await checkComponents(images, signal);
      return images;
    },
    async obtain(task, { state, record }) {
      const found = await tryImage(task);
      const own = state.tasks.get(task.name)?.image;
      const earlier = own ?? plan.storedControl?.state.tasks.get(task.name)?.image;
      const hasChanged = found.image && earlier && found.image !== earlier;
      const problem = hasChanged
        ? `The image of ${task.name} is not the one that its stored trials had. Restore it, or start a run with no stored trials.`
        : found.problem;
      if (problem) {
        warnOnce(problem);
        return { image: null, problem };
      }
      if (!own) record({ type: "task", task: task.name, hash: task.hash, image: found.image });
      return found;
    },
    async removeUnneeded(state) {
      // With `--repeats auto`, any task may get more trials.
      if (!plan.settings.removeImages || plan.autoRepeats) return;
      await sandboxProvider.removeImages([...new Set(openGroups(state).map(({ task }) => task))]);
    },
    async close() {
      await (plan.settings.removeImages ? sandboxProvider.removeImages([]) : sandboxProvider.close());
    },
  };
}
