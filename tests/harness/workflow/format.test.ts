import { describe, expect, it } from "vitest";
import { differingComponents, makeHarness, mixContent } from "../../../harness/config/harness.js";
import { loadHarness } from "../../../harness/config/load-harness.js";
import { problemWith } from "../../../harness/loop/build-agent.js";
import { load } from "../work.js";

const componentsOf = async (harness: object, files = {}) => (await load(harness, files)).content.workflow ?? {};

describe("a workflow in harness.json", () => {
  it("is one component for each part, and any mixture with baseline is a harness", async () => {
    const [baseline, reviewed] = await Promise.all([loadHarness("baseline"), loadHarness("reviewed")]);
    const components = differingComponents(baseline.content, reviewed.content);
    expect(components).toEqual(
      [
        "agenda",
        "briefs.requirements",
        "checks.evidence",
        "checks.final-review",
        "checks.reviewer",
        "memory.history",
      ].map((name) => `workflow.${name}`),
    );
    const mixtures = Array.from({ length: 2 ** components.length }, (_, mask) =>
      mixContent(
        baseline.content,
        reviewed.content,
        components.filter((_, at) => mask & (1 << at)),
      ),
    );
    expect(mixtures.map(problemWith).filter(Boolean)).toEqual([]);
    const hashes = mixtures.map((content) => makeHarness("", content).hash);
    expect([hashes[0], hashes.at(-1), new Set(hashes).size]).toEqual([baseline.hash, reviewed.hash, 64]);
  });

  it("merges into its parent's, part by part", async () => {
    const parent = {
      extends: "team",
      workflow: { agenda: { rounds: 3 }, roles: { reviewer: { model: "big", thinking: "high", prompt: "p.md" } } },
    };
    const components = await componentsOf(
      { extends: "./parent", workflow: { memory: { ledger: false }, roles: { reviewer: { thinking: "off" } } } },
      { "parent/harness.json": parent, "parent/p.md": "Be strict.\r\n" },
    );
    expect(components).not.toHaveProperty(["memory.ledger"]);
    expect(components).toMatchObject({
      agenda: { kind: "architect", rounds: 3 },
      "roles.reviewer": { model: "big", thinking: "off", prompt: "Be strict.\n" },
    });
  });

  it("drops the parent's settings with its kind of agenda, and everything with false", async () => {
    const { agenda } = await componentsOf({ extends: "reviewed", workflow: { agenda: "backlog" } });
    expect(agenda).toEqual((await loadHarness("backlog")).content.workflow?.agenda);
    expect((await load({ extends: "reviewed", workflow: false })).hash).toBe((await loadHarness("baseline")).hash);
  });

  it.each([
    [{ checks: { reviwer: true } }, /workflow.checks.reviwer.*Did you mean "reviewer"/],
    [{ agenda: "plna" }, /no agenda "plna". Did you mean "plan"/],
    [{ agenda: { rounds: 2 } }, /needs a "kind"/],
    [{ agenda: { kind: "backlog", rounds: 2 } }, /workflow.agenda.*rounds/],
    [{ roles: { critic: {} } }, /workflow.roles.critic/],
    [{ roles: { worker: { thinking: "lots" } } }, /workflow.roles.worker.thinking/],
    [{ roles: { worker: { prompt: "missing.md" } } }, /workflow.roles.worker.prompt.*missing.md/],
    [{ roles: { worker: { agent: "codx" } } }, /Did you mean "codex"/],
    [{ roles: { worker: { agent: "codex", thinking: "low" } } }, /thinking cannot apply/],
    [{ roles: { worker: { flags: ["-x"] } } }, /only to a CLI/],
    [{ roles: { worker: { tools: ["browse"] } } }, /names "browse"/],
    [{ roles: { worker: {}, implementer: {} } }, /two names for one role/],
    [{ attempts: 0 }, /workflow.attempts/],
  ])("refuses %j", async (workflow, message) => {
    await expect(load({ workflow })).rejects.toThrow(message);
  });
});
