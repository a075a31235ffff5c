import { randomUUID } from "node:crypto";
import { describe, expect, it } from "vitest";
import type { Files } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";
import { graderOf, offline, problemOf, removingImages, taskWith, trial } from "./trials.js";

function builtFrom(steps: string, files: Files) {
  const dockerfile = `FROM ${TEST_IMAGE}\n# ${randomUUID()}\nWORKDIR /app\n${steps}\n`;
  return removingImages(taskWith({ "environment/Dockerfile": dockerfile, ...files }));
}

const BASHRC = `case $- in *i*) ;; *) return;; esac
echo Welcome; cd /; set -u
export PATH=/opt/env/bin:$PATH ACTIVE=$'two\\nlines = 1' PAGER=less VERIFIER_DIR=/elsewhere
`;

describe("an image's environment", () => {
  needs("docker");

  it("gives ~/.bashrc's variables to the agent, and to neither the grader nor the solution", async () => {
    const task = builtFrom("COPY bashrc /root/.bashrc\nCOPY tool /opt/env/bin/\nRUN chmod +x /opt/env/bin/tool", {
      "environment/bashrc": BASHRC,
      "environment/tool": "#!/bin/sh\necho 42",
      "solution/solve.sh": "type tool || echo 42 >answer.txt",
      ...graderOf("grep 42 answer.txt && ! type tool"),
    });
    const outcome = await trial("docker", task, ['tool >answer.txt; echo "$ACTIVE" $PAGER $VERIFIER_DIR $PWD']);
    expect(outcome).toMatchObject({ reward: 1, shown: ["two\nlines = 1 cat /logs/verifier /app\n[exit code 0]"] });
    expect(await problemOf("docker", task)).toBeNull();
  });

  it("lets an agent that is not root use a setuid program, and resolve its host name as sudo does", async () => {
    const task = builtFrom("RUN cp /usr/bin/id /usr/bin/root-id && chmod u+s /usr/bin/root-id", {
      "task.toml": offline('[agent]\nuser = "nobody"'),
    });
    const { shown } = await trial("docker", task, ["id -un; root-id -un; getent hosts $HOSTNAME >/dev/null"]);
    expect(shown).toEqual(["nobody\nroot\n[exit code 0]"]);
  });

  const WITH_TESTS = `RUN mkdir -p /tests/data && cd /tests && echo 42 >data/expected && echo exit >test.sh \\
&& ln -s data/expected link && chown 1234 data/expected && chmod 640 data/expected`;

  it.each([
    ["alone", ""],
    ["beside a process of the agent's", "; sleep 600 &>/dev/null &"],
  ])("has the image's /tests for a grader %s, without the agent's changes", async (_name, rest) => {
    const grader =
      '[ "$(ls /tests | xargs) $(</tests/link) $(stat -Lc %u:%a /tests/link)" = "data link test.sh 42 1234:640" ]';
    const task = builtFrom(WITH_TESTS, graderOf(grader));
    const outcome = await trial("docker", task, [
      `cd /tests; echo 0 >data/expected; rm link; touch conftest.py${rest}`,
    ]);
    expect(outcome).toMatchObject({ reward: 1, error: null });
  });

  it("fails an agent whose process rewrites one of the image's test files during grading", async () => {
    const task = builtFrom(WITH_TESTS, graderOf("touch started; sleep 0.5; cmp answer.txt /tests/data/expected"));
    const rewrite = "(until [ -e started ]; do sleep 0.05; done; cp answer.txt /tests/data/expected) &>/dev/null &";
    const outcome = await trial("docker", task, [`echo 7 >answer.txt; ${rewrite}`]);
    expect(outcome).toMatchObject({ reward: 0, error: expect.stringContaining("/tests/data/expected") });
  });
});
