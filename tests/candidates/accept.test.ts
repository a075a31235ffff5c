import { appendFileSync, chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { acceptCandidate, loadCandidate, revertCandidate } from "../../experiments/candidates/manage.js";
import { loadHarnesses } from "../../experiments/harnesses.js";
import { libraryFolder } from "../../harness/config/find-harness.js";
import { loadHarness } from "../../harness/config/load-harness.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { needs } from "../support/services.js";
import { candidateOf, commitAll, contentsOf, git, project } from "./lab.js";

const CHANGES = { prompt: "Be careful.", "skills.check": "Check your work." };

afterEach(() => vi.unstubAllEnvs());

describe("accepting and reverting", () => {
  needs("git");

  it("makes one commit of a stack of changes, runs no hook, and leaves the user's other work as it is", async () => {
    const { root, store, mine } = project();
    writeFiles(root, { "edited.txt": "1" });
    commitAll(root);
    const hook = "#!/bin/sh\ntouch ran\nexit 1\n";
    writeFiles(root, {
      "edited.txt": "2",
      "mine/staged.txt": "3",
      ".git/hooks/pre-commit": hook,
      ".git/monitor": hook,
    });
    for (const path of [".git/hooks/pre-commit", ".git/monitor"]) chmodSync(join(root, path), 0o755);
    git(root, "add", "mine/staged.txt");
    const before = contentsOf(mine);
    const first = await candidateOf(store, mine, CHANGES);
    const { id, manifest } = await candidateOf(store, first.id, { "middleware.loop-breaker": true });
    git(root, "config", "core.fsmonitor", ".git/monitor");

    expect(await acceptCandidate(store, id, { evidence: "Confirmed: +20 points." })).toMatchObject({
      repository: root,
    });
    expect(existsSync(join(root, "ran"))).toBe(false);
    git(root, "config", "--unset", "core.fsmonitor");
    expect((await loadHarness(mine)).hash).toBe(manifest.hash);
    expect(git(root, "show", "--name-only", "--format=")).toBe(
      "mine/harness.json\nmine/prompt.md\nmine/skills/check/SKILL.md",
    );
    expect(git(root, "log", "-1", "--format=%B")).toMatch(/Try prompt.*Try middleware.*Confirmed: \+20 points\./s);
    await expect(acceptCandidate(store, id)).rejects.toThrow("accepted already");

    await revertCandidate(store, id);
    expect(contentsOf(mine)).toEqual(before);
    expect(git(root, "diff", "HEAD~2", "HEAD")).toBe("");
    expect(git(root, "status", "--short", "-uno")).toBe("M edited.txt\nA  mine/staged.txt");
    expect(loadCandidate(store, id).status).toBe("reverted");
  });

  it("refuses uncommitted edits to its files, and a base that has moved", async () => {
    const { root, store, mine } = project();
    commitAll(root);
    const { id } = await candidateOf(store, mine, CHANGES);
    appendFileSync(join(mine, "harness.json"), "\n");
    await expect(acceptCandidate(store, id)).rejects.toThrow("uncommitted edits");
    appendFileSync(join(mine, "prompt.md"), "More.");
    git(root, "commit", "-am", "Move on");
    await expect(acceptCandidate(store, id)).rejects.toThrow("The base has moved");
    expect(git(root, "status", "--short", "mine")).toBe("");
  });

  it("puts the files back when git cannot commit", async () => {
    const { root, store, mine } = project();
    commitAll(root);
    const before = contentsOf(mine);
    const { id } = await candidateOf(store, mine, CHANGES);
    writeFiles(root, { ".git/MERGE_HEAD": git(root, "rev-parse", "HEAD") });
    await expect(acceptCandidate(store, id)).rejects.toThrow("git could not commit");
    expect(contentsOf(mine)).toEqual(before);
    expect(git(root, "status", "--short", "mine")).toBe("");
  });

  it("uses the store's repository for an ignored folder, with no identity set, and reverts only in order", async () => {
    const { root, store, mine } = project();
    commitAll(writeFiles(root, { ".gitignore": "mine\n" }));
    for (const name of ["HOME", "XDG_CONFIG_HOME"]) vi.stubEnv(name, tempFolder());
    for (const name of ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"])
      vi.stubEnv(`GIT_${name}`, undefined);
    const before = contentsOf(mine);
    const first = await candidateOf(store, mine, CHANGES);
    const { repository } = await acceptCandidate(store, first.id);
    const second = await candidateOf(store, mine, { prompt: "Be bold." });
    await acceptCandidate(store, second.id);
    await expect(revertCandidate(store, first.id)).rejects.toThrow("Later changes are in the way: prompt.md");
    await revertCandidate(store, second.id);
    await revertCandidate(store, first.id);
    expect(contentsOf(mine)).toEqual(before);
    expect(repository).toBe(join(store, "history"));
    expect([repository, root].map((one) => git(one, "rev-list", "--count", "HEAD"))).toEqual(["5", "1"]);
  });

  it("keeps a change to a shipped harness as a stored one", async () => {
    const { store } = project();
    const library = contentsOf(libraryFolder());
    const { id, manifest } = await candidateOf(store, "careful", { ...CHANGES, "middleware.compaction": false });
    const { harness, folder, repository } = await acceptCandidate(store, id);
    expect(await loadHarnesses([harness], store)).toMatchObject([{ name: "careful-evolved", hash: manifest.hash }]);
    expect(git(repository, "log", "--format=%s")).toBe("Change middleware.compaction, prompt and 1 more in careful");
    expect(contentsOf(libraryFolder())).toEqual(library);
    await revertCandidate(store, id);
    expect(existsSync(folder)).toBe(false);
  });
});

it("needs git to accept a candidate, but not to write one", async () => {
  const { store, mine } = project();
  vi.stubEnv("PATH", tempFolder());
  const { id } = await candidateOf(store, mine, CHANGES);
  await expect(acceptCandidate(store, id)).rejects.toThrow("needs git, and there is none on PATH");
});
