import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DEFAULT_WORKDIR, type ImageRecipe } from "../../harness/sandboxes/sandbox.js";
import type { FileEntry } from "../../lib/files/tree.js";
import { packagePath } from "../../lib/package-files.js";
import { quote } from "../../lib/text/shell-quote.js";
import { hashTree, LITTER, readTree } from "../load/file-tree.js";
import { textFile, under } from "../load/git-tree.js";
import type { Task } from "../task.js";

export interface Setup {
  image?: string | undefined;
  setup?: string | undefined;
  install?: string | undefined;
  /** Names of variables. Their values are read only when the commands run. */
  secrets: readonly string[];
}

/** The files are copied into the image from this folder of the context, and then the script runs. */
interface SetupStep {
  folder: string;
  files: readonly FileEntry[];
  script: string;
}

export interface SetupRecipe {
  /** It holds the hash of the context, so commits with the same context share an image. */
  name: string;
  /** Undefined for the default image. */
  base: string | undefined;
  context: FileEntry[];
  steps: SetupStep[];
}

export const RECIPE_FOLDER = "setup";
export const SETUP_SECONDS = 3600;
const REPOSITORY = "harness-lab/setup";
const SECRET_MOUNT = /--mount=type=secret,id=(\w+)/g;
/** The default image has Python but no pip, and Debian's pip refuses to install outside a virtual environment. */
const PREPARE_PIP = `python3 -m pip --version || python3 -m ensurepip --default-pip ||
  { apt-get update && apt-get install -y --no-install-recommends python3-pip python3-dev; }
for setting in break-system-packages no-cache-dir; do python3 -m pip config --global set global.$setting true; done
true`;

function nameFor(context: readonly FileEntry[]): string {
  const files = context.filter(({ kind }) => kind === "file").sort((a, b) => (a.path < b.path ? -1 : 1));
  return `${REPOSITORY}:${hashTree(files)}`;
}

/** The dependency files come from the solution's commit, so they are removed afterwards. */
function dependencyStep(command: string, files: readonly FileEntry[]): SetupStep {
  const paths = files.map(({ path }) => quote(`./${path}`)).join(" ");
  const tidy = `for path in ${paths}; do rm -f "$path"; rmdir -p "\${path%/*}" 2> /dev/null || true; done`;
  return { folder: "files", files, script: `bash -ec ${quote(command)} || exit\n${tidy}\n` };
}

function installStep(command: string, workspace: readonly FileEntry[]): SetupStep {
  // Loading a task skips these files, and the image's name must hold when it is built again from the task.
  const files = workspace.filter(({ path }) => !path.split("/").some((name) => LITTER.has(name)));
  return { folder: "project", files, script: `bash -ec ${quote(command)}` };
}

/**
 * The set-up sees no source, and the install step sees only the workspace that the agent gets, so the image cannot
 * contain the solution. Null if there is nothing to run.
 */
export function setupRecipe(
  { image, setup, install, secrets }: Setup,
  dependencies: readonly FileEntry[],
  workspace: readonly FileEntry[],
): SetupRecipe | null {
  // A set-up with secrets stays as given, since stored tasks get their image back only if its name is the same.
  const needsPip = /\bpip3?\b/.test(`${secrets.length === 0 ? setup : ""} ${install}`);
  const steps = [
    ...(needsPip ? [{ folder: "", files: [], script: PREPARE_PIP }] : []),
    ...(setup ? [dependencyStep(setup, dependencies)] : []),
    ...(install ? [installStep(install, workspace)] : []),
  ];
  if (steps.length === 0) return null;
  const mounts = secrets.map((name) => `--mount=type=secret,id=${name},env=${name} `).join("");
  const dockerfile = [
    image ? `FROM ${image}` : readFileSync(packagePath("harness/sandboxes/Dockerfile"), "utf8").trimEnd(),
    "USER root",
    `WORKDIR ${DEFAULT_WORKDIR}`,
    ...steps.flatMap(({ folder, files, script }) => [
      ...(files.length > 0 ? [`COPY ${folder}/ ./`] : []),
      `RUN ${mounts}${JSON.stringify(["bash", "-c", script])}`,
    ]),
  ].join("\n");
  const copied = steps.flatMap(({ folder, files }) => under(folder, files));
  const context = [textFile("Dockerfile", `${dockerfile}\n`), ...copied];
  return { name: nameFor(context), base: image, context, steps };
}

export function imageRecipe(name: string, context: () => readonly FileEntry[]): ImageRecipe {
  return { name, build: { context: async () => context(), timeoutSeconds: SETUP_SECONDS } };
}

/** A generated task names an image that is in no registry. An engine that lacks it builds it from the task's recipe. */
export function withSetupRecipe(task: Task): Task {
  const name = task.image?.name;
  if (!name?.startsWith(`${REPOSITORY}:`)) return task;
  const folder = join(task.directory, RECIPE_FOLDER);
  const image = imageRecipe(name, () => {
    const context = readTree(folder);
    if (nameFor(context) !== name) throw new Error(`${folder} is missing, or is not what the image was made from.`);
    const dockerfile = readFileSync(join(folder, "Dockerfile"), "utf8");
    const secrets = [...dockerfile.matchAll(SECRET_MOUNT)].map(([, secret]) => `--secret ${secret}`);
    if (secrets.length === 0) return context;
    throw new Error(
      `its set-up needs secrets. Run the same make-tasks command here, with ${[...new Set(secrets)].join(" ")}.`,
    );
  });
  return { ...task, image };
}
