import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { cliJson, startCli } from "../../support/cli.js";
import { latch, openLab, solver } from "./lab.js";

/** A run of three trials that stands still in the middle of its second. */
async function stalledRun() {
  const stalled = latch();
  const lab = await openLab((request, index) => {
    if (index !== 3) return solver(request, index);
    stalled.open();
    return { stream: [], end: "hang" };
  }, 3);
  // Not in the lab's folder: sandboxes avoid a path with a space.
  const TMPDIR = mkdtempSync("/tmp/leftovers-");
  onTestFinished(() => rmSync(TMPDIR, { recursive: true, force: true }));
  const args = ["run-benchmark", "--harness", "baseline", "--concurrency", "1", ...lab.flags];
  const child = startCli(args, lab.folder, { TMPDIR });
  await stalled.opened;
  const resume = () => cliJson(args, lab.folder, { TMPDIR });
  return { lab, child, resume, leftovers: () => readdirSync(TMPDIR) };
}

describe("a run that is cut short", () => {
  it("can be queried while it goes, is held by one process, and exits with 130 on Ctrl-C", async () => {
    const { lab, child, resume, leftovers } = await stalledRun();
    const queried = await cliJson(["query", "SELECT count(*) AS trials FROM trials"], lab.folder);
    expect(queried.json).toEqual([{ trials: 1 }]);
    expect(await resume()).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`being written by process ${child.pid}`),
    });

    child.kill("SIGINT");
    expect(await child.ended).toMatchObject({
      code: 130,
      stderr: expect.stringContaining("--name trial-run to resume"),
    });
    expect(leftovers()).toEqual([]);
    expect((await resume()).json.arms).toMatchObject([{ trials: 3, passed: 3, ungraded: 0 }]);
    expect(lab.endpoint.calls).toBe(7);
  });
});
