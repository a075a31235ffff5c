import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { openImageCache } from "../../benchmark/trial/image-cache.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { ensureImage, findImage } from "../../harness/sandboxes/docker/images.js";
import * as lab from "../../index.js";
import { hashBytes } from "../../lib/hash.js";
import { loaded, removingImages } from "../benchmark/trials.js";
import { entry } from "../harness/sandboxes/sandboxes.js";
import { tempFolder, writeTask } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";

const dockerfile = (): string => `FROM ${TEST_IMAGE}\nWORKDIR /app\nENV UNIQUE=${randomUUID()}\nCOPY answer.txt .\n`;

function setUp(dockerfiles: Record<string, string>) {
  const folder = tempFolder();
  const tasks = Object.entries(dockerfiles).map(([name, text]) =>
    removingImages(loaded(writeTask(join(folder, name), { "environment/Dockerfile": text }))),
  );
  const options = {
    tasks: folder,
    store: tempFolder(),
    name: "run",
    harness: "baseline",
    network: "none",
    concurrency: 1,
  };
  return { images: tasks.map(({ image }) => image), options };
}

describe("a run's images", () => {
  needs("docker");

  it("are built as their trials come up, and removed after the last, unless the engine had them", async () => {
    const docker = await connectDocker();
    const { images, options } = setUp({ a: dockerfile(), b: dockerfile(), mine: dockerfile() });
    const mine = await ensureImage(docker, images[2], { signal: new AbortController().signal, onProgress() {} });
    const events: string[] = [];
    const presentAtBuild: Promise<string | null>[] = [];
    const built: string[] = [];
    const { rows } = await lab.runBenchmark({
      ...options,
      repeats: 2,
      removeImages: true,
      onEvent(event) {
        if (event.kind === "result" && event.task !== "mine") events.push("trial");
        if (event.kind !== "image" || !event.line.startsWith("Building ")) return;
        events.push("build");
        presentAtBuild.push(...built.map((name) => findImage(docker, name)));
        built.push(event.line.slice("Building ".length));
      },
    });
    expect(events).toEqual(["build", "trial", "trial", "build", "trial", "trial"]);
    expect(await Promise.all(presentAtBuild)).toEqual([null]);
    expect(await Promise.all(images.map(({ name }) => findImage(docker, name)))).toEqual([null, null, mine]);
    expect(rows.map(({ passed }) => passed === null)).toEqual(Array(6).fill(false));
  });

  it("leave only their own task ungraded if they do not build", async () => {
    const { options } = setUp({ a: dockerfile(), b: `${dockerfile()}COPY absent /`, c: dockerfile() });
    const { rows } = await lab.runBenchmark({ ...options, retries: 0 });
    const ungraded = rows.filter(({ passed }) => passed === null);
    expect(ungraded).toMatchObject([{ task: "b", error: expect.stringMatching(/could not be built.*absent/s) }]);
  });

  it("are never pooled with a later build that differs, even one that is made in the middle of a run", async () => {
    const docker = await connectDocker();
    const base = docker.getImage(`harness-lab/test:${randomUUID()}`);
    const changeBase = async () => {
      await base.remove().catch(() => {});
      const build = {
        context: async () => [entry("Dockerfile", `FROM ${TEST_IMAGE}\nENV V=${randomUUID()}`)],
        timeoutSeconds: 60,
      };
      await ensureImage(docker, { name: base.name, build }, { signal: new AbortController().signal, onProgress() {} });
    };
    onTestFinished(async () => void (await base.remove()));
    const fromBase = () => dockerfile().replace(TEST_IMAGE, base.name);
    const { options } = setUp({ a: fromBase(), b: fromBase() });
    await changeBase();
    const first = await lab.runBenchmark({ ...options, removeImages: true });
    // A finished run is read with no image, and one image is fetched before a run starts.
    await lab.runBenchmark({ ...options, onEvent: ({ kind }) => expect(kind).not.toBe("image") });
    const order = [];
    const onEvent = (event) => event.kind === "result" && order.push(event.task);
    await lab.runBenchmark({ ...options, repeats: 2, removeImages: true, onEvent });
    await lab.checkTasks({ ...options, taskName: order[0] });
    await changeBase();
    const { rows } = await lab.runBenchmark({ ...options, repeats: 3, retries: 0 });
    expect(first.rows).toHaveLength(2);
    expect(rows.filter(({ passed }) => passed === null)).toMatchObject([
      { task: order[1], repeat: 3, error: expect.stringContaining("is not the one that its stored trials had") },
    ]);
  });

  it("are fetched three at a time, and take their layers with them when removed", async () => {
    const docker = await connectDocker();
    const options = { signal: new AbortController().signal, hidden: [], onProgress() {}, onWarning() {} };
    let running = 0;
    let most = 0;
    const recipeOn = (base: string) => {
      const text = `FROM ${base}\nENV UNIQUE=${randomUUID()}`;
      async function context() {
        most = Math.max(most, ++running);
        await sleep(200);
        running--;
        return [entry("Dockerfile", text)];
      }
      return { name: `harness-lab/test:${hashBytes(text)}`, build: { context, timeoutSeconds: 60 } };
    };
    const build = (base: string) => ensureImage(docker, recipeOn(base), options);
    const cache = openImageCache(docker, options);
    const recipes = Array.from({ length: 5 }, () => recipeOn(TEST_IMAGE));
    const ids = await Promise.all(recipes.map((recipe) => cache.idOf(recipe)));
    expect(most).toBe(3);
    ids.push(await cache.idOf(recipes[0], { id: "two", over: async (base) => build(await build(base)) }));
    await cache.removeFetched([]);
    expect(await Promise.all(ids.map((id) => findImage(docker, id)))).toEqual(Array(6).fill(null));
  });
});
