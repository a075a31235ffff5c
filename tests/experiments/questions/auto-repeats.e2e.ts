import { join } from "node:path";
import { expect, it } from "vitest";
import { ablate, compare, exportResults, gate, preview } from "../../../index.js";
import { liveSetting, REFUSED, storedTrials, TOKENS_PER_CALL } from "./setting.js";

const onlyNewSolves = ({ task, prompt }) => task > 2 || prompt === "NEW";

it("stops at a look once the answer is clear, and gives it again from the store, an export and a resume", async () => {
  const { options, store, endpoint, folder } = await liveSetting(4, onlyNewSolves);
  const asked = { ...options, repeats: "auto", scope: "these-tasks" };
  expect(await preview.compare(asked)).toMatchObject({ autoRepeats: true, repeats: 10, trials: 80 });
  const { finding, report } = await compare(asked);
  expect(finding).toMatchObject({ verdict: "better", extensions: 0, onSimilarTasks: { verdict: "inconclusive" } });
  expect(finding.look).toBeLessThan(5);
  expect(finding.z).toBeCloseTo(2.04 / Math.sqrt(finding.information));
  expect(report.notes.join()).toContain("stopped early");
  expect(await storedTrials(store)).toBeLessThan(50);

  expect((await compare({ from: "run", store })).finding).toEqual(finding);
  const out = join(folder, "run.csv");
  await exportResults({ from: "run", store, out });
  expect((await compare({ from: out, store })).finding.onTheseTasks).toEqual(finding.onTheseTasks);
  const calls = endpoint.calls;
  await endpoint.close();
  expect((await compare(asked)).finding).toEqual(finding);
  expect(endpoint.calls).toBe(calls);
});

it("resumes a pilot that the budget cut short, and then plans within the budget", async () => {
  const { options, store } = await liveSetting(3, () => true);
  const asked = { ...options, repeats: "auto", concurrency: 1 };
  const cut = await gate({ ...asked, budgetTokens: 5 * TOKENS_PER_CALL });
  expect(cut.finding).toMatchObject({ decision: "warn", withheld: "unfinished" });
  const resumed = await gate({ ...asked, budgetTokens: 60 * TOKENS_PER_CALL });
  expect(resumed).toMatchObject({ incomplete: null, finding: { look: 5, extensions: 0 } });
  expect(await storedTrials(store)).toBe(3 * 2 * 4);
  // A larger budget does not change a plan that is stored.
  expect((await gate(asked)).finding).toEqual(resumed.finding);
});

it("buys nothing after a pilot that is mostly ungraded, and goes on once it is graded", async () => {
  let isDown = true;
  const { options, store } = await liveSetting(3, (attempt) =>
    isDown && attempt.task === 1 ? REFUSED : attempt.prompt === "NEW",
  );
  const asked = { ...options, repeats: "auto", scope: "these-tasks" };
  expect((await compare(asked)).finding.effect.withheld).toBe("too-many-missing");
  expect(await storedTrials(store)).toBe(12);
  isDown = false;
  expect((await compare(asked)).finding).toMatchObject({ verdict: "better", extensions: 0 });
});

it("holds each extension of a finished run to a stricter level, but not a pilot or the same question again", async () => {
  const { options, store } = await liveSetting(2, onlyNewSolves);
  const extensionsAt = async (more) => (await compare({ ...options, ...more })).finding.extensions;
  expect(await extensionsAt({ pilot: 1 })).toBe(0);
  expect([await extensionsAt({}), await extensionsAt({})]).toEqual([0, 0]);
  expect(await extensionsAt({ repeats: 2 })).toBe(1);
  const { finding, report } = await compare({ ...options, repeats: 3 });
  expect([finding.extensions, finding.z.toFixed(2)]).toEqual([2, "2.81"]);
  expect(report.notes.join()).toContain("extended 2 times");
  expect((await compare({ from: "run", store })).finding).toEqual(finding);
  expect((await gate({ from: "run", store })).finding).toMatchObject({ z: finding.z, scope: "these-tasks" });
});

it("is refused by a question that cannot stop early", async () => {
  const { options, endpoint } = await liveSetting(2, () => true);
  await expect(ablate({ ...options, repeats: "auto" })).rejects.toThrow(/Only compare and gate/);
  expect(endpoint.calls).toBe(0);
});
