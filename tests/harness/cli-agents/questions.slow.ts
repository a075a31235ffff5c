import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { studyEvolution } from "../../../experiments/questions/evolve.js";
import { propose, sweep } from "../../../index.js";
import { git, PREDICTION } from "../../candidates/lab.js";
import { writeFiles, writeTask } from "../../support/files.js";
import type { TurnScript } from "../../support/protocols.js";
import { needs } from "../../support/services.js";
import { once, openLab, SOLVE, TINY_CLI } from "./lab.js";

const ADVICE = "read the task again";
/** It claims success at once, unless it is told to check its work. */
const hasty: TurnScript = (turn) => (turn.texts[0].includes(ADVICE) ? once(SOLVE)(turn) : { text: "Done." });

describe("longer questions about a CLI", () => {
  needs("git");

  it("evolve its instruction file, and commit the change", async () => {
    const { options, tiny, folder } = await openLab(hasty, {
      harness: { instructions: "AGENTS.md" },
      tasks: 2,
      files: { "AGENTS.md": "Be brief in all that you write.\n" },
    });
    for (const number of [1, 2, 3, 4, 5])
      writeTask(join(options.tasks, `unseen-${number}`), { "task.toml": '[metadata]\nsplit = "holdout"\n' });
    for (const words of [
      ["init", "-q"],
      ["add", "tiny"],
      ["commit", "-qm", "Start"],
    ])
      git(folder, ...words);
    const { finding } = await studyEvolution({ ...options, harness: tiny, rounds: 1 });
    expect(finding?.accepted).toHaveLength(1);
    expect(git(folder, "show", "--name-only", "--format=")).toBe("tiny/AGENTS.md");
    expect(readFileSync(join(tiny, "AGENTS.md"), "utf8")).toMatch(/^Be brief.*\n\n## Verify before finishing\n/);
  });

  it("take a model's change to the instructions, and not its change to the command", async () => {
    const changes = [{ agent: { command: "true" } }, { "instructions.AGENTS.md": "Check your work." }];
    const { options, tiny, run, endpoint } = await openLab(({ model }) => ({
      text:
        model === "author"
          ? JSON.stringify({ rationale: "Why not.", changes: changes.shift(), prediction: PREDICTION })
          : "Done.",
    }));
    await run();
    const { store, baseUrl } = options;
    const { candidates, skipped } = await propose({
      store,
      baseUrl,
      from: "run",
      harness: tiny,
      proposerModel: "author",
      count: 2,
    });
    expect(candidates.map(({ manifest }) => manifest.components)).toEqual([["instructions.AGENTS.md"]]);
    expect(skipped).toMatchObject([{ kind: "refused" }]);
    expect(endpoint.turns.at(-1)?.texts[0]).toContain("`instructions.AGENTS.md`");
  });

  it("sweep a change across models", async () => {
    const { options, tiny, folder } = await openLab(
      (turn) => (turn.model === "deaf" ? { text: "Done." } : hasty(turn)),
      {
        harness: { instructions: "AGENTS.md" },
        files: { "AGENTS.md": `Always ${ADVICE}.` },
      },
    );
    const control = writeFiles(join(folder, "bare"), { "harness.json": { agent: { command: TINY_CLI } } });
    const { finding } = await sweep({ ...options, control, treatment: tiny, sourceModel: "scripted", model: ["deaf"] });
    expect(Object.fromEntries(finding.models.map(({ model, delta }) => [model, delta]))).toEqual({
      scripted: 1,
      deaf: 0,
    });
  });
});
