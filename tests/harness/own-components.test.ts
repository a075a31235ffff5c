import { describe, expect, it } from "vitest";
import { buildAgent } from "../../harness/loop/build-agent.js";
import { sharedSandbox } from "./sandboxes/sandboxes.js";
import { calls, load, shell, work } from "./work.js";

const sandbox = sharedSandbox("host");

describe("hooks and script tools", () => {
  it("an after-tool hook gets the call as JSON, and only what it prints is shown", async () => {
    const hooks = {
      echo: { when: "after-tool", tools: ["terminal"], command: "cat" },
      quiet: { when: "after-tool", command: "true" },
    };
    const replies = [shell("true"), calls(["write_file", { path: "a", content: "" }])];
    expect((await work(await sandbox(), replies, { harness: { hooks } })).results).toEqual([
      '[exit code 0]\n\n{"tool":"terminal","arguments":{"command":"true"},"output":"[exit code 0]"}',
      "Wrote 0 bytes to a.",
    ]);
  });

  it("a before-finish hook sends the model back as often as it may, even by hanging", async () => {
    const hooks = {
      a: { when: "before-finish", command: "cat", attempts: 1 },
      b: { when: "before-finish", command: "sleep 60", timeoutSeconds: 0.05, attempts: 1 },
    };
    const { notes, stopReason } = await work(await sandbox(), [], { harness: { hooks } });
    expect([...notes, stopReason]).toEqual(['{"message":"Done."}', expect.stringContaining("timed out"), "done"]);
  });

  it("a script tool obeys its #! line, even with CRLF, and its input is checked", async () => {
    const parameters = { type: "object", properties: { n: { type: "number", description: "Any" } }, required: ["n"] };
    const harness = { tools: { twice: { description: "Doubles.", script: "twice.js", parameters } } };
    const files = { "twice.js": '#!/usr/bin/env node\r\nconsole.log(2 * JSON.parse(require("fs").readFileSync(0)).n)' };
    const reply = calls(["twice", { n: 21 }], ["twice", { n: "x" }]);
    const { results, agent } = await work(await sandbox(), [reply], { harness, files });
    expect(results).toEqual(["42", expect.stringContaining("wrong arguments")]);
    expect(agent.specs.at(-1)).toMatchObject({ name: "twice", description: "Doubles.", parameters });
  });
});

it("skills with a description are read on demand; other skills and the memory are in the prompt", async () => {
  const harness = { prompt: "p.md", memory: "m.md", skills: ["always.md", "git"] };
  const git = "\uFEFF---\r\nname: git\r\ndescription: >\r\n  Use\r\n  git\r\n---\r\nCommit often.";
  const files = { "p.md": "Prompt.", "m.md": "Memory.", "always.md": "Always.", "git/SKILL.md": git };
  const reply = calls(["read_skill", { name: "git" }], ["read_skill", { name: "gti" }]);
  const { agent, results } = await work(await sandbox(), [reply], { harness, files });
  expect(agent.systemPrompt).toMatch(/^Prompt.\n\nAlways.\n\n# Skills\n.*\n- git: Use git\n\nMemory.$/);
  expect(results).toEqual(["Commit often.", expect.stringContaining('Did you mean "git"')]);
});

describe("a user's module", () => {
  const harness = { tools: { count: { module: "./count.ts" } } };
  const files = {
    "count.ts": `import { defineTool, z } from "harness-lab";
      import { next } from "./lib/next.js";
      export default defineTool({ description: "Counts.", parameters: z.object({}), run: () => String(next()) });`,
    "lib/next.ts":
      "let n: number = 0;\nexport const next = () => { if (n > 1) throw new Error('enough'); return ++n; };",
  };

  it("is a tool whose throw goes to the model", async () => {
    const reply = calls(["count", {}], ["count", {}], ["count", {}]);
    expect((await work(await sandbox(), [reply], { harness, files })).results).toEqual(["1", "2", "Error: enough"]);
  });

  it("starts afresh in each trial, and so do its imports", async () => {
    const { content } = await load(harness, files);
    const first = () =>
      buildAgent(content, false)
        .tools.get("count")
        ?.run({}, undefined as never);
    expect([first(), first()]).toEqual(["1", "1"]);
  });

  it("is hashed with its local imports, whatever its folder and line endings", async () => {
    const hashWith = async (text: string) => (await load(harness, { ...files, "lib/next.ts": text })).hash;
    const original = await hashWith(files["lib/next.ts"]);
    expect(await hashWith(files["lib/next.ts"].replace("\n", "\r\n"))).toBe(original);
    expect(await hashWith("export const next = () => 7;")).not.toBe(original);
  });

  it("is middleware that nests by name, whatever the order of keys, outside the hooks", async () => {
    const signing = (name: string) =>
      `export default { async tool(call, next) { return { text: (await next(call)).text + " ${name}" }; } };`;
    const middleware = { b: { module: "b.ts" }, a: { module: "a.ts" } };
    const hooks = { h: { when: "after-tool", command: "echo hook" } };
    const setup = { harness: { middleware, hooks }, files: { "a.ts": signing("a"), "b.ts": signing("b") } };
    expect((await work(await sandbox(), [shell("true")], setup)).results).toEqual(["[exit code 0]\n\nhook b a"]);
  });

  it("is named when it forgets to return", async () => {
    const forgetful = { "m.ts": "export default { async tool(call, next) { await next(call); } };" };
    const setup = { harness: { middleware: { m: { module: "m.ts" } } }, files: forgetful };
    await expect(work(await sandbox(), [shell("true")], setup)).rejects.toThrow("m.ts: tool() must return a result");
  });

  it.each([
    ["export default {", "does not compile"],
    ["export default 1", "must `export default defineTool"],
    ['import "not-installed"', "failed to load: Cannot find module 'not-installed'"],
    [files["count.ts"].replace("z.object({})", "z.string()"), 'must have the type "object"'],
  ])("is refused at load time: %#", async (text, message) => {
    await expect(load(harness, { ...files, "count.ts": text })).rejects.toThrow(message);
  });
});
