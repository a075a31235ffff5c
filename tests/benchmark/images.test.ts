import { randomUUID } from "node:crypto";
import { describe, expect, it } from "vitest";
import type { Files } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { graderOf, offline, removingImages, SOLVE, taskWith, trial } from "./trials.js";

/** The comment gives the image a name that no other run of these tests shares. */
function builtFrom(steps: string, files: Files = {}) {
  return removingImages(
    taskWith({ "environment/Dockerfile": `FROM ${TEST_IMAGE}\n# ${randomUUID()}\n${steps}\n`, ...files }),
  );
}

const named = (rest: string) => offline(`docker_image = "${TEST_IMAGE}"\n${rest}`);

describe("in Docker", () => {
  needs("docker");

  it("a Dockerfile is built without what it ignores, and its WORKDIR is the work directory", async () => {
    const ignored = { "environment/.dockerignore": "*\n!answer.txt\n", "environment/hint.txt": "42" };
    const outcome = await trial("docker", builtFrom("WORKDIR /work\nCOPY . .", ignored), ["pwd; ls -A", SOLVE]);
    expect(outcome).toMatchObject({ reward: 1, error: null });
    expect(outcome.shown[0]).toBe("/work\nanswer.txt\n[exit code 0]");
  });

  it("a docker_image with no work directory works in /, with Harbor's log folders", async () => {
    const grader = "grep -x 42 /answer.txt && cd /logs/artifacts && [ -f note ] && echo 1 > /logs/verifier/reward.txt";
    const task = taskWith({ "task.toml": named(""), "tests/test.sh": grader });
    const moves = [
      { tool: "write_file", input: { path: "answer.txt", content: "42\n" } },
      "touch /logs/artifacts/note",
    ];
    expect(await trial("docker", task, moves)).toMatchObject({ reward: 1, error: null });
  });

  it("an agent that is not root owns its files, and the grader is root", async () => {
    const toml = named('workdir = "/var/tmp"\n[agent]\nuser = "nobody"\n[metadata]\nprotected = ["/etc/shadow"]');
    const task = taskWith({ "task.toml": toml, ...graderOf('[ "$(id -u) $(<answer.txt)" = "0 42" ]') });
    const outcome = await trial("docker", task, [`id -un; ${SOLVE}`]);
    expect(outcome).toMatchObject({ reward: 1, error: null, shown: ["nobody\n[exit code 0]"] });
  });

  it("files reach a work directory that is root's, and a grader that is not root gives its reward", async () => {
    const toml = named('workdir = "/usr"\n[agent]\nuser = 1234\n[verifier]\nuser = "nobody"');
    const task = taskWith({ "task.toml": toml, ...graderOf('[ "$(id -un) $(<answer.txt)" = "nobody 0" ]') });
    expect(await trial("docker", task, [])).toMatchObject({ reward: 1, error: null });
  });

  it("a command that kills the container fails the trial with no more model calls", async () => {
    const task = builtFrom('ENTRYPOINT ["sh", "-c", "sleep infinity; exit"]');
    const outcome = await trial("docker", task, ["kill -9 -1; sleep 60", "true", "true"]);
    expect(outcome).toMatchObject({
      reward: 0,
      fault: null,
      steps: 1,
      error: expect.stringContaining("broke the sandbox"),
    });
  });

  it("a build that fails leaves the trial ungraded, and says why", async () => {
    const outcome = await trial("docker", builtFrom("COPY absent.txt /"), []);
    expect(outcome).toMatchObject({
      reward: null,
      fault: "sandbox",
      steps: 0,
      error: expect.stringContaining("absent.txt"),
    });
  });
});
