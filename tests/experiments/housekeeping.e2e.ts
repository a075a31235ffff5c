import { existsSync, mkdirSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { builtImages, removeImage } from "../../harness/sandboxes/docker/leftovers.js";
import { ownerTag } from "../../harness/sandboxes/owner.js";
import { cleanUp, compare, deleteRun, gate, importResults, listRuns, queryStore } from "../../index.js";
import { hashBytes } from "../../lib/hash.js";
import { lockRun } from "../../store/journal/run-lock.js";
import { writeFiles } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { liveSetting, tableSetting } from "./questions/setting.js";

it("lists each run with its answer, and deletes one with its rerun, leaving the rest whole", async () => {
  const { options, store } = await liveSetting(3, ({ task, prompt }) => task !== 1 || prompt === "OLD");
  const gated = await gate(options);
  const { from } = tableSetting(5000, { old: (task) => task % 2, new: () => 1 });
  await importResults(from, { store, name: "large" });
  await importResults(tableSetting(30, { old: () => 0, new: () => 1 }).from, { store, name: "small" });
  writeFiles(store, { "holdout-ledger.jsonl": "kept\n" });
  const small = await compare({ from: "small", store, control: "old" });

  const { runs } = await listRuns({ store });
  expect(runs.find(({ run }) => run === "run")).toMatchObject({
    question: "gate",
    answer: gated.report.answer,
    trials: 6,
  });
  expect(runs.every(({ bytes }) => bytes > 0)).toBe(true);

  const release = lockRun(store, "run-rerun");
  await expect(deleteRun("run", { store })).rejects.toThrow(/"run-rerun" is under way/);
  release();
  await expect(deleteRun("..", { store })).rejects.toThrow(/has no run/);
  expect((await gate({ from: "run", store })).finding).toEqual(gated.finding);

  const before = statSync(join(store, "store.duckdb")).size;
  expect((await deleteRun("run", { store })).deleted).toEqual(["run", "run-rerun"]);
  await deleteRun("large", { store });
  expect(statSync(join(store, "store.duckdb")).size).toBeLessThan(before);
  expect(await queryStore(store, "SELECT DISTINCT run FROM trials")).toEqual([{ run: "small" }]);
  expect((await compare({ from: "small", store, control: "old" })).finding).toEqual(small.finding);
  const left = ["runs/run", "runs/large", "reports/run", "holdout-ledger.jsonl"].filter((path) =>
    existsSync(join(store, path)),
  );
  expect(left).toEqual(["holdout-ledger.jsonl"]);
  expect((await gate(options)).finding.decision).toBe("reject");
});

it("cleans up after killed commands, and leaves caches while a trial is under way", async () => {
  // Sandboxes are made only under a temporary folder whose path needs no quoting.
  const plain = mkdtempSync(join(tmpdir(), "clean-"));
  onTestFinished(() => rmSync(plain, { recursive: true }));
  const folder = writeFiles(plain, {
    "cache/agents/cli/file": "12345",
    "cache/mine/file": "",
    "tmp/other/file": "",
  });
  const scratch = (tag) => join(folder, "tmp", `harness-lab-${tag}-abcdef`);
  const dead = scratch(ownerTag().replace(/\d+$/, "99999999"));
  for (const path of [dead, scratch(ownerTag())]) mkdirSync(path);
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv("HARNESS_LAB_CACHE", join(folder, "cache"));
  vi.stubEnv("DOCKER_HOST", `unix://${folder}/no-engine.sock`);
  vi.stubEnv("TMPDIR", join(folder, "tmp"));
  const store = join(folder, "store");
  expect(await cleanUp({ store })).toMatchObject({ sandboxes: 1, caches: [] });
  expect([dead, scratch(ownerTag())].map(existsSync)).toEqual([false, true]);

  vi.stubEnv("TMPDIR", join(folder, "tmp/other"));
  expect((await cleanUp({ store, dryRun: true })).caches).toEqual([{ path: join(folder, "cache/agents"), bytes: 5 }]);
  expect(existsSync(join(folder, "cache/agents"))).toBe(true);
  await cleanUp({ store });
  expect(["agents", "mine"].map((name) => existsSync(join(folder, "cache", name)))).toEqual([false, true]);
});

describe("in Docker", () => {
  needs("docker");

  it("takes only our own names off images", async () => {
    const docker = await connectDocker();
    const tag = hashBytes(ownerTag());
    const image = docker.getImage(TEST_IMAGE);
    for (const repo of ["harness-lab/task", "theirs/task"]) await image.tag({ repo, tag });
    onTestFinished(() => removeImage(docker, `theirs/task:${tag}`));
    const listed = async (keep) => (await builtImages(docker, new Set(keep))).filter((name) => name.endsWith(tag));
    expect(await listed([(await image.inspect()).Id])).toEqual([]);
    expect(await listed([])).toEqual([`harness-lab/task:${tag}`]);
    expect(await removeImage(docker, `harness-lab/task:${tag}`)).toBe(true);
    expect(await listed([])).toEqual([]);
    expect((await image.inspect()).RepoTags).toContain(`theirs/task:${tag}`);
  });
});
