import { describe, expect, it, onTestFinished } from "vitest";
import { swapInstructions } from "../../../harness/cli-agents/workspace-files.js";
import { loadHarness } from "../../../harness/config/load-harness.js";
import { openHost } from "../../../harness/sandboxes/local/host.js";
import { needs } from "../../support/services.js";

const REPOSITORY = `echo theirs > AGENTS.md; ln -s AGENTS.md CLAUDE.md; git init -q; git add .
git -c user.name=Ann -c user.email=ann@example.com commit -qm Start`;

describe("the swap of instruction files in a repository", () => {
  needs("git");

  it("is hidden from git, survives a clean-up, and is undone with its links", async () => {
    const sandbox = await openHost({ network: false });
    onTestFinished(() => sandbox.close());
    const say = async (command: string) => (await sandbox.exec(command)).stdout;
    await say(REPOSITORY);
    const { content } = await loadHarness("claude-code");
    const own = { ...content, instructions: { "CLAUDE.md": "ours\n" }, skills: { lint: "Lint." } };
    const restore = await swapInstructions(
      { ...own, agent: { name: "claude-code", version: "1.0.0" } },
      { agent: sandbox, root: sandbox },
    );
    const look = "git status --short; ls -A . .claude/skills | sort | xargs; cat CLAUDE.md";
    expect(await say(`git checkout -q .; git clean -qfd; ${look}`)).toMatch(/^[^\n]*\.git CLAUDE.md lint\nours\n$/);
    await restore();
    expect(
      await say(
        "git status --short; git ls-files -v | xargs; ls -A | wc -l | xargs; readlink CLAUDE.md; cat CLAUDE.md",
      ),
    ).toBe("H AGENTS.md H CLAUDE.md\n3\nAGENTS.md\ntheirs\n");
  });
});
