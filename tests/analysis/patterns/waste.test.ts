import { describe, expect, test } from "vitest";
import { matchesIn } from "../../../analysis/patterns/diagnose.js";
import { textParts } from "../../../harness/loop/messages.js";
import { toolError } from "../../../harness/tools/tool.js";
import { messageEvent } from "../../../store/formats/trajectory.js";
import { call, change, read, runTests, STEP_TOKENS, type Step, seen, shell, trajectory } from "./scripted.js";

const lines = (from: number, to: number): string =>
  Array.from({ length: to - from }, (_, at) => `line ${from + at}\n`).join("");

describe("loop", () => {
  const attempt = (text: string): Step[] => [change("a.js", "x", text), runTests(1), change("a.js", text, "x")];

  test("is the third equal result, whatever the clock says, and costs the steps from then on", () => {
    const steps = [1, 2, 3, 4].map((time) => shell("pytest", `1 failed in 0.${time}s`, 1));
    const loops = matchesIn(trajectory(steps)).filter(({ name }) => name === "loop");
    expect(loops).toMatchObject([
      { step: 3, tokens: STEP_TOKENS },
      { step: 4, tokens: STEP_TOKENS },
    ]);
  });

  test("is one edit tried and undone again and again, but not different edits", () => {
    expect(seen("loop", ["y", "y", "y", "y"].flatMap(attempt))).not.toEqual([]);
    expect(seen("loop", ["p", "q", "r", "s"].flatMap(attempt))).toEqual([]);
  });

  test("is not waiting, or a result that changes", () => {
    expect(
      seen(
        "loop",
        [1, 2, 3].map(() => shell("sleep 5; cat log", "busy")),
      ),
    ).toEqual([]);
    expect(seen("loop", [3, 2, 1].map(runTests))).toEqual([]);
  });
});

describe("reread", () => {
  test("is an unchanged file shown again, whole or in large part", () => {
    expect(seen("reread", [read("a.js", "x"), runTests(1), read("a.js", "x")])).toEqual([3]);
    expect(seen("reread", [shell("cat /app/a.py", lines(1, 99)), shell("sed -n 10,60p a.py", lines(10, 61))])).toEqual([
      2,
    ]);
  });

  test("is not a read after an edit or a refused edit", () => {
    expect(seen("reread", [shell("head a.py", "x"), shell("sed -i '90s/a/b/' a.py"), shell("head a.py", "x")])).toEqual(
      [],
    );
    const refused = call("edit_file", { path: "a.js", old_text: "q", new_text: "r" }, toolError("no match"));
    expect(seen("reread", [read("a.js", "x"), refused, read("a.js", "x")])).toEqual([]);
  });

  test("is not a close look at a few lines", () => {
    expect(seen("reread", [shell("cat a.py", lines(1, 99)), shell("sed -n 10,15p a.py", lines(10, 16))])).toEqual([]);
  });
});

describe("errors", () => {
  test("a refusal, a missing program, a bad path or a time-out is a tool error", () => {
    const steps = [
      call("read_file", { path: "b.js" }, toolError("b.js does not exist.")),
      shell("rg x", "bash: line 1: rg: command not found", 127),
      shell("nl b.py | head", "nl: b.py: No such file or directory"),
      shell("./serve", "", null),
    ];
    expect(seen("tool-error", steps)).toEqual([1, 2, 3, 4]);
  });

  test("a failing test, an empty search, a probe or a log of errors is none", () => {
    const steps = [
      runTests(2),
      shell("grep x a.py", "", 1),
      shell("psql --version", "bash: psql: command not found", 127),
      shell("cat log", "bash: rg: command not found"),
    ];
    expect(seen("tool-error", steps)).toEqual([]);
  });

  test("a call that was not understood is a protocol error, and no tool error", () => {
    const steps = [
      call("reed", {}, toolError("there is no tool", "protocol")),
      call("read_file", { path: "b" }, toolError("missing")),
    ];
    expect(seen("protocol-error", steps)).toEqual([1]);
    expect(seen("tool-error", steps)).toEqual([2]);
  });
});

describe("output flood", () => {
  test("is paid for by every later step", () => {
    const found = matchesIn(
      trajectory([shell("find /", "x".repeat(40_000)), shell("ls"), shell("pwd")], { tokens: 1e6 }),
    );
    expect(found).toMatchObject([{ name: "output-flood", step: 1, tokens: 2 * 10_004 }]);
  });

  test("is a long result that had to be cut, but not a sizeable file or a tightly capped result", () => {
    const cut = (length: number): Step => shell("make", `${"x".repeat(length)}\n[... 9000 characters cut ...]`);
    expect(seen("output-flood", [cut(10_000), read("a.js", "x".repeat(12_000)), cut(2000)])).toEqual([1]);
  });

  test("is not the output of the command that submits the work", () => {
    expect(seen("output-flood", [shell("git diff", "x".repeat(40_000))])).toEqual([]);
  });
});

describe("history mining", () => {
  const steps = [shell("git diff"), shell("git log -S parse_range")];

  test("is a search of other commits, and not a look at the work tree", () => {
    expect(seen("history-mining", steps)).toEqual([2]);
  });

  test("is not doing what the task asks", () => {
    const task = [messageEvent("user", textParts("Recover my lost commits."))];
    expect(seen("history-mining", [task, ...steps])).toEqual([]);
  });
});
