import { describe, expect, it } from "vitest";
import { BACKLOG, HANDOVER, PLANNING, PROGRESS, QUESTION } from "../../../harness/workflow/backlog/layout.js";
import { stateFilesOf } from "../../../harness/workflow/backlog/state-files.js";
import type { WorkflowContext } from "../../../harness/workflow/parts.js";
import { done, LIST, PLAN, project } from "./backlog-project.js";
import { byRole, lastText, openStudio, shell } from "./studio.js";
import { review } from "./team.js";

describe("the backlog agenda, among edits and kills", () => {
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

  it("holds on a state file that it cannot decode, and leaves its bytes alone", async () => {
    const { run, output } = await project([shell(`printf 'caf\\351' > ${HANDOVER}`)]);
    expect(await run()).toMatchObject({
      ending: "hold",
      why: `${HANDOVER} is not valid UTF-8 text. Save it as UTF-8.`,
    });
    expect(await output(`od -An -tx1 ${HANDOVER}`)).toContain("63 61 66 e9");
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

  it("goes on where docs is a file", async () => {
    const { run, read } = await openStudio(byRole({ worker: [shell("echo a > a")] }), {
      ...trial,
      files: { docs: "" },
    });
    expect([(await run()).ending, await read("docs")]).toEqual(["done", ""]);
  });

  it("leaves the task's own backlog items and its protected paths alone", async () => {
    const setup = { ...trial, files: { [BACKLOG]: LIST } };
    const { run, commits, sandbox } = await openStudio(byRole({ worker: [shell("echo a > a")] }), setup);
    expect([(await run()).ending, commits.length]).toEqual(["done", 1]);
    const files = stateFilesOf({ workspace: { sandbox, isProtected: () => true } } as unknown as WorkflowContext);
    await files.write("docs/new.md", "held");
    await files.remove(BACKLOG);
    expect([await files.read("docs/new.md"), await files.read(BACKLOG)]).toEqual(["held", null]);
    expect((await sandbox.exec(`ls docs/new.md ${BACKLOG}`)).stdout).toBe(`${BACKLOG}\n`);
  });
});

it("takes back a tick when the run is stopped in mid-turn", async () => {
  const stop = new AbortController();
  const worker = (_request: unknown, turn: number) => {
    if (turn > 0) stop.abort();
    return shell(`sed -i 's/\\[ \\]/[x]/' ${BACKLOG}`);
  };
  const { run, read, output } = await project(byRole({ worker }));
  await expect(run(stop.signal)).rejects.toThrow();
  expect([await read(BACKLOG), await output("ls -A docs/state")]).toEqual([LIST, "backlog.md\n"]);
});

it("goes with a reviewer, a final review and a shared history", async () => {
  const workflow = { checks: { reviewer: true, "final-review": true }, memory: { history: true } };
  const script = byRole({
    worker: [shell("echo a > a"), done, shell("echo A > a"), done],
    reviewer: (request, turn) => review(request, turn === 0 ? "FAIL" : "PASS"),
  });
  const { run, commits } = await openStudio(script, {
    harness: { extends: "backlog", workflow },
    prompt: "",
    files: { [BACKLOG]: "## High\n- [ ] Write a\n  - [ ] In capitals\n", [PLANNING]: PLAN },
  });
  expect((await run()).ending).toBe("done");
  expect(commits.map(({ item, attempts }) => [item.kind, attempts])).toEqual([
    ["change", 2],
    ["final", 1],
  ]);
});
