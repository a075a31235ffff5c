import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { designGate } from "../../../experiments/questions/gate.js";
import { repositoryArms } from "../../../experiments/questions/repository-arms.js";
import { git } from "../../candidates/lab.js";
import { type Files, tempFolder, writeFiles } from "../../support/files.js";
import { needs } from "../../support/services.js";

function repository(files: Files, links: Record<string, string> = {}): string {
  const folder = writeFiles(join(tempFolder(), "repo"), files);
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(join(folder, path, ".."), { recursive: true });
    symlinkSync(target, join(folder, path));
  }
  for (const words of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "Start"],
  ])
    git(folder, ...words);
  return folder;
}

describe("arms from a repository", () => {
  needs("git");

  it("have its files at the base and in the working tree, but not those of its tasks", async () => {
    const folder = repository({
      "AGENTS.md": "Old.\r\n",
      "src/AGENTS.md": "Gone.",
      "CLAUDE.md": "Not Codex's.",
      "tasks/one/task.toml": "",
      "tasks/one/environment/AGENTS.md": "A task's.",
    });
    rmSync(join(folder, "src/AGENTS.md"));
    writeFiles(folder, {
      "AGENTS.md": "New.",
      ".agents/skills/lint/SKILL.md": "Lint.",
      ".agents/skills/lint/run.sh": "x",
    });
    const [base, now] = await repositoryArms("codex", "HEAD", join(folder, "src"));
    expect([base.content.instructions, base.content.skills]).toEqual([
      { "AGENTS.md": "Old.\n", "src/AGENTS.md": "Gone.\n" },
      {},
    ]);
    expect([now.content.instructions, now.content.skills]).toEqual([{ "AGENTS.md": "New.\n" }, { lint: "Lint.\n" }]);
    expect(now.content.skillFiles).toEqual({ lint: { "run.sh": btoa("x") } });
  });

  it("follow links and imports, but never out of the repository", async () => {
    const folder = repository(
      {
        "AGENTS.md": "See @docs/style.md and @../secret.md",
        "docs/style.md": "Tabs.",
        "shared/lint/SKILL.md": "Lint.",
        "../secret.md": "Secret.",
      },
      { "CLAUDE.md": "AGENTS.md", "docs/CLAUDE.md": "../../secret.md", ".claude/skills": "../shared" },
    );
    const [base, now] = await repositoryArms("claude-code", "HEAD", folder);
    expect(Object.keys(now.content.instructions)).toEqual(["CLAUDE.md", "docs/style.md"]);
    expect([now.content.skills, now.hash]).toEqual([{ lint: "Lint.\n" }, base.hash]);
  });

  it("are refused for a wrong agent, commit, folder or mix of flags", async () => {
    const given = { agent: "codex", base: "HEAD", repository: repository({ "AGENTS.md": "Old." }) };
    await expect(designGate({ ...given, agent: "claude" })).rejects.toThrow('Did you mean "claude-code"');
    await expect(designGate({ ...given, base: "nope" })).rejects.toThrow("no such commit");
    await expect(designGate({ ...given, base: undefined })).rejects.toThrow("--base is required");
    await expect(designGate({ ...given, repository: tempFolder() })).rejects.toThrow("is in none");
    await expect(designGate({ ...given, control: "baseline" })).rejects.toThrow("one pair or the other");
  });
});
