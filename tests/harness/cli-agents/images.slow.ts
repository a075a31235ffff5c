import { describe, expect, it } from "vitest";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { once, openLab, SOLVE } from "./lab.js";

const BARE = `FROM ${TEST_IMAGE}\nRUN rm -f "$(command -v node)" "$(command -v python3)"\nWORKDIR /app\n`;
const inDocker = { sandbox: "docker", image: TEST_IMAGE };

describe("an agent's layer", () => {
  needs("docker");

  it("brings the gateway's Node to an image that has none, and keeps it off PATH", async () => {
    const { run } = await openLab(once(SOLVE), {
      harness: { agent: { command: `command -v node || ${SOLVE}` } },
      task: { "environment/Dockerfile": BARE },
    });
    expect((await run(inDocker)).rows).toMatchObject([{ passed: true }]);
  });

  it("is refused before any trial if the image lacks Aider's Python", async () => {
    const { run } = await openLab(once(SOLVE), {
      harness: { agent: "aider" },
      task: { "environment/Dockerfile": BARE },
    });
    await expect(run(inDocker)).rejects.toThrow(/aider [\d.]+ cannot run in the task's image: it needs python3/);
  });

  it("serves an agent that is not root", async () => {
    const call = { name: "exec_command", arguments: { cmd: `[ "$(id -un)" = nobody ] && ${SOLVE}` } };
    const { run } = await openLab(({ toolResults }) => (toolResults.length > 0 ? { text: "Done." } : { call }), {
      harness: { agent: "codex", instructions: "rules.md" },
      files: { "rules.md": "Always write the answer in decimal." },
      task: {
        "task.toml":
          '[metadata]\nprotected = ["AGENTS.md"]\n[agent]\nuser = "nobody"\n[environment]\nnetwork_mode = "no-network"\n',
        "environment/AGENTS.md": "The task's own.",
      },
    });
    expect((await run(inDocker)).rows).toMatchObject([{ passed: true, error: null, stopReason: "done" }]);
  });
});
