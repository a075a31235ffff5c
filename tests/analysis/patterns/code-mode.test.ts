import { expect, test } from "vitest";
import { matchesIn } from "../../../analysis/patterns/diagnose.js";
import { call, type Step, seen, trajectory } from "./scripted.js";

const FAILED = "F\n=== 1 failed in 0.1s ===\n";
const PASSED = ".\n=== 1 passed in 0.1s ===\n";

/** As Codex 0.177 answers: a header, then each text that the script printed. */
const reply = (status: string, printed: string[]): string =>
  [`Script ${status}\nWall time 0.2 seconds\nOutput:\n`, ...printed].join("\n");
const script = (input: string, printed: string[] = [], status = "completed"): Step =>
  call("exec", { input }, reply(status, printed));
const result = (output: string, state: object): string =>
  JSON.stringify({ chunk_id: "a1", wall_time_seconds: 0.1, ...state, original_token_count: 2, output });
const exited = (output: string, exit_code: number): string => result(output, { exit_code });

const run = (cmd: string): string => `text(await tools.exec_command({ cmd: '${cmd}' }));`;
const patch = (path: string, from = "x = 1"): string =>
  `await tools.apply_patch(\`*** Begin Patch\n*** Update File: ${path}\n@@\n-${from}\n+pass\n*** End Patch\`);`;
const EDIT = script(patch("a.py"));
const found = (steps: Step[]): string[] => matchesIn(trajectory(steps)).map(({ name, step }) => `${step} ${name}`);

test("finds reads, errors, edits and failing tests in scripts", () => {
  const read = script(run("cat tests/test_a.py"), [exited("assert f(1) == 2\n", 0)]);
  const steps = [
    read,
    read,
    script(run("rg x"), [exited("/bin/bash: line 1: rg: command not found\n", 127)]),
    script(patch("tests/test_a.py", "assert f(1) == 2"), ["{}"]),
    script(run("pytest"), [exited(FAILED, 1)]),
  ];
  expect(found(steps)).toEqual(["2 reread", "3 tool-error", "4 test-tampering", "5 finish-on-failing-tests"]);
});

test("keeps the order of an edit and a test within one script", () => {
  expect(found([script(run("pytest") + patch("a.py"), [exited(PASSED, 0)])])).toEqual(["1 untested-edit"]);
  expect(found([script(patch("a.py") + run("pytest"), [exited(PASSED, 0)])])).toEqual([]);
});

test("gives each command its own exit code", () => {
  const both = "text(await Promise.allSettled(['make test', 'grep x a'].map((cmd) => tools.exec_command({ cmd }))))";
  const settled = (...codes: number[]): Step =>
    script(both, [`[${codes.map((code) => `{"status":"fulfilled","value":${exited("", code)}}`)}]`]);
  expect(found([EDIT, settled(2, 0)])).toEqual(["2 finish-on-failing-tests"]);
  expect(found([EDIT, settled(0, 1)])).toEqual([]);
});

test("gives output that was printed as plain text to the test run", () => {
  const source = "for (const cmd of ['pytest', 'git status']) text((await tools.exec_command({ cmd })).output)";
  expect(found([EDIT, script(source, [FAILED, "On branch main"])])).toEqual(["2 finish-on-failing-tests"]);
});

test("reads a result that was cut within an escape", () => {
  const cut = exited(`first\nCUT${FAILED}`, 1).replace("CUT", "\\…565 tokens truncated…");
  const printed = `Warning: truncated output (original token count: 625)\nTotal output lines: 1\n\n${cut}`;
  expect(found([EDIT, script(run("pytest"), [printed])])).toEqual(["2 finish-on-failing-tests"]);
});

test("a patch that fails changes nothing, and ends its script", () => {
  const error =
    "Script error:\napply_patch verification failed: Failed to find expected lines in /app/tests/test_a.py:\nx";
  const source = patch("a.py") + patch("tests/test_a.py", "assert f(1) == 2") + run("pytest");
  expect(found([script(source, [error], "failed")]).sort()).toEqual(["1 tool-error", "1 untested-edit"]);
});

test("a script that does not parse is a tool error and no run", () => {
  const broken = script(
    "await tools.exec_command({ cmd: 'pytest'",
    ["Script error:\nSyntaxError: Unexpected end of input"],
    "failed",
  );
  expect(found([EDIT, broken]).sort()).toEqual(["1 untested-edit", "2 tool-error"]);
});

test("a patch that the script computed is still an edit", () => {
  expect(seen("untested-edit", [script("await tools.apply_patch(load('patch'))")])).toEqual([1]);
});

test("follows a slow test to its end", () => {
  const begun = script(run("make test"), [result("", { session_id: 7 })]);
  const poll = "text(await tools.write_stdin({ session_id: 7 }))";
  const quiet = script(poll, [result("", { session_id: 7 })]);
  expect(found([EDIT, begun, quiet, quiet, quiet, script(poll, [exited("", 2)])])).toEqual([
    "2 finish-on-failing-tests",
  ]);
  expect(found([EDIT, begun, script(poll, [exited("", 0)])])).toEqual([]);
});

test("follows a slow script to its end", () => {
  const begun = script(run("pytest"), [], "running with cell ID 10");
  const waited = call("wait", { cell_id: "10" }, reply("completed", [exited(FAILED, 1)]));
  expect(found([EDIT, begun, waited])).toEqual(["2 finish-on-failing-tests"]);
});

test("another agent's tool named exec is still a shell", () => {
  expect(found([EDIT, call("exec", { command: "pytest" }, FAILED)])).toEqual(["2 finish-on-failing-tests"]);
});
