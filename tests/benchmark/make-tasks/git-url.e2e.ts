import { mkdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it } from "vitest";
import { parseGitUrl } from "../../../benchmark/load/git-source.js";
import { loadTasks } from "../../../benchmark/load/load-tasks.js";
import { type Progress, settingsOf } from "../../../experiments/options.js";
import { findTasks } from "../../../experiments/tasks/find-tasks.js";
import { runBenchmark } from "../../../index.js";
import { loadConfig } from "../../../work/load-config.js";
import { cli, cliJson } from "../../support/cli.js";
import { tempFolder, writeFiles, writeTask, writeTasks } from "../../support/files.js";
import { needs } from "../../support/services.js";
import { newRepository } from "./repository.js";

function published() {
  const repository = newRepository({ "README.md": "" });
  writeTasks(join(repository.folder, "sets/easy"), 2);
  const first = repository.commit("Add tasks");
  const url = pathToFileURL(repository.folder).href;
  const events: Progress[] = [];
  const find = (suffix = "") =>
    findTasks(settingsOf({ tasks: url + suffix, store: repository.store }), { onEvent: (event) => events.push(event) });
  const names = async (suffix = "") => (await find(suffix)).tasks.map(({ name }) => name);
  return { ...repository, first, url, events, names };
}

describe("--tasks with a git URL", () => {
  needs("git");

  it("takes a branch, a tag or a commit, and a folder", async () => {
    const { names, git, commit, folder, first } = published();
    git("tag", "--annotate", "--message", "One", "v1");
    writeTask(join(folder, "extra"));
    commit("Add another");
    expect(await names()).toEqual(["extra", "task-1", "task-2"]);
    expect(await names(`#${first}`)).toEqual(["task-1", "task-2"]);
    expect(await names("#v1")).toEqual(["task-1", "task-2"]);
    expect(await names("#main:sets/easy/task-2/")).toEqual(["task-2"]);
    expect(await names("#:extra")).toEqual(["extra"]);
    await expect(names("#v2")).rejects.toThrow('no branch, tag or commit "v2"');
    await expect(names("#:sets/eazy")).rejects.toThrow('Did you mean "sets/easy"');
    await expect(names("#:../..")).rejects.toThrow("URL#REF:FOLDER");
    await expect(names("-missing")).rejects.toThrow("Cannot fetch tasks from");
  });

  it("resumes a run at the commit that it began with, and starts a new run at the newest", async () => {
    const { url, store, commit, first } = published();
    const commits: string[] = [];
    const onEvent = (event: Progress) => event.kind === "source" && commits.push(event.commit);
    const options = { tasks: url, store, sandbox: "host", taskName: "task-1", onEvent } as const;
    await runBenchmark({ ...options, name: "old" });
    const second = commit("Reword a task", { "sets/easy/task-1/instruction.md": "Write 42." });
    await runBenchmark({ ...options, name: "old", repeats: 2 });
    await findTasks(settingsOf(options), { name: "new", onEvent });
    expect(commits).toEqual([first, first, second]);
  });

  it("falls back on what it has when the repository is out of reach, and says so", async () => {
    const { names, folder, events } = published();
    await names();
    renameSync(folder, `${folder}-moved`);
    expect(await names()).toEqual(["task-1", "task-2"]);
    expect(events).toContainEqual({ kind: "warning", message: expect.stringContaining("cannot be reached") });
  });

  it("refuses a link that would read a file of this machine", async () => {
    const { names, folder, root, commit } = published();
    mkdirSync(join(folder, "prying"));
    symlinkSync(join(writeFiles(root, { private: "diary" }), "private"), join(folder, "prying/instruction.md"));
    commit("Pry", { "prying/task.toml": "", "prying/tests/test.sh": "" });
    await expect(names()).rejects.toThrow("has a link, prying/instruction.md");
  });

  it.each([
    ["git@example.com:org/set.git#v2:a/b", { url: "git@example.com:org/set.git", ref: "v2", folder: "a/b" }],
    ["https://github.com/org/set/tree/main/a/b", { url: "https://github.com/org/set", ref: "main", folder: "a/b" }],
    ["https://me:key@example.com:8443/set", { shown: "https://example.com:8443/set", ref: "HEAD", folder: "" }],
  ])("reads %s", (text, source) => {
    expect(parseGitUrl(text)).toMatchObject(source);
  });

  it("works from the config file, with filters that a flag overrides", async () => {
    const { root, url } = published();
    writeFiles(root, { "harness-lab.config.json": { tasks: url, taskName: "*-1", sandbox: "host" } });
    expect(loadConfig(join(root, "harness-lab.config.json"))).toMatchObject({ tasks: [url], taskName: ["*-1"] });
    expect((await cliJson(["check-tasks", "--task-name", "*-2"], root)).json.tasks).toMatchObject([{ task: "task-2" }]);
    const stored = await cli(["compare", "--from", "old", "--category", "feature"], root);
    expect(stored).toMatchObject({ code: 2, stderr: expect.stringContaining("cannot be used with") });
  });
});

describe("filters", () => {
  function selected(filter: Parameters<typeof loadTasks>[2]): string[] {
    const folder = tempFolder();
    for (const [name, category] of Object.entries({
      "js-cart": "feature",
      "js-chat": "Bug-Fix",
      "py-cart": "bug-fix",
    })) {
      writeTask(join(folder, name), { "task.toml": `[metadata]\ncategory = "${category}"` });
    }
    writeTask(join(folder, "broken"), { "instruction.md": "" });
    return loadTasks([folder], [], filter).tasks.map(({ name }) => name);
  }

  it("select by name and category together, and do not load what they leave out", () => {
    expect(selected({ taskName: ["*-cart", "js-chat", "!py-*"] })).toEqual(["js-cart", "js-chat"]);
    expect(selected({ taskName: ["!broken"] })).toHaveLength(3);
    expect(selected({ category: ["bug-fix"] })).toEqual(["js-chat", "py-cart"]);
    expect(selected({ taskName: ["js-*"], category: ["bug-fix"] })).toEqual(["js-chat"]);
  });

  it("offer the near names when one matches nothing", () => {
    expect(() => selected({ taskName: ["js-*", "py-crat"] })).toThrow('matches no task. Did you mean "py-cart"?');
    expect(() => selected({ category: ["bugfix"] })).toThrow('Did you mean "bug-fix"?');
    expect(() => selected({ taskName: ["js-*", "!js-*"] })).toThrow("leaves no task");
  });
});
