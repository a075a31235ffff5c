import { expect, it } from "vitest";
import { rerunName } from "../../../experiments/results/source.js";
import { checkRunName } from "../../../store/paths.js";

it("keeps the rerun's name that earlier releases stored for a name of up to 94 characters", () => {
  for (const name of ["gate", "a".repeat(94)]) expect(rerunName(name)).toBe(`${name}-rerun`);
});

it("gives each long name a valid rerun of its own", () => {
  const names = [
    ...["", "b", "c", "bbbbbb"].map((end) => "a".repeat(94) + end),
    "é".repeat(100),
    `a${"𠀀".repeat(49)}`,
  ];
  expect(new Set(names.map((name) => checkRunName(rerunName(name)))).size).toBe(names.length);
});
