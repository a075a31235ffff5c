import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { grade } from "../../../benchmark/grading/grade.js";
import { digestsAtStart } from "../../../benchmark/grading/protected-files.js";
import { loadTasks } from "../../../benchmark/load/load-tasks.js";
import { openSandboxProvider } from "../../../benchmark/trial/sandbox-provider.js";
import { type MakeTasksOptions, makeTasks } from "../../../experiments/tasks/make-tasks.js";
import { type Files, tempFolder, writeFiles } from "../../support/files.js";

/** A runner that needs only bash. It sources each test, and prints a summary as node:test would. */
const RUNNER = `n=0; for t in tests/*.sh; do (. "$t") || exit 1; n=$((n + 1)); done; echo "# pass $n"\n`;
export const START = { "run.sh": RUNNER, "lib.sh": "# helpers\n", "tests/start.sh": "true\n" };

/** A function that prints its own name, and a test of it. */
export function feature(name: string): Files {
  return {
    [`${name}.sh`]: `${name}() { echo ${name}; }\n`,
    [`tests/${name}.sh`]: `. ./${name}.sh && [ "$(${name})" = ${name} ]\n`,
  };
}

export function newRepository(files: Files = START) {
  const root = tempFolder();
  const folder = join(root, "repository");
  mkdirSync(folder);
  const identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "commit.gpgsign=false"];
  const git = (...words: string[]): string =>
    execFileSync("git", [...identity, ...words], { cwd: folder, encoding: "utf8", stdio: "pipe" }).trim();
  function commit(message: string, written: Files = {}, removed: string[] = []): string {
    for (const path of removed) rmSync(join(folder, path), { recursive: true });
    writeFiles(folder, written);
    git("add", "--all");
    git("commit", "--quiet", "--allow-empty", "--message", message);
    return git("rev-parse", "HEAD");
  }
  git("init", "--quiet", "--initial-branch=main");
  commit("Start the project", files);
  const [out, store] = [join(root, "tasks"), join(root, "store")];
  const make = (options: Partial<MakeTasksOptions> = {}) =>
    makeTasks({ git: folder, testCommand: "bash run.sh", out, store, sandbox: "host", ...options });
  return { root, folder, out, store, git, commit, make };
}

/** The grade of a task after an agent has run `script` in it. */
export async function gradeAfter(folder: string, script: string) {
  const [task] = loadTasks([folder]).tasks;
  const { signal } = new AbortController();
  const quiet = { onProgress() {}, onWarning() {} };
  const sandboxProvider = await openSandboxProvider({ kind: "host", why: "" }, [task], {
    hidden: [],
    signal,
    ...quiet,
  });
  try {
    return await sandboxProvider.use(task, async (sandbox) => {
      const before = await digestsAtStart(task, sandbox);
      await sandbox.exec(script);
      return grade(task, sandbox, before, signal);
    });
  } finally {
    await sandboxProvider.close();
  }
}
