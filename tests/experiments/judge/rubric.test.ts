import { join } from "node:path";
import { expect, it } from "vitest";
import { agreementOf } from "../../../analysis/stats/agreement.js";
import { readRubric } from "../../../experiments/judge/rubric.js";
import { tempFolder, writeFiles } from "../../support/files.js";

const read = (content) => readRubric(join(writeFiles(tempFolder(), { "tidy.md": content }), "tidy.md"));

it.each([
  ["# Review\n## 1. Scope of change:\n### Good\n## Clarté\n", ["scope-of-change", "clarté"]],
  ["# Scope\nSmall.\n```\n# a comment\n```\n# Clarity\n", ["scope", "clarity"]],
  ["Is it tidy?", ["tidy"]],
])("finds the criteria of %j", (text, criteria) => {
  expect(read(text).criteria).toEqual(criteria);
});

it("reads the same rubric however it was saved, so that no score is bought again", () => {
  const clean = read("## Scope\nSmall.\n");
  expect(read("\uFEFF## Scope  \r\nSmall.\r\n\r\n")).toEqual(clean);
  expect(read("\x1b[1m##\u00a0Scope\x1b[0m\nSmall.")).toEqual(clean);
  expect(read(Buffer.from("\uFEFF## Scope\r\nSmall.", "utf16le"))).toEqual(clean);
});

it.each([
  [" \n", /is empty/],
  ["## Scope\n## SCOPE\n", /two criteria named "scope"/],
  ["## ???\n## Scope\n", /no letter or digit/],
])("refuses %j", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

it("sets a judge's agreement beside what chance would give", () => {
  // The first scoring gives 1 three times in four, and the second twice: 3/4 * 2/4 + 1/4 * 1/4 = 7/16.
  const pairs = [
    [1, 1],
    [1, 1],
    [1, 0.5],
    [0, 0],
  ] as const;
  expect(agreementOf(pairs)).toEqual({ trials: 4, same: 0.75, sameByChance: 7 / 16, meanDifference: 0.125 });
  expect(agreementOf([])).toBeNull();
});
