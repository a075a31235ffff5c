import { chmodSync, existsSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { lockProject } from "../../work/folder.js";
import { committerOf, SAVED_REF } from "../../work/git/commits.js";
import { openRepository } from "../../work/git/repository.js";
import { dirtyPaths, innerRepositories } from "../../work/git/staging.js";
import { protectFolder } from "../../work/protection/protection.js";
import { writeFiles } from "../support/files.js";
import { needs } from "../support/services.js";
import { git, repositoryWith, subjects } from "./project.js";

async function open(folder: string) {
  onTestFinished(lockProject(folder));
  const [repository, warnings] = [await openRepository(folder), [] as string[]];
  const warn = (warning: string): void => void warnings.push(warning);
  const protection = await protectFolder(repository, { warn });
  return { repository, protection, warnings, ...committerOf(repository, protection, warn) };
}

const tracked = (folder: string): string[] =>
  git(folder, "ls-tree", "-rz", "--name-only", "HEAD").split("\0").slice(0, -1);

describe("the controller's commits", () => {
  needs("git");

  it("take every kind of change, and leave the tree clean", async () => {
    const folder = repositoryWith({ "to-link/a": "a", "to-folder": "f", "to-file/b": "b", gone: "g", run: "r" });
    const { commit, repository, protection } = await open(folder);
    for (const path of ["to-link", "to-folder", "to-file", "gone"]) rmSync(join(folder, path), { recursive: true });
    symlinkSync(writeFiles(join(dirname(folder), "outside"), { a: "secret" }), join(folder, "to-link"));
    writeFiles(folder, { "to-folder/c": "c", "to-file": "now", "-é *\n.txt": "odd" });
    chmodSync(join(folder, "run"), 0o755);
    expect(await dirtyPaths(repository, protection)).toContain("-é *\n.txt");
    await commit("Änderung");
    expect(tracked(folder)).toEqual(["-é *\n.txt", "run", "to-file", "to-folder/c", "to-link"]);
    expect([git(folder, "status", "--porcelain"), await dirtyPaths(repository, protection)]).toEqual(["", []]);
    expect([await commit("Nothing"), subjects(folder)]).toEqual([null, ["First", "Änderung"]]);
    await commit("Final", "", true);
    expect([await commit("Final", "", true), subjects(folder).length]).toEqual([null, 3]);
  });

  it("run no hook, filter, monitor or signer, and store a nested repository's files as plain ones", async () => {
    const folder = repositoryWith({ "a.txt": "a" });
    const mark = join(dirname(folder), "ran");
    const program = join(writeFiles(folder, { "tools/spy": `#!/bin/sh\ntouch '${mark}'; cat\n` }), "tools/spy");
    chmodSync(program, 0o755);
    for (const hook of ["pre-commit", "post-commit", "reference-transaction", "post-index-change"])
      symlinkSync(program, join(folder, "tools", hook));
    const settings = { "core.hooksPath": "tools", "commit.gpgsign": "true", "include.path": "../shared.cfg" };
    const programs = { "filter.a=b.clean": "tools/spy", "core.fsmonitor": "tools/spy", "gpg.program": "tools/spy" };
    for (const [key, value] of Object.entries({ ...settings, ...programs })) git(folder, "config", key, value);
    const { commit, repository } = await open(folder);
    writeFiles(folder, {
      "a.txt": "b",
      "site/deep/page": "p",
      "site/index": "i",
      "shared.cfg": '[filter "late"]\nclean = tools/spy',
      ".gitattributes": "*.txt filter=a=b\n*.cfg filter=late\n",
    });
    for (const nested of ["site", "site/deep"]) {
      git(join(folder, nested), "init", "--quiet");
      git(join(folder, nested), "config", "core.fsmonitor", `'${program}'`);
    }
    await commit("Step");
    expect(existsSync(mark)).toBe(false);
    expect(tracked(folder).filter((path) => path.startsWith("site"))).toEqual(["site/deep/page", "site/index"]);
    expect(await innerRepositories(repository)).toEqual([join(folder, "site/.git"), join(folder, "site/deep/.git")]);
    git(folder, "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "hash-object", "a.txt");
    expect(existsSync(mark)).toBe(true);
  });

  it("keep a staged version, and with a snapshot leave the branch and the index alone", async () => {
    const folder = repositoryWith({ a: "first" });
    writeFileSync(join(folder, "a"), "staged");
    git(folder, "add", "a");
    writeFiles(folder, { a: "edited", b: "new" });
    const { save } = await open(folder);
    await save("Before");
    await save("Again");
    expect(git(folder, "status", "--porcelain")).toBe("MM a\n?? b");
    expect(git(folder, "log", "--format=%s", SAVED_REF)).toBe("Before\nWhat was staged");
    const kept = [`${SAVED_REF}:a`, `${SAVED_REF}:b`, `${SAVED_REF}^:a`].map((name) => git(folder, "show", name));
    expect(kept).toEqual(["edited", "new", "staged"]);
  });

  it("leave out what git ignored, overlooks or must filter", async () => {
    const rules = { ".gitignore": ".env\n*.log\n", ".gitattributes": "*.key filter=crypt\n" };
    const folder = repositoryWith({ ...rules, local: "shared" });
    git(folder, "update-index", "--assume-unchanged", "local");
    git(folder, "config", "filter.crypt.required", "true");
    writeFiles(folder, { ".env": "KEY=1", "logs/a.log": "log", local: "mine", "a.key": "plain" });
    const { commit, warnings } = await open(folder);
    writeFiles(folder, { ".gitignore": "", "logs/notes.md": "notes" });
    await commit("Step");
    expect(tracked(folder)).toEqual([".gitattributes", ".gitignore", "local", "logs/notes.md"]);
    expect(warnings[0]).toContain("a.key");
  });

  it("stay reachable when they are made on a detached HEAD", async () => {
    const folder = repositoryWith({ a: "a" });
    git(folder, "checkout", "--quiet", "--detach");
    writeFiles(folder, { a: "b" });
    const made = await (await open(folder)).commit("Step");
    git(folder, "checkout", "--quiet", "main");
    expect(git(folder, "rev-list", "--glob=refs/*")).toContain(made);
  });

  it("refuse to conclude a merge", async () => {
    const folder = repositoryWith({ a: "a" });
    writeFileSync(join(folder, ".git/MERGE_HEAD"), `${git(folder, "rev-parse", "HEAD")}\n`);
    await expect((await open(folder)).commit("Step")).rejects.toThrow(/middle of a merge.*--no-commit/);
  });
});
