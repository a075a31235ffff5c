import { describe, expect, test } from "vitest";
import { textOf } from "../../../../harness/loop/messages.js";
import { compaction, compactionSettings } from "../../../../harness/middleware/compaction.js";
import { type Middleware, withNote } from "../../../../harness/middleware/middleware.js";
import { outputCap } from "../../../../harness/middleware/output-cap.js";
import { toolError } from "../../../../harness/tools/tool.js";
import { CHILD_BUG, HOPELESS, TICKETS, withBug, work } from "./work.js";

const chatter: Middleware = { tool: async (call, next) => withNote(await next(call), "0 failed\n[exit code 0]") };

/** Answers the calls to run_tests that `picks` chooses, by their number from 1 and their time-out. */
function fakeRuns(picks: (run: number, seconds: number) => boolean, text: string): Middleware {
  let runs = 0;
  return {
    async tool(call, next) {
      const isPicked = call.name === "run_tests" && picks(++runs, JSON.parse(call.arguments).timeout_seconds);
      return isPicked ? { text } : next(call);
    },
  };
}

describe.concurrent("builtin under other harnesses", () => {
  test.for([
    ["run_tests", "read_file"],
    ["edit_file", "write_file"],
    ["edit_file", "terminal"],
    ["terminal", "search_code"],
  ])("repairs without %s and %s", async (without) => {
    expect((await work(CHILD_BUG, { without })).files).toEqual(TICKETS.files);
  });

  test.for([
    { without: ["run_tests", "terminal"], reason: "no way to run them" },
    { without: ["read_file", "terminal"], reason: "no JavaScript or Python file that my tools can read" },
    { without: ["edit_file", "write_file", "terminal"], reason: "no tool that can safely change tickets.js" },
  ])("says why it stops without $without", async ({ without, reason }) => {
    expect((await work(CHILD_BUG, { without })).last).toContain(reason);
  });

  test("says that it needs native tool calls under the text protocol", async () => {
    const { replies } = await work(CHILD_BUG, { harness: "text-protocol" });
    expect(replies).toEqual([expect.stringContaining("native tool calls")]);
  });

  test("neither believes nor writes back what middleware appends", async () => {
    expect((await work(CHILD_BUG, { without: ["edit_file"], middleware: [chatter] })).files).toEqual(TICKETS.files);
  });

  test("does not overwrite a file that a cap has cut", async () => {
    const pad = (project: typeof TICKETS) =>
      withBug(project, "tickets.js", "\nfunction ch", `${"// -\n".repeat(300)}function ch`);
    const { files } = await work(pad(CHILD_BUG), { without: ["edit_file"], middleware: [outputCap({ chars: 600 })] });
    expect(files).toEqual(pad(TICKETS).files);
  });

  test("keeps its patience, and what it rejected, through compaction", async () => {
    const middleware = [compaction(compactionSettings.parse({ contextWindow: 2600 }))];
    // A program of this length gets a patience of 17.
    const long = withBug(HOPELESS, "greet.js", "  const spare", `${"  log();\n".repeat(45)}  const spare`);
    const { replies, last, files } = await work(long, { middleware });
    const tried = replies.filter((reply) => reply.startsWith("Trying")).map((reply) => reply.split("\n")[0]);
    expect(replies.filter((reply) => reply.startsWith("Reading")).length).toBeGreaterThan(1);
    // Had it forgotten, the first mutant would come first again after each summary.
    expect(tried.lastIndexOf(tried[0])).toBe(0);
    expect([replies.length, last.startsWith("I could not")]).toEqual([17, true]);
    expect(files).toEqual(long.files);
  });

  test("repeats an undo that was refused", async () => {
    let edits = 0;
    const busy: Middleware = {
      tool: async (call, next) => (call.name === "edit_file" && ++edits === 2 ? toolError("busy.") : next(call)),
    };
    const { files, replies } = await work(HOPELESS, { middleware: [busy], steps: 5 });
    expect(replies[3]).toMatch(/^Undoing/);
    expect(files).toEqual(HOPELESS.files);
  });

  test("takes back a mutant whose pass does not recur", async () => {
    const middleware = [fakeRuns((run) => run === 2, "[exit code 0]")];
    const { files, replies } = await work(HOPELESS, { middleware, steps: 6 });
    expect(replies.slice(2).map((reply) => reply.split(" ")[0])).toEqual(["Trying", "Keeping", "Undoing", "Trying"]);
    expect(files).toEqual(HOPELESS.files);
  });

  test("allows slow tests more time", async () => {
    const middleware = [fakeRuns((_run, seconds) => seconds < 3, "[timed out after 1 s; killed]")];
    const { files, history } = await work(CHILD_BUG, { middleware });
    expect(history.map(textOf).filter((text) => text.startsWith("[timed out"))).toHaveLength(1);
    expect(files).toEqual(TICKETS.files);
  });

  test("searches on when the unmutated tests never end", async () => {
    const middleware = [fakeRuns((run) => run <= 3, "[timed out after 1 s; killed]")];
    expect((await work(CHILD_BUG, { middleware })).files).toEqual(TICKETS.files);
  });
});
