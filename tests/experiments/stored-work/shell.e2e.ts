import { describe, expect, it } from "vitest";
import { openShell } from "../../../index.js";
import { cliJson, startCli } from "../../support/cli.js";
import { needs } from "../../support/services.js";
import { storedRun } from "./work.js";

const RUN_TESTS = '"$TESTS_DIR/test.sh"; cat "$VERIFIER_DIR/reward.txt"';

describe("shell", () => {
  needs("bubblewrap");

  it("runs the tests in a fresh sandbox and in a trial's, and says what is not restored", async () => {
    const work = "echo 42 > answer.txt; sleep 60 >/dev/null 2>&1 &";
    const { lab, options } = await storedRun([work], {}, { sandbox: "bubblewrap" });
    const fresh = startCli(["shell", "tasks/task-1", "--sandbox", "bubblewrap"], lab.folder);
    fresh.stdin.end(`${RUN_TESTS}; exit 7`);
    expect(await fresh.ended).toMatchObject({ code: 7, stdout: "0\n" });
    const [{ trial }] = await lab.query("SELECT trial FROM trials");
    const flags = ["shell", "task-1", "--from", options.from, "--trial", String(trial), "--exec", RUN_TESTS];
    const { json } = await cliJson(flags, lab.folder);
    expect(json).toMatchObject({ trial, stdout: "1\n", warnings: [expect.stringContaining("process running")] });
  });

  it("asks which trial is meant, and for the run that holds it", async () => {
    const { options } = await storedRun(["true"], {}, { repeats: 2 });
    const shell = { ...options, task: "task-1", exec: "true" };
    await expect(openShell(shell)).rejects.toThrow(/Choose one trial.*repeat 1.*repeat 2/);
    await expect(openShell({ ...shell, from: undefined, repeat: 1 })).rejects.toThrow("Name the run with --from");
  });
});
