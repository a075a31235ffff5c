import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { listExperience } from "../../experiments/candidates/manage.js";
import { propose } from "../../experiments/candidates/propose-from.js";
import { reviewCandidates } from "../../experiments/candidates/review.js";
import { studyBenchmark } from "../../experiments/questions/benchmark.js";
import { studyCompare } from "../../experiments/questions/compare.js";
import { cliJson } from "../support/cli.js";
import { startEndpoint, wireText } from "../support/endpoint.js";
import { writeTasks } from "../support/files.js";
import { needs } from "../support/services.js";
import { project } from "./lab.js";

describe("from a run to an accepted change", () => {
  needs("git");

  it("proposes, reports the prediction's error, and commits the measurement", async () => {
    const { root, store } = project();
    // This model lists the files over and over, and writes the answer only once it is told something new.
    const endpoint = await startEndpoint(({ messages }) => {
      const results = messages.filter(({ role }) => role === "tool").map(wireText);
      if (results.length >= 4) return { text: "I could not do it." };
      const isNudged = results.at(-1) !== results[0];
      const write = { name: "write_file", arguments: { path: "answer.txt", content: "42\n" } };
      return { calls: [isNudged ? write : { name: "terminal", arguments: { command: "ls" } }] };
    });
    onTestFinished(() => endpoint.close());
    const tasks = writeTasks(join(root, "tasks"), 2);
    const run = { store, tasks, model: "m", baseUrl: endpoint.url, sandbox: "host" as const };
    await studyBenchmark({ ...run, harness: "baseline", name: "first" });

    const [{ id }] = (await propose({ store, tasks, from: "first", harness: "baseline", count: 1 })).candidates;
    const options = { ...run, control: "baseline", treatment: id, name: "second" };
    const { predictionErrors, notes } = await reviewCandidates(await studyCompare(options), options);
    expect(predictionErrors[id].passRate).toMatchObject({ predicted: 0.15, observed: 1, error: 0.85 });
    expect(notes).toEqual([expect.stringContaining("pass rate +15.0 points predicted, +100.0 points observed")]);
    expect(await listExperience(store)).toMatchObject([
      { candidate: id, run: "second", stage: "compare", passRate: 1 },
    ]);

    expect(await cliJson(["candidates", "accept", id], root)).toMatchObject({
      code: 0,
      stderr: expect.not.stringContaining("Warning"),
      json: { harness: "baseline-evolved" },
    });
    expect((await cliJson(["candidates", "show", id], root)).json).toMatchObject({
      status: "accepted",
      experience: [{ run: "second" }],
      patch: expect.stringContaining('+    "loop-breaker": true'),
    });
  });
});
