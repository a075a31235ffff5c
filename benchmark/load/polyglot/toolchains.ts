import type { Task } from "../../task.js";
import type { SandboxProvider } from "../../trial/sandbox-provider.js";
import type { TaskSet } from "../load-tasks.js";
import type { ExerciseTask } from "./exercise.js";

const PROBE_MS = 60_000;

const isExerciseTask = (task: Task): task is ExerciseTask => "toolchains" in task;

/**
 * Moves the exercises whose toolchain is missing to `skipped`. Only a sandbox can tell: an image has programs of its
 * own, and bubblewrap hides those in the home folder. None is opened for a set without exercises.
 */
export async function withToolchains(set: TaskSet, open: (task: Task) => Promise<SandboxProvider>): Promise<TaskSet> {
  const exercises = set.tasks.filter(isExerciseTask);
  const [first] = exercises;
  if (!first) return set;
  const probes = new Set(exercises.flatMap(({ toolchains }) => toolchains.map(({ probe }) => probe)));
  const failing = new Set<string>();
  const sandboxProvider = await open(first);
  try {
    await sandboxProvider.use(first, async (sandbox) => {
      for (const probe of probes) {
        if ((await sandbox.exec(probe, { timeoutMs: PROBE_MS })).exitCode !== 0) failing.add(probe);
      }
    });
  } finally {
    await sandboxProvider.close();
  }
  const place = { docker: "the image (--image)", bubblewrap: "what bubblewrap shows", host: "a bare environment" };
  const skipped = exercises.flatMap(({ name, toolchains }) => {
    const missing = toolchains.find(({ probe }) => failing.has(probe));
    return missing
      ? [{ task: name, reason: `${missing.name} is not installed in ${place[sandboxProvider.kind]}` }]
      : [];
  });
  const names = new Set(skipped.map(({ task }) => task));
  return { tasks: set.tasks.filter(({ name }) => !names.has(name)), skipped: [...set.skipped, ...skipped] };
}
