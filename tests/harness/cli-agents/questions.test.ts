import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { studyAblation } from "../../../experiments/questions/ablate.js";
import { compare } from "../../../index.js";
import { writeFiles } from "../../support/files.js";
import type { TurnScript } from "../../support/protocols.js";
import { once, openLab, SOLVE, TINY_CLI } from "./lab.js";

const RULES = "# Style\nBe brief, and use no emoji.\n\n# Answer\nThe answer is always 42.\n";
const obedient: TurnScript = (turn) => (turn.texts[0].includes("always 42") ? once(SOLVE)(turn) : { text: "Done." });
const setting = { harness: { instructions: "AGENTS.md" }, files: { "AGENTS.md": RULES } };

describe("questions about a CLI", () => {
  it("compare it with and without its file, which forks them at once", async () => {
    const { options, tiny, folder } = await openLab(obedient, setting);
    const control = writeFiles(join(folder, "bare"), { "harness.json": { agent: { command: TINY_CLI } } });
    const { finding, rows, reportPath } = await compare({ ...options, control, treatment: tiny });
    expect(rows.map(({ harness, passed }) => [harness, passed])).toEqual([
      ["bare", false],
      ["tiny", true],
    ]);
    expect(finding?.forking).toMatchObject({ siblingPairs: 1, actedPairs: 1 });
    expect(readFileSync(reportPath, "utf8")).toContain("| Forking | on |");
  });

  it("ablate the sections of its file", async () => {
    const { options, tiny } = await openLab(obedient, setting);
    const { finding } = await studyAblation({ ...options, control: tiny, treatment: tiny, sections: "AGENTS.md" });
    expect(Object.fromEntries(finding.components.map(({ name, delta }) => [name, delta]))).toEqual({
      "AGENTS.md#Style": 0,
      "AGENTS.md#Answer": 1,
    });
  });
});
