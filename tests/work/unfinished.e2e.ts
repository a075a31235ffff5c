import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { workStatus } from "../../work/control.js";
import { initProject } from "../../work/project/commands.js";
import { work } from "../../work/work.js";
import { byRole, shell } from "../harness/workflow/studio.js";
import { ALL_DONE, review, task } from "../harness/workflow/team.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { needs } from "../support/services.js";
import { runs, serve } from "./project.js";

const sandbox = "host";

describe("an unfinished run", () => {
  needs("git");

  it.each([
    ["hold", { text: "No answer." }, {}],
    ["error", { status: 503 }, {}],
    ["limit", { text: "No answer." }, { budgetTokens: 1 }],
  ] as const)("with no plan yet is left only by --fresh: %s", async (state, reply, limits) => {
    const folder = tempFolder();
    const { options } = await serve(() => reply);
    await work(folder, { ...options, ...limits, sandbox, harness: "reviewed", prompt: "Write a." }).catch(() => {});
    const worker = await serve(runs("touch a"));
    const others = [
      { harness: "baseline" },
      { harness: "baseline", resume: true },
      { harness: "backlog" },
      { prompt: "Other." },
    ] as const;
    for (const other of others)
      await expect(work(folder, { ...worker.options, ...other, sandbox })).rejects.toThrow(
        /Run 1 .* is unfinished.*--fresh/,
      );
    expect(workStatus(folder)).toMatchObject({ run: 1, state, harness: "reviewed", planned: null });
    const events: unknown[] = [];
    const fresh = await work(folder, {
      ...worker.options,
      sandbox,
      harness: "baseline",
      fresh: true,
      onEvent: (event) => events.push(event),
    });
    expect([fresh.run, JSON.stringify(events)]).toEqual([
      2,
      expect.stringContaining("Run 1 of reviewed is left unfinished"),
    ]);
  });

  it("that has used its rounds goes on with more of them", async () => {
    const folder = tempFolder();
    const harness = tempFolder();
    const allow = (rounds: number): string =>
      writeFiles(harness, {
        "harness.json": { extends: "team", workflow: { agenda: { rounds }, checks: { screenshots: false } } },
      });
    const { options } = await serve(
      byRole({
        architect: [task(1), ALL_DONE],
        worker: [shell("echo a >a")],
        reviewer: (request) => review(request, "PASS"),
      }),
    );
    const first = await work(folder, { ...options, sandbox, harness: allow(1), prompt: "Write a." });
    expect(first.why).toContain("has not called the work done");
    const second = await work(folder, { sandbox, harness: allow(2), resume: true });
    expect([second.run, second.state, second.why === first.why]).toEqual([1, "done", false]);
    await expect(work(folder, { sandbox, resume: true })).rejects.toThrow("no run to resume");
  });

  it("of a backlog is kept while it has stopped short, and set aside with a warning once it has paused", async () => {
    const folder = tempFolder();
    await initProject(folder);
    writeFiles(folder, {
      "docs/state/backlog.md": "## High\n- [ ] One\n- [ ] Two\n",
      "docs/state/tbd.md": "Which?",
    });
    const { options } = await serve((request, index) => runs(`touch made-${index}`)(request, index));
    const other = { ...options, sandbox, harness: "baseline", prompt: "Other." } as const;
    const harness = writeFiles(join(tempFolder(), "chores"), {
      "harness.json": { extends: "backlog", workflow: { checks: { evidence: false } } },
    });
    expect((await work(folder, { ...options, sandbox, harness })).state).toBe("question");
    await expect(work(folder, other)).rejects.toThrow("is unfinished");
    writeFiles(folder, { "docs/state/tbd-response.md": "That one." });
    expect((await work(folder, { sandbox })).state).toBe("paused");
    const events: unknown[] = [];
    expect((await work(folder, { ...other, onEvent: (event) => events.push(event) })).run).toBe(2);
    expect(JSON.stringify(events)).toContain("Run 1 of chores is left unfinished");
  });
});
