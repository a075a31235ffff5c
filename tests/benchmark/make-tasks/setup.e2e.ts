import { randomUUID } from "node:crypto";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { readTree } from "../../../benchmark/load/file-tree.js";
import { loadTasks } from "../../../benchmark/load/load-tasks.js";
import { checkTasks } from "../../../experiments/tasks/check-tasks.js";
import { openDocker } from "../../../harness/sandboxes/docker/docker.js";
import { connectDocker } from "../../../harness/sandboxes/docker/engine.js";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { newRepository, START } from "./repository.js";

const TOKEN = "hunter2-hunter2";

/** Its one commit needs what the set-up installs. The marker keeps its images apart from any other test's. */
async function project() {
  const repository = newRepository({ ...START, "requirements.txt": "old" });
  const test = "[ -e marker ] && grep -q new /installed && [ -e added/requirements.txt ]";
  repository.commit("Use the new package", {
    marker: "",
    "requirements.txt": "new",
    "added/requirements.txt": "",
    "tests/new.sh": test,
  });
  const docker = await connectDocker();
  const images = new Set<string>();
  const remove = () =>
    Promise.all(
      [...images].map((name) =>
        docker
          .getImage(name)
          .remove()
          .catch(() => {}),
      ),
    );
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await remove();
  });
  vi.stubEnv("TOKEN", TOKEN);
  const log: string[] = [];
  const marker = randomUUID();
  const make = (setup: string, secret: string[] = []) =>
    repository.make({
      sandbox: "docker",
      image: TEST_IMAGE,
      network: "none",
      secret,
      setup: `${setup} # ${marker}`,
      onEvent(event) {
        log.push(JSON.stringify(event));
        if (event.kind === "image" && event.line.startsWith("Building ")) images.add(event.line.slice(9));
      },
    });
  const check = () => checkTasks({ tasks: repository.out, store: repository.store, network: "none" });
  return { ...repository, docker, images, remove, log, make, check };
}

describe("a set-up command", () => {
  needs("git");
  needs("docker");

  it("sees only the commit's dependency files, and is built again from the task where the image is missing", async () => {
    const { make, check, docker, images, remove } = await project();
    const { tasks } = await make('[ "$(echo *)" = "added requirements.txt" ] && cp requirements.txt /installed');
    expect([tasks.length, images.size]).toEqual([1, 1]);
    const sandbox = await openDocker(docker, { image: [...images][0], network: false });
    expect((await sandbox.exec("ls -A /app").finally(sandbox.close)).stdout).toBe("");
    await remove();
    expect((await check()).tasks).toMatchObject([{ ok: true }]);
  });

  it("gets secrets that reach no image, task or log", async () => {
    const { make, check, docker, out, log, remove } = await project();
    const setup = 'echo "$TOKEN"; [ "$(printf %s "$TOKEN" | wc -c)" = 15 ] && cp requirements.txt /installed';
    await make(setup, ["TOKEN"]);
    const image = docker.getImage(String(loadTasks([out]).tasks[0].image?.name));
    const files = readTree(out).map(({ bytes }) => Buffer.from(bytes).toString());
    expect(JSON.stringify([await image.inspect(), await image.history(), files, log])).not.toContain(TOKEN);

    await remove();
    expect((await check()).tasks[0].problem).toContain("Run the same make-tasks command here, with --secret TOKEN");
    expect((await make(setup, ["TOKEN"])).tasks).toMatchObject([{ existing: true }]);
    await expect(image.inspect()).resolves.toHaveProperty("Id");
  });

  it("saves no image if it leaves a secret in a file, and shows none when it fails", async () => {
    const { make, docker, images } = await project();
    await expect(make('echo "token=$TOKEN" > ~/.npmrc', ["TOKEN"])).rejects.toThrow(/secret behind.*\/root\/\.npmrc/s);
    await expect(docker.getImage([...images][0]).inspect()).rejects.toThrow(/no such image/i);
    await expect(make('echo "denied: $TOKEN"; exit 3', ["TOKEN"])).rejects.toThrow("exited with 3: denied: [secret]");
    await expect(make("true", ["NO_SUCH_TOKEN"])).rejects.toThrow("the variable is not set");
  });
});

describe("an install step", () => {
  needs("git");
  needs("docker");

  it("builds the parent's source into the image, and the agent's before grading", async () => {
    const { commit, make, out, store } = newRepository({ ...START, "source.txt": "old" });
    commit("Renew the source", { "source.txt": "new", "tests/new.sh": "grep -q new built.txt" });
    await make({ sandbox: "docker", image: TEST_IMAGE, network: "none", install: "cp source.txt built.txt" });
    const image = String(loadTasks([out]).tasks[0].image?.name);
    const docker = await connectDocker();
    onTestFinished(async () => void (await docker.getImage(image).remove()));
    const sandbox = await openDocker(docker, { image, network: false });
    const found = await sandbox.exec("cat /app/built.txt; grep -r new /app").finally(sandbox.close);
    expect(found.stdout).toBe("old");
    await docker.getImage(image).remove();
    expect((await checkTasks({ tasks: out, store, network: "none" })).tasks).toMatchObject([{ ok: true }]);
  });
});
