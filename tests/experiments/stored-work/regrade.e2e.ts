import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { regrade } from "../../../index.js";
import { quote } from "../../../lib/text/shell-quote.js";
import { readEvidence } from "../../../store/evidence.js";
import { cli, cliJson } from "../../support/cli.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { graderOf, storedRun } from "./work.js";

const IS_42 = graderOf("grep -qx 42 answer.txt");
const IS_41 = graderOf("grep -qx 41 answer.txt");
const START = Object.fromEntries(
  ["old.txt", "run.sh", "was-file", "was-folder/a"].map((path) => [`environment/${path}`, "x\n"]),
);
const EDITS = `rm old.txt was-file; rm -r was-folder; chmod 750 run.sh; mkdir was-file empty locked; ln -s /etc was-folder
printf '\\0\\377' > was-file/$'-a "b"\\n.bin'; echo s > locked/key; chmod 400 locked/key; chmod 500 locked`;
const HAS_EDITS = `[ ! -e old.txt -a -d empty -a "$(readlink was-folder)" = /etc ] &&
[ "$(stat -c %a run.sh locked locked/key | xargs)" = "750 500 400" ] && [ "$(od -An -tx1 was-file/-a*)" = " 00 ff" ]`;

describe.each(["docker", "bubblewrap", "host"] as const)("in %s, regrade", (sandbox) => {
  needs(sandbox);

  it("restores deletions, binary files, links, modes and changes of kind", async () => {
    const { options, editTasks } = await storedRun([EDITS], START, { sandbox });
    editTasks(graderOf(HAS_EDITS));
    expect(await regrade(options)).toMatchObject({ regraded: 1, checked: 1, changes: [{ before: 0, after: 1 }] });
  });
});

