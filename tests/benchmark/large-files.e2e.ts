// A folder of over 1 MiB stays on disk, and is streamed to wherever it is needed.

import { createHash, randomBytes, randomUUID } from "node:crypto";
import { chmodSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import type { StoredFile } from "../../benchmark/evidence/manifest.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { ensureImage, findImage } from "../../harness/sandboxes/docker/images.js";
import { scratchFolders } from "../../harness/sandboxes/local/scratch.js";
import { ownerTag } from "../../harness/sandboxes/owner.js";
import { SANDBOX_KINDS } from "../../harness/sandboxes/registry.js";
import type { ImageRecipe } from "../../harness/sandboxes/sandbox.js";
import { containsAny, isOnDisk } from "../../lib/files/content.js";
import { ownSandbox, sharedSandbox } from "../harness/sandboxes/sandboxes.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { graderOf, loaded, offline, removingImages, SOLVE, taskWith, trial } from "./trials.js";

const DATA = randomBytes(3_000_001);
const SHA256 = createHash("sha256").update(DATA).digest("hex");
const isIntact = (path: string): string => `[ "$(sha256sum < ${path})" = "${SHA256}  -" ]`;
const LONG_NAME = `deep/é${"x".repeat(200)}`;

function untidyWorkspace() {
  const { directory } = taskWith({
    "environment/data": DATA,
    "environment/none": "",
    [`environment/${LONG_NAME}`]: "7",
  });
  mkdirSync(join(directory, "environment/empty"));
  symlinkSync(LONG_NAME, join(directory, "environment/link"));
  chmodSync(join(directory, "environment/data"), 0o755);
  return loaded(directory).files.workspace();
}

const ARRIVED = `${isIntact("data")} && [ -x data ] && [ -d empty ] && [ -f none ] && [ ! -s none ] && cat link`;

it("a large task keeps the hash that it had when its files were read whole", () => {
  const task = taskWith({
    "environment/data": Buffer.alloc(2 ** 21, "abc"),
    "tests/data": Buffer.alloc(2 ** 21, "def"),
    "tests/test.sh": "\ufeff#!/bin/bash\r\ntrue\r\n",
  });
  expect(task.files.workspace().every(isOnDisk)).toBe(true);
  expect(task.hash).toBe("367bee2013d3cf53");
});

it("a text is found where it spans two chunks", () => {
  const data = Buffer.alloc(2 ** 21);
  data.write("needle", 2 ** 20 - 3);
  const files = taskWith({ "environment/data": data }).files.workspace();
  expect(["needle", "needles"].map((text) => files.some((file) => containsAny(file, [text])))).toEqual([true, false]);
});

describe.each(SANDBOX_KINDS)("in a %s sandbox", (kind) => {
  needs(kind);
  const shared = sharedSandbox(kind);

  it("a large workspace arrives whole", async () => {
    const sandbox = await shared();
    await sandbox.upload(untidyWorkspace(), sandbox.workdir);
    expect(await sandbox.exec(ARRIVED)).toMatchObject({ stdout: "7", exitCode: 0 });
  });

  it.each<[string, (path: string) => void]>([
    ["was edited to the same size", (path) => writeFileSync(path, Buffer.from(DATA).reverse())],
    ["grew", (path) => writeFileSync(path, "more", { flag: "a" })],
    ["was removed", (path) => rmSync(path)],
  ])("a file that %s after it was hashed is refused, and the sandbox still answers", async (_what, change) => {
    const task = taskWith({ "environment/data": DATA });
    change(join(task.directory, "environment/data"));
    const sandbox = await shared();
    await expect(sandbox.upload(task.files.workspace(), randomUUID())).rejects.toMatchObject({
      name: "InfrastructureError",
      message: expect.stringContaining("environment/data changed while the run was under way"),
    });
    expect((await sandbox.exec("echo here")).stdout).toBe("here\n");
  });
});

describe("in Docker", () => {
  needs("docker");

  it("a large workspace arrives whole in an image with no tar", async () => {
    const sandbox = await ownSandbox("docker");
    expect((await sandbox.exec('rm "$(type -P tar)"')).exitCode).toBe(0);
    await sandbox.upload(untidyWorkspace(), sandbox.workdir);
    expect(await sandbox.exec(ARRIVED)).toMatchObject({ stdout: "7", exitCode: 0 });
  });

  it("a large build context is built, but not once it has changed", async () => {
    const dockerfile = `FROM ${TEST_IMAGE}\n# ${randomUUID()}\nCOPY data /\nRUN ${isIntact("/data")}\n`;
    const task = removingImages(taskWith({ "environment/Dockerfile": dockerfile, "environment/data": DATA }));
    const recipe = task.image as ImageRecipe;
    const docker = await connectDocker();
    const options = { signal: new AbortController().signal, network: "none", onProgress: () => {} };
    writeFileSync(join(task.directory, "environment/data"), Buffer.from(DATA).reverse());
    await expect(ensureImage(docker, recipe, options)).rejects.toThrow("data changed while the run was under way");
    expect(await findImage(docker, recipe.name)).toBeNull();
    writeFileSync(join(task.directory, "environment/data"), DATA);
    expect(await ensureImage(docker, recipe, options)).toMatch(/^sha256:/);
  });

  it("large artifacts reach a separate verifier whole, and leave nothing on this machine", async () => {
    const copies = ["/out/a", "/out/b", "/out/c", "/out/hard"];
    const task = taskWith({
      "task.toml": `artifacts = ["/out"]\n${offline()}[verifier]\nenvironment_mode = "separate"`,
      "environment/data": DATA,
      ...graderOf(copies.map(isIntact).join(" && ")),
    });
    const ownFolders = async () => (await scratchFolders()).filter(({ folder }) => folder.includes(ownerTag()));
    const before = await ownFolders();
    const stored: StoredFile[] = [];
    const outcome = await trial("docker", task, ["mkdir /out; tee /out/{a,b} < data > /out/c; ln /out/c /out/hard"], {
      onEvidence: ({ manifest }) => void stored.push(...manifest.artifacts),
    });
    expect(outcome).toMatchObject({ reward: 1, error: null });
    expect(stored.filter(({ content }) => content === SHA256)).toHaveLength(4);
    expect(await ownFolders()).toEqual(before);
  });

  it("a trial whose tests changed after they were hashed is not graded", async () => {
    const task = taskWith({ "task.toml": offline(), "tests/data": DATA, ...graderOf("true") });
    writeFileSync(join(task.directory, "tests/data"), Buffer.from(DATA).reverse());
    expect(await trial("docker", task, [SOLVE])).toMatchObject({
      reward: null,
      error: expect.stringContaining("tests/data changed"),
    });
  });
});
