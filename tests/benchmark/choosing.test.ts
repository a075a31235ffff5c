import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { chooseSandbox } from "../../benchmark/trial/choose-sandbox.js";
import { runnableIn } from "../../benchmark/trial/sandbox-provider.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { defaultImage, findImage } from "../../harness/sandboxes/docker/images.js";
import { tempFolder } from "../support/files.js";
import { needs } from "../support/services.js";
import { offline, taskWith } from "./trials.js";

const withoutDocker = () => vi.stubEnv("DOCKER_HOST", `unix://${join(tempFolder(), "absent.sock")}`);
const withImage = () => [taskWith({ "task.toml": offline('docker_image = "mine:1"') })];
afterEach(() => vi.unstubAllEnvs());

describe("with neither Docker nor bubblewrap", () => {
  it("the host is chosen only for our own code, or when asked for", async () => {
    withoutDocker();
    vi.stubEnv("PATH", tempFolder());
    await expect(chooseSandbox([], { trusted: false })).rejects.toThrow("pass --sandbox host");
    await expect(chooseSandbox([], { trusted: true, sandbox: "bubblewrap" })).rejects.toThrow("bubblewrap");
    expect(await chooseSandbox([], { trusted: true })).toMatchObject({
      kind: "host",
      why: expect.stringContaining("no isolation"),
    });
    expect(await chooseSandbox([], { trusted: false, sandbox: "host" })).toMatchObject({ kind: "host" });
  });

  it("an image is refused, by name", async () => {
    withoutDocker();
    for (const sandbox of ["host", "bubblewrap", undefined] as const) {
      await expect(chooseSandbox(withImage(), { trusted: false, sandbox })).rejects.toThrow(/tâche one.*needs Docker/);
      await expect(chooseSandbox([], { trusted: true, sandbox, image: "x" })).rejects.toThrow("--image x needs Docker");
    }
  });
});

describe("with bubblewrap and no Docker", () => {
  needs("bubblewrap");
  it("bubblewrap is chosen, with the reason", async () => {
    withoutDocker();
    expect(await chooseSandbox([], { trusted: true })).toEqual({ kind: "bubblewrap", why: "no Docker engine answers" });
  });
});

describe("with Docker", () => {
  needs("docker");
  it("Docker is chosen, but our own code does not wait for an image to be built", async () => {
    const choice = await chooseSandbox([], { trusted: false });
    if (choice.kind !== "docker") throw new Error(`${choice.kind} was chosen`);
    const built = (await findImage(await connectDocker(), defaultImage().name)) !== null;
    expect((await chooseSandbox([], { trusted: true })).kind === "docker").toBe(built);
  });
});

it("a task whose toolchain is missing is skipped by name, except in Docker", () => {
  const set = { tasks: [taskWith({ "task.toml": 'metadata.requires = ["node", "no-such-cc"]' })], skipped: [] };
  const skipped = [{ task: "tâche one", reason: "no-such-cc is not installed" }];
  expect(runnableIn("host", set)).toEqual({ tasks: [], skipped });
  expect(runnableIn("docker", set)).toEqual(set);
});
