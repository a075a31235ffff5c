import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { harnessNamesIn, libraryFolder } from "../../harness/config/find-harness.js";
import { differingComponents, makeHarness, mixContent } from "../../harness/config/harness.js";
import { harnessJsonSchema } from "../../harness/config/harness-file.js";
import { loadHarness } from "../../harness/config/load-harness.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { load } from "./work.js";

describe("a harness", () => {
  it("merges key by key, replaces files and arrays, and turns off with false", async () => {
    const parent = {
      extends: "baseline",
      memory: "notes.md",
      skills: ["a.md"],
      middleware: { compaction: { share: 0.5, pinned: ["old"] }, "loop-breaker": { repeats: 5 } },
    };
    const child = {
      extends: "./parent",
      prompt: false,
      skills: ["b.md"],
      tools: { search_code: false },
      middleware: { compaction: { pinned: ["new"] }, "loop-breaker": true },
      limits: { steps: false, tokens: 9 },
    };
    const files = { "parent/harness.json": parent, "parent/notes.md": "Notes.", "parent/a.md": "A", "b.md": "B" };
    const { content, name, shipped } = await load(child, files);
    expect([name, shipped, content.prompt, content.tools.search_code]).toEqual(["mine", false, undefined, undefined]);
    expect(content.skills).toEqual({ b: "B\n" });
    expect(content).toMatchObject({
      memory: "Notes.\n",
      middleware: {
        compaction: { settings: { share: 0.5, pinned: ["new"] } },
        "loop-breaker": { settings: { repeats: 5 } },
      },
      limits: { steps: null, tokens: 9 },
    });
  });

  it("has a hash that ignores its name, folder, description, order of keys and spelt-out defaults", async () => {
    const middleware = { "loop-breaker": { repeats: 3 }, compaction: {}, "check-before-finish": true };
    const { hash } = await loadHarness("careful");
    expect((await load({ middleware, description: "Other." })).hash).toBe(hash);
    expect((await load({ middleware: { ...middleware, "loop-breaker": { repeats: 4 } } })).hash).not.toBe(hash);
  });

  it.each([
    ["a BOM and CRLF", Buffer.from("\uFEFF“é”\r\nb\r\n\r\n")],
    ["UTF-16", Buffer.from("\uFEFF“é”\nb", "utf16le")],
    ["UTF-16, big-endian", Buffer.from("\uFEFF“é”\nb", "utf16le").swap16()],
  ])("reads the same when saved with %s", async (_, prompt) => {
    const json = '\uFEFF{\r\n"extends": "baseline",\r\n"prompt": "p.md"\r\n}\r\n';
    const saved = await load({}, { "harness.json": json, "p.md": prompt });
    expect(saved.content).toEqual((await load({ prompt: "p.md" }, { "p.md": "“é”\nb\n" })).content);
  });

  it.each([
    ["the encoding that it declares", "\xef\xbb\xbfcaf\xe9"],
    ["UTF-8, and declares no other encoding", "\x93caf\xe9\x94"],
  ])("refuses a prompt that is not in %s", async (_, bytes) => {
    const prompt = Buffer.from(bytes, "latin1");
    await expect(load({ prompt: "p.md" }, { "p.md": prompt })).rejects.toThrow("p.md is not valid UTF-8 text");
  });

  it("differs from another by components, which can be mixed", async () => {
    const [baseline, other] = [
      await loadHarness("baseline"),
      await load({ prompt: false, middleware: { compaction: true } }),
    ];
    expect(differingComponents(baseline.content, other.content)).toEqual(["middleware.compaction", "prompt"]);
    const mixed = mixContent(baseline.content, other.content, ["middleware.compaction"]);
    expect(makeHarness("mixed", mixed).hash).toBe((await loadHarness("compaction")).hash);
  });

  it.each(harnessNamesIn(libraryFolder()))("is shipped as %s", async (name) => {
    expect(await loadHarness(name)).toMatchObject({ name, shipped: true });
  });
});

describe("a wrong harness", () => {
  const hook = { when: "after-tool", command: "true" };
  const script = { description: "A tool.", command: "true" };

  it.each([
    [{ promt: "p.md" }, 'unknown key "promt". Did you mean "prompt"'],
    [{ tools: { serch_code: false } }, 'Did you mean "search_code"'],
    [{ tools: { terminal: { timeoutSecond: 1 } } }, 'Did you mean "timeoutSeconds"'],
    [{ tools: { own: { comand: "x" } } }, 'Did you mean "command"'],
    [{ middleware: { output_cap: true } }, 'Did you mean "output-cap"'],
    [{ middleware: { output_cap: { chars: 1 } } }, 'Did you mean "output-cap"'],
    [{ tools: { termnal: { maxTimeoutSeconds: 1 } } }, 'Did you mean "terminal"'],
    [{ middleware: { "output-cap": { char: 1 } } }, '"middleware.output-cap.char". Did you mean "chars"'],
    [{ hooks: { h: { ...hook, tool: [] } } }, 'Did you mean "tools"'],
    [{ limits: { step: 1 } }, 'Did you mean "steps"'],
    [{ limits: { steps: "60" } }, '"limits.steps": expected number'],
    [{ limits: { steps: 0 } }, '"limits.steps": Too small'],
    [{ extends: "basline" }, 'Did you mean "baseline"'],
    [{ extends: "." }, "goes in a circle"],
    [{ prompt: "absent.md" }, "absent.md: there is no such file"],
    [{ hooks: { h: { command: "true" } } }, '"when"'],
    [{ hooks: { h: { ...hook, tools: ["nope"] } } }, 'follows the tool "nope"'],
    [{ hooks: { h: { ...hook, when: "before-finish", tools: ["terminal"] } } }, "only an after-tool hook"],
    [{ tools: { own: { command: "true" } } }, 'needs a "description"'],
    [{ tools: { own: { ...script, module: "m.ts" } } }, "brings its own code"],
    [{ tools: { "my tool": script } }, "a name holds letters"],
    [{ tools: { read_skill: script } }, "kept for skills"],
  ])("%j is refused with its file and: %s", async (harness, message) => {
    const error = await load(harness).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: "InputError", message: expect.stringContaining("harness.json") });
    expect(error.message).toContain(message);
  });

  it("is refused with the line of its broken JSON", async () => {
    await expect(load({}, { "harness.json": '{\n"prompt": false,\n}' })).rejects.toThrow("line 3 is not valid JSON");
  });

  it("is refused with the whole circle of its parents", async () => {
    const shelf = writeFiles(tempFolder(), { "a/harness.json": { extends: "b" }, "b/harness.json": { extends: "a" } });
    await expect(loadHarness(join(shelf, "a"))).rejects.toThrow("a → b → a");
  });
});

it("ships the JSON Schema of the format (`npx vitest run tests/harness/format -u` writes it)", async () => {
  await expect(`${JSON.stringify(harnessJsonSchema(), null, 2)}\n`).toMatchFileSnapshot(
    "../../harness/harness.schema.json",
  );
});
