import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { loadTask } from "../../../benchmark/task.js";
import { taskComponentsProblem } from "../../../benchmark/trial/task-components.js";
import { writeSnapshot } from "../../../candidates/edit/snapshot.js";
import { differingComponents, makeHarness, mixContent } from "../../../harness/config/harness.js";
import { loadHarness } from "../../../harness/config/load-harness.js";
import { modelToolName } from "../../../harness/mcp/session.js";
import { toolResultOf } from "../../../harness/mcp/tool-result.js";
import { tempFolder, writeFiles, writeTask } from "../../support/files.js";
import { taskWithHttpServer } from "./servers.js";

const load = (json: object) => loadHarness(writeFiles(join(tempFolder(), "mine"), { "harness.json": json }));
const mcp = { a: { command: "a" }, b: { command: "b", args: ["-v"] } };

describe("a harness's MCP servers", () => {
  it("are components that can be mixed and turned off one by one", async () => {
    const baseline = await loadHarness("baseline");
    const folder = writeFiles(tempFolder(), {
      "both/harness.json": { extends: "baseline", mcp },
      "one/harness.json": { extends: "both", mcp: { b: false } },
      "none/harness.json": { extends: "one", mcp: { a: false } },
    });
    const [both, one, none] = await Promise.all(["both", "one", "none"].map((name) => loadHarness(join(folder, name))));
    expect(differingComponents(baseline.content, both.content)).toEqual(["mcp.a", "mcp.b"]);
    expect(makeHarness("mixed", mixContent(baseline.content, both.content, ["mcp.a"])).hash).toBe(one.hash);
    expect(none.hash).toBe(baseline.hash);
  });

  it("are hashed with their files, apart from the agent's, and keep their hash in a snapshot", async () => {
    const json = { agent: { command: "true" }, mcp: { ...mcp, c: { command: "./c.sh", files: ["c.sh"] } } };
    const withScript = (text: string) => loadHarness(writeFiles(tempFolder(), { "harness.json": json, "c.sh": text }));
    const [before, after] = [await withScript("old"), await withScript("new")];
    expect(differingComponents(before.content, after.content)).toEqual(["mcp.c"]);
    const copy = tempFolder();
    await writeSnapshot(copy, after.content);
    expect((await loadHarness(copy)).hash).toBe(after.hash);
  });

  it.each([
    [{ mcp: { a: { command: "a", files: ["../a"] } } }, "not a path inside the harness's folder"],
    [{ extends: "aider", mcp }, "mcp.a cannot apply, as aider 0.86.2 has no MCP client"],
    [{ mcp: { a: { args: [] } } }, "mcp.a.command"],
    [{ mcp: { a: { command: "a", arg: [] } } }, 'Did you mean "args"'],
    [{ mcp: { a: false } }, 'unknown key "mcp.a"'],
  ])("are refused in %j", (json, message) => expect(load(json)).rejects.toThrow(message));
});

describe("a task's MCP servers and skills", () => {
  const task = (toml: string) => loadTask(writeTask(join(tempFolder(), "task"), { "task.toml": toml }));
  const withSse = String(taskWithHttpServer("sse")["task.toml"]);

  it("are in its hash", () => {
    const tomls = ["", 'environment.skills_dir = "/a"', withSse, withSse.replace("/sse", "/events")];
    expect(new Set(tomls.map((toml) => task(toml).hash)).size).toBe(4);
    expect(task("environment.mcp_servers = []").hash).toBe(task("").hash);
  });

  it("are refused by name where the agent cannot take them", async () => {
    const problem = async (name: string, toml: string) =>
      taskComponentsProblem((await loadHarness(name)).content, task(toml));
    expect(await problem("codex", withSse)).toMatch(/mcp.bean-jar .* codex .* does not speak MCP over sse/);
    expect(await problem("aider", 'environment.skills_dir = "/a"')).toMatch(/aider .* has no skills/);
    expect(await problem("claude-code", withSse)).toBeNull();
  });

  it("need an address, and read no variable that was not allowed", () => {
    expect(() => task('[[environment.mcp_servers]]\nname = "a"')).toThrow('needs a "url"');
    expect(() => task(withSse.replace("JAR:-big", "HOME"))).toThrow("--allow-env HOME");
  });
});

it("gives every tool a distinct name that providers accept", () => {
  const names = ["a_b", "a.b", "a/b", "x".repeat(80), "x".repeat(81)].map((tool) => modelToolName("s", tool));
  expect(new Set(names).size).toBe(5);
  for (const name of names) expect(name).toMatch(/^mcp__s__[\w-]{1,56}$/);
});

it("shows the model a result's structured content, and no broken image", () => {
  expect(toolResultOf({ content: [], structuredContent: { beans: 3 } })).toEqual({ text: '{"beans":3}' });
  expect(toolResultOf({ content: [{ type: "image", mimeType: "image/png", data: "AAAA" }] })).toEqual({
    text: "[image/png, which cannot be shown]",
  });
});
