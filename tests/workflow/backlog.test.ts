import { describe, expect, it } from "vitest";
import { BACKLOG, HANDOVER, PLANNING, PROGRESS, QUESTION, RESPONSE } from "../../harness/workflow/backlog/layout.js";
import { stateFilesOf } from "../../harness/workflow/backlog/state-files.js";
import type { Desk, Host } from "../../harness/workflow/parts.js";
import type { Script, Scripted } from "../support/endpoint.js";
import { byRole, lastText, openStudio, shell } from "./studio.js";

const LIST = "# Backlog\r\n## Medium\r\n* [] Write b\r\n## High\r\n- [ ] Write a\r\n## Icebox\r\n- [ ] Someday\r\n";
const PLAN = "## Goal\nLetters.\n## Verify\n`test -s a`\n## Skills\n- debugging\n";
const done: Scripted = { text: "Wrote it." };

async function project(worker: Scripted[] | Script, { prompt = "", host = {} as Partial<Host>, files = {} } = {}) {
  const studio = await openStudio(Array.isArray(worker) ? byRole({ worker }) : worker, {
    ...{ harness: { extends: "backlog" }, prompt },
    files: { [BACKLOG]: LIST, [PLANNING]: PLAN, ...files },
    host: { mostItems: 1, unattended: false, ...host },
  });
  return {
    ...studio,
    write: (path: string, text: string) => studio.sandbox.writeFile(path, Buffer.from(text)),
    output: async (command: string) => (await studio.sandbox.exec(command)).stdout,
  };
}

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

  it("keeps an item that was added during the turn", async () => {
    const { run, read } = await project([shell(`echo a > a; sed -i '/## Icebox/i - [ ] New' ${BACKLOG}`)]);
    await run();
    expect(await read(BACKLOG)).toContain("- [x] Write a\r\n- [ ] New");
  });

  it("follows a person's edits to the item in hand, and keeps their note", async () => {
    const { run, resume, write, commits, endpoint } = await project([shell("echo c > c")]);
    expect((await run()).ending).toBe("hold");
    await write(PLANNING, PLAN.replace("-s a", "-s c"));
    await resume("c will do");
    expect(lastText(endpoint.requests.at(-1))).toContain("c will do");
    expect(commits.map(({ item }) => item.validation[0].command)).toEqual(["test -s c"]);
    expect((await run()).ending).toBe("hold");
    await write(BACKLOG, "## High\n## Icebox\n- [ ] Write b\n## Low\n- [ ] Stray");
    expect(await resume()).toMatchObject({ ending: "done", why: expect.stringContaining('"Stray"') });
  });

  it("closes an item once, though it is killed before the commit", async () => {
    let commits = 0;
    const commit = async () => void (commits++ === 0 && (await Promise.reject(new Error("killed"))));
    const files = { [BACKLOG]: "## High\n- [ ] Write a\n- [ ] Write a\n" };
    const { run, read, endpoint } = await project([shell("echo a > a")], { host: { commit }, files });
    await expect(run()).rejects.toThrow("killed");
    const state = () => Promise.all([BACKLOG, HANDOVER, PROGRESS].map(read));
    const before = await state();
    await run();
    expect([await state(), commits, endpoint.requests.length]).toEqual([before, 2, 2]);
    expect(before[0]).toBe("## High\n- [x] Write a\n- [ ] Write a\n");
  });

  it("holds once if the Icebox changed in a turn that was killed", async () => {
    const leave = shell(`cp docs/state/.before-turn.json left; echo 'Why?' > ${QUESTION}`);
    const { run, write, output } = await project([leave]);
    await run();
    await output("mv left docs/state/.before-turn.json");
    await write(BACKLOG, LIST.replace("Someday", "Never"));
    expect(await run()).toMatchObject({ ending: "hold", why: expect.stringContaining("the Icebox changed") });
    expect((await run()).ending).toBe("question");
  });

  it("adds a prompt to the backlog once, and bounds what the worker is shown", async () => {
    const files = { [PLANNING]: PLAN + "Long.\n".repeat(5000), [HANDOVER]: "Old. ".repeat(5000) };
    const { run, read, endpoint } = await project([shell("echo a > a")], { prompt: "Do this first", files });
    await run();
    await run();
    expect((await read(BACKLOG)).match(/.*Do this first/g)).toEqual(["- [x] Do this first"]);
    expect(lastText(endpoint.requests[0]).length).toBeLessThan(17_000);
  });

  it("holds on a state file that is no file, and refuses a folder with no backlog and no prompt", async () => {
    const { run, output } = await project([shell(`mkdir ${HANDOVER}`)]);
    expect(await run()).toMatchObject({ ending: "hold", why: expect.stringContaining(HANDOVER) });
    await output("rm -r docs");
    await expect(run()).rejects.toThrow(/work init/);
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

  it("leaves the task's own backlog items and its protected paths alone", async () => {
    const setup = { ...trial, files: { [BACKLOG]: LIST } };
    const { run, commits, sandbox } = await openStudio(byRole({ worker: [shell("echo a > a")] }), setup);
    expect([(await run()).ending, commits.length]).toEqual(["done", 1]);
    const files = stateFilesOf({ workspace: { sandbox, isProtected: () => true } } as unknown as Desk);
    await files.write("docs/new.md", "held");
    await files.remove(BACKLOG);
    expect([await files.read("docs/new.md"), await files.read(BACKLOG)]).toEqual(["held", null]);
    expect((await sandbox.exec(`ls docs/new.md ${BACKLOG}`)).stdout).toBe(`${BACKLOG}\n`);
  });
});
