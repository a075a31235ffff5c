import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { type Attribution, ablate, preview } from "../../../index.js";
import { liveSetting, prompted, REFUSED } from "./setting.js";

function shares(finding: Attribution | null) {
  return Object.fromEntries(finding?.components.map(({ name, delta }) => [name, delta]) ?? []);
}

const NO_SEARCH = { tools: { search_code: false } };

describe("ablate", () => {
  it("credits the planted component and not the inert one, live and from the stored run", async () => {
    const { options, store } = await liveSetting(
      8,
      ({ prompt }) => prompt === "NEW",
      prompted("new", "NEW", NO_SEARCH),
    );
    const { finding, rows } = await ablate(options);
    expect(new Set(rows.map((row) => row.harness))).toEqual(new Set(["old", "old+prompt", "old+search_code", "new"]));
    expect(finding?.components).toMatchObject([
      { name: "prompt", delta: 1, verdict: "better" },
      { name: "tools.search_code", delta: 0, verdict: "inconclusive" },
    ]);
    expect((await ablate({ from: "run", store })).finding).toEqual(finding);
  });

  it("takes a prompt's sections as components, but no heading in a code fence and no bare title", async () => {
    const text = "# Rules\n\n## Style\nBe brief.\n```sh\n# no heading\n```\n\n## Answer\nIt is 42.\n";
    const { options } = await liveSetting(2, ({ prompt }) => prompt.includes("It is 42."), prompted("new", text));
    const { finding } = await ablate({ ...options, control: options.treatment, sections: "prompt.md" });
    expect(shares(finding)).toEqual({ "prompt.md#Style": 0, "prompt.md#Answer": 1 });
  });

  it("never has tokens fall by more than all of them", async () => {
    const { options } = await liveSetting(1, () => false);
    expect((await ablate({ ...options, metric: "tokens" })).finding?.total).toMatchObject({ delta: 0, low: -1 });
  });

  it("adds an AGENTS.md that no harness has, and finds two sections that only work together", async () => {
    const { options, folder } = await liveSetting(2, ({ prompt }) => /first.*second/s.test(prompt), {
      "AGENTS.md": "# One\r\nfirst\r\n\r\nTwo\r\n===\r\nsecond\r\n",
    });
    const { finding } = await ablate({ ...options, treatment: options.control, sections: join(folder, "AGENTS.md") });
    expect(shares(finding)).toEqual({ "AGENTS.md#One": 0.5, "AGENTS.md#Two": 0.5 });
    expect(finding?.interactions).toMatchObject([{ delta: 1 }]);
  });

  it("explains a subset that is no valid harness, live and from the stored run", async () => {
    const hooks = { audit: { when: "after-tool", tools: ["search_code"], command: "true" } };
    const { options, store } = await liveSetting(2, ({ tools }) => tools.includes("search_code"), {
      ...prompted("old", "SAME", NO_SEARCH),
      ...prompted("new", "SAME", { hooks }),
    });
    for (const { finding } of [await ablate(options), await ablate({ from: "run", store })]) {
      expect(finding?.missingSubsets).toEqual([
        { components: ["hooks.audit"], reason: expect.stringContaining('follows the tool "search_code"') },
      ]);
      expect(shares(finding)).toEqual({ "hooks.audit": 0, "tools.search_code": 1 });
    }
  });

  it("answers from the other subsets when one could not be graded", async () => {
    const { options } = await liveSetting(
      2,
      ({ prompt, tools }) => prompt === "NEW" || (!tools.includes("search_code") && REFUSED),
      prompted("new", "NEW", NO_SEARCH),
    );
    const { finding } = await ablate(options);
    expect(finding?.missingSubsets).toMatchObject([{ components: ["tools.search_code"] }]);
    expect(shares(finding)).toEqual({ prompt: 1, "tools.search_code": 0 });
  });

  it("gives no answer when only one subset could be graded", async () => {
    const { options } = await liveSetting(1, ({ prompt }) => prompt === "OLD" || REFUSED);
    expect(await ablate(options)).toMatchObject({ finding: null, incomplete: expect.stringContaining("Too few") });
  });

  it("refuses harnesses that do not differ, and a file with no headings", async () => {
    const { options } = await liveSetting(1, () => true);
    await expect(preview.ablate({ ...options, treatment: options.control })).rejects.toThrow("differ in no component");
    await expect(preview.ablate({ ...options, sections: "prompt.md" })).rejects.toThrow("no markdown headings");
  });
});