describe("regrade", () => {
  it("makes a new run with the new grades and the old trajectories, and calls no model", async () => {
    const { lab, editTasks, passes, options } = await storedRun(
      ["echo 42 > answer.txt", "echo 41 > answer.txt"],
      IS_41,
    );
    const journal = lab.journalText();
    const calls = lab.endpoint.requests.length;
    editTasks(IS_42);
    const flags = ["regrade", "--from", options.from, "--tasks", "tasks", "--name", "fixed", "--sandbox", "host"];
    const { json, code } = await cliJson(flags, lab.folder);
    expect([code, json]).toMatchObject([0, { run: "fixed", regraded: 2, changed: 2, skipped: [] }]);
    expect([await passes(options.from), await passes("fixed")]).toEqual([
      [false, true],
      [true, false],
    ]);
    expect([lab.journalText(), lab.endpoint.requests.length]).toEqual([journal, calls]);
    const [before, after] = await lab.query("SELECT count(*)::INT AS events FROM events GROUP BY run");
    expect(after).toEqual(before);
    const [{ trial }] = await lab.query("SELECT trial FROM trials WHERE run = 'fixed' AND passed");
    expect(readEvidence(options.store, "fixed", String(trial))).toMatchObject({
      diff: expect.stringContaining("+42"),
      graderOutput: expect.stringContaining("grading"),
    });
    expect(await cli(flags, lab.folder)).toMatchObject({ code: 2, stderr: expect.stringContaining("is taken") });
    editTasks(IS_41);
    expect(await regrade({ ...options, from: "fixed" })).toMatchObject({
      run: "fixed-regraded",
      checked: 2,
      changed: 2,
    });
  });

  it("grades an agent CLI's work that a broken grader left ungraded", async () => {
    const harness = writeFiles(tempFolder(), { "harness.json": { agent: { command: "echo 42 > answer.txt" } } });
    const { options, editTasks } = await storedRun([""], { "tests/test.sh": "#!/bin/bash\nexit 1" }, { harness });
    editTasks(IS_42);
    expect(await regrade(options)).toMatchObject({ checked: 0, changes: [{ before: null, after: 1 }] });
  });

  it("skips by name what it cannot restore, and keeps a grade only where the task is unchanged", async () => {
    const server = "sleep 60 >/dev/null 2>&1 &";
    const commands = [
      server,
      server,
      "truncate -s 1G big",
      "mkfifo pipe",
      "true",
      'echo 1 > "$TMPDIR/out.txt"',
      "true",
    ];
    const { lab, options, editTask, passes } = await storedRun(commands, graderOf("[ -p pipe ]"));
    for (const number of [1, 3, 4, 6]) editTask(number, graderOf('[ -f "$TMPDIR/out.txt" ]'));
    editTask(5, { "instruction.md": "Do something else." });
    const { run, skipped } = await regrade({ ...options, tasks: lab.options.tasks, taskName: "!task-7" });
    expect(skipped.map(({ task, inNewRun, reason }) => `${task} ${inNewRun}: ${reason}`)).toEqual(
      [
        /task-1 ungraded: .*left a process running/,
        /task-2 kept: .*left a process running/,
        /task-3 ungraded: .*cut at the limit of 32 MiB/,
        /task-4 ungraded: The original grader gives the restored work 0, and gave the trial 1/,
        /task-5 ungraded: .*instruction or environment/,
        /task-6 ungraded: .*out\.txt", outside the work directory/,
        /task-7 left out/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    expect(await passes(run)).toEqual([null, false, null, null, null, null]);
    const again = await regrade({ ...options, from: run });
    expect(again.regraded).toBe(0);
  });

  it("writes nothing through a stored path or link, and notices damaged content", async () => {
    const outside = tempFolder();
    const work = `echo 42 > answer.txt; ln -s ${quote(outside)} link`;
    const { lab, options, editTasks } = await storedRun([work, work, work, work]);
    const folder = join(options.store, "runs", options.from, "evidence");
    const edits = [
      { path: `${"../".repeat(12)}${outside.slice(1)}/a` },
      { path: `${outside}/a` },
      { path: "link/a" },
      { content: "0" },
    ];
    for (const [at, name] of readdirSync(folder).entries()) {
      const manifest = JSON.parse(readFileSync(join(folder, name), "utf8"));
      Object.assign(manifest.change.files[0], edits[at]);
      writeFileSync(join(folder, name), JSON.stringify(manifest));
    }
    editTasks(IS_41);
    const { skipped } = await regrade({ ...options, tasks: lab.options.tasks });
    const reasons = skipped
      .map(({ reason }) => /could lead outside|missing or damaged/.exec(reason)?.[0] ?? reason)
      .sort();
    expect(reasons).toEqual([...Array(3).fill("could lead outside"), "missing or damaged"]);
    expect(readdirSync(outside)).toEqual([]);
  });
});

describe("outside the work directory, regrade", () => {
  needs("docker");

  it("skips an installed program and an edit to a file that the task names, and restores artifacts", async () => {
    const commands = [
      "touch /usr/local/bin/tool",
      "echo >> /etc/skel/.profile",
      "mkdir -p /logs/artifacts/a; echo 1 > /logs/artifacts/a/b; echo 1 > /tmp/scratch.log",
    ];
    const { options, editTasks } = await storedRun(commands, {}, { sandbox: "docker" });
    editTasks(graderOf("[ -s /logs/artifacts/a/b ]"));
    expect(await regrade(options)).toMatchObject({
      changes: [{ task: "task-3", after: 1 }],
      skipped: [
        { task: "task-1", reason: expect.stringContaining("/usr/local/bin/tool") },
        { task: "task-2", reason: expect.stringContaining("/etc/skel/.profile") },
      ],
    });
  });

  it("tells work beside a deep work directory from work in it and in temporary folders", async () => {
    const dockerfile = `FROM ${TEST_IMAGE}\nWORKDIR /usr/src/deep/app\nRUN mkdir -p /var/tmp && echo 0 | tee answer.txt ../beside`;
    const commands = ["echo 42 > answer.txt; touch /var/tmp/scratch.log", "echo 42 > ../beside"];
    const { options, editTasks } = await storedRun(
      commands,
      { "environment/Dockerfile": dockerfile },
      { sandbox: "docker" },
    );
    editTasks(IS_41);
    expect(await regrade(options)).toMatchObject({
      changes: [{ task: "task-1", after: 0 }],
      skipped: [{ task: "task-2", reason: expect.stringContaining("/usr/src/deep/beside") }],
    });
  });

  it("gives a separate verifier its stored artifacts, whatever else the agent did", async () => {
    const work = "mkdir -p /out/empty; echo 42 > /out/a; touch /usr/local/bin/tool; sleep 60 >/dev/null 2>&1 &";
    const toml =
      'artifacts = ["/out"]\n[verifier]\nenvironment_mode = "separate"\n[environment]\nnetwork_mode = "no-network"';
    const { options, editTasks } = await storedRun([work], { "task.toml": toml }, { sandbox: "docker" });
    editTasks(graderOf("grep -qx 42 /out/a && [ -d /out/empty ]"));
    expect(await regrade(options)).toMatchObject({ checked: 1, changes: [{ before: 0, after: 1 }] });
  });
});
