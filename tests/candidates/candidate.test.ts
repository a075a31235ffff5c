import { cpSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { deriveCandidate, listCandidates, loadCandidate } from "../../experiments/candidates/manage.js";
import { loadHarnesses } from "../../experiments/harnesses.js";
import { loadHarness } from "../../harness/config/load-harness.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { needs } from "../support/services.js";
import { candidateOf, commitAll, contentsOf, git, MINE, project } from "./lab.js";

const LOOP_BREAKER = { "middleware.loop-breaker": true };

describe("a candidate", () => {
  it("leaves the active harness alone, and loads under its id", async () => {
    const { store, mine } = project();
    const before = contentsOf(mine);
    const { id, manifest } = await candidateOf(store, mine, LOOP_BREAKER);
    const [base, loaded] = await loadHarnesses([mine, id], store);
    expect(contentsOf(mine)).toEqual(before);
    expect(loaded).toMatchObject({ name: id, hash: manifest.hash, content: { limits: { steps: 60 } } });
    expect(manifest).toMatchObject({
      base: { name: "mine", hash: base.hash },
      components: ["middleware.loop-breaker"],
    });
    await expect(loadHarnesses([id.slice(0, -1)], store)).rejects.toThrow(`Did you mean "${id}"`);
  });

  it.each(["reviewed", "team", "backlog"])("keeps the workflow of %s, with its roles", async (parent) => {
    const roles = { reviewer: { prompt: "strict.md", thinking: "high" }, worker: { agent: { command: "true" } } };
    const { store, mine } = project({
      "harness.json": { extends: parent, workflow: { attempts: 2, roles } },
      "strict.md": "Be strict.\n",
    });
    const { id, manifest } = await candidateOf(store, mine, LOOP_BREAKER);
    const [base, loaded] = await loadHarnesses([mine, id], store);
    expect(manifest.components).toEqual(["middleware.loop-breaker"]);
    expect(loaded.content.workflow).toEqual(base.content.workflow);
  });

  it("has the same id for the same change on the same base, in any store", async () => {
    const [first, second] = [project(), project()];
    const { id } = await candidateOf(first.store, first.mine, LOOP_BREAKER);
    expect((await candidateOf(second.store, second.mine, { "middleware.loop-breaker": { repeats: 3 } })).id).toBe(id);
    expect((await candidateOf(first.store, second.mine, LOOP_BREAKER)).id).not.toBe(id);
  });

  it("holds all that it needs, down to a module's imports from outside the harness", async () => {
    const { root, store, mine } = project({
      "harness.json": { extends: "../parent", middleware: { own: { module: "./own.ts" } } },
      "own.ts": 'import { note } from "../lib/note.js";\nexport default { finish: () => note };\n',
    });
    writeFiles(root, { "lib/note.ts": 'export const note = "";\n', "parent/harness.json": { extends: "careful" } });
    const { harnessFolder, manifest } = await candidateOf(store, mine, { memory: "Notes." });
    const copy = join(tempFolder(), "copy");
    cpSync(harnessFolder, copy, { recursive: true });
    rmSync(root, { recursive: true });
    expect((await loadHarness(copy)).hash).toBe(manifest.hash);
  });

  it("counts as shipped only while it brings no code", async () => {
    const { store } = project();
    const plain = await candidateOf(store, "baseline", LOOP_BREAKER);
    const hooked = await candidateOf(store, "baseline", { "hooks.h": { when: "before-finish", command: "true" } });
    expect((await loadHarnesses([plain.id, hooked.id], store)).map(({ shipped }) => shipped)).toEqual([true, false]);
  });

  it("stacks on another, stays relative to the active harness, and can be pruned", async () => {
    const { store, mine } = project();
    const first = await candidateOf(store, mine, LOOP_BREAKER);
    const second = await candidateOf(store, first.id, { memory: "Notes." });
    expect(second.manifest).toMatchObject({
      base: first.manifest.base,
      parent: { id: first.id, components: ["memory"], prediction: { passRate: 0.1 } },
      components: ["memory", "middleware.loop-breaker"],
      prediction: { passRate: 0.2, tokens: 1.44 },
    });
    expect((await deriveCandidate(store, second, ["middleware.loop-breaker"])).id).toBe(first.id);
    const pruned = await deriveCandidate(store, second, ["memory"]);
    expect(pruned.manifest).toMatchObject({ components: ["memory"], prunedFrom: second.id });
    await expect(deriveCandidate(store, second, ["prompt"])).rejects.toThrow('does not change "prompt"');
  });

  it("from a later release is named as such, and does not hide the others", async () => {
    const { store } = project();
    const [later, other] = [
      await candidateOf(store, "baseline", LOOP_BREAKER),
      await candidateOf(store, "baseline", { memory: "x" }),
    ];
    writeFileSync(join(later.folder, "manifest.json"), '{ "version": 2 }');
    expect(() => loadCandidate(store, later.id)).toThrow("has format 2");
    expect(listCandidates(store).map(({ id }) => id)).toEqual([other.id]);
  });
});

describe("a candidate's patch", () => {
  needs("git");

  const changes = {
    prompt: "Be brief.\nBe très careful.",
    "skills.old": false,
    "skills.new": "A skill.",
    "tools.search_code": false,
    "tools.terminal": { description: "Runs bash." },
    "middleware.output-cap": { chars: 30_000 },
    "hooks.lint": { when: "after-tool", command: "#!/bin/sh\necho lint" },
    "hooks.gone": false,
  };
  const hooks = { gone: { when: "before-finish", command: "true" } };

  it.each([
    ["a list of skills", { extends: "baseline", prompt: "prompt.md", skills: ["old.md"], hooks }],
    ["a table of skills", { extends: "baseline", skills: { old: "old.md" }, hooks }],
    ["inherited parts", { extends: "../parent", middleware: { "output-cap": false } }],
  ])("turns a harness with %s into the candidate, from a subfolder of a repository", async (_, json) => {
    const { root, store, mine } = project({ ...MINE, "harness.json": json, "old.md": "Old." });
    const parent = {
      extends: "baseline",
      skills: ["../mine/old.md"],
      middleware: { "output-cap": { chars: 5 } },
      hooks,
    };
    writeFiles(root, { "parent/harness.json": parent });
    commitAll(root);
    const { patchPath, manifest } = await candidateOf(store, mine, changes);
    git(mine, "apply", patchPath);
    expect((await loadHarness(mine)).hash).toBe(manifest.hash);
    expect(manifest.base.commit).toBe(git(root, "rev-parse", "HEAD"));
  });

  it("touches only the lines that change, and never writes through a link", async () => {
    const { root, store, mine } = project({ "harness.json": MINE["harness.json"] });
    writeFiles(root, { "shared/prompt.md": "Shared." });
    symlinkSync("../shared/prompt.md", join(mine, "prompt.md"));
    symlinkSync("../shared", join(mine, "skills"));
    const { patchPath, manifest } = await candidateOf(store, mine, { prompt: "New.", "skills.a": "A." });
    git(mine, "apply", patchPath);
    expect(contentsOf(join(root, "shared"))).toEqual({ "prompt.md": "Shared." });
    expect(readFileSync(join(mine, "harness.json"), "utf8")).toContain('\t"limits": { "steps": 60 }');
    expect((await loadHarness(mine)).hash).toBe(manifest.hash);
  });
});
