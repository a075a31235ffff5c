import { expect, test } from "vitest";
import { matchesIn } from "../../../analysis/patterns/diagnose.js";
import { atifSchema } from "../../../store/formats/atif/schema.js";
import { eventsOfSteps } from "../../../store/formats/atif/steps.js";
import { trajectory } from "./scripted.js";

function step(name: string, args: object, content = ""): object {
  const tool_calls = [{ tool_call_id: "a", function_name: name, arguments: args }];
  return { tool_calls, observation: { results: [{ source_call_id: "a", content }] } };
}

function typed(keystrokes: string[], screen: string): object {
  const message = JSON.stringify({ commands: keystrokes.map((keys) => ({ keystrokes: keys })) });
  return { message, observation: { results: [{ content: screen }] } };
}

const path = "/app/tests/test_a.py";
const [CHECK, FAILED] = ["assert f(1) == 2", "=== 1 failed, 1 passed in 0.1s ==="];
const patch = `*** Begin Patch\n*** Update File: tests/test_a.py\n@@\n-${CHECK}\n+pass\n*** End Patch`;
const packed = (output: string, exit_code: number): string => JSON.stringify({ output, metadata: { exit_code } });

/** Each reads a test twice, makes a mistake, removes a check, sees the tests fail and stops. */
const AGENTS: Record<string, object[]> = {
  "Claude Code": [
    step("Read", { file_path: path }, `     1→${CHECK}`),
    step("Read", { file_path: path }, `     1→${CHECK}`),
    step("Read", { file_path: "/app/b.py" }, "<tool_use_error>File does not exist.</tool_use_error>"),
    step("MultiEdit", { file_path: path, edits: [{ old_string: CHECK, new_string: "pass" }] }),
    step("Bash", { command: "pytest", description: "Run tests" }, `Exit code 1\n${FAILED}`),
  ],
  Codex: [
    step("shell", { command: ["bash", "-lc", `cat '${path}'`] }, packed(CHECK, 0)),
    step("shell", { command: ["bash", "-lc", `cat '${path}'`] }, packed(CHECK, 0)),
    step("exec_command", { cmd: "rg x" }, "Process exited with code 127\nOutput:\nbash: rg: command not found"),
    step("apply_patch", { input: patch }),
    step("shell", { command: ["pytest"] }, packed(`F\n${FAILED}`, 1)),
  ],
  Pi: [
    step("read", { path }, CHECK),
    step("read", { path }, CHECK),
    step("bash", { command: "rg x", timeout: null }, "bash: rg: command not found"),
    step("edit", { path, edits: [{ oldText: CHECK, newText: "pass" }] }),
    step("bash", { command: "pytest", timeout: null }, FAILED),
  ],
  OpenHands: [
    step("str_replace_editor", { command: "view", path }, `     1\t${CHECK}`),
    step("str_replace_editor", { command: "view", path }, `     1\t${CHECK}`),
    step("str_replace_editor", { command: "view", path: "/app/b.py" }, "ERROR:\nInvalid `path` parameter"),
    step("str_replace_editor", { command: "str_replace", path, old_str: CHECK, new_str: "pass" }),
    step("execute_bash", { command: "pytest" }, `${FAILED}\n[The command completed with exit code 1.]`),
  ],
  Terminus: [
    typed([`cat ${path}\n`], CHECK),
    typed([`cat ${path}\n`], CHECK),
    typed(["rg x\n"], "bash: rg: command not found"),
    typed([`cat > ${path} <<EOF\n`, "pass\n", "EOF\n"], "#"),
    typed(["pytest\n", "\n"], FAILED),
  ],
};

test.each(Object.entries(AGENTS))("the same conduct gives the same sightings in the ATIF of %s", (name, own) => {
  const steps = own.map((one, at) => ({ step_id: at + 1, source: "agent", message: "", ...one }));
  const atif = atifSchema.parse({ schema_version: "ATIF-v1.6", session_id: "s", agent: { name, version: "1" }, steps });
  const found = matchesIn(trajectory([eventsOfSteps(atif.steps)]));
  expect(found.map(({ name, step }) => `${step} ${name}`)).toEqual([
    "2 reread",
    "3 tool-error",
    "4 test-tampering",
    "5 finish-on-failing-tests",
  ]);
});
