import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { openSandboxProvider } from "../../benchmark/trial/sandbox-provider.js";
import { ISOLATING_KINDS, SANDBOX_KINDS, SANDBOXES } from "../../harness/sandboxes/registry.js";
import { prepareLauncher } from "../../work/run/open-sandbox.js";
import { taskWith } from "../benchmark/trials.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { needs, TEST_IMAGE } from "../support/services.js";

const { signal } = new AbortController();

function forWork(sandbox, settings = {}) {
  const image = SANDBOXES[sandbox].runsImages ? TEST_IMAGE : undefined;
  return prepareLauncher({ sandbox, image, ...settings }, undefined, { signal, onEvent() {} });
}

function forTrials(kind, network) {
  const options = { network, hidden: [], signal, onProgress() {}, onWarning() {} };
  return openSandboxProvider({ kind, why: "" }, [taskWith({ "task.toml": "" })], options);
}

describe.each(SANDBOX_KINDS)("in %s, trials and work", (kind) => {
  needs(kind);

  it("both refuse a network that they cannot join", async () => {
    const refusal = SANDBOXES[kind].runsImages
      ? 'Docker has no network "absent"'
      : `--network absent needs Docker, and the sandbox is ${kind}.`;
    await expect(forTrials(kind, "absent")).rejects.toThrow(refusal);
    await expect(forWork(kind, { network: "absent" })).rejects.toThrow(refusal);
  });
});

describe.each(ISOLATING_KINDS)("in %s, work", (kind) => {
  needs(kind);

  it("writes only to the mounts that allow it, and has no network", async () => {
    const folder = writeFiles(tempFolder(), { "kept.txt": "kept" });
    const sandbox = await (await forWork(kind)).open([
      { source: folder, target: "/app", writable: true },
      { source: join(folder, "kept.txt"), target: "/app/kept.txt", writable: false },
    ]);
    onTestFinished(() => sandbox.close());
    const { stdout } = await sandbox.exec("printf new >new.txt; printf changed >kept.txt; tail -n +2 /proc/net/route");
    expect(stdout).toBe("");
    expect(readFileSync(join(folder, "new.txt"), "utf8")).toBe("new");
    expect(readFileSync(join(folder, "kept.txt"), "utf8")).toBe("kept");
  });
});
