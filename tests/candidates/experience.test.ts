import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import type { Candidate } from "../../candidates/candidate.js";
import { applyChanges } from "../../candidates/edit/snapshot.js";
import { refusalOf } from "../../candidates/propose/allowlist.js";
import { predictionError } from "../../candidates/propose/prediction.js";
import { REMEDIES } from "../../candidates/propose/rules.js";
import { listExperience } from "../../experiments/candidates/manage.js";
import { type Measurement, recall, recordExperience } from "../../experiments/candidates/memory.js";
import { proposeCandidates } from "../../experiments/candidates/propose.js";
import { loadHarness } from "../../harness/config/load-harness.js";
import { endpointEmbedder, localEmbedder } from "../../harness/models/embeddings.js";
import { candidateOf, comparisonOf, loopingSource, project } from "./lab.js";

const source = loopingSource({ one: null, two: null });
const byRules = (store: string, harness: string, model = "m") =>
  proposeCandidates({ store, harness, source, count: 1, model });
const changed = ({ candidates }: { candidates: Candidate[] }) =>
  candidates.flatMap(({ manifest }) => manifest.components);

function measure(store: string, candidate: Candidate, passes: number, more: Partial<Measurement> = {}) {
  const comparison = comparisonOf("baseline", candidate.id, passes);
  const baseHash = candidate.manifest.base.hash;
  return recordExperience(store, { candidate, comparison, stage: "screen", run: "r", model: "m", baseHash, ...more });
}

describe("the rules", () => {
  it("answer a pattern with a component that the harness lacks", async () => {
    const { store } = project();
    expect(changed(await byRules(store, "baseline"))).toEqual(["middleware.loop-breaker"]);
    expect(changed(await byRules(store, "loop-breaker"))).toEqual(["skills.work-in-steps"]);
  });

  it("make only changes that are allowed and that load", async () => {
    const { content } = await loadHarness("baseline");
    for (const { component, value } of new Set(Object.values(REMEDIES).flat())) {
      const pattern = { amongFailures: 1 };
      const changes = { [component]: value(undefined, pattern) ?? value({ attempts: 1 }, pattern) };
      expect(refusalOf(changes, new Map())).toBeNull();
      expect(await applyChanges(content, changes)).not.toEqual(content);
    }
  });

  it("do not retry what failed on this model, even where it was a later step on another harness", async () => {
    const { store, mine } = project();
    const parent = await candidateOf(store, mine, { memory: "Notes." });
    const [step] = (await byRules(store, parent.id)).candidates;
    await measure(store, step, 4, { baseHash: parent.manifest.hash });
    const again = await byRules(store, "baseline");
    expect(changed(again)).toEqual(["skills.work-in-steps"]);
    expect(again.skipped).toMatchObject([{ kind: "failed-before" }]);
    expect(changed(await byRules(store, "baseline", "other"))).toEqual(["middleware.loop-breaker"]);
  });

  it("cite what the same change did before, and predict from it", async () => {
    const { store, mine } = project();
    const [first] = (await byRules(store, "baseline")).candidates;
    const { id } = await measure(store, first, 17);
    const [{ manifest }] = (await byRules(store, mine)).candidates;
    expect(manifest.citations).toMatchObject([{ experience: id }]);
    // A guess of 15 points that weighs as 10 tasks, and 60 points measured on 20.
    expect([first.manifest.prediction.passRate, manifest.prediction.passRate]).toEqual([0.15, 0.45]);
  });
});

describe("experience", () => {
  it("is one record for a candidate, run and stage, and only figures where the holdout was measured", async () => {
    const { store } = project();
    const candidate = await candidateOf(store, "baseline", { memory: "Notes." });
    await measure(store, candidate, 5);
    const latest = await measure(store, candidate, 10);
    await measure(store, candidate, 10, { stage: "confirm" });
    await measure(store, candidate, 10, {
      stage: "compare",
      comparison: comparisonOf("baseline", candidate.id, 10, "holdout"),
    });
    const records = await listExperience(store);
    expect(records).toMatchObject([{ stage: "compare", rationale: "" }, { stage: "confirm", rationale: "" }, latest]);
    expect(latest).toMatchObject({ passRate: 0.25, rationale: "Try memory.", latency: null });
    expect(JSON.stringify(records)).not.toContain("task-");
  });

  it("judges a prediction against the observed interval, and leaves what was not measured unknown", async () => {
    const { id, manifest } = await candidateOf(project().store, "baseline", { memory: "Notes." });
    expect(predictionError(manifest, comparisonOf("baseline", id, 20))).toMatchObject({
      passRate: { predicted: 0.1, error: expect.closeTo(0.65), refuted: true },
      tokens: { predicted: 1.2, observed: expect.closeTo(1.5), error: expect.closeTo(0.3) },
      latency: { predicted: 1, observed: null, error: null, refuted: null },
    });
    expect(predictionError(manifest, comparisonOf("baseline", id, 8)).passRate.refuted).toBe(false);
  });

  it("is ranked by likeness, and each embedder meets only its own vectors", async () => {
    const { store } = project();
    const { candidates, diagnosis } = await byRules(store, "baseline");
    const past = [
      await measure(store, await candidateOf(store, "baseline", { memory: "x" }), 9),
      await measure(store, candidates[0], 9),
    ];
    const inputs: string[] = [];
    const server = createServer(async (request, response) => {
      const { input } = (await json(request)) as { input: string[] };
      if (request.url !== "/v1/embeddings" || request.headers.authorization !== "Bearer sesame") {
        return void response.writeHead(401).end(JSON.stringify({ error: { message: request.headers.authorization } }));
      }
      inputs.push(...input);
      // This server finds the record about memory, and no other, to be like the query.
      const data = input.map((text, index) => ({ index, embedding: text.includes("trajectories") ? [0, 1] : [1, 0] }));
      response.end(JSON.stringify({ data: data.reverse() }));
    });
    await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
    onTestFinished(() => void server.close().closeAllConnections());
    const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
    const remote = (KEY: string) =>
      endpointEmbedder({ model: "e", baseUrl, apiKeyEnv: "KEY", retries: 0, env: { KEY } });
    const nearest = async (embedder) => (await recall(store, past, diagnosis, embedder))[0].experience.components;

    expect(await nearest(localEmbedder)).toEqual(["middleware.loop-breaker"]);
    expect(await nearest(remote("sesame"))).toEqual(["memory"]);
    expect(await nearest(remote("sesame"))).toEqual(["memory"]);
    expect(inputs.filter((text) => text.includes("memory"))).toHaveLength(1);
    await expect(nearest(remote("barley"))).rejects.toThrow(/no embeddings(?!.*barley)/);
  });
});
