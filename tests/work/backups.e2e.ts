import {
  cpSync,
  existsSync,
  readFileSync,
  readlinkSync,
  renameSync,
  statfsSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { work } from "../../work/work.js";
import { startCli } from "../support/cli.js";
import { writeFiles } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { git, originalFolders, originals, read, repositoryWith, runs, serve } from "./project.js";

const LATEST = ".harness-lab/work/ignored/latest";

describe.each(["docker", "bubblewrap", "host"] as const)("what git does not hold, in %s", (sandbox) => {
  needs(sandbox === "host" ? "git" : sandbox);

  async function run(folder: string, command: string): Promise<void> {
    const { options } = await serve(runs(command));
    const image = sandbox === "docker" ? TEST_IMAGE : undefined;
    const { state } = await work(folder, { ...options, harness: "baseline", prompt: command, sandbox, image });
    expect(state).toBe("done");
  }

  it("can be restored after git clean, rm -rf and a write in place", async () => {
    const rules = {
      ".gitignore": "*.db\nuploads/\nnode_modules/\nvendor/\nlink\n",
      ".gitattributes": "*.psd filter=lfs\n",
    };
    const folder = repositoryWith({ ...rules, local: "shared" });
    git(folder, "update-index", "--assume-unchanged", "local");
    git(folder, "config", "filter.lfs.required", "true");
    const uploads = Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`uploads/${at}`, `upload ${at}`]));
    const small = { ...uploads, "node_modules/a/patched.js": "mine", local: "mine", "a.psd": "layers" };
    const database = Buffer.alloc(24 * 2 ** 20, "row");
    writeFiles(folder, small);
    for (const name of ["gone.db", "edited.db"]) writeFileSync(join(folder, name), database);
    symlinkSync("/nowhere", join(folder, "link"));
    renameSync(repositoryWith({ unpushed: "work" }), join(folder, "vendor"));
    renameSync(repositoryWith({ ".gitignore": "notes\n" }), join(folder, "lib"));
    writeFiles(folder, { "lib/notes": "inner" });
    const inPlace =
      "touch -r edited.db /tmp/$$; printf X | dd of=edited.db conv=notrunc; touch -r /tmp/$$ edited.db; rm /tmp/$$";
    await run(folder, `${inPlace}; git clean -fdX -e '!edited.db'; rm -rf vendor lib/notes a.psd; echo theirs >local`);
    expect(["gone.db", "uploads", "vendor", "edited.db"].map((path) => existsSync(join(folder, path)))).toEqual([
      false,
      false,
      false,
      true,
    ]);
    await run(folder, "touch later");
    const [kept, ...others] = originalFolders(folder) as [string];
    expect([others, readlinkSync(join(kept, "link"))]).toEqual([[], "/nowhere"]);
    cpSync(kept, folder, { recursive: true, verbatimSymlinks: true });
    for (const name of ["gone.db", "edited.db"]) expect(readFileSync(join(folder, name)).equals(database)).toBe(true);
    for (const [path, text] of Object.entries({ ...small, "lib/notes": "inner" }))
      expect(read(folder, path)).toBe(text);
    expect(git(join(folder, "vendor"), "show", "HEAD:unpushed")).toBe("work");
  });
});

describe("backups", () => {
  needs("bubblewrap");
  const ASK = { harness: "baseline", sandbox: "bubblewrap" } as const;

  it("are made once, and again only when the file changes", async () => {
    const folder = writeFiles(repositoryWith({ ".gitignore": "*.db\n" }), { "a.db": "one", "b.db": "one" });
    const { options } = await serve(runs("touch a.db; date +%N >stamp"));
    const copiedAt = (): bigint => statSync(join(folder, LATEST, "a.db"), { bigint: true }).ctimeNs;
    await work(folder, { ...options, ...ASK, prompt: "One." });
    const first = copiedAt();
    writeFiles(folder, { "b.db": "two" });
    await work(folder, { ...options, ...ASK, prompt: "Two." });
    expect([copiedAt(), read(folder, LATEST, "b.db"), originals(folder)]).toEqual([first, "two", {}]);
  });

  it("outlast a killed command, and the user's own git clean", async () => {
    const folder = writeFiles(repositoryWith({ ".gitignore": "*.db\n" }), { "a.db": "rows" });
    const { flags } = await serve((request, index) =>
      runs(index === 0 ? "echo bad >a.db; touch begun; sleep 600" : "true")(request, index),
    );
    const killed = startCli(
      ["work", ".", "--harness", "baseline", "--prompt", "Go.", "--sandbox", "bubblewrap", ...flags],
      folder,
    );
    onTestFinished(() => void killed.kill("SIGKILL"));
    await vi.waitUntil(() => existsSync(join(folder, "begun")), { timeout: 60_000, interval: 100 });
    killed.kill("SIGKILL");
    await killed.ended;
    git(folder, "clean", "-fdX");
    expect([(await work(folder)).run, originals(folder)]).toEqual([1, { "a.db": "rows" }]);
  });

  it("give way to a read-only mount when the disk has no room for one", async () => {
    const folder = writeFiles(repositoryWith({ ".gitignore": "data/\n" }), { "data/huge": "" });
    const { bavail, bsize } = statfsSync(folder);
    // A sparse file has the size and takes no space.
    truncateSync(join(folder, "data/huge"), 4 * bavail * bsize);
    const { options } = await serve(runs("git clean -fdX; : >data/huge; mv data gone; touch made"));
    await work(folder, { ...options, ...ASK, prompt: "Clean." });
    expect([statSync(join(folder, "data/huge")).size, git(folder, "ls-files", "made")]).toEqual([
      4 * bavail * bsize,
      "made",
    ]);
  });
});
