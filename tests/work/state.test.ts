import { readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { ModelSource } from "../../harness/models/model.js";
import { openHost } from "../../harness/sandboxes/local/host.js";
import type { WorkEvent } from "../../work/events.js";
import { lockProject } from "../../work/folder.js";
import { publish } from "../../work/run/documents.js";
import { startHeartbeat } from "../../work/run/heartbeat.js";
import { appendFact, readFacts } from "../../work/run/state.js";
import { openTranscript } from "../../work/run/transcript.js";
import { toRemember, workSettings } from "../../work/settings.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { read } from "./project.js";

describe("settings", () => {
  const remembered = { model: "m", baseUrl: "http://127.0.0.1:1/v1", apiKeyEnv: "KEY" };

  it("send a remembered key to no other endpoint", () => {
    expect(workSettings({ config: { model: "openai/x" } }, remembered)).toMatchObject(remembered);
    expect(workSettings({ baseUrl: "http://127.0.0.1:2/v1" }, remembered).apiKeyEnv).toBeUndefined();
    expect(workSettings({ model: "openai/x" }, remembered)).toMatchObject({ baseUrl: undefined, apiKeyEnv: undefined });
  });

  it("give the host and the network only when asked", () => {
    const config = { sandbox: "host", network: "lab" } as const;
    expect(workSettings({ config })).toMatchObject({ sandbox: undefined, network: false });
    expect(workSettings({ config, network: true }).network).toBe("lab");
    expect(workSettings({ network: "none" }, { network: true }).network).toBe(false);
    expect(toRemember(workSettings({ sandbox: "host" })).sandbox).toBeUndefined();
  });
});

describe("what is stored", () => {
  it("holds a snapshot once", () => {
    const folder = tempFolder();
    const fact = { kind: "begun", tree: { id: "x", files: { a: "1" } } } as const;
    for (const _ of [1, 2]) appendFact(folder, fact);
    expect([readFacts(folder), readdirSync(join(folder, "trees")).length]).toEqual([[fact, fact], 1]);
  });

  it("holds images as files, and text that cannot break out of its block", () => {
    const folder = tempFolder();
    const image = { type: "image", mediaType: "image/png", base64: btoa("picture") } as const;
    const message = { role: "user" as const, content: [{ type: "text" as const, text: "```\n# x" }, image] };
    const transcript = openTranscript(folder);
    transcript.add({ kind: "message", role: "reviewer", message });
    transcript.setActive([]);
    const { file } = JSON.parse(read(folder, "transcript.jsonl")).message.content[1];
    expect([read(folder, file), read(folder, "active-transcript.md")]).toEqual(["picture", ""]);
    expect(read(folder, "transcript.md")).toContain(`\`\`\`\`text\n\`\`\`\n# x\n\`\`\`\`\n\n![image](${file})`);
  });

  it("never goes over a project's own document, or through a link", async () => {
    const folder = writeFiles(join(tempFolder(), "project"), { "PLAN.md": "mine" });
    symlinkSync(dirname(folder), join(folder, "docs"));
    symlinkSync("../out.md", join(folder, "LINK.md"));
    onTestFinished(lockProject(folder));
    const sandbox = await openHost({ network: false, mounts: [{ source: folder, target: "/app", writable: true }] });
    onTestFinished(() => sandbox.close());
    const write = (file: string, text: string) => publish(folder, sandbox, file, text);
    expect([await write("PLAN.md", "1"), await write("PLAN.md", "2")]).toEqual(Array(2).fill("PLAN.harness-lab.md"));
    expect([await write("NEW.md", "1"), await write("LINK.md", "1")]).toEqual(["NEW.md", "LINK.harness-lab.md"]);
    writeFiles(folder, { "NEW.md": "edited" });
    expect(await write("NEW.md", "2")).toBe("NEW.harness-lab.md");
    await expect(write("docs/PLAN.md", "1")).rejects.toThrow("link");
    expect(["PLAN.md", "PLAN.harness-lab.md", "NEW.md"].map((file) => read(folder, file))).toEqual([
      "mine",
      "2",
      "edited",
    ]);
    expect(readdirSync(dirname(folder))).toEqual(["project"]);
  });
});

it("a heartbeat carries the health of the model that is awaited", async () => {
  const events: WorkEvent[] = [];
  const heartbeat = startHeartbeat((event) => events.push(event), 5);
  onTestFinished(heartbeat.stop);
  const health = { ok: true, detail: "busy" };
  heartbeat.emit({ kind: "turn", role: "planner", model: "m", item: null, attempt: null });
  heartbeat.awaiting({ health: async () => health } as unknown as ModelSource);
  await vi.waitFor(() => expect(events[1]).toMatchObject({ kind: "heartbeat", role: "planner", health }), 5000);
});
