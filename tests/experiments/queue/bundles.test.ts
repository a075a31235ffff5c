import { chmodSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, it, onTestFinished, vi } from "vitest";
import { loadTasks } from "../../../benchmark/load/load-tasks.js";
import type { Task } from "../../../benchmark/task.js";
import {
  type Bundle,
  type BundleCacheOptions,
  openBundleCache,
  packHarness as streamHarness,
  packTask as streamTask,
} from "../../../experiments/queue/bundles/cache.js";
import { encodeBundle as streamBundle } from "../../../experiments/queue/bundles/format.js";
import { libraryFolder } from "../../../harness/config/find-harness.js";
import { type Harness, makeHarness, mixContent } from "../../../harness/config/harness.js";
import { loadHarness } from "../../../harness/config/load-harness.js";
import { buildAgent } from "../../../harness/loop/build-agent.js";
import type { FileEntry } from "../../../lib/files/tree.js";
import { hashBytes } from "../../../lib/hash.js";
import { type Files, tempFolder, writeFiles, writeTask } from "../../support/files.js";

async function whole(bundle: Bundle) {
  const bytes = await buffer(bundle);
  return { hash: hashBytes(bytes), bytes };
}

const packTask = async (task: Task) => whole(streamTask(task));
const packHarness = async (harness: Harness) => whole(streamHarness(harness));
const encodeBundle = (...given: Parameters<typeof streamBundle>) => whole(streamBundle(...given));

async function shelfOf(bundles: readonly { hash: string; bytes: Buffer }[], options: Partial<BundleCacheOptions> = {}) {
  const fetch = vi.fn((hash: string) =>
    Readable.from(bundles.find((one) => one.hash === hash)?.bytes ?? gzipSync("lost")),
  );
  const bundleCache = await openBundleCache(fetch, { allowEnv: [], ...options });
  onTestFinished(() => bundleCache.close());
  return { ...bundleCache, fetch };
}

const taskAt = (folder: string, allowEnv: string[] = []) => loadTasks([folder], allowEnv).tasks[0] as Task;
const plain = (files: Files = {}, name = "one") => writeTask(join(tempFolder(), name), files);
const essence = ({ name, hash, image, files }: Task) => [name, hash, image?.name, files.workspace(), files.tests()];

/** `root` is removed before the task arrives, as a worker has no sight of it. */
async function expectToTravel(folder: string, root = folder): Promise<Task> {
  const task = taskAt(folder);
  const [before, bundle] = [essence(task), await packTask(task)];
  rmSync(root, { recursive: true });
  const arrived = (await (await shelfOf([bundle])).task(bundle.hash)) as Task;
  expect(essence(arrived)).toEqual(before);
  return arrived;
}

it("a task keeps its links, executable bits, empty folders and odd names", async () => {
  const odd = ["a b\n'c'", "-rf", "back\\slash", "é😀", "__proto__", "x".repeat(250)];
  const files = Object.fromEntries(odd.map((name) => [`environment/${name}`, Uint8Array.of(0, 10, 255)]));
  const folder = plain(files, "ödd task");
  mkdirSync(join(folder, "environment/empty"));
  chmodSync(join(folder, "environment/-rf"), 0o755);
  for (const [at, target] of ["answer.txt", "../../gone", "/no/such/place", "."].entries())
    symlinkSync(target, join(folder, `environment/link-${at}`));
  expect((await expectToTravel(folder)).files.workspace()).toHaveLength(12);
});

it.each<[string, Files]>([
  ["a Dockerfile", { "environment/Dockerfile": "FROM scratch", "environment/.dockerignore": "answer.txt" }],
  [
    "a compose file that builds from beside its folder",
    { "environment/docker-compose.yaml": "services: {db: {build: ../db}}", "db/Dockerfile": "FROM scratch" },
  ],
  [
    "steps and a separate verifier",
    {
      "task.toml": '[verifier]\nenvironment_mode = "separate"\n[[steps]]\nname = "a"\n[[steps]]\nname = "b"\n',
      "tests/Dockerfile": "FROM scratch",
      "steps/a/instruction.md": "First.",
      "steps/b/instruction.md": "Second.",
      "steps/b/workdir/setup.sh": "true",
    },
  ],
])("a task with %s travels", async (_kind, files) => {
  await expectToTravel(plain(files));
});

