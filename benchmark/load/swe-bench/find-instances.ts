import type { ImageOptions } from "../../../harness/sandboxes/docker/images.js";
import { InputError } from "../../../lib/errors.js";
import { hashJson } from "../../../lib/hash.js";
import { parseInput } from "../../../lib/input/input-files.js";
import { isObject } from "../../../lib/is-object.js";
import { loadTask } from "../../task.js";
import type { FoundTask } from "../load-tasks.js";
import { type Instance, instanceSchema, whyUnsupported } from "./instance.js";
import { evaluationsOf, releaseFor } from "./package.js";
import { writeTaskFolder } from "./task-folder.js";

function parseInstances(records: readonly unknown[], file: string): Instance[] {
  const [first] = records;
  if (!isObject(first) || !("instance_id" in first && "problem_statement" in first)) {
    throw new InputError(
      `There are no tasks in ${file}. A file of tasks holds SWE-bench instances, each with an instance_id and a problem_statement.`,
    );
  }
  const instances = records.map((record, index) =>
    parseInput(instanceSchema, record, `${file}, instance ${index + 1}`),
  );
  // A row that is repeated exactly is one task. Different rows with one id are refused later, as any two tasks are.
  return [...new Map(instances.map((instance) => [hashJson(instance), instance])).values()];
}

/** The tasks in the records of a SWE-bench file. Each is written under `cache` only when it is loaded. */
export async function findInstances(
  records: readonly unknown[],
  file: string,
  cache: string,
  options: ImageOptions,
): Promise<FoundTask[]> {
  const instances = parseInstances(records, file);
  const supported = instances.filter((instance) => !whyUnsupported(instance));
  const evaluations = new Map<Instance, Awaited<ReturnType<typeof evaluationsOf>>[number] | undefined>();
  for (const release of new Set(supported.map(releaseFor))) {
    const own = supported.filter((instance) => releaseFor(instance) === release);
    const results = await evaluationsOf(own, release, options);
    for (const [index, instance] of own.entries()) evaluations.set(instance, results[index]);
  }
  return instances.map((instance) => {
    const name = instance.instance_id;
    const evaluation = evaluations.get(instance) ?? { reason: whyUnsupported(instance) ?? "" };
    return {
      name,
      folder: `${name} in ${file}`,
      category: () => instance.repo,
      load: () =>
        "reason" in evaluation
          ? { task: name, reason: evaluation.reason }
          : loadTask(writeTaskFolder(instance, evaluation, cache)),
    };
  });
}
