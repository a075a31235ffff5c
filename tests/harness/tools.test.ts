import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { SHIPPED_TOOLS } from "../../harness/config/shipped-components.js";
import { SANDBOX_KINDS } from "../../harness/sandboxes/registry.js";
import { runTool } from "../../harness/tools/dispatch.js";
import { replaceOnce } from "../../harness/tools/replace-once.js";
import type { Tool } from "../../harness/tools/tool.js";
import { needs } from "../support/services.js";
import { sharedSandbox } from "./sandboxes/sandboxes.js";

describe.each(SANDBOX_KINDS)("the tools, in %s", (kind) => {
  needs(kind);
  const sandbox = sharedSandbox(kind);
  const sh = async (command: string) => (await (await sandbox()).exec(command)).stdout;
  async function use(name: string, input: object, settings = {}) {
    const shipped = SHIPPED_TOOLS.get(name);
    const rules = { testCommand: "echo tested; exit 1", isProtected: (path: string) => path.startsWith("kept/") };
    const context = { ...rules, sandbox: await sandbox(), signal: new AbortController().signal };
    return (await runTool(shipped?.make(shipped.settings.parse(settings)) as Tool, input, context)).text;
  }

  it("write a file of any size, making its folders, and read all or part of it", async () => {
    expect(await use("write_file", { path: "/app/é a/b", content: "1\n2\n3\n" })).toBe("Wrote 6 bytes to /app/é a/b.");
    expect(await use("read_file", { path: "é a/b" })).toBe("1\n2\n3\n");
    expect(await use("read_file", { path: "é a/b", offset: 2, limit: 1 })).toMatch(/^2\n.*go on with offset 3]$/s);
    expect(await use("read_file", { path: "é a/b", offset: 4 })).toContain("has only 3 lines");
    await use("write_file", { path: "wide", content: `a${"😀".repeat(200_000)}` });
    const wide = await use("read_file", { path: "wide" });
    expect([wide.isWellFormed(), wide.split("\n")[1]]).toEqual([true, expect.stringContaining("line 1 is too long")]);
  });

  it("edit a file and keep its BOM, line endings and mode", async () => {
    await sh(String.raw`printf '\357\273\277a\r\nb\nc\r\n' >mixed; chmod +x mixed`);
    expect(await use("edit_file", { path: "mixed", old_text: "a\nb\n", new_text: "$&\n$1\n" })).toContain("line 1");
    expect(await sh("[ -x mixed ] && cat mixed")).toBe("\uFEFF$&\r\n$1\nc\r\n");
  });

  it.each([
    ["", "old_text is empty"],
    ["z", "was not found"],
    ["aa", "matches 2 times (lines 1)"],
    ["\ud83d", "was not found"],
  ])("refuse to replace %j, and say that it %s", async (old_text, problem) => {
    await sh("echo aaa😀 >three");
    expect(await use("edit_file", { path: "three", old_text, new_text: "b" })).toContain(problem);
    expect(await sh("cat three")).toBe("aaa😀\n");
  });

  it("refuse a file that is not UTF-8", async () => {
    await sh(String.raw`printf 'caf\351' >latin; printf 'c\0' >binary`);
    expect(await use("edit_file", { path: "latin", old_text: "c", new_text: "" })).toContain("not UTF-8");
    expect(await use("read_file", { path: "binary" })).toContain("not UTF-8");
  });

  it("refuse a path that leaves the workspace, by .. or by a link, and follow a link that stays", async () => {
    await sh("ln -s .. up; ln -s ../new dangling; ln -s loop loop; mkdir real; ln -s real inner");
    for (const path of ["../x", "a/../../x", "/app2/x", "up/x", "dangling"]) {
      expect(await use("write_file", { path, content: "" })).toContain("is outside the work directory");
      expect(await use("read_file", { path })).toContain("is outside the work directory");
      expect(await use("search_code", { pattern: "a", path })).toContain("is outside the work directory");
    }
    expect(await use("read_file", { path: "loop" })).toContain("broken link");
    expect(await use("read_file", { path: "a\0b" })).toContain("NUL byte");
    expect(await use("read_file", { path: "a/".repeat(100_000) })).toContain("characters long");
    await use("write_file", { path: "inner/x", content: "in" });
    expect(await sh("cat real/x")).toBe("in");
  });

  it("read a protected file, but change it under no name", async () => {
    await sh("mkdir kept; echo safe >kept/a; ln -s kept/a alias");
    expect(await use("write_file", { path: "./x/../kept/a", content: "" })).toContain("is protected");
    expect(await use("edit_file", { path: "alias", old_text: "safe", new_text: "" })).toContain("is protected");
    expect(await use("read_file", { path: "alias" })).toBe("safe\n");
  });

  it("search in sorted order, and in node_modules only when asked", async () => {
    await sh("mkdir -p s node_modules; for f in s/b s/a node_modules/c; do echo '-needle' >$f; done; seq 999 >many");
    expect(await use("search_code", { pattern: "-ne+dle" })).toBe("s/a:1:-needle\ns/b:1:-needle");
    expect(await use("search_code", { pattern: "needle", path: "node_modules" })).toBe("node_modules/c:1:-needle");
    expect(await use("search_code", { pattern: "$(absent)" })).toBe("No matches.");
    expect(await use("search_code", { pattern: "(" })).toMatch(/^Error: grep/);
    expect(await use("search_code", { pattern: ".", path: "many" })).toMatch(/many:200:200\n\[there are more/);
  });

  it("run commands and tests, and say how they ended", async () => {
    expect(await use("terminal", { command: String.raw`printf 'a\0'; echo b >&2` })).toBe("a␀\nb\n[exit code 0]");
    expect(await use("run_tests", {})).toBe("tested\n[exit code 1]");
    const greedy = { command: "sleep 60", timeout_seconds: 999 };
    expect(await use("terminal", greedy, { maxTimeoutSeconds: 0.05 })).toContain("timed out after 0.05 s");
  });
});

it("an edit changes the matched text and no other byte, whatever the line endings", () => {
  const text = fc.string({ unit: fc.constantFrom("a", " ", "\n", "\r\n", "$&", "$`", "😀", "\uFEFF", "\\") });
  const lf = (value: string) => value.replaceAll("\r\n", "\n");
  const property = fc.property(text, text, text, text, (before, inside, after, replacement) => {
    const original = `${before}<${inside}>${after}`;
    const { text: edited } = replaceOnce(original, lf(`<${inside}>`), replacement) as { text: string };
    expect(edited.startsWith(before) && edited.endsWith(after)).toBe(true);
    expect(lf(edited)).toBe(lf(before + replacement + after));
    expect(replaceOnce(original, lf(`<${inside}>`), lf(`<${inside}>`))).toMatchObject({ text: original });
    if (original.includes("\n") && !/(?<!\r)\n/.test(original)) expect(edited).not.toMatch(/(?<!\r)\n/);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
