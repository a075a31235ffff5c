import { expect, it } from "vitest";
import { ablate, compare, gate, preview, queryStore, sweep } from "../../../index.js";
import { liveSetting, prompted } from "./setting.js";

/** Both models are the scripted endpoint's, and a token of the large one costs ten times as much. */
async function twoModels(tasks, ability, files) {
  const { options, endpoint, ...setting } = await liveSetting(tasks, ability, files);
  const models = {
    small: { prices: { input: 1000, output: 1000 } },
    large: { prices: { input: 10000, output: 10000 } },
  };
  const profiles = { lab: { baseUrl: endpoint.url, models } };
  return { ...setting, endpoint, options: { ...options, model: undefined, baseUrl: undefined, profiles } };
}

it("compares one harness on two models, with the price of a solved task, live and from the store", async () => {
  const { options, store } = await twoModels(4, ({ model, task }) => model === "large" || task === 1);
  const arms = { control: `${options.control}@lab/small`, treatment: `${options.control}@lab/large` };
  const { finding, report } = await compare({ ...options, ...arms, repeats: 2 });
  expect(finding).toMatchObject({
    control: "old@lab/small",
    treatment: "old@lab/large",
    onTheseTasks: { verdict: "better", delta: 0.75 },
    forking: null,
  });
  // The small model makes two calls on the task that it solves, and one on each of the other three.
  expect(finding.costPerSolved.control.value).toBeCloseTo(0.5);
  expect(finding.costPerSolved.treatment.value).toBeCloseTo(2);
  expect(report.answer).toMatch(/A solved task costs \$2.00 \(\$.* with old@lab\/large/);
  expect(await queryStore(store, "SELECT DISTINCT harness, model FROM trials ORDER BY model")).toEqual([
    { harness: "old", model: "lab/large" },
    { harness: "old", model: "lab/small" },
  ]);
  expect((await compare({ from: "run", store })).finding).toEqual(finding);
  const reversed = { from: "run", store, control: "old@lab/large", treatment: "old@lab/small" };
  expect((await gate(reversed)).finding.decision).toBe("reject");
  await expect(gate({ ...reversed, treatment: "old@lab/smal" })).rejects.toThrow(/old@lab\/small/);
  expect((await compare({ ...options, ...arms, repeats: 3 })).finding.extensions).toBe(1);
});

it("reruns a gate's suspects on each arm's own model", async () => {
  const { options, store } = await twoModels(3, ({ model, task }) => model === "large" || task !== 1);
  const { finding } = await gate({ ...options, control: "baseline@lab/large", treatment: "baseline@lab/small" });
  expect(finding.findings.filter(({ result }) => result === "fail")).toMatchObject([{ check: "previouslyPassing" }]);
  expect((await gate({ from: "run", store })).finding).toEqual(finding);
});

it("splits a harness's own model and thinking as components", async () => {
  const own = prompted("new", "OLD", { model: "lab/large", thinking: "high" });
  const { options, store, endpoint } = await twoModels(3, ({ model }) => model === "large", own);
  const { finding } = await ablate({ ...options, model: "lab/small" });
  expect(finding.components).toMatchObject([
    { name: "model", delta: 1 },
    { name: "thinking", delta: 0 },
  ]);
  const efforts = new Set(endpoint.requests.map(({ model, reasoning_effort }) => `${model} ${reasoning_effort}`));
  expect(efforts).toEqual(new Set(["small undefined", "small high", "large undefined", "large high"]));
  const again = await compare({ from: "run", store, control: "old", treatment: "new" });
  expect(again.finding).toMatchObject({ treatment: "new@lab/large", passRate: { delta: 1 } });
});

it("refuses what it cannot apply, before any call", async () => {
  const own = {
    ...prompted("new", "NEW", { thinking: "high" }),
    "cli/harness.json": { extends: "codex", thinking: "low" },
  };
  const { options, endpoint, folder } = await twoModels(1, () => true, own);
  const ask = (more) => preview.compare({ ...options, ...more });
  await expect(ask({})).rejects.toThrow(/"thinking", which builtin does not have/);
  await expect(ask({ treatment: `${folder}/cli` })).rejects.toThrow(/"thinking" cannot apply/);
  await expect(ask({ treatment: "baseline@" })).rejects.toThrow(/needs a model after the @/);
  await expect(ask({ control: "baseline", treatment: "baseline@builtin" })).rejects.toThrow(/named twice/);
  const swept = { ...options, control: "baseline@lab/small", sourceModel: "lab/small", model: "lab/large" };
  await expect(sweep(swept)).rejects.toThrow(/names its own/);
  expect(endpoint.calls).toBe(0);
});
