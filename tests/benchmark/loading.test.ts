import { chmodSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { loadTasks, requireTasks } from "../../benchmark/load/load-tasks.js";
import { InputError } from "../../lib/errors.js";
import { bytesOf } from "../../lib/files/content.js";
import { type Files, tempFolder, writeTask, writeTasks } from "../support/files.js";
import { loaded, offline, taskWith } from "./trials.js";

const withToml = (toml: string, allowEnv: string[] = []) => taskWith({ "task.toml": toml }, allowEnv);
const DOCKERFILE = { "environment/Dockerfile": "FROM scratch\n" };
afterEach(() => vi.unstubAllEnvs());

describe("a task", () => {
  it("gets Harbor's defaults from an empty task.toml", () => {
    const defaults = { image: null, agentSeconds: null, spec: { network: true }, verifier: { timeoutSeconds: 600 } };
    expect(withToml("")).toMatchObject({ name: "tâche one", ...defaults });
  });

  it("is the same in old and new spellings", () => {
    const old = withToml('version = "1.0"\n[environment]\nmemory = "2G"\nstorage = "10G"\nallow_internet = false');
    expect(old.spec).toMatchObject({ memoryMb: 2048, network: false });
    expect(old.hash).toBe(withToml(`schema_version = "1.4"\n${offline('memory_mb = "2048"')}`).hash);
  });

  it("takes the network mode that both of its phases name", () => {
    const task = withToml('agent.network_mode = "no-network"\nverifier.network_mode = "no-network"');
    expect(task.spec.network).toBe(false);
  });

  it.each(["utf8", "utf16le"] as const)("is the same saved on Windows in %s", (encoding) => {
    const files = {
      "task.toml": offline(),
      "instruction.md": "Café\n\nau lait\n",
      "tests/test.sh": "#!/bin/sh\n: é\n",
    };
    const saved = Object.entries(files).map(([path, text]) => [
      path,
      Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, encoding),
    ]);
    expect(taskWith(Object.fromEntries(saved)).hash).toBe(taskWith(files).hash);
  });

  it.each([
    ["<!-- CANARY 1 -->\n# canary 2\n\nDo it.", "Do it."],
    ["Do it.\n# canary", "Do it.\n# canary"],
    ["<!-- note --> Feed the canary.", "<!-- note --> Feed the canary."],
  ])("drops only leading canary comments from %j", (written, shown) => {
    expect(taskWith({ "instruction.md": written }).instruction).toBe(shown);
  });

  it("has scripts that run whatever their line ends", () => {
    expect(taskWith({ "tests/test.sh": "a\rb\r" }).hash).toBe(taskWith({ "tests/test.sh": "a\nb\n" }).hash);
  });

  it("may hold another tool's metadata", () => {
    expect(withToml('[metadata]\ncategory = ["a", "b"]\nsplit = 3\ntags = [1]').category).toBe("a,b");
  });

  it("prefers docker_image to a Dockerfile, whose context stays out of the workspace", () => {
    const task = taskWith({ ...DOCKERFILE, "task.toml": offline('docker_image = "mine:1"') });
    expect([task.image, task.files.workspace()]).toEqual([{ name: "mine:1" }, []]);
  });

  it("leaves out of its build context what .dockerignore names", async () => {
    const names = ["a.md", "keep.md", "deep/b.md", "deep/c.log", "secret/key", "secret/open"];
    const task = taskWith({
      ...DOCKERFILE,
      ...Object.fromEntries(names.map((name) => [`environment/${name}`, ""])),
      "environment/.dockerignore": "\ufeff*.md\r\n# note\r\n!keep.md\n**/*.log\n/secret/\n!secret/open\nDockerfile\n",
    });
    const sent = (await task.image?.build?.context())?.filter(({ kind }) => kind === "file").map(({ path }) => path);
    expect(sent).toEqual([".dockerignore", "Dockerfile", "answer.txt", "deep/b.md", "keep.md", "secret/open"]);
  });

  it("gets a new image when a file of its context becomes executable", () => {
    const task = taskWith(DOCKERFILE);
    chmodSync(join(task.directory, "environment/answer.txt"), 0o755);
    expect(loaded(task.directory).image?.name).not.toBe(task.image?.name);
  });

  it("refuses a large file that changed after loading", () => {
    const task = taskWith({ "environment/big": Buffer.alloc(2 ** 21) });
    writeFileSync(join(task.directory, "environment/big"), "small");
    expect(() => task.files.workspace().map(bytesOf)).toThrow("changed while the run was under way");
  });
});

