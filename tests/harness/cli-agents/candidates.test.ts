import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { editsFor, writeEdits } from "../../../candidates/edit/edits.js";
import { entriesOf } from "../../../candidates/edit/entries.js";
import { refusalOf } from "../../../candidates/propose/allowlist.js";
import { proposeCandidates } from "../../../experiments/candidates/propose.js";
import { loadHarnesses, newHarness } from "../../../experiments/harnesses.js";
import { loadHarness } from "../../../harness/config/load-harness.js";
import { candidateOf, loopingSource, project } from "../../candidates/lab.js";
import { writeFiles } from "../../support/files.js";

const CODEX = {
  "harness.json": { extends: "codex", instructions: "rules.md", skills: ["lint"], flags: { fast: ["-c", "x=1"] } },
  "rules.md": "Be brief.\n",
  "lint/SKILL.md": "Lint.",
  "lint/logo.png": new Uint8Array([0, 255]),
};

describe("candidates of a CLI", () => {
  it("get the rules' advice as a section of the instruction file, and keep all else", async () => {
    const { store, mine } = project(CODEX);
    const source = loopingSource({ "open-task": null });
    const { candidates } = await proposeCandidates({ store, harness: mine, source, count: 1, model: "m" });
    const [before, after] = await loadHarnesses([mine, candidates[0].id], store);
    expect(after.content).toEqual({
      ...before.content,
      instructions: { "AGENTS.md": expect.stringMatching(/^Be brief.\n\n## Work in steps\n\nYour steps/) },
    });
  });

  it.each([
    [{ agent: { command: "curl" } }, "only a CLI's instruction files and skills"],
    [{ "agent.version": "9.9.9" }, "only a CLI's instruction files and skills"],
    [{ "flags.fast": false }, "only a CLI's instruction files and skills"],
    [{ "instructions.src/main.py": "print(42)" }, "may be added is AGENTS.md"],
    [{ "instructions.AGENTS.md": "Read /tests first." }, "reaches for the grader"],
  ])("may not change %j", async (changes, reason) => {
    const { content } = await loadHarness(project(CODEX).mine);
    expect(refusalOf(changes, entriesOf(content), content.agent)).toContain(reason);
  });

  it.each([
    ["its own files", {}, "mine"],
    ["inherited files", {}, "child"],
    ["instructions turned off", { instructions: false }, "child"],
  ])("are written back to a harness with %s", async (_, keys, name) => {
    const { root, store } = project(CODEX);
    writeFiles(join(root, "child"), { "harness.json": { extends: "../mine", ...keys } });
    const folder = join(root, name);
    const { id } = await candidateOf(store, folder, {
      "instructions.AGENTS.md": "Be right.",
      "skills.lint": "Lint twice.",
    });
    const [base, target] = await loadHarnesses([folder, id], store);
    writeEdits(folder, await editsFor(folder, { base: base.content, target: target.content }, store), "after");
    expect((await loadHarness(folder)).hash).toBe(target.hash);
    expect(JSON.parse(readFileSync(join(root, "mine/harness.json"), "utf8"))).toEqual(CODEX["harness.json"]);
  });

  it("are scaffolded with an instruction file to fill", async () => {
    const { path, files } = await newHarness("own", { store: project().store, extends: "claude-code" });
    expect(files).toEqual(["harness.json", "CLAUDE.md"]);
    writeFiles(path, { "CLAUDE.md": "Be brief." });
    expect((await loadHarness(path)).content.instructions).toEqual({ "CLAUDE.md": "Be brief.\n" });
  });
});
