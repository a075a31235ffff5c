import { resolve } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { $ } from "zx";
import { hasty } from "../compatibility/scenario.js";
import { startEndpoint } from "../support/endpoint.js";
import { tempFolder, writeFiles, writeTasks } from "../support/files.js";
import { git, repositoryWith } from "../work/project.js";

it("finds the commit that helped among a harness's last five", async () => {
  const endpoint = await startEndpoint(hasty);
  onTestFinished(() => endpoint.close());
  const config = { tasks: writeTasks(tempFolder(), 8), model: "scripted", baseUrl: endpoint.url, sandbox: "host" };
  const cwd = repositoryWith({ "harness-lab.config.json": config });
  const versions = {
    "Too old": { limits: { steps: 9 } },
    Start: {},
    "Describe it": { description: "Mine." },
    "Allow fewer steps": { limits: { steps: 20 } },
    "Check before finishing": { middleware: { "check-before-finish": true } },
    "Drop the check": { limits: { steps: 30 } },
  };
  for (const [subject, keys] of Object.entries(versions)) {
    writeFiles(cwd, { "mine/harness.json": { extends: "baseline", ...keys } });
    git(cwd, "add", "mine");
    git(cwd, "commit", "-qm", subject);
  }
  const study = () =>
    $({ cwd, quiet: true })`${resolve("node_modules/.bin/tsx")} ${resolve("examples/last-five-commits.ts")} mine`;
  const lines = (await study()).lines().map((line) => line.replace(/[0-9a-f]{7} /, "").trim());
  expect(lines.slice(0, 5)).toEqual([
    "Against Start:",
    "Describe it: inconclusive, 0.0% to 0.0%",
    "Allow fewer steps: inconclusive, 0.0% to 0.0%",
    "Check before finishing: better, 0.0% to 100.0%",
    "Drop the check: inconclusive, 0.0% to 0.0%",
  ]);
  const bought = endpoint.requests.length;
  await study();
  expect(endpoint.requests).toHaveLength(bought);
});
