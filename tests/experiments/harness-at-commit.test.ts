import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { loadHarnesses, newHarness, resolveGitRef } from "../../experiments/harnesses.js";
import { InputError } from "../../lib/errors.js";
import { commitAll, git } from "../candidates/lab.js";
import { type Files, tempFolder, writeFiles } from "../support/files.js";
import { needs } from "../support/services.js";

needs("git");
beforeEach(() => void vi.stubEnv("HARNESS_LAB_CACHE", tempFolder()));
afterEach(() => vi.unstubAllEnvs());

function repository(files: Files = {}) {
  const top = writeFiles(tempFolder(), {
    "agent/harness.json": { extends: "parent", prompt: "prompt.md" },
    "agent/prompt.md": "Old prompt.\n",
    "parent/harness.json": { memory: "../notes/memory.md" },
    "notes/memory.md": "Old notes.\n",
    "unrelated.txt": "Not needed.",
    ...files,
  });
  commitAll(top);
  const store = join(top, ".harness-lab");
  const load = (...names: string[]) =>
    loadHarnesses(
      names.map((name) => `${top}/${name}`),
      store,
    );
  return { top, store, load };
}

it("loads a harness, its parent and their files as they were, under a label of its own", async () => {
  const { top, store, load } = repository();
  const [clean] = await load("agent");
  git(top, "branch", "release/1#2");
  writeFiles(top, { "agent/prompt.md": "New prompt.\n", "notes/memory.md": "New notes.\n" });
  const [then, now] = await load("agent#release/1#2", "agent");
  expect(then).toMatchObject({ name: "agent#release/1#2", hash: clean.hash });
  expect(then.content).toMatchObject({ prompt: "Old prompt.\n", memory: "Old notes.\n" });
  expect(now).toMatchObject({ name: "agent", content: { prompt: "New prompt.\n", memory: "New notes.\n" } });
  expect(existsSync(join(await resolveGitRef(`${top}/agent#HEAD`, store), "../unrelated.txt"))).toBe(false);
  rmSync(join(top, "agent"), { recursive: true });
  expect((await load("agent#HEAD"))[0].hash).toBe(clean.hash);
});

it("prefers a folder that matches the whole text", async () => {
  const { load } = repository({ "agent#HEAD/harness.json": { prompt: "p.md" }, "agent#HEAD/p.md": "The folder.\n" });
  const prompts = (await load("agent#HEAD", "agent#HEAD#HEAD")).map(({ content }) => content.prompt);
  expect(prompts).toEqual(["The folder.\n", "The folder.\n"]);
});

it("runs no hook or filter, and leaves the checkout alone", async () => {
  const { top, load } = repository({ ".gitattributes": "*.md filter=mark\n" });
  const mark = join(tempFolder(), "ran");
  for (const key of ["filter.mark.smudge", "filter.mark.clean", "core.fsmonitor"])
    git(top, "config", key, `touch '${mark}'; cat`);
  const index = readFileSync(join(top, ".git/index"));
  expect((await load("agent#HEAD"))[0].content.prompt).toBe("Old prompt.\n");
  expect(existsSync(mark)).toBe(false);
  expect(readFileSync(join(top, ".git/index"))).toEqual(index);
});

it("names what is wrong with a ref", async () => {
  const { top, store, load } = repository();
  writeFiles(top, { "later/harness.json": {} });
  await expect(load("agent#nope")).rejects.toThrow(InputError);
  await expect(load("agent#--all")).rejects.toThrow('has no commit "--all"');
  await expect(load("later#HEAD")).rejects.toThrow("that commit has no later/harness.json");
  await expect(load("agent#")).rejects.toThrow("a git ref after it");
  const loose = writeFiles(tempFolder(), { "harness.json": {} });
  await expect(loadHarnesses([`${loose}#HEAD`], store)).rejects.toThrow("git finds no repository");
  await expect(newHarness("child", { store, extends: `${top}/agent#HEAD` })).rejects.toThrow("not extended or changed");
});
