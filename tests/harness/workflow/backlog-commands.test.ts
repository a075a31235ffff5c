import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { BACKLOG, BACKLOG_ARCHIVE, PLANNING, QUESTION, RESPONSE } from "../../../harness/workflow/backlog/layout.js";
import { archiveBacklog } from "../../../work/project/archive.js";
import { workHealth } from "../../../work/project/health.js";
import { initWork } from "../../../work/project/init.js";
import { tempFolder, writeFiles } from "../../support/files.js";

const read = (folder: string, path: string) => readFileSync(join(folder, path), "utf8");

describe("initWork", () => {
  it("scaffolds what is missing and overwrites nothing", async () => {
    const folder = writeFiles(tempFolder(), { [BACKLOG]: "mine" });
    const first = await initWork(folder, {});
    expect(first).toMatchObject({ kept: [BACKLOG], skills: ["test-first"], warnings: [] });
    expect(first.created).toHaveLength(5);
    expect(await initWork(folder, {})).toMatchObject({ created: [], skills: ["test-first"] });
    expect(read(folder, BACKLOG)).toBe("mine");
  });

  it("copies skills by name and by path, without links or stray notes", async () => {
    const shelf = writeFiles(tempFolder(), { "sql/SKILL.md": "SQL", "sql/bin/run.sh": "run", "debugging.md": "Mine" });
    const other = writeFiles(tempFolder(), { "css/SKILL.md": "CSS", "diary.md": "private" });
    symlinkSync(join(other, "diary.md"), join(shelf, "sql/link.md"));
    const listed = [
      "SQL",
      "debugging",
      `${other}/css`,
      "notes/api.md",
      "refactorng",
      `${other}/diary.md`,
      "out/diary.md",
    ];
    const folder = writeFiles(tempFolder(), {
      [PLANNING]: `## Skills\n- ${listed.join("\n- ")}`,
      "notes/api.md": "API",
    });
    symlinkSync(other, join(folder, "out"));
    const { skills, warnings } = await initWork(folder, { skills: [shelf] });
    expect(skills.map((name) => read(folder, `docs/skills/${name}/SKILL.md`))).toEqual(["SQL", "Mine", "CSS", "API"]);
    expect(readdirSync(join(folder, "docs/skills/sql")).sort()).toEqual(["SKILL.md", "bin"]);
    expect(warnings).toHaveLength(3);
    expect(warnings[0]).toContain('Did you mean "refactoring"?');
    await expect(initWork(folder, { skills: [join(shelf, "nope")] })).rejects.toThrow(/nope is not a folder/);
  });
});

it("never goes through a link", async () => {
  const [folder, outside] = [tempFolder(), writeFiles(tempFolder(), { "state/backlog.md": "## A\n- [x] a" })];
  symlinkSync(outside, join(folder, "docs"));
  await expect(initWork(folder, {})).rejects.toThrow(/Links are never followed/);
  await expect(archiveBacklog(folder)).rejects.toThrow(/Links are never followed/);
  const { checks } = await workHealth(folder, { dirtyPaths: async () => [], run: () => Promise.reject() });
  expect(checks.map(({ ok }) => ok)).toEqual([false, true, false]);
  expect(readdirSync(outside, { recursive: true })).toEqual(["state", "state/backlog.md"]);
});

it("archives finished sections once, and leaves the rest byte for byte", async () => {
  const [high, auth] = ["- [x] a\r\n  why\r\n\r\n", "### Auth\r\n* [X] b\r\n"];
  const text = `\uFEFF# Backlog\r\n## High\r\nUrgent.\r\n${high}## Medium\r\n- [x] c\r\n- [ ] d\r\n${auth}## Icebox\r\n- [x] e`;
  const folder = writeFiles(tempFolder(), { [BACKLOG]: text });
  expect(await archiveBacklog(folder)).toEqual({ archived: ["High", "Auth"], file: BACKLOG_ARCHIVE });
  expect(read(folder, BACKLOG)).toBe(text.replace(high, "").replace(auth, ""));
  const archive = read(folder, BACKLOG_ARCHIVE);
  expect(archive).toMatch(/## High\nUrgent.\n- \[x\] a\n {2}why\n\n### Auth\n\* \[X\] b\n/);
  expect(await archiveBacklog(folder)).toEqual({ archived: [], file: null });
  // As a kill between the two writes leaves it.
  await archiveBacklog(writeFiles(folder, { [BACKLOG]: text }));
  expect(read(folder, BACKLOG_ARCHIVE)).toBe(archive);
});

it("fails health on an unanswered question, a dirty tree or a failing verify command", async () => {
  const folder = writeFiles(tempFolder(), { [PLANNING]: "Verify: `cat a`", [QUESTION]: "Why?" });
  const run = async (command: string) => {
    const { status, stderr } = spawnSync("sh", ["-c", command], { cwd: folder, encoding: "utf8" });
    return { passed: status === 0, output: stderr };
  };
  const failing = async (dirty: string[]) => {
    const { ok, checks } = await workHealth(folder, { dirtyPaths: async () => dirty, run });
    return [ok, ...checks.filter((check) => !check.ok).map(({ name }) => name)];
  };
  expect(await failing(["a"])).toEqual([false, "question", "tree", "verify"]);
  writeFiles(folder, { [RESPONSE]: "Because." });
  expect(await failing([])).toEqual([false, "verify"]);
  writeFiles(folder, { a: "" });
  expect(await failing([])).toEqual([true]);
});
