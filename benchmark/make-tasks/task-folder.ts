import { stringify } from "smol-toml";
import { DEFAULT_BASE_IMAGE } from "../../harness/sandboxes/docker/images.js";
import { DEFAULT_WORKDIR } from "../../harness/sandboxes/sandbox.js";
import type { FileEntry } from "../../lib/files/tree.js";
import { readEntries, textFile, under } from "../load/git-tree.js";
import { commandsFor, type TaskDesign } from "./design.js";
import { type CommitText, readCommit } from "./fairness/commit-text.js";
import type { Change, Commit } from "./history.js";
import { instructionOf } from "./instruction.js";
import { categoryOf, subjectOf } from "./message.js";
import { configuresTests, matcherOf, wordsOf } from "./paths.js";
import { type Expectation, graderFiles, solutionScript } from "./scripts.js";
import { RECIPE_FOLDER, type SetupRecipe, setupRecipe } from "./setup-recipe.js";
import { startScript } from "./start-script.js";

export interface Draft {
  name: string;
  testCommand: string;
  readText(): CommitText;
  recipe: SetupRecipe | null;
  /** The files of the task's folder. `author` names the model that wrote the request. */
  files(request: string, expected: Expectation | null, author?: string): FileEntry[];
}

const AGENT_SECONDS = 1800;
const START_SECONDS = 300;
/** At the top of environment/, these would be taken for the task's own. */
const RESERVED = /^(Dockerfile|docker-compose\.ya?ml)(?=\/|$)/i;
const TOOLCHAINS = /^(python3?|pytest|node|npm|npx|make|go|cargo|ruby|java)$/;

/** Every task of a commit starts with this, whatever else its name holds. */
export function namePrefix(commit: Commit): string {
  return commit.id.slice(0, 8);
}

function nameOf(commit: Commit): string {
  const words = subjectOf(commit.message)
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return [namePrefix(commit), ...(words ?? []).slice(0, 6)].join("-").slice(0, 56).replace(/-$/, "");
}

export async function draftTask(repository: string, change: Change, design: TaskDesign): Promise<Draft> {
  const { commit } = change;
  const [before, after] = await Promise.all([
    readEntries(repository, change.before),
    readEntries(repository, change.after),
  ]);
  const commands = commandsFor(design, after);
  const command = commands.testCommand;
  const isTest = matcherOf(design.tests);
  const isDependency = matcherOf(design.dependencies);
  const changed = new Set(change.paths);
  // The agent must not control which tests run, so the files that configure them are replaced by the grader or
  // protected.
  const isHidden = (path: string): boolean => isTest(path) || (changed.has(path) && configuresTests(path, command));
  const protectedFiles = before
    .filter(({ path, kind }) => kind === "file" && !isTest(path) && !changed.has(path) && /^[\w./-]+$/.test(path))
    .map(({ path }) => path)
    .filter((path) => configuresTests(path, command) || wordsOf(command).includes(path));
  const tests = after.filter(({ path }) => isTest(path) && changed.has(path));
  const solution = after.filter(({ path }) => !isTest(path) && changed.has(path));
  // Use the commit's dependency files, not the parent's, or a solution that needs a new package could not pass offline.
  const dependencies = after.filter(({ path, kind }) => kind === "file" && isDependency(path) && !isTest(path));
  const workspace = before.map((file) => ({ ...file, path: file.path.replace(RESERVED, "$1.renamed") }));
  const recipe = setupRecipe({ ...commands, secrets: design.secrets }, dependencies, workspace);
  const image = recipe?.name ?? commands.image;
  const name = nameOf(commit);
  const requires = [
    "bash",
    ...new Set(
      wordsOf(command)
        .filter((word) => TOOLCHAINS.test(word))
        .slice(0, 1),
    ),
  ];
  const settings = (author: string | undefined) => ({
    schema_version: "1.4",
    task: { name: `git/${name}` },
    metadata: {
      category: categoryOf(commit.message),
      test_command: command,
      protected: protectedFiles,
      ...(image ? {} : { requires }),
      commit: commit.id,
      committed_at: commit.date,
      instruction_from: author ?? "commit message",
    },
    agent: { timeout_sec: AGENT_SECONDS },
    verifier: { timeout_sec: design.timeoutSeconds },
    environment: {
      docker_image: image ?? DEFAULT_BASE_IMAGE,
      workdir: DEFAULT_WORKDIR,
      network_mode: "no-network",
      healthcheck: { command: startScript(workspace), timeout_sec: START_SECONDS, retries: 1 },
    },
  });
  const grading = {
    command,
    // A suggested install step builds nothing that the test command does not.
    reinstall: design.given.install,
    tests: design.tests,
    replaced: change.paths.filter(isHidden),
    changed: tests.filter(({ kind }) => kind === "file").map(({ path }) => path),
  };
  const hidden = after.filter(({ path }) => isHidden(path));
  return {
    name,
    testCommand: command,
    recipe,
    readText: () => readCommit(before, [...solution, ...tests], isTest),
    files: (request, expected, author) => [
      textFile("task.toml", `${stringify(settings(author)).trimEnd()}\n`),
      textFile("instruction.md", instructionOf(request, command, protectedFiles)),
      ...graderFiles({ ...grading, expected }),
      textFile("solution/solve.sh", solutionScript(change.paths.filter((path) => !isTest(path)))),
      ...under("environment", workspace),
      ...under("tests/files", hidden),
      ...under("solution/files", solution),
      ...under(RECIPE_FOLDER, recipe?.context ?? []),
    ],
  };
}
