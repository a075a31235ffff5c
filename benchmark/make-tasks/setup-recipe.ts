import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DEFAULT_WORKDIR, type ImageRecipe } from "../../harness/sandboxes/sandbox.js";
import type { FileEntry } from "../../lib/files/tree.js";
import { packagePath } from "../../lib/package-files.js";
import { quote } from "../../lib/text/shell-quote.js";
import { hashTree, readTree } from "../load/file-tree.js";
import { textFile, under } from "../load/git-tree.js";
import type { Task } from "../task.js";

export interface Setup {
  command: string;
  /** Names of variables. Their values are read only when the command runs. */
  secrets: readonly string[];
}

export interface SetupRecipe {
  /** It holds the hash of the context, so commits with the same dependency files share an image. */
  name: string;
  context: FileEntry[];
  /** The command, and then the removal of the dependency files. */
  script: string;
  dependencies: readonly FileEntry[];
}

export const RECIPE_FOLDER = "setup";
export const SETUP_SECONDS = 3600;
const REPOSITORY = "harness-lab/setup";
const SECRET_MOUNT = /--mount=type=secret,id=(\w+)/g;

function nameFor(context: readonly FileEntry[]): string {
  const files = context.filter(({ kind }) => kind === "file").sort((a, b) => (a.path < b.path ? -1 : 1));
  return `${REPOSITORY}:${hashTree(files)}`;
}

/**
 * The command sees no source, so the image cannot contain the solution. The dependency files come from the solution's
 * commit, so they are removed afterwards.
 */
export function setupRecipe(setup: Setup, image: string | undefined, dependencies: readonly FileEntry[]): SetupRecipe {
  const paths = dependencies.map(({ path }) => quote(`./${path}`)).join(" ");
  const tidy = `for path in ${paths}; do rm -f "$path"; rmdir -p "\${path%/*}" 2> /dev/null || true; done`;
  const script = `bash -ec ${quote(setup.command)} || exit\n${tidy}\n`;
  const mounts = setup.secrets.map((name) => `--mount=type=secret,id=${name},env=${name} `).join("");
  const dockerfile = [
    image ? `FROM ${image}` : readFileSync(packagePath("harness/sandboxes/Dockerfile"), "utf8").trimEnd(),
    "USER root",
    `WORKDIR ${DEFAULT_WORKDIR}`,
    ...(dependencies.length > 0 ? ["COPY files/ ./"] : []),
    `RUN ${mounts}${JSON.stringify(["bash", "-c", script])}\n`,
  ].join("\n");
  const context = [textFile("Dockerfile", dockerfile), ...under("files", dependencies)];
  return { name: nameFor(context), context, script, dependencies };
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
    throw new Error(`its set-up needs secrets. Run the same make-tasks command here, with ${secrets.join(" ")}.`);
  });
  return { ...task, image };
}
