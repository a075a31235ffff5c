import { chmodSync, existsSync, readdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { readTree } from "../../../benchmark/load/file-tree.js";
import { loadTasks } from "../../../benchmark/load/load-tasks.js";
import { checkTasks } from "../../../experiments/tasks/check-tasks.js";
import { cliJson } from "../../support/cli.js";
import { startEndpoint, wireText } from "../../support/endpoint.js";
import { needs } from "../../support/services.js";
import { feature, gradeAfter, newRepository, START } from "./repository.js";

const filesIn = (folder: string) => readTree(folder).flatMap(({ path, kind }) => (kind === "directory" ? [] : [path]));

async function writer(text: string) {
  const endpoint = await startEndpoint(() => ({ text }));
  onTestFinished(endpoint.close);
  return endpoint;
}

describe("make-tasks", () => {
  needs("git");

  it("gives the agent the parent's files and the message, and nothing of the commit or after it", async () => {
    const { commit, make, out } = newRepository();
    commit("Add a greeting (#12)\n\nIt says its name.\n\nFixes #11\nSigned-off-by: Ada <a@b.c>", feature("greet"));
    commit("Write about later things", { "later.md": "secret" });
    const { tasks } = await make();
    const [task] = loadTasks([out]).tasks;
    expect(tasks).toMatchObject([{ task: task.name, subject: "Add a greeting", existing: false }]);
    expect(filesIn(join(task.directory, "environment"))).toEqual(["lib.sh", "run.sh", "tests/start.sh"]);
    expect(task).toMatchObject({ category: "feature", testCommand: "bash run.sh", protectedGlobs: ["run.sh"] });
    expect(task.spec.network).toBe(false);
    expect(task.instruction).toMatch(
      /^Add a greeting\n\nIt says its name\.\n\n.*`greet\(\)`, in `greet.sh`.*The repository.*Do not change `run.sh`/s,
    );
  });

  it("needs only the repository, and gives the agent a git repository with one commit", async () => {
    const { commit, make, root } = newRepository({ ...START, Makefile: "test:\n\tbash run.sh\n", "it's": "" });
    commit("Ignore a file that is committed", { ".gitignore": "lib.sh\n" });
    commit("Add a greeting", feature("greet"));
    const { out } = await make({ testCommand: undefined, out: undefined });
    expect(out).toBe(join(realpathSync(root), "repository-tasks"));
    await gradeAfter(
      out,
      `{ git log --all --format=%s; git status --short --ignored; git ls-files; } > '${root}/seen'`,
    );
    const seen = ["Initial commit", ".gitignore", "Makefile", "it's", "lib.sh", "run.sh", "tests/start.sh", ""];
    expect(readFileSync(join(root, "seen"), "utf8").split("\n")).toEqual(seen);
  });

  it("does not require the tests that the commit has inside its source", async () => {
    const runner = `for t in tests/*.sh; do (. "$t") || exit 1; done; echo "# pass $(cat tests/*.sh <(grep '>>>' greet.sh) | grep -c .)"`;
    const { commit, make, out } = newRepository({ ...START, "run.sh": runner });
    commit("Add a greeting to the helpers", {
      ...feature("greet"),
      "greet.sh": "greet() { echo greet; }\n: '\n>>> greet\n'\n",
    });
    const { tasks } = await make();
    const folder = join(out, tasks[0].task);
    const solve = "echo 'greet() { echo greet; }' > greet.sh";
    expect(await gradeAfter(folder, solve)).toMatchObject({ reward: 1 });
    expect(readFileSync(join(folder, "tests/test.sh"), "utf8")).toContain("expected=2\n");
  });

  it("says why it drops each commit", async () => {
    const { commit, git, make, root } = newRepository();
    commit("Explain the helpers", { "README.md": "", "tests/more.sh": "true" });
    commit("Tidy the helpers", { "lib.sh": "# tidy\n" });
    commit("fix tests", feature("vague"));
    commit("Grow the helpers", { ...feature("big"), "big.txt": "line\n".repeat(30) });
    commit("Reword the helpers", { "lib.sh": "# reworded\n", "tests/old.sh": "true" });
    commit("Break the build", { "lib.sh": "# broken\n", "tests/broken.sh": "false" });
    const tick = `echo >> '${root}/runs'; [ "$(wc -l < '${root}/runs')" -ge 2 ]`;
    commit("Mend a race", { "race.sh": "", "tests/race.sh": `[ -e race.sh ] || { ${tick}; }` }, ["tests/broken.sh"]);
    git("update-index", "--add", "--cacheinfo", `160000,${git("rev-parse", "HEAD")},vendored`);
    git("checkout", "--", "vendored");
    commit("Vendor a library", feature("vendor"));
    git("switch", "--quiet", "--create", "side", "HEAD~");
    commit("Nothing at all");
    git("switch", "--quiet", "main");
    git("merge", "--quiet", "--no-ff", "--message", "Join the side", "side");
    const { tasks, dropped } = await make({ maxLines: 20 });
    expect(tasks).toEqual([]);
    expect(Object.fromEntries(dropped.map(({ subject, reason }) => [subject, reason]))).toEqual({
      "Start the project": "root",
      "Explain the helpers": "no-source",
      "Tidy the helpers": "no-tests",
      "fix tests": "useless-message",
      "Grow the helpers": "too-large",
      "Reword the helpers": "passes-before",
      "Break the build": "fails-after",
      "Mend a race": "flaky",
      "Vendor a library": "submodule",
      "Nothing at all": "no-source",
      "Join the side": "merge",
    });
    const again = await make({ maxLines: 20, onEvent: ({ kind }) => expect(kind).not.toBe("commit") });
    expect(again.dropped).toEqual(dropped);
  });

  it("carries renames, deletions, binary files, links, modes and odd names", async () => {
    const odd = `-a "b" 'ü' $(c)*\n.txt`;
    const before = { ...START, "old/name": "x", "was-file": "", "tests/gone.sh": "[ -e old ]", Dockerfile: "FROM x" };
    const { commit, folder, make, out, store } = newRepository(before);
    writeFileSync(join(folder, "tool"), "#!/bin/sh\n", { mode: 0o755 });
    symlinkSync("new/name", join(folder, "link"));
    const checks = `[ ! -e old -a -x tool -a -L link -a -s link -a -e was-file/now-folder ] && cmp blob tests/blob && ls ./-a*`;
    const blob = new Uint8Array([0, 255, 13, 10]);
    const files = { "new/name": "x", "was-file/now-folder": "", blob, "tests/blob": blob, [odd]: "" };
    commit("Move things about", { ...files, "tests/moved.sh": checks }, ["old", "was-file", "tests/gone.sh"]);
    const [{ task }] = (await make()).tasks;
    expect(readdirSync(join(out, task, "environment"))).toContain("Dockerfile.renamed");
    expect((await checkTasks({ tasks: out, store, sandbox: "host" })).tasks).toEqual([
      { task, ok: true, problem: null },
    ]);
  });

  it("takes the newest commits of the range, and later adds only what is new", async () => {
    const { commit, make, out } = newRepository();
    const [first, second, third] = ["one", "two", "three"].map((name) => commit(`Add number ${name}`, feature(name)));
    const made = await make({ range: second, limit: 1 });
    expect(made).toMatchObject({ tasks: [{ commit: second }], unread: 2 });
    const edited = join(out, made.tasks[0].task, "instruction.md");
    writeFileSync(edited, "My own words");
    expect((await make({ range: `${first}..main` })).tasks).toMatchObject([
      { commit: third, existing: false },
      { commit: second, existing: true },
    ]);
    expect(readFileSync(edited, "utf8")).toBe("My own words");
    expect(readdirSync(out)).toHaveLength(2);
  });

  it("takes other test files from globs", async () => {
    const { commit, make, out } = newRepository({ "checks/keep.txt": "" });
    commit("Add the marker", { marker: "", "checks/a.t": "[ -e marker ]", "checks/keep.txt": "source" });
    const [{ task }] = (await make({ testCommand: "cat checks/*.t | bash", testFiles: ["checks", "!**/*.txt"] })).tasks;
    expect(filesIn(join(out, task, "tests/files"))).toEqual(["checks/a.t"]);
    expect((await gradeAfter(out, "touch marker; echo false > checks/z.t")).reward).toBe(1);
  });

  it("runs nothing that the repository's config or hooks name", async () => {
    const { commit, folder, git, make, root } = newRepository({ ...START, ".gitattributes": "* filter=x diff=x\n" });
    commit("Add a greeting", feature("greet"));
    const program = join(folder, ".git", "post-checkout");
    writeFileSync(program, `#!/bin/sh\ntouch '${root}/ran'\n`);
    chmodSync(program, 0o755);
    git("config", "core.hooksPath", join(folder, ".git"));
    for (const key of ["core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "filter.x.smudge"]) {
      git("config", key, `'${program}'`);
    }
    const endpoint = await writer("Greet.");
    expect((await make({ model: "writer", baseUrl: endpoint.url })).tasks).toHaveLength(1);
    expect(existsSync(join(root, "ran"))).toBe(false);
  });

  it("has a model write the instruction from the diff, whatever the message", async () => {
    const { commit, make, out } = newRepository();
    commit("wip", feature("greet"));
    const endpoint = await writer("Make greet print its name.");
    await make({ model: "writer", baseUrl: endpoint.url });
    expect(wireText(endpoint.requests.at(-1)?.messages[0])).toContain("+greet() { echo greet; }");
    expect(loadTasks([out]).tasks[0].instruction).toMatch(/^Make greet print its name\.\n.*`greet.sh`/s);
  });

  it("drops a commit if the model's request quotes the fix", async () => {
    const { commit, make } = newRepository();
    commit("wip", { ...feature("greet"), "greet.sh": "greet() {\n  echo GREET | tr A-Z a-z\n}\n" });
    const endpoint = await writer("Have greet run `echo GREET | tr A-Z a-z`.");
    const { dropped } = await make({ model: "writer", baseUrl: endpoint.url });
    expect(dropped[0]).toMatchObject({ reason: "unfair", detail: expect.stringContaining("gives the fix away") });
  });

  it.each([
    [{ testCommand: "no-such-runner" }, /tests cannot run.*no-such-runner: command not found.*--setup/s],
    [{ testCommand: undefined }, /do not say how to run its tests/],
    [{ range: "nowhere" }, /no commits at "nowhere"/],
    [{ range: "--all" }, /no commits at "--all"/],
    [{ git: "/no/such/folder" }, /--git takes a git repository/],
    [{ secret: ["TOKEN"] }, /there is no --setup/],
    [{ setup: "true" }, /needs Docker/],
    [{ model: "builtin" }, /one language model/],
    [{ testFiles: ["{a"] }, /braces/],
  ])("refuses %o before it tries any commit", async (options, message) => {
    const { commit, make } = newRepository();
    commit("Add a greeting", feature("greet"));
    const events: string[] = [];
    await expect(make({ ...options, onEvent: ({ kind }) => events.push(kind) })).rejects.toThrow(message);
    expect(events).not.toContain("commit");
  });

  describe("as a command, in bubblewrap", () => {
    needs("bubblewrap");

    it("prints one JSON document, and leaves the config file's model alone", async () => {
      const { commit, root } = newRepository();
      const id = commit("Add a greeting", feature("greet"));
      writeFileSync(join(root, "harness-lab.config.json"), '{ "model": "builtin", "sandbox": "bubblewrap" }');
      const flags = ["--git", "repository", "--test-command", "bash run.sh", "--out", "tasks"];
      const { code, json } = await cliJson(["make-tasks", ...flags], root);
      expect(code).toBe(0);
      expect(json).toMatchObject({ sandbox: "bubblewrap", tasks: [{ commit: id }], dropped: [{ reason: "root" }] });
    });
  });
});
