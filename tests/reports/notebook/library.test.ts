import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { judgeGaps } from "../../../analysis/leaderboard/gaps.js";
import { resolveModel } from "../../../harness/models/resolve.js";
import { notebookCommand } from "../../../reports/notebook/flags.js";
import { command, questionFlags } from "../../../scripts/cli/flags.js";
import { blankRow } from "../../../store/formats/results.js";

const notebooks = readdirSync("scripts/notebooks").filter((file) => file.endsWith(".ts"));

describe("the shipped notebooks", () => {
  it("use only the public library", () => {
    expect(notebooks).toHaveLength(4);
    for (const file of notebooks) {
      const source = readFileSync(`scripts/notebooks/${file}`, "utf8").replace(/^\s*\/\/.*/gm, "");
      const imports = [...source.matchAll(/\b(?:from|import|require)\s*\(?\s*["'`]([^"'`]+)/g)].map(([, name]) => name);
      expect(imports, file).toEqual(["harness-lab"]);
    }
  });

  it("spell their flags as the commands do", () => {
    const known = questionFlags(command("compare")).options.map(({ flags }) => flags);
    const own = notebookCommand("x", {}).options.filter(({ flags }) => !known.includes(flags));
    expect(own.map(({ long }) => long)).toEqual(["--out", "--code"]);
  });
});

describe("a leaderboard's gaps", () => {
  const arm = (harness: string, model: string, passes: number) =>
    Array.from({ length: 40 }, (_, task) => ({
      ...blankRow("", "", ""),
      task: `t${task}`,
      harness,
      model,
      passed: task < passes,
    }));

  it("are real only if they survive the correction over all pairs, and keep models apart", () => {
    const others = ["c", "d", "e", "f"].flatMap((name) => arm(name, "m", 5));
    const found = judgeGaps([...arm("a", "m", 36), ...arm("a", "n", 30), ...others]);
    expect(found.neighbours.slice(0, 3)).toMatchObject([
      { higher: "a on m", lower: "a on n", effect: { delta: expect.closeTo(0.15) }, standsAlone: true, real: false },
      { lower: "c on m", real: true },
      { standsAlone: false, real: false },
    ]);
    expect(found).toMatchObject({ pairs: 15, realPairs: 8 });
  });

  it("need two arms", () => {
    expect(() => judgeGaps(arm("a", "m", 3))).toThrow(/needs two arms.*only a/);
  });
});

describe("builtin's variants", () => {
  it("say what they are, and leave builtin's settings as they were", () => {
    const [plain, ...variants] = ["builtin", "builtin-hasty", "builtin-4k"].map((name) =>
      resolveModel(name, { retries: 0 }),
    );
    expect(Object.keys(plain.settings)).toEqual(["version", "contextWindow"]);
    for (const { notice, settings } of variants) {
      expect(notice).toMatch(/is builtin with .*not a language model/);
      expect(settings).not.toEqual(plain.settings);
    }
  });
});
