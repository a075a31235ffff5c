import { describe, expect, it } from "vitest";
import { ownSandbox, sharedSandbox } from "./sandboxes/sandboxes.js";
import { calls, say, shell, work } from "./work.js";

const sandbox = sharedSandbox("host");

describe("the agent loop", () => {
  it("answers every call in order, malformed ones too, and ends at a reply with none", async () => {
    const reply = calls(
      ["termnal", {}],
      ["terminal", "{oops"],
      ["terminal", { cmd: "ls" }],
      ["terminal", { command: "echo ran", timeout_seconds: null }],
    );
    const { history, results, stopReason, used, events } = await work(await sandbox(), [reply]);
    const expected = ['Did you mean "terminal"', "not valid JSON", "wrong arguments", "ran\n"];
    expect(results).toEqual(expected.map((text) => expect.stringContaining(text)));
    expect(history.flatMap((message) => (message.role === "tool" ? [message.callId] : []))).toEqual(
      reply.message.toolCalls.map(({ id }) => id),
    );
    expect([stopReason, used]).toMatchObject(["done", { steps: 2, toolCalls: 4, protocolErrors: 3 }]);
    expect(events.map(({ kind }) => kind)).toEqual(["model_call", ...Array(4).fill("tool_call"), "model_call"]);
  });

  it.each([
    [{ steps: 3 }, "step_limit"],
    [{ tokens: 250 }, "token_limit"],
    [{ costUsd: 0.75 }, "cost_limit"],
    [{ seconds: 2500 }, "time_limit"],
  ])("stops at %j", async (limits, reason) => {
    const slow = () => ({ ...shell("true"), durationMs: 1_000_000 });
    const { stopReason, used, results } = await work(await sandbox(), slow, { harness: { limits } });
    expect([stopReason, used.steps, results.length]).toEqual([reason, 3, 3]);
  });

  it("cuts a command short when the trial's time is up, and runs no later call", async () => {
    const reply = calls(["terminal", { command: "sleep 60" }], ["terminal", { command: "echo late" }]);
    const { stopReason, results } = await work(await sandbox(), [reply], { harness: { limits: { seconds: 0.05 } } });
    expect([stopReason, ...results]).toEqual(["time_limit", ...Array(2).fill("Error: the trial's time is up.")]);
  });

  it("runs no call of a truncated reply, and does not take truncated text for the finish", async () => {
    const replies = [
      { ...shell("touch cut"), truncated: true },
      say("I was", { truncated: true }),
      shell("[ -e cut ]"),
    ];
    const { results, notes } = await work(await sandbox(), replies);
    expect(results).toEqual([expect.stringContaining("cut off"), "[exit code 1]"]);
    expect(notes).toEqual([expect.stringContaining("cut off")]);
  });

  it("caps unusable replies in a row, and a refused call is not one", async () => {
    const [bad, refused] = [calls(["nothing", {}]), calls(["read_file", { path: "absent" }])];
    const harness = { limits: { protocolErrors: 2 } };
    const { stopReason, used } = await work(await sandbox(), [bad, refused, bad, bad], { harness });
    expect([stopReason, used.steps]).toEqual(["protocol_errors", 4]);
  });

  it("takes an overflow for the agent's outcome", async () => {
    const { stopReason } = await work(await sandbox(), [{ kind: "overflow", detail: "", durationMs: 0 }]);
    expect(stopReason).toBe("context_overflow");
  });

  it("reports totals as unknown when one step's share is", async () => {
    const { used } = await work(await sandbox(), [{ ...shell("true"), usage: null, costUsd: null }]);
    expect(used).toMatchObject({ usage: null, costUsd: null });
  });

  it("stops paying the model when the sandbox is dead", async () => {
    const dead = await ownSandbox("host");
    await dead.close();
    await expect(work(dead, [shell("true")])).rejects.toMatchObject({ fault: "sandbox" });
  });

  it("throws the reason of an abort", async () => {
    const controller = new AbortController();
    const interrupt = () => {
      controller.abort(new Error("interrupted"));
      return shell("sleep 60");
    };
    await expect(work(await sandbox(), interrupt, { signal: controller.signal })).rejects.toThrow("interrupted");
  });
});

describe("middleware", () => {
  const using = (middleware: object, testCommand?: string) => ({ harness: { middleware }, testCommand });

  it("output-cap keeps the head and the tail, and says what it cut", async () => {
    const { results } = await work(await sandbox(), [shell("seq 1000")], using({ "output-cap": { chars: 40 } }));
    expect(results[0]).toMatch(/^1\n2\n.*\[... 3866 characters cut; filter.*1000\n\[exit code 0]$/s);
  });

  it("test-after-edit shows the tests after an edit that was made, and after nothing else", async () => {
    const edit = (old_text: string) => calls(["edit_file", { path: "f", old_text, new_text: "new" }]);
    const replies = [shell("echo old >f"), edit("absent"), edit("old")];
    const { results } = await work(await sandbox(), replies, using({ "test-after-edit": true }, "cat f"));
    expect(results.map((text) => text.includes("The tests after this edit:\nnew\n"))).toEqual([false, false, true]);
  });

  it("check-before-finish shows a failure twice at most", async () => {
    const setup = using({ "check-before-finish": true }, "echo broken; exit 1");
    const { notes, stopReason, used } = await work(await sandbox(), [], setup);
    expect(notes).toEqual(Array(2).fill(expect.stringContaining("broken")));
    expect([stopReason, used.steps]).toEqual(["done", 3]);
  });

  it("check-before-finish adds nothing when the tests pass or there are none", async () => {
    const passing = await work(await sandbox(), [], using({ "check-before-finish": true }, "true"));
    const none = await work(await sandbox(), [], using({ "check-before-finish": true }));
    expect([passing.history.length, none.history.length]).toEqual([3, 3]);
    expect(passing.events.at(-1)).toMatchObject({ kind: "check", passed: true });
    expect([...none.agent.tools.keys()]).not.toContain("run_tests");
  });

  it.each([
    ["one call repeated", ["echo a", "echo a", "echo a"], 2],
    ["a round of two", ["echo a", "echo b", "echo a", "echo b", "echo a", "echo b"], 5],
    ["results that differ only in timings", Array(3).fill("echo took $RANDOM ms"), 2],
    ["results that change", Array(4).fill("echo x >>grows; cat grows"), -1],
  ])("loop-breaker speaks at the third equal round and no sooner: %s", async (_, commands, at) => {
    const setup = using({ "loop-breaker": true, "output-cap": { chars: 100 } });
    const { results } = await work(await sandbox(), commands.map(shell), setup);
    expect(results.findIndex((text) => text.includes("same thing 3 times"))).toBe(at);
  });
});