it("parts that are links to folders shared between tasks travel as their content", async () => {
  const root = tempFolder();
  const folder = writeTask(join(root, "one"));
  for (const [part, home] of [
    ["tests", "../tests"],
    ["instruction.md", "README.md"],
    ["environment", "../world"],
  ]) {
    renameSync(join(folder, part), join(folder, home));
    symlinkSync(part === "tests" ? join(folder, home) : home, join(folder, part));
  }
  await expectToTravel(folder, root);
});

it("an exercise travels", async () => {
  const folder = writeFiles(join(tempFolder(), "twice"), {
    ".meta/config.json": { files: { solution: ["twice.py"], test: ["twice_test.py"] } },
    ".docs/instructions.md": "Double it.",
    "twice.py": "",
    "twice_test.py": "",
    "node_modules/left/over.js": "",
  });
  expect(await expectToTravel(folder)).toMatchObject({ name: "python-twice", toolchains: [{ name: "python3" }] });
});

it("the same task gives the same bytes, whatever its place, times and neighbours", async () => {
  const other = plain({ ".git/config": "token", "notes.txt": "private", "tests/.DS_Store": "" });
  utimesSync(join(other, "task.toml"), 1, 1);
  expect(await packTask(taskAt(other))).toEqual(await packTask(taskAt(plain())));
});

it("a variable's value is the worker's own, and only if the worker allows it", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("LAB_TOKEN", "coordinator-secret");
  const task = taskAt(plain({ "task.toml": `[verifier.env]\nTOKEN = "\${LAB_TOKEN}"` }), ["LAB_TOKEN"]);
  const bundle = await packTask(task);
  expect(gunzipSync(bundle.bytes).toString()).not.toContain("coordinator-secret");
  vi.stubEnv("LAB_TOKEN", "worker-secret");
  const allowed = await (await shelfOf([bundle], { allowEnv: ["LAB_TOKEN"] })).task(bundle.hash);
  expect(allowed).toMatchObject({ hash: task.hash, verifier: { env: { TOKEN: "worker-secret" } } });
  const refused = await (await shelfOf([bundle])).task(bundle.hash);
  expect(refused).toEqual({ task: "one", reason: expect.stringContaining("--allow-env LAB_TOKEN") });
});

it("wrong bytes, and a task that changed after it was planned, are refused and leave nothing", async () => {
  const task = taskAt(plain());
  writeFiles(task.directory, { "instruction.md": "Something else." });
  const bundle = await packTask(task);
  const bundleCache = await shelfOf([bundle]);
  await expect(bundleCache.task(bundle.hash)).rejects.toThrow("not the one that was planned");
  await expect(bundleCache.harness(bundle.hash)).rejects.toThrow("holds no harness");
  for (const _again of [1, 2]) await expect(bundleCache.task("0123")).rejects.toThrow("do not have that hash");
  expect(bundleCache.fetch).toHaveBeenCalledTimes(4);
  await expect.poll(() => readdirSync(bundleCache.folder)).toEqual([]);
});

it("a task whose Dockerfile stayed behind is refused, and not run in the default image", async () => {
  const root = writeFiles(tempFolder(), { Dockerfile: "FROM scratch" });
  const folder = writeTask(join(root, "one"));
  symlinkSync("../../Dockerfile", join(folder, "environment/Dockerfile"));
  const bundle = await packTask(taskAt(folder));
  await expect((await shelfOf([bundle])).task(bundle.hash)).rejects.toThrow("files that do not travel");
});

it("unpacking cannot leave its folder", async () => {
  const outside = tempFolder();
  const entry = (path: string, kind: FileEntry["kind"] = "file", text = "x"): FileEntry => ({
    path,
    kind,
    bytes: Buffer.from(text),
    executable: false,
  });
  const label = { kind: "task", name: "one", hash: "0", ownImage: false, folder: "one" };
  const bundles = await Promise.all([
    encodeBundle("", label, [entry(`../../../../../..${outside}/x`)]),
    encodeBundle("", label, [entry(`${outside}/x`)]),
    encodeBundle("", label, [entry("way", "link", outside), entry("way/x")]),
    encodeBundle("", label, [entry("way", "link", outside), entry("way", "directory", ""), entry("way/x")]),
    encodeBundle("", label, [entry("x", "link", `${outside}/x`), entry("x")]),
    encodeBundle("", { ...label, folder: `../../../../..${outside}/x` }),
  ]);
  const bundleCache = await shelfOf(bundles);
  for (const { hash } of bundles) await expect(bundleCache.task(hash)).rejects.toThrow("cannot be opened");
  expect(readdirSync(outside)).toEqual([]);
});

