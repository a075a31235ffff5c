import { describe, expect, it } from "vitest";
import { sweep } from "../../../index.js";
import { liveSetting, REFUSED } from "./setting.js";

describe("sweep", () => {
  it("finds a change that helps its own model and harms another, live and from the stored run", async () => {
    const { options, store } = await liveSetting(6, ({ model, prompt }) => (model === "tuned") === (prompt === "NEW"));
    const { finding, report } = await sweep({ ...options, sourceModel: "tuned", model: "unseen" });
    expect(finding).toMatchObject({
      classification: "NEGATIVE_TRANSFER",
      models: [
        { model: "tuned", verdict: "better" },
        { model: "unseen", verdict: "worse" },
      ],
    });
    expect(report.notes).toContainEqual(expect.stringContaining("No holdout task was tried"));
    const stored = await sweep({ from: "run", store, control: "old", treatment: "new", sourceModel: "tuned" });
    expect(stored.finding).toEqual(finding);
  });

  it("gives no answer when only the source model could be graded", async () => {
    const { options } = await liveSetting(1, ({ model }) => model === "tuned" || REFUSED);
    const { finding, incomplete } = await sweep({ ...options, sourceModel: "tuned", model: "unseen" });
    expect([finding, incomplete]).toEqual([null, expect.stringContaining("refused by the script")]);
  });

  it("needs a second model", async () => {
    const { options } = await liveSetting(1, () => true);
    await expect(sweep({ ...options, sourceModel: "scripted" })).rejects.toThrow("a model other than scripted");
  });
});
