import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { studyEvolution } from "../../../experiments/questions/evolve.js";
import { preview } from "../../../index.js";
import { cliJson } from "../../support/cli.js";
import { wireText } from "../../support/endpoint.js";
import { writeFiles, writeTask } from "../../support/files.js";
import { needs } from "../../support/services.js";
import { openLab, shell, stepOf } from "../run/lab.js";

const HELD_OUT = '[metadata]\nsplit = "holdout"\ntest_command = "grep -x 42 answer.txt"\n';
const PREDICTION = { passRate: 0.3, tokens: 1.2, toolCalls: 1, latency: 1 };

/** Two search tasks, and the five holdout tasks that the exact test needs at the least. */
async function openCampaign(script) {
  const lab = await openLab(script, 2);
  for (let number = 1; number <= 5; number++) {
    writeTask(join(lab.options.tasks, `unseen-${number}`), {
      "task.toml": HELD_OUT,
      "instruction.md": `SECRET request ${number}.`,
    });
  }
  return { ...lab, evolve: (more) => studyEvolution({ ...lab.options, harness: "baseline", rounds: 1, ...more }) };
}

describe("evolve", () => {
  needs("git");

  it("finds the component that a model depends on, resumes after its budget, and accepts it in one commit", async () => {
    // It claims success at once, and does the work only when it is shown the failing tests.
    const lab = await openCampaign((request) =>
      wireText(request.messages.at(-1)).includes("the tests fail") ? shell("echo 42 > answer.txt") : { text: "Done." },
    );
    const mine = writeFiles(join(lab.folder, "mine"), { "harness.json": { extends: "baseline" } });
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], {
        cwd: lab.folder,
        encoding: "utf8",
      });
    git("init", "-q");
    git("add", "mine");
    git("commit", "-qm", "Start");

    const cut = await lab.evolve({ harness: mine, budgetTokens: 20_000 });
    expect(cut.incomplete).toMatch(/budget of 20,000 tokens ran out. --name trial-run resumes/);
    expect(cut.finding).toMatchObject({ accepted: [], finalist: { verdict: null }, ledger: { uses: 1 } });
    await expect(lab.evolve({ harness: mine, objective: "cost" })).rejects.toThrow(/changed: objective/);

    const { code, json } = await cliJson(["evolve", "--harness", mine, "--rounds", "1", ...lab.flags], lab.folder);
    expect([code, json.accepted, json.ledger.uses]).toEqual([0, [json.finalist.id], 1]);
    expect(json.finalist).toMatchObject({ components: ["middleware.check-before-finish"], verdict: { p: 1 / 32 } });
    expect(json.spend.calls).toBe(lab.endpoint.calls);
    expect(JSON.parse(readFileSync(join(mine, "harness.json"), "utf8")).middleware).toHaveProperty(
      "check-before-finish",
    );
    expect(git("log", "-1", "--name-only", "--format=%B")).toMatch(
      /Confirmed on 5 holdout tasks.*\nmine\/harness.json\n$/s,
    );
    expect(git("rev-list", "--count", "HEAD")).toBe("2\n");
    expect(readFileSync(json.report, "utf8")).toMatch(
      /\.svg\).*\| Parent \|.*In the search.*On the holdout.*limits raised.*Predicted → observed/s,
    );

    const before = lab.endpoint.calls;
    expect((await lab.evolve({ harness: mine })).finding.accepted).toEqual(json.accepted);
    expect(lab.endpoint.calls).toBe(before);
  });

  it("shows a proposer no holdout text, even after the holdout was used, and accepts nothing that fits only the search", async () => {
    let proposals = 0;
    const lab = await openCampaign((request) => {
      if (request.model === "proposer") {
        return {
          text: JSON.stringify({
            rationale: "Try harder.",
            changes: { memory: `HINT ${++proposals}` },
            prediction: PREDICTION,
          }),
        };
      }
      const [system, task] = request.messages.map(wireText);
      const helped = system.includes("HINT") && !task.includes("SECRET") && stepOf(request) === 1;
      return helped ? shell("echo 42 > answer.txt") : { text: `Done with: ${task}` };
    });
    const options = { proposerModel: "proposer", count: 1 };
    const { finding } = await lab.evolve(options);
    expect(finding).toMatchObject({
      tried: 1,
      accepted: [],
      finalist: { search: { gain: 1 }, verdict: { obstacle: "not-shown-better" } },
    });
    expect(existsSync(join(lab.options.store, "harnesses"))).toBe(false);

    const second = await lab.evolve({ ...options, name: "second", budgetTokens: 8000 });
    expect(second.context.notices.join(" ")).toMatch(/Nothing can be confirmed on 5 holdout tasks: it takes 6/);
    const asked = lab.endpoint.requests
      .filter(({ model }) => model === "proposer")
      .map((request) => JSON.stringify(request.messages));
    expect(asked).toHaveLength(2);
    for (const text of asked)
      expect([text.includes("This is task-"), /SECRET|unseen-/.test(text)]).toEqual([true, false]);
  });

  it("plans without running, and refuses a set with nothing to search on", async () => {
    const lab = await openCampaign(() => ({ text: "Done." }));
    const options = { ...lab.options, harness: "baseline", rounds: 2 };
    expect(await preview.evolve(options)).toMatchObject({
      tasks: ["task-1", "task-2"],
      notices: [expect.stringContaining("up to 68 trials")],
    });
    await expect(lab.evolve({ tasks: join(lab.options.tasks, "unseen-1") })).rejects.toThrow(/has 0 and 1/);
    expect([lab.endpoint.calls, existsSync(lab.options.store)]).toEqual([0, false]);
  });
});
