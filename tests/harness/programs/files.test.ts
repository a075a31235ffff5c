import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { applyChanges } from "../../../candidates/edit/snapshot.js";
import { loadHarnesses } from "../../../experiments/harnesses.js";
import { describeContent, differingComponents, mixContent } from "../../../harness/config/harness.js";
import { loadHarness } from "../../../harness/config/load-harness.js";
import { entriesOf } from "../../../harness/programs/program.js";
import { InputError } from "../../../lib/errors.js";
import { commitAll, git } from "../../candidates/lab.js";
import { type Files, tempFolder, writeFiles } from "../../support/files.js";
import { needs } from "../../support/services.js";

needs("git");
afterEach(() => vi.unstubAllEnvs());

const command = 'bash "$AGENT_DIR/run.sh"';
const agentIn = (folder: string, files: string[], more: Files = {}): string =>
  writeFiles(folder, { "harness.json": { agent: { command, files } }, "run.sh": "echo one", ...more });
const travelling = async (folder: string): Promise<string[]> =>
  Object.keys((await loadHarness(folder)).content.agent.program.files).sort();

describe.each(["in a repository", "in none", "in a folder that a repository ignores"])("a harness %s", (where) => {
  it("sends no ignored file, secret, task or store, unless it is named itself", async () => {
    const top = writeFiles(tempFolder(), { ".gitignore": where.endsWith("ignores") ? "agent\n" : "" });
    if (where !== "in none") git(top, "init");
    const folder = agentIn(join(top, "agent"), ["."], {
      ".gitignore": "*.key\ndist/\n",
      ".env": "KEY=1",
      "src/a.py": "",
      "src/b.key": "",
      "dist/a.js": "",
      "dist/.env.local": "",
      "node_modules/x/index.js": "",
      "tasks/one/task.toml": "",
      "tasks/one/tests/test.sh": "",
      "results/store.duckdb": "",
    });
    expect(await travelling(folder)).toEqual([".gitignore", "run.sh", "src/a.py"]);
    expect(await travelling(agentIn(folder, ["src"]))).toEqual(["src/a.py"]);
    expect(await travelling(agentIn(folder, [".env", "src/b.key", "dist"]))).toEqual([
      ".env",
      "dist/a.js",
      "src/b.key",
    ]);
  });
});

it("hashes what travels and nothing else, and stores no file's bytes", async () => {
  const folder = agentIn(tempFolder(), ["run.sh"]);
  const first = await loadHarness(folder);
  expect(JSON.stringify(describeContent(first.content))).not.toContain(btoa("echo one"));
  expect((await loadHarness(writeFiles(folder, { "notes.md": "Unrelated." }))).hash).toBe(first.hash);
  const edited = await loadHarness(writeFiles(folder, { "run.sh": "echo two" }));
  expect(differingComponents(first.content, edited.content)).toEqual(["agent"]);
  const mixed = mixContent(first.content, edited.content, ["agent"]);
  expect(String(entriesOf(mixed.agent.program, mixed.blobs)[0].bytes)).toBe("echo two");
  chmodSync(join(folder, "run.sh"), 0o755);
  const executable = await loadHarness(folder);
  expect(executable.hash).not.toBe(edited.hash);
  const child = writeFiles(tempFolder(), { "harness.json": { extends: folder, agent: { install: "make" } } });
  const { program } = (await loadHarness(child)).content.agent;
  expect(program).toEqual({ ...executable.content.agent.program, install: "make" });
});

it("gives a clean checkout the hash of its commit", async () => {
  vi.stubEnv("HARNESS_LAB_CACHE", tempFolder());
  const top = agentIn(tempFolder(), ["."], { ".gitignore": "*.txt\n", "forced.txt": "", "local.txt": "" });
  chmodSync(join(top, "run.sh"), 0o755);
  symlinkSync("run.sh", join(top, "start"));
  git(top, "init");
  git(top, "add", "--force", "forced.txt");
  commitAll(top);
  const [then, now] = await loadHarnesses([`${top}#HEAD`, top], join(top, ".harness-lab"));
  expect(then.hash).toBe(now.hash);
  expect(await travelling(top)).toEqual([".gitignore", "forced.txt", "run.sh", "start"]);
});

it("keeps the programs of the agent and of a role in a proposed change", async () => {
  const folder = agentIn(tempFolder(), [], {
    "harness.json": {
      agent: { command, files: [".", ".env"], install: "true" },
      instructions: "AGENTS.md",
      workflow: { checks: { reviewer: true }, roles: { reviewer: { agent: { command, files: ["run.sh"] } } } },
    },
    "AGENTS.md": "Old.",
    ".env": "A=1",
  });
  symlinkSync("run.sh", join(folder, "start"));
  const { content } = await loadHarness(folder);
  expect(Object.keys(content.workflow["roles.reviewer"].agent.program.files)).toEqual(["run.sh"]);
  const changed = await applyChanges(content, { "instructions.AGENTS.md": "New." });
  expect(differingComponents(content, changed)).toEqual(["instructions.AGENTS.md"]);
});

it("refuses a path that is missing or leaves the folder", async () => {
  const top = writeFiles(tempFolder(), { "outside.txt": "" });
  const folder = agentIn(join(top, "agent"), []);
  symlinkSync("..", join(folder, "up"));
  for (const [path, message] of [
    ["../outside.txt", "not a path inside the harness's folder"],
    [join(top, "outside.txt"), "not a path inside the harness's folder"],
    ["up/outside.txt", "not a path inside the harness's folder"],
    [".", "up is a link to .."],
    ["gone.py", '"gone.py" does not exist'],
  ]) {
    const error = await loadHarness(agentIn(folder, [path])).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(message);
  }
  const named = writeFiles(folder, { "harness.json": { agent: { name: "codex", files: ["run.sh"] } } });
  await expect(loadHarness(named)).rejects.toThrow('a "command" and its "files"');
});
