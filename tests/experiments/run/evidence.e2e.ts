import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { exportResults } from "../../../index.js";
import { quote } from "../../../lib/text/shell-quote.js";
import { readContent, readEvidence } from "../../../store/evidence.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { needs } from "../../support/services.js";
import { openLab, shell, stepOf } from "./lab.js";

const START = { "answer.txt": "0\n", "old.txt": "gone\n", "run.sh": "true\n", "same.txt": "same\n" };
const inEnvironment = Object.fromEntries(Object.entries(START).map(([path, text]) => [`environment/${path}`, text]));
const EDITS = `echo 42 > answer.txt; rm old.txt; chmod +x run.sh; touch same.txt; ln -s answer.txt link
mkdir new; printf 'no newline' > 'new/a "b".txt'`;
const LONG_GRADER = `#!/bin/bash
seq 5000; echo "FAILED test_a.py::test_middle - assert 1 == 2"; seq 5000; echo graded > by-grader.txt
echo 0 > "$VERIFIER_DIR/reward.txt"`;

/** Runs one task, in which the agent runs one command. */
async function runOnce(command: string, files = {}, more = {}) {
  const lab = await openLab((request) => (stepOf(request) === 1 ? shell(command) : { text: "Done." }), 1);
  writeFiles(join(lab.options.tasks, "task-1"), files);
  await lab.run({ harness: "baseline", ...more });
  const rows = await lab.query("SELECT trial, passed, diff FROM trials");
  const { store, name } = lab.options;
  return { lab, rows, evidence: readEvidence(store, name, String(rows[0].trial)) };
}

describe.each(["docker", "bubblewrap", "host"] as const)("in %s, a trial's evidence", (sandbox) => {
  needs(sandbox);
  needs("git");

  it("has a diff that git applies, binary files and the grader's whole output, each stored once", async () => {
    const files = { ...inEnvironment, "tests/test.sh": LONG_GRADER };
    const { lab, rows, evidence } = await runOnce(`${EDITS}; printf '\\0\\377' > z.bin`, files, {
      sandbox,
      repeats: 2,
    });
    const { store, name } = lab.options;
    expect(rows.map(({ diff }) => diff)).toEqual([evidence.diff, evidence.diff]);
    expect(evidence.files.map(({ status, path }) => `${status} ${path}`)).toEqual([
      "modified answer.txt",
      "deleted old.txt",
      "modified run.sh",
      "added link",
      'added new/a "b".txt',
      "added z.bin",
    ]);
    expect([...readContent(store, name, evidence.files.at(-1).content)]).toEqual([0, 255]);
    expect(evidence.graderOutput.split("\n").length).toBeGreaterThan(10_000);
    expect(evidence.tests).toMatchObject([{ name: "test_a.py::test_middle", status: "failed" }]);
    // Five files and links, the diff, the grader and its output.
    expect(readdirSync(join(store, "runs", name, "content"))).toHaveLength(8);

    const copy = writeFiles(tempFolder(), START);
    execFileSync("git", ["apply", "--exclude=z.bin"], { cwd: copy, input: evidence.diff });
    expect(readdirSync(copy).sort()).toEqual(["answer.txt", "link", "new", "run.sh", "same.txt"]);
    expect(readFileSync(join(copy, 'new/a "b".txt'), "utf8")).toBe("no newline");
    expect([readlinkSync(join(copy, "link")), statSync(join(copy, "run.sh")).mode & 0o100]).toEqual(["answer.txt", 64]);
  });
});

describe("a trial's evidence", () => {
  needs("git");

  it("holds what an agent CLI committed, without its instruction file, and runs nothing of its repository", async () => {
    const folder = tempFolder();
    const marker = join(folder, "ran");
    const command = `git init -q && echo 42 > answer.txt && git add answer.txt &&
git -c user.name=a -c user.email=a@b commit -qm done && git config core.fsmonitor ${quote(`touch ${quote(marker)}`)}`;
    const harness = writeFiles(join(folder, "mine"), {
      "harness.json": { agent: { command }, instructions: "rules.md" },
      "rules.md": "Be brief.",
    });
    const { evidence } = await runOnce("", {}, { harness });
    expect(evidence.diff).toBe(
      "diff --git a/answer.txt b/answer.txt\n--- a/answer.txt\n+++ b/answer.txt\n@@ -1,1 +1,1 @@\n-0\n+42\n",
    );
    expect(existsSync(marker)).toBe(false);
  });

  it("is cut at its limits and says so, and the grade stands", async () => {
    const command = "echo 42 > answer.txt; truncate -s 1G big; mkdir many; cd many; seq 10001 | xargs touch";
    const { rows, evidence } = await runOnce(command);
    expect(rows[0].passed).toBe(true);
    expect(evidence.diff).toContain("+42");
    expect(evidence.diff).toMatch(
      /cut at the limit of 10,?000[^\n]*\n.*cut at the limit of 32 MiB, which leaves out "big"/,
    );
  });

  it("is redacted in an export", async () => {
    const body = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC", "q7Lm3Zx9Rt2Vb8Nc4Kd6Hs1Jf5Gw0PyA"].map((half) => half + half);
    const pem = ["-----BEGIN PRIVATE KEY-----", ...body, "-----END PRIVATE KEY-----"].join("\n");
    const files = {
      "environment/key.pem": `${pem}\n`,
      "environment/.env": "DB_PASSWORD=x8Kq2mVz91LpTr\n",
      "tests/test.sh": '#!/bin/bash\ncat moved/.env; echo 1 > "$VERIFIER_DIR/reward.txt"',
    };
    const { lab, evidence } = await runOnce("mkdir moved; mv .env key.pem moved", files);
    const out = join(lab.folder, "atif");
    await exportResults({ from: lab.options.name, store: lab.options.store, format: "atif", out });
    const text = readFileSync(join(out, readdirSync(out)[0]), "utf8");
    expect(JSON.parse(text).extra.evidence.diff).toContain("+DB_PASSWORD=[secret-");
    for (const secret of ["x8Kq2mVz91LpTr", ...body]) {
      expect(evidence.diff).toContain(secret);
      expect(text).not.toContain(secret);
    }
  });
});
