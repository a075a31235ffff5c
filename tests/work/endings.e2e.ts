import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { initProject, projectHealth } from "../../work/project/commands.js";
import { work } from "../../work/work.js";
import { shell } from "../harness/workflow/studio.js";
import { cli } from "../support/cli.js";
import { startEndpoint } from "../support/endpoint.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { git, read, repositoryWith } from "./project.js";

async function modelThatRuns(...commands) {
  const endpoint = await startEndpoint(() => (commands.length > 0 ? shell(commands.shift()) : { text: "Done." }));
  onTestFinished(() => endpoint.close());
  return endpoint.url;
}

it("names the changed files, and prints commands that review them, go on and undo them", async () => {
  const folder = repositoryWith({ "old.txt": "old\n", "edited.txt": "one\n" });
  git(folder, "config", "diff.noprefix", "true");
  writeFiles(folder, { "mine.txt": "mine\n" });
  const url = await modelThatRuns("rm old.txt; echo two > edited.txt", "printf '\\0' > 'new file'");
  const start = ["--harness", "baseline", "--prompt", "Tidy up.", "--model", "scripted", "--base-url", url];
  const printed = (output, label) => new RegExp(`^${label}: (.*)`, "m").exec(output)[1];
  const paste = (command) => execFileSync("bash", ["-c", command], { cwd: folder, encoding: "utf8" });
  const goOn = (output) =>
    cli(
      printed(output, "To go on")
        .replace(/.* work /, "work ")
        .split(" "),
      folder,
    );

  const first = await cli(["work", ".", ...start, "--sandbox", "host", "--max-steps", "1"], folder);
  expect(first.stdout).toContain(
    "2 files changed: edited.txt and old.txt (deleted).\nNot committed: edited.txt and old.txt.",
  );
  expect(paste(printed(first.stdout, "To review"))).toContain("+two");
  expect(printed(first.stdout, "To go on")).toMatch(/work \. --max-steps 1 --sandbox host$/);

  const last = await goOn((await goOn(first.stdout)).stdout);
  expect(last.code).toBe(0);
  expect(last.stdout).toContain("edited.txt, new file (added) and old.txt (deleted).\nNothing is left to commit.");
  paste(printed(last.stdout, "To undo"));
  expect(["old.txt", "edited.txt", "mine.txt"].map((name) => read(folder, name))).toEqual(["old\n", "one\n", "mine\n"]);
  expect(existsSync(join(folder, "new file"))).toBe(false);
});

it("never counts an edit that the user made between two commands as the run's", async () => {
  const folder = repositoryWith({ "mine.txt": "one\n" });
  const baseUrl = await modelThatRuns("echo a > a", "echo b > b");
  const options = { harness: "baseline", prompt: "Write.", model: "scripted", baseUrl, sandbox: "host", commit: false };
  await work(folder, { ...options, maxSteps: 1 });
  writeFiles(folder, { "mine.txt": "two\n" });
  const { changes } = await work(folder, options);
  expect(changes).toMatchObject({ files: [{ path: "b", change: "added" }], uncommitted: ["a", "b", "mine.txt"] });
});

it("is healthy straight after init, and not once a file of the project is uncommitted", async () => {
  const repository = repositoryWith({ "a.txt": "a\n" });
  for (const folder of [join(tempFolder(), "new"), writeFiles(tempFolder(), { "a.txt": "a\n" }), repository]) {
    await initProject(folder);
    expect(await projectHealth(folder)).toMatchObject({ ok: true });
  }
  writeFiles(repository, { "a.txt": "b\n" });
  expect((await projectHealth(repository)).checks[1]).toMatchObject({ ok: false, detail: "Not committed: a.txt." });
});
