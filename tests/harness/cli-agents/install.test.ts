import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { install } from "../../../harness/cli-agents/install.js";
import { tempFolder, writeFiles } from "../../support/files.js";

afterEach(() => vi.unstubAllEnvs());

/** Installs with a script in the place of npm, or with no npm. */
function installWith(script: string | null, spec = "agent@1", signal = new AbortController().signal) {
  const bin = tempFolder();
  if (script !== null) chmodSync(join(writeFiles(bin, { npm: `#!/bin/sh\n${script}\n` }), "npm"), 0o755);
  vi.stubEnv("PATH", script === null ? bin : `${bin}:${process.env.PATH}`);
  vi.stubEnv("HARNESS_LAB_CACHE", tempFolder());
  const origin = { registry: "npm", spec, folder: "agent", entry: "cli.js" } as const;
  return install(origin, { architecture: "x64" }, { signal, onProgress: () => {} });
}

describe("installing an agent CLI", () => {
  it("passes the package's name as one word", async () => {
    const spec = "@scope/agent@>=1 <2 || $HOME's";
    const { folder } = await installWith('for word; do :; done; printf %s "$word" > "$3/spec"', spec);
    expect(readFileSync(join(folder, "spec"), "utf8")).toBe(spec);
  });

  it("reports what the installer said, or that there is none", async () => {
    await expect(installWith("echo No such version >&2; exit 1")).rejects.toThrow(/installed: No such version$/);
    await expect(installWith(null)).rejects.toThrow("npm is not on PATH.");
  });

  it("stops the installer on an abort", async () => {
    const pidFile = join(tempFolder(), "pid");
    vi.stubEnv("PID_FILE", pidFile);
    const controller = new AbortController();
    const script = 'echo $$ > pid; mv pid "$PID_FILE"; exec sleep 60';
    const installing = installWith(script, "agent@1", controller.signal);
    await expect.poll(() => existsSync(pidFile), { timeout: 20_000 }).toBe(true);
    controller.abort(new Error("Stopped."));
    await expect(installing).rejects.toThrow("Stopped.");
    const pid = Number(readFileSync(pidFile, "utf8"));
    await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow(), 10_000);
  });
});
