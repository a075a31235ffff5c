import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { treeAt } from "../../experiments/questions/repository-tree.js";
import { InputError } from "../../lib/errors.js";
import { gitText, runGit } from "../../lib/git.js";
import { git } from "../candidates/lab.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { needs } from "../support/services.js";

needs("git");
afterEach(() => vi.unstubAllEnvs());

function repository(): string {
  const folder = writeFiles(tempFolder(), { "a.md": "a" });
  git(folder, "init", "--quiet");
  git(folder, "add", ".");
  git(folder, "commit", "--message=first");
  return folder;
}

describe.each([
  ["gitText", gitText],
  ["runGit", async (folder: string, args: string[]) => (await runGit(folder, args)).toString().trim()],
])("%s", (_, run) => {
  it("ignores the variables of a hook that called us, and keeps the user's identity and settings", async () => {
    const folder = repository();
    vi.stubEnv("GIT_DIR", tempFolder());
    vi.stubEnv("GIT_ICASE_PATHSPECS", "1");
    vi.stubEnv("GIT_AUTHOR_NAME", "Ada");
    vi.stubEnv("GIT_CONFIG_COUNT", "1");
    vi.stubEnv("GIT_CONFIG_KEY_0", "user.email");
    vi.stubEnv("GIT_CONFIG_VALUE_0", "ada@example.com");
    vi.stubEnv("GIT_SSH_COMMAND", "ssh -v");
    vi.stubEnv("EDITOR", "vi");
    expect(await run(folder, ["--git-dir=.git", "ls-files", "--", "a.md"])).toBe("a.md");
    expect(await run(folder, ["ls-files", "--", "A.MD"])).toBe("");
    expect(await run(folder, ["var", "GIT_AUTHOR_IDENT"])).toMatch(/^Ada <ada@example.com>/);
  });

  it("runs no hook", async () => {
    const folder = writeFiles(repository(), { ".git/hooks/post-checkout": "#!/bin/sh\ntouch ran\n" });
    chmodSync(join(folder, ".git/hooks/post-checkout"), 0o755);
    await run(folder, ["checkout", "-b", "other"]);
    expect(existsSync(join(folder, "ran"))).toBe(false);
  });

  it("reaches no remote", async () => {
    await expect(run(repository(), ["fetch", repository()])).rejects.toThrow(/^fatal: transport 'file' not allowed/);
  });

  it("throws on a silent failure, and says when git is missing", async () => {
    const folder = repository();
    await expect(run(folder, ["rev-parse", "--verify", "--quiet", "absent"])).rejects.toThrow();
    vi.stubEnv("PATH", tempFolder());
    await expect(run(folder, ["status"])).rejects.toEqual(
      new InputError("There is no git on PATH. Install it, and try again."),
    );
  });
});

it("says how to fetch a file that a partial clone lacks", async () => {
  const origin = repository();
  const clone = tempFolder();
  git(origin, "config", "uploadpack.allowFilter", "true");
  git(clone, "clone", "--filter=blob:none", "--no-checkout", `file://${origin}`, ".");
  const tree = await treeAt(clone, "HEAD");
  await expect(tree.read("a.md")).rejects.toThrow("git show HEAD:a.md");
  git(clone, "show", "HEAD:a.md");
  expect(String(await tree.read("a.md"))).toBe("a");
});