it("a full shelf drops the task that is longest out of use, and never one in use", async () => {
  const large = { "environment/data": new Uint8Array(1e6) };
  const bundles = await Promise.all([..."abcd"].map((name) => packTask(taskAt(plain(large, name)))));
  const bundleCache = await shelfOf(bundles, { maxBytes: 3.5e6 });
  const tasks: Task[] = [];
  for (const [at, { hash }] of bundles.entries()) {
    const [task, twin] = await Promise.all([bundleCache.task(hash), bundleCache.task(hash)]);
    expect(twin).toBe(task);
    tasks.push(task as Task);
    for (let uses = at === 0 ? 1 : 2; uses > 0; uses--) bundleCache.release(hash);
  }
  expect(tasks.map(({ directory }) => existsSync(directory))).toEqual([true, false, true, true]);
  expect(await bundleCache.task(bundles[1].hash)).toMatchObject({ hash: tasks[1].hash });
  expect(bundleCache.fetch).toHaveBeenCalledTimes(5);
  await bundleCache.close();
  expect(existsSync(bundleCache.folder)).toBe(false);
});

it("every shipped harness, a mixture and a skill's files arrive the same, in the same order", async () => {
  const skilled = writeFiles(tempFolder(), {
    "harness.json": { extends: "codex", skills: { sums: "sums" } },
    "sums/SKILL.md": "---\nname: sums\ndescription: Adds.\n---\nAdd.",
    "sums/table.bin": Uint8Array.of(0, 255),
  });
  const harnesses = await Promise.all([skilled, ...readdirSync(libraryFolder())].map((name) => loadHarness(name)));
  const [base, other] = [await loadHarness("baseline"), await loadHarness("loop-breaker")];
  harnesses.push(makeHarness("mixture", mixContent(base.content, other.content, ["middleware.loop-breaker"])));
  const bundles = await Promise.all(harnesses.map(packHarness));
  const bundleCache = await shelfOf(bundles);
  const arrived = await Promise.all(bundles.map(({ hash }) => bundleCache.harness(hash)));
  expect(arrived[0].content.skillFiles).toEqual({ sums: { "table.bin": "AP8=" } });
  expect(arrived).toEqual(harnesses);
  expect(JSON.stringify(arrived)).toBe(JSON.stringify(harnesses));
});

function harnessWith(head: string, run = '"done"', files: Files = {}) {
  const tool = `import { z } from "zod"; ${head}
    export default { description: words, parameters: z.object({}), run: async () => ${run} };`;
  const harness = { extends: "baseline", tools: { own: { module: "own.ts" } } };
  return loadHarness(writeFiles(tempFolder(), { "harness.json": harness, "own.ts": tool, ...files }));
}

it("a module travels with its local imports, and without its path", async () => {
  const harness = await harnessWith('import words from "./words.txt";', undefined, { "words.txt": "Says hello." });
  const bundle = await packHarness(harness);
  expect(gunzipSync(bundle.bytes).toString()).not.toContain("/own.ts");
  const arrived = await (await shelfOf([bundle])).harness(bundle.hash);
  expect(arrived.hash).toBe(harness.hash);
  expect(buildAgent(arrived.content, true).specs.at(-1)).toMatchObject({ name: "own", description: "Says hello." });
});

it("what a module needs and cannot bring is named before any trial", async () => {
  const files = { "node_modules/only-here/index.js": 'exports.words = "Hi.";' };
  const early = await harnessWith('import { words } from "only-here";', undefined, files);
  const late = await harnessWith('const words = "Hi.";', '(await import("only-here")).words', files);
  for (const bundle of await Promise.all([early, late].map(packHarness))) {
    await expect((await shelfOf([bundle])).harness(bundle.hash)).rejects.toThrow(/only-here.*do not travel/);
  }
  await expect(packHarness(await harnessWith("const words = import.meta.dirname;"))).rejects.toThrow("import.meta");
});
