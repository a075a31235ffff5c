import { existsSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { cli, cliJson } from "../../support/cli.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { liveSetting, REFUSED, tableSetting } from "./setting.js";

const FROM = ["--from", "results.csv", "--control", "old", "--treatment", "new"];
const NUMBER = expect.any(Number);
const EFFECT = { delta: NUMBER, low: NUMBER, high: NUMBER };
const REPORT = expect.stringMatching(/report\.md$/);

/** A 2 × 2 design on two models, in which only the component `a` helps. */
function factorial(): string {
  const rows = ["m", "n"].flatMap((model) =>
    Array.from({ length: 12 }, (_, task) =>
      ["old,0,0,0", "only-a,1,1,0", "only-b,0,0,1", "new,1,1,1"].map((arm) => `t${task},${model},900,${arm}\n`),
    ),
  );
  return writeFiles(tempFolder(), { "results.csv": `task,model,tokens,harness,passed,a,b\n${rows.flat().join("")}` });
}

describe("with --json", () => {
  it.each([
    [
      ["compare", ...FROM, "--model", "m"],
      {
        tasks: 12,
        verdict: "better",
        passRate: { ...EFFECT, control: 0, treatment: 1, p: NUMBER },
        tokens: { ratio: 1, low: NUMBER, high: NUMBER },
      },
    ],
    [
      ["ablate", "--from", "results.csv", "--components", "a, b", "--model", "m"],
      {
        components: [
          { ...EFFECT, name: "a", verdict: "better" },
          { ...EFFECT, name: "b", verdict: "inconclusive" },
        ],
        interactions: [{ ...EFFECT, names: ["a", "b"] }],
      },
    ],
    [
      ["gate", ...FROM, "--model", "m", "--strict"],
      {
        decision: "accept",
        summary: expect.stringMatching(/summary\.md$/),
        findings: expect.arrayContaining([
          expect.objectContaining({ check: "overall", result: "pass", message: expect.any(String) }),
        ]),
      },
    ],
    [
      ["sweep", ...FROM, "--source-model", "m"],
      { classification: "GENERAL", models: ["m", "n"].map((model) => ({ ...EFFECT, model, verdict: "better" })) },
    ],
  ])("%j prints its public fields, and exits with 0", async (args, fields) => {
    const { json, code } = await cliJson(args, factorial());
    expect(json).toMatchObject({ report: REPORT, ...fields });
    expect([code, existsSync(json.report)]).toEqual([0, true]);
  });

  it("export says what it wrote", async () => {
    const args = ["export", "--from", "results.csv", "--model", "m", "--format", "csv", "--out", "m.csv"];
    expect(await cliJson(args, factorial())).toMatchObject({ code: 0, json: { format: "csv", trials: 48 } });
  });
});

describe("the exit code", () => {
  it("is 3 for a rejection, and for a warning only under --strict", async () => {
    const dropped = tableSetting(30, { old: () => 1, new: () => 0 }).folder;
    const tooFew = tableSetting(3, { old: () => 1, new: () => 1 }).folder;
    const ended = await Promise.all([
      cli(["gate", ...FROM], dropped),
      cli(["gate", ...FROM], tooFew),
      cli(["gate", ...FROM, "--strict", "--store", "other"], tooFew),
    ]);
    expect(ended.map(({ code, stdout }) => [code, stdout.trim().split(":")[0]])).toEqual([
      [3, "Reject"],
      [0, "Warn"],
      [3, "Warn"],
    ]);
  });

  it("is 2 for bad input", async () => {
    const { code, json } = await cliJson(["compare", ...FROM], factorial());
    expect([code, json.error]).toEqual([2, expect.stringContaining("several models")]);
  });

  it("is 1 when the budget runs out, and the partial report is written", async () => {
    const { folder, flags } = await liveSetting(6, () => false);
    const { code, json } = await cliJson(["gate", ...flags, "--budget-tokens", "400", "--concurrency", "1"], folder);
    expect(json).toMatchObject({ decision: "warn", tasks: 2, incomplete: expect.stringContaining("ran out") });
    expect([code, existsSync(json.report)]).toEqual([1, true]);
  });

  it("is 1 when no trial could be graded", async () => {
    const { folder, flags } = await liveSetting(1, () => REFUSED);
    const { code, json } = await cliJson(["compare", ...flags], folder);
    expect(json).toMatchObject({ report: REPORT, tasks: 0, verdict: "inconclusive", passRate: null });
    expect(code).toBe(1);
  });
});
