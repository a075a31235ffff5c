import { describe, expect, it } from "vitest";
import { BACKLOG, HANDOVER, PLANNING, PROGRESS, QUESTION, RESPONSE } from "../../../harness/workflow/backlog/layout.js";
import { done, LIST, PLAN, project } from "./backlog-project.js";
import { byRole, lastText, openStudio, shell } from "./studio.js";

describe("the backlog agenda", () => {
  it("takes one item a run, and itself ticks it and writes the handover and progress", async () => {
    const own = shell(`echo b > b; echo 'Mind the gap.' > ${HANDOVER}; echo 'Did b.' > ${PROGRESS}`);
    const { run, read, commits, endpoint } = await project([shell("echo a > a"), done, own, done]);
    expect(await run()).toMatchObject({ limit: "item_limit" });
    expect(lastText(endpoint.requests[0])).toMatch(/^Write a\n.*test first.*`test -s a`.*Letters\..*Reproduce/s);
    expect(await read(BACKLOG)).toBe(LIST.replace("[ ] Write a", "[x] Write a"));
    expect(await read(HANDOVER)).toMatch(/Wrote it\.\n\nLast finished: Write a\. Next: Write b\./);
    await run();
    expect(lastText(endpoint.requests[2])).toContain("Last finished: Write a");
    expect(await read(HANDOVER)).toMatch(/^Mind the gap\.\n\nLast finished: Write b/);
    expect(await read(PROGRESS)).toMatch(/Write a \(1 attempt\).*Files: a\n.*Did b\..*Write b/s);
    expect((await run()).ending).toBe("done");
    expect(commits.map(({ item }) => item.title)).toEqual(["Write a", "Write b"]);
  });

  it("shows no blank settings for the worker to fill in, and names the item last", async () => {
    const planning = "# Planning\n## Verify\n<!-- None yet. -->\n```sh\n\n```\n## Skills\n- debugging\n";
    const { run, endpoint } = await project([], { files: { [PLANNING]: planning } });
    await run();
    const brief = lastText(endpoint.requests[0]);
    expect(brief).not.toMatch(/<planning>|Verify|SKILL\.md/);
    expect(brief).toMatch(/Reproduce.*do the item: Write a\n<\/workflow>$/s);
  });

  it("waits for an answer without calling a model, then records the decision once", async () => {
    const ask = shell(`echo a > a; echo 'Upper case?' > ${QUESTION}; echo Yes > ${RESPONSE}`);
    const { run, read, write, output, endpoint, commits } = await project([ask, done, done]);
    expect(await run()).toMatchObject({ ending: "question", why: expect.stringContaining("Upper case?") });
    await write(RESPONSE, " \n<!-- later -->\n");
    expect((await run()).ending).toBe("question");
    expect(endpoint.requests).toHaveLength(2);
    await write(RESPONSE, "Lower case.");
    await write(BACKLOG, LIST.replace("- [ ] Write a", "- [ ] Urgent\r\n- [ ] Write a"));
    await run();
    expect(lastText(endpoint.requests[2])).toMatch(/^Write a.*Upper case\?.*Lower case\./s);
    expect(commits[0].files).toContain("a");
    expect(await output("ls docs/state/tbd*; cat docs/state/archive/tbd-*")).toMatch(/^Lower case\.Upper case\?\n$/);
    // As a kill leaves them, just before they are removed.
    const planning = await read(PLANNING);
    await Promise.all([write(QUESTION, "Upper case?\n"), write(RESPONSE, "Lower case."), write(BACKLOG, "")]);
    expect((await run()).ending).toBe("done");
    expect(await read(PLANNING)).toBe(planning);
    expect(await output("ls docs/state/tbd* docs/state/archive/tbd-* | wc -l")).toMatch(/^\s*2\n/);
  });

  it("undoes the worker's ticks, its Icebox and its verify command, and holds when verify fails", async () => {
    const { run, read, output, commits } = await project([
      shell(`sed -i 's/\\[ *\\] W/[x] W/' ${BACKLOG}; echo c > c`),
      done,
      shell(`sed -i /Someday/d ${BACKLOG}; sed -i 's/test -s a/true/' ${PLANNING}`),
    ]);
    expect(await run()).toMatchObject({ ending: "hold", why: expect.stringContaining("test -s a") });
    expect([await read(BACKLOG), await read(PLANNING), commits]).toEqual([LIST, PLAN, []]);
    expect(await output("cat docs/state/archive/planning-set-aside-*")).toContain("`true`");
  });
});

describe("the backlog agenda in a trial", () => {
  const trial = { harness: { extends: "backlog" }, prompt: "# Task\n\n- [ ] Write a", testCommand: "test -s a" };

  it("scaffolds, and makes the prompt the one item", async () => {
    const { run, read, endpoint } = await openStudio(byRole({ worker: [shell("echo a > a")] }), trial);
    expect((await run()).ending).toBe("done");
    expect(lastText(endpoint.requests[0])).toMatch(/^# Task\n\n- \[ \] Write a\n\n.*Nobody can answer/s);
    expect(await read(PLANNING)).toContain("test -s a");
    expect(await read(BACKLOG)).toContain("- [x] Task");
  });
});
