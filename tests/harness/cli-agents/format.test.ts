import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { ADAPTERS, AGENT_NAMES } from "../../../harness/cli-agents/adapters.js";
import { differingComponents, makeHarness, mixContent } from "../../../harness/config/harness.js";
import { loadHarness } from "../../../harness/config/load-harness.js";
import { type Files, tempFolder, writeFiles } from "../../support/files.js";

const load = (json: object, files: Files = {}) =>
  loadHarness(writeFiles(join(tempFolder(), "mine"), { "harness.json": json, "rules.md": "Be brief.\r\n", ...files }));

describe("a harness with an agent", () => {
  it.each(AGENT_NAMES)("is shipped for %s, at a pinned version", async (name) => {
    expect((await loadHarness(name)).content.agent).toEqual({ name, version: ADAPTERS[name].version });
  });

  it("gives a lone instruction file the name that its CLI reads", async () => {
    const { content } = await load({ extends: "claude-code", instructions: "rules.md" });
    expect(content.instructions).toEqual({ "CLAUDE.md": "Be brief.\n" });
  });

  it("has a component for the agent, each file, each skill and each flag", async () => {
    const own = await load(
      {
        extends: "codex",
        agent: { version: "1.2.3" },
        skills: ["lint"],
        flags: { effort: ["-c", "effort=high"] },
        instructions: { "AGENTS.md": "rules.md", "src/AGENTS.md": "rules.md" },
      },
      { "lint/SKILL.md": "Lint.", "lint/run.sh": "#!/bin/sh" },
    );
    const { content } = await loadHarness("codex");
    const components = differingComponents(content, own.content);
    expect(components).toEqual([
      "agent",
      "flags.effort",
      "instructions.AGENTS.md",
      "instructions.src/AGENTS.md",
      "skills.lint",
    ]);
    expect(makeHarness("", mixContent(content, own.content, components)).hash).toBe(own.hash);
    expect(makeHarness("", mixContent(own.content, content, components)).hash).toBe(makeHarness("", content).hash);
  });

  it("counts a skill's own files as part of it", async () => {
    const withScript = (script: string) =>
      load({ agent: "pi", skills: ["a"] }, { "a/SKILL.md": "A.", "a/run.sh": script });
    expect(differingComponents((await withScript("one")).content, (await withScript("two")).content)).toEqual([
      "skills.a",
    ]);
  });

  it.each([
    [{ agent: "codx" }, 'Did you mean "codex"'],
    [{ agent: { name: "codex", version: "latest" } }, "give an exact version"],
    [{ agent: { name: "codex", command: "x" } }, 'either a "name"'],
    [{ agent: { comand: "x" } }, 'Did you mean "command"'],
    [
      { extends: "codex", tools: { terminal: true }, middleware: { compaction: true } },
      "tools.terminal, middleware.compaction cannot apply",
    ],
    [{ extends: "codex", prompt: "rules.md" }, "prompt cannot apply"],
    [{ extends: "aider", skills: ["rules.md"] }, "skills.rules cannot apply"],
    [{ extends: "baseline", instructions: "rules.md" }, "instructions.AGENTS.md can apply only to a CLI"],
    [{ agent: { command: "x" }, flags: { fast: ["-f"] } }, 'the command has no "$@"'],
    [{ extends: "codex", instructions: { "../AGENTS.md": "rules.md" } }, "inside the work directory"],
    [{ extends: "codex", flags: { fast: false } }, 'unknown key "flags.fast"'],
  ])("refuses %j", async (json, message) => {
    await expect(load(json)).rejects.toThrow(message);
  });
});
