import { expect, it } from "vitest";
import { askedNotes } from "../../experiments/results/run-notes.js";
import { questionOf } from "../../reports/run-answers.js";

const pair = { control: "old", treatments: ["new"] };

it("names the question that a run was asked last", () => {
  const gated = askedNotes("gate", { ...pair, scope: "these-tasks" });
  const compared = askedNotes("compare", pair);
  expect(questionOf({ ...compared, ...gated })).toBe("gate");
  expect(questionOf({ ...gated, ...compared })).toBe("compare");
  expect(questionOf({ asked: { ...pair, sourceModel: "large" } })).toBe("sweep");
  expect(questionOf({ leaderboard: {} })).toBe("leaderboard");
  expect(questionOf({})).toBe("benchmark");
});
