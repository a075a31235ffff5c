import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { realData } from "../../store/formats/files.js";
import { cliJson } from "../../support/cli.js";
import { tempFolder } from "../../support/files.js";

function closeTo(figures: Record<string, number>) {
  return Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, expect.closeTo(value, 5)]));
}

describe("the commands, on public results", () => {
  it("give every comparison that NumPy and SciPy gave", async (context) => {
    const { comparisons } = JSON.parse(readFileSync(realData("reference.json", context), "utf8"));
    expect(comparisons).toHaveLength(6);
    for (const { file, model, control, treatment, tasks, passRate, tokenRatio } of comparisons) {
      const arms = ["--model", model, "--control", control, "--treatment", treatment];
      const { json } = await cliJson(["compare", "--from", realData(file, context), ...arms], tempFolder());
      const { p, ...rates } = passRate;
      expect(json).toMatchObject({ tasks, passRate: closeTo(rates) });
      expect(Number(json.passRate.p.toPrecision(4))).toBe(p);
      if (tokenRatio) expect(json.tokens.ratio).toBeCloseTo(tokenRatio, 4);
    }
  });

  it("give their attribution, in which nothing helped", async (context) => {
    const { file, metric, tasks, components } = JSON.parse(
      readFileSync(realData("reference.json", context), "utf8"),
    ).attribution;
    const names = Object.keys(components);
    const { json } = await cliJson(
      ["ablate", "--from", realData(file, context), "--metric", metric, "--components", names.join()],
      tempFolder(),
    );
    expect(json).toMatchObject({
      tasks,
      answer: expect.stringContaining("No component has a detectable effect"),
      components: names.map((name) => ({
        name,
        ...closeTo({ ...components[name].shapley, mainEffect: components[name].mainEffect }),
      })),
    });
  });

  it("import two Harbor jobs with their published counts, and compare them", async (context) => {
    const folder = tempFolder();
    const { json } = await cliJson(["import", realData("harbor-jobs.tar.gz", context)], folder);
    expect(json).toMatchObject({ run: "harbor-jobs", trials: 760 });
    const { arms } = (await cliJson(["report", "--from", json.run], folder)).json;
    expect(arms).toMatchObject([
      { harness: "terminus-2", trials: 380, passed: 234, ungraded: 4 },
      { harness: "terminus-kira-env-bootstrap", trials: 380, passed: 286, ungraded: 0 },
    ]);
    const compared = await cliJson(["compare", "--from", json.run, "--control", "terminus-2"], folder);
    expect(compared.json).toMatchObject({ tasks: 76, verdict: "better" });
  });
});