describe("a task's hash", () => {
  const hashWith = (files: Files) => taskWith({ "task.toml": offline(), ...files }).hash;
  const settings = ["cpus = 2", "memory_mb = 64", 'workdir = "/w"', 'docker_image = "x"', 'env.A = "1"'].concat(
    ["timeout_sec = 5", 'user = "u"'].flatMap((line) => [`[agent]\n${line}`, `[verifier]\n${line}`]),
    [
      '[verifier.env]\nA = "1"',
      '[solution.env]\nA = "1"',
      '[metadata]\nprotected = "a"',
      '[metadata]\nsplit = "holdout"',
      "gpus = 1",
      'healthcheck.command = "true"',
      '[verifier]\nenvironment_mode = "separate"',
      "[verifier.environment]\ncpus = 3",
      '[[verifier.collect]]\ncommand = "true"',
    ],
  );

  it("changes with every setting and file that a trial depends on", () => {
    const paths = ["instruction.md", "environment/answer.txt", "environment/new", "tests/new", "solution/solve.sh"];
    const edits: Files[] = [{}, { "task.toml": "" }, ...paths.map((path) => ({ [path]: "x" }))];
    const hashes = [...edits, ...settings.map((line) => ({ "task.toml": offline(line) }))].map(hashWith);
    expect(new Set(hashes).size).toBe(hashes.length);
  });

  it("ignores comments, unread keys, notes and litter", () => {
    const toml = `# note\n${offline('build_timeout_sec = 9\n[metadata]\nauthor = "me"')}`;
    const litter = { "README.md": "x", "tests/__pycache__/a.pyc": "x", "environment/.DS_Store": "x" };
    expect(hashWith({ "task.toml": toml, ...litter })).toBe(hashWith({}));
  });
});

describe("a variable of this machine", () => {
  const reference = (inside: string) => `\${${inside}}`;
  const envOf = (value: string, allowed: string[] = []) => withToml(`environment.env.A = "${value}"`, allowed).spec.env;

  it("reaches a task only when it is allowed", () => {
    vi.stubEnv("LAB_SECRET", "hush");
    expect(() => envOf(reference("LAB_SECRET"))).toThrow(/task\.toml.*--allow-env LAB_SECRET/);
    expect(envOf(reference("LAB_SECRET:-none"))).toEqual({ A: "none" });
    expect(envOf(reference("LAB_SECRET"), ["LAB_SECRET"])).toEqual({ A: "hush" });
    expect(() => envOf(reference("LAB_UNSET"), ["LAB_UNSET"])).toThrow("It is not set");
  });

  it("is not looked for inside a longer value", () => {
    expect(envOf(`/opt:${reference("PATH")}`)).toEqual({ A: `/opt:${reference("PATH")}` });
  });
});

describe("loading", () => {
  it.each<[Files, RegExp]>([
    [{ "task.toml": "\n[agent" }, /task\.toml, line 2 is not valid TOML/],
    [{ "task.toml": 'agent.timeout_sec = "soon"' }, /task\.toml: "agent\.timeout_sec": expected number/],
    [{ "task.toml": 'environment.memory = "lots"' }, /task\.toml: "environment\.memory": expected a size such as "2G"/],
    [{ "task.toml": 'environment.network_mode = "off"' }, /task\.toml: "environment\.network_mode".*no-network/],
    [{ "task.toml": 'metadata.test-command = "x"' }, /task\.toml: "metadata\.test-command".*as test_command/],
    [{ "task.toml": 'protected = ["test"]' }, /task\.toml: "protected".*under \[metadata\]/],
    [{ "instruction.md": " \n" }, /instruction\.md is empty\. Write/],
  ])("names the file, the cause and the mend for %j", (files, message) => {
    expect(() => taskWith(files)).toThrow(InputError);
    expect(() => taskWith(files)).toThrow(message);
  });

  it.each(["task.toml", "instruction.md", "tests/test.sh"])("names a missing %s", (path) => {
    const folder = writeTask(tempFolder());
    rmSync(join(folder, path));
    expect(() => loadTasks([folder])).toThrow(path);
  });

  it.each<[string, Files]>([
    ["a GPU of a given type .H100", { "task.toml": 'environment = { gpus = 1, gpu_types = ["H100"] }' }],
    ["a TPU", { "task.toml": 'environment.tpu = { type = "v4", topology = "2x2" }' }],
    ["windows", { "task.toml": 'environment.os = "windows"' }],
  ])("skips a task by name, and says: %s", (need, files) => {
    const set = loadTasks([writeTask(join(tempFolder(), "odd"), files)]);
    expect(() => requireTasks(set)).toThrow(new RegExp(`odd: it needs .*${need}`));
  });

  it("finds nested tasks, each once, and refuses two of one name", () => {
    const folder = tempFolder();
    writeTasks(join(folder, "set"), 2);
    const { tasks } = loadTasks([folder, join(folder, "set/task-1/task.toml")]);
    expect(tasks.map(({ name }) => name)).toEqual(["task-1", "task-2"]);
    writeTasks(join(folder, "other"), 1);
    expect(() => loadTasks([folder])).toThrow("have the same name");
  });

  it("suggests the folder that a mistyped path meant, and refuses one with no task", () => {
    const folder = tempFolder();
    mkdirSync(join(folder, "tasks"));
    expect(() => loadTasks([join(folder, "taks")])).toThrow('Did you mean "tasks"?');
    expect(() => loadTasks([folder])).toThrow("There are no tasks at");
  });
});
