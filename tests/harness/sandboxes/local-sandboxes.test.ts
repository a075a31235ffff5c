import { chmodSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { tempFolder, writeFiles } from "../../support/files.js";
import { needs } from "../../support/services.js";
import { startController } from "./controller.js";
import { ownSandbox, sharedSandbox } from "./sandboxes.js";

describe("bubblewrap", () => {
  needs("bubblewrap");
  const sandbox = sharedSandbox("bubblewrap", { hidden: ["/usr/share", "/no/such/folder"] });
  const out = async (command: string) => (await (await sandbox()).exec(command)).stdout;

  it("shows the host's toolchains, read-only", async () => {
    expect(await out("node --version")).toBe(`${process.version}\n`);
    expect(await out('for place in /usr/bin "$(command -v node)"; do [ -w "$place" ] || echo no; done')).toBe(
      "no\nno\n",
    );
  });

  it("shows neither the user's files, nor secrets in /etc, nor a hidden folder among the toolchains", async () => {
    const folder = writeFiles(tempFolder(), { secret: "x" });
    const places = [`${folder}/secret`, fileURLToPath(import.meta.url), "/etc/shadow"];
    expect(await out(`ls -d ${places.map((place) => `'${place}'`).join(" ")}; ls -A /usr/share; echo end`)).toBe(
      "end\n",
    );
  });

  it("has no capability, no new privileges and no network but its own loopback", async () => {
    expect(await out("cat /proc/self/status")).toMatch(/CapEff:\s+0+\n.*NoNewPrivs:\s+1/s);
    expect(await out("cat /proc/net/route")).toMatch(/^Iface.*\n$/);
  });

  it("leaves no pipe open when it is closed while a shell is opening", async () => {
    const pipes = () => process.getActiveResourcesInfo().filter((kind) => kind === "PipeWrap").length;
    // It ends after the sandbox has, and finds its folder still there.
    const mkfifo = '#!/bin/sh\nPATH=/usr/bin:/bin\nsleep 0.3; mkdir -p "$(dirname "$1")"; mkfifo "$@"\n';
    const slow = writeFiles(tempFolder(), { mkfifo });
    chmodSync(`${slow}/mkfifo`, 0o755);
    const before = pipes();
    const own = await ownSandbox("bubblewrap");
    vi.stubEnv("PATH", `${slow}:${process.env.PATH}`);
    onTestFinished(() => void vi.unstubAllEnvs());
    await Promise.all([expect(own.freshTerminal().exec("true")).rejects.toThrow("not running"), own.close()]);
    await vi.waitFor(() => expect(pipes()).toBe(before), { timeout: 10_000 });
  });

  it("works, and cleans up, for a user who is not root", async () => {
    const uid = process.getuid?.() === 0 ? 65534 : undefined;
    const command = "mkdir -p /tests a/b && chmod 0 a && echo fine >/dev/stderr && id -u";
    const { child, exited, result } = await startController("bubblewrap", { network: false }, command, uid);
    expect(result).toMatchObject({ stdout: `${uid ?? process.getuid?.()}\n`, stderr: "fine\n" });
    child.stdin.end();
    expect(await exited).toEqual([0, null]);
  });
});

describe("the host sandbox", () => {
  it("takes the work directory's usual path for its own, and leaves lookalikes alone", async () => {
    const sandbox = await ownSandbox("host");
    const { stdout } = await sandbox.exec("echo hi >/app/a; cat a; echo /apple src/app ./app >b; ls /app/b; echo ~");
    expect(stdout).toBe("hi\n/app/b\n/home\n");
    expect(String(await sandbox.readFile("b"))).toBe("/apple src/app ./app\n");
  });

  it("works when the temporary folder's path has a space", async () => {
    vi.stubEnv("TMPDIR", tempFolder());
    onTestFinished(() => void vi.unstubAllEnvs());
    expect((await (await ownSandbox("host")).exec("cd /app && pwd")).stdout).toBe("/app\n");
  });
});
