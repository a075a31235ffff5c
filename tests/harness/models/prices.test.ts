import { execFileSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { chargeFor, listedContextWindow, priceOf } from "../../../harness/models/cost/prices.js";
import type { Usage } from "../../../harness/models/model.js";
import { MODEL_NAMES } from "../../../harness/models/model-names.js";
import { type ResolveOptions, resolveModel } from "../../../harness/models/resolve.js";
import { preview } from "../../../index.js";
import { CLAUDE, GPT, hosted, shell } from "./hosted.js";

const targetOf = (name: string, options: Partial<ResolveOptions> = {}) =>
  resolveModel(name, { retries: 0, ...options }).transport().target;
const tokens = (input: number, cacheRead = 0, cacheWrite = 0, output = 0): Usage => ({
  input,
  cacheRead,
  cacheWrite,
  output,
});

describe("a price", () => {
  // Per million tokens, Sonnet 4.5 was $3, $0.30, $3.75 and $15, and above 200,000 tokens $6 for input.
  const sonnet = targetOf("anthropic/claude-sonnet-4-5");

  it("counts cache reads, cache writes and the long-context tier", () => {
    expect(priceOf(sonnet, tokens(1000, 10_000, 2000, 100))).toBeCloseTo(0.003 + 0.003 + 0.0075 + 0.0015, 9);
    expect(priceOf(sonnet, tokens(300_000))).toBeCloseTo(1.8, 9);
    const hourLong = { tokens: tokens(0, 0, 1000), costUsd: null, units: { cache_write_1h_tokens: 1000 } };
    expect(chargeFor(sonnet, hourLong).costUsd).toBeCloseTo(0.006, 9);
  });

  it("is the provider's, else the user's, else the list's", () => {
    const own = targetOf(CLAUDE, { profiles: { anthropic: { prices: { input: 1000, output: 0 } } } });
    expect([priceOf(own, tokens(1000)), chargeFor(own, { tokens: tokens(1000), costUsd: 7 }).costUsd]).toEqual([1, 7]);
  });

  it("is found by a hosted address, and never by a model's name alone", () => {
    const at = (baseUrl: string) => priceOf(targetOf("gpt-6-luna", { baseUrl }), tokens(1000));
    expect(at("https://mine.openai.azure.com/openai/v1")).toBeGreaterThan(0);
    expect(at("http://127.0.0.1:9/v1")).toBeNull();
    const unknown = ["openai/gpt-99", "ollama/gpt-oss-120b"].map((name) => targetOf(name));
    expect(unknown.flatMap((target) => [priceOf(target, tokens(1)), listedContextWindow(target)])).toEqual(
      Array(4).fill(null),
    );
  });
});

it("every hosted model that the code, docs and examples name has a price, and none is a retired one", () => {
  const pattern = "(openai|anthropic|gemini)/(gpt|claude|gemini)-[a-z0-9.-]*[a-z0-9]";
  const found = execFileSync("git", ["grep", "-ohE", pattern, "--", ":!tests", ":!CHANGELOG.md"]).toString();
  const names = [...new Set(found.trim().split("\n"))];
  expect(names).toContain(MODEL_NAMES.cheap);
  expect(names.filter((name) => priceOf(targetOf(name), tokens(1)) === null)).toEqual([]);
  expect(names.filter((name) => /gpt-(5|5-mini|image-1)$/.test(name))).toEqual([]);
});

describe("with no set-up", () => {
  const endless = () => ({ call: shell("true"), usage: tokens(50_000, 0, 0, 0) });

  it("--budget-usd holds on a hosted model, and is refused on an unknown one", async () => {
    const lab = await hosted(endless);
    const { spend, incomplete } = await lab.run(CLAUDE, { budgetUsd: 0.25 });
    expect(spend).toMatchObject({ calls: 3, costUsd: expect.closeTo(0.3) });
    expect(incomplete).toContain("budget");
    await expect(lab.run("openai/gpt-99", { name: "b", budgetUsd: 1 })).rejects.toThrow(
      "cost of openai/gpt-99 is unknown",
    );
  });

  it("the context window is known", async () => {
    const probe = await (await hosted(endless)).source(CLAUDE).probe(new AbortController().signal);
    expect(probe.contextWindow).toBe(1_000_000);
  });

  it("a dry run gives a range for the trials that are left, with no call", async () => {
    const lab = await hosted(() => ({ text: "Done." }));
    const costOf = async (model: string, more = {}) =>
      (await preview.runBenchmark({ ...lab.options, model, ...more })).costUsd;
    const one = await costOf(GPT);
    expect(one.low).toBeGreaterThan(0);
    expect(one.high).toBeGreaterThan(one.low);
    expect((await costOf(GPT, { repeats: 3 })).high).toBeCloseTo(3 * one.high);
    expect((await costOf(GPT, { harness: lab.harness({ limits: { steps: 10 } }) })).high).toBeLessThan(one.high / 4);
    expect([await costOf("vllm/m"), await costOf("builtin")]).toEqual([null, { low: 0, high: 0 }]);
    expect(lab.provider.probes).toEqual([]);
    await lab.run(GPT);
    expect(await costOf(GPT, { repeats: 2 })).toEqual(one);
  });
});
