import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { basename, isAbsolute, join, posix, relative } from "node:path";
import { z } from "zod";
import { environmentsOf } from "../../../benchmark/load/environment.js";
import { LITTER } from "../../../benchmark/load/file-tree.js";
import { loadTasks } from "../../../benchmark/load/load-tasks.js";
import { type SkippedTask, TASK_FILE, type Task } from "../../../benchmark/task.js";
import { InputError, messageOf } from "../../../lib/errors.js";
import type { TreeFile } from "../../../lib/files/tree.js";
import { writeTree } from "../../../lib/files/tree.js";
import { type Bundle, encodeBundle, MAX_BUNDLE_BYTES, nameSchema, tooLarge } from "./format.js";

// A task is sent as its files, and the worker loads them like any other task. So the task's environment variables take
// their values from the worker.

const labelSchema = z.object({
  kind: z.literal("task"),
  name: z.string(),
  hash: z.string(),
  /**
   * Whether the task has its own image. The hash misses this when the Dockerfile is a link to a file outside the task.
   */
  ownImage: z.boolean(),
  folder: nameSchema,
});

const HARBOR_PARTS = /^(task\.toml|instruction\.md|environment|tests|solution|steps|setup)$/i;
const NEVER_SENT = /^(\.git|\.harness-lab)$/;
const BUILD_OUTPUT = /^(node_modules|target|build)$/;

/** The paths at which the task loaders follow a symbolic link. Any other link is sent as a link. */
const READ_THROUGH = [
  HARBOR_PARTS,
  /^steps\/[^/]+(\/(instruction\.md|tests|solution|workdir))?$/,
  /^(environment|(steps\/[^/]+\/)?tests)\/docker-compose\.ya?ml$/,
];
const READ_THROUGH_IN_EXERCISE = [/^\.docs(\/[^/]+\.md)?$/, /^\.meta\/config\.json$/];

const escapesRoot = (path: string): boolean => isAbsolute(path) || path.split("/")[0] === "..";

function filesOf(task: Task): TreeFile[] {
  const root = realpathSync(task.directory);
  const isHarbor = existsSync(join(root, TASK_FILE));
  // A compose file can name any file of its task.
  const partsOnly = isHarbor && !environmentsOf(task).some(({ compose }) => compose);
  const isSent = (name: string): boolean => {
    if (partsOnly) return HARBOR_PARTS.test(name);
    const isLeftOver = NEVER_SENT.test(name) || (!isHarbor && BUILD_OUTPUT.test(name));
    return !(isLeftOver && lstatSync(join(root, name)).isDirectory());
  };
  /** Whether a link would still lead to the same file in a copy of what is sent. */
  const linkSurvivesCopy = (path: string): boolean => {
    const written = readlinkSync(join(root, path));
    const real = relative(root, realpathSync(join(root, path)));
    const direct = !isAbsolute(written) && posix.join(posix.dirname(path), written).replace(/\/$/, "") === real;
    return direct && !escapesRoot(real) && isSent(real.split("/")[0] ?? "");
  };
  const readThrough = isHarbor ? READ_THROUGH : READ_THROUGH_IN_EXERCISE;
  let total = 0;

  function* walk(prefix: string): Generator<TreeFile> {
    for (const name of readdirSync(join(root, prefix)).sort()) {
      if (LITTER.has(name) || (prefix === "" && !isSent(name))) continue;
      const path = prefix + name;
      const place = join(root, path);
      const own = lstatSync(place);
      const isRead = own.isSymbolicLink() && readThrough.some((where) => where.test(path)) && existsSync(place);
      const stats = isRead && !linkSurvivesCopy(path) ? statSync(place) : own;
      const executable = (stats.mode & 0o100) !== 0;
      total += stats.isFile() ? stats.size : 0;
      if (total > MAX_BUNDLE_BYTES) throw tooLarge(task.directory);
      if (stats.isSymbolicLink()) yield { path, kind: "link", bytes: readlinkSync(place, "buffer"), executable };
      if (stats.isFile()) yield { path, kind: "file", executable, source: place, size: stats.size };
      if (!stats.isDirectory()) continue;
      yield { path, kind: "directory", bytes: new Uint8Array(), executable };
      yield* walk(`${path}/`);
    }
  }
  return [...walk("")];
}

export function packTask(task: Task): Bundle {
  const { name, hash, directory } = task;
  try {
    const label = { kind: "task", name, hash, ownImage: task.image !== null, folder: basename(directory) };
    return encodeBundle(directory, label, filesOf(task));
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`Cannot send ${directory} to workers: ${messageOf(error)}`);
  }
}

/**
 * Writes the task into the new folder `home`. Returns a SkippedTask if this machine cannot load it, for example because
 * an environment variable is missing.
 */
export async function unpackTask(
  bundle: { label: unknown; files: readonly TreeFile[] },
  home: string,
  allowEnv: readonly string[],
): Promise<Task | SkippedTask> {
  const label = labelSchema.safeParse(bundle.label).data;
  if (!label) throw new Error("it holds no task");
  const directory = join(home, label.folder);
  await mkdir(home);
  await writeTree(directory, bundle.files);
  try {
    const { tasks, skipped } = loadTasks([directory], allowEnv);
    const [task] = tasks;
    if (task?.hash === label.hash && task.name === label.name && (task.image !== null) === label.ownImage) return task;
    if (skipped[0]) return skipped[0];
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { task: label.name, reason: error.message.replaceAll(`${home}/`, "") };
  }
  throw new Error(
    `the task ${label.name} is not the one that was planned. Its folder changed while the run started, or it ` +
      "depends on files that do not travel (docs/runs.md)",
  );
}
