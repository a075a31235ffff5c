import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { describe, expect, it } from "vitest";
import { OWNER_LABEL } from "../../../harness/sandboxes/docker/container.js";
import { sweepContainers } from "../../../harness/sandboxes/docker/docker.js";
import { connectDocker } from "../../../harness/sandboxes/docker/engine.js";
import { sweepScratch } from "../../../harness/sandboxes/local/scratch.js";
import { ownerState, ownerTag } from "../../../harness/sandboxes/owner.js";
import { SANDBOX_KINDS } from "../../../harness/sandboxes/registry.js";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { startController } from "./controller.js";
import { containerOf, ownSandbox, running, uniqueSleep } from "./sandboxes.js";

const tagOf = (pid: number | undefined) => ownerTag().replace(/\d+$/, String(pid));

/** One under nohup, and one in a session of its own whose parent has gone. */
function daemons(sleep: string): string {
  return `nohup ${sleep} >/dev/null 2>&1 & perl -MPOSIX -e 'exit if fork; setsid; exec "${sleep}"' >/dev/null 2>&1`;
}

describe.each(SANDBOX_KINDS)("the end of a %s sandbox", (kind) => {
  needs(kind);

  async function belongings(pid: number | undefined): Promise<unknown[]> {
    if (kind !== "docker") return readdirSync(realpathSync(tmpdir())).filter((name) => name.includes(`${tagOf(pid)}-`));
    return (await connectDocker()).listContainers({ all: true, filters: { label: [`${OWNER_LABEL}=${tagOf(pid)}`] } });
  }

  it("leaves no daemon, folder or container, and refuses further commands", async () => {
    const [sandbox, sleep] = [await ownSandbox(kind), uniqueSleep()];
    await sandbox.exec(`mkdir -p locked/in && chmod 0 locked; ${daemons(sleep)}`);
    await expect.poll(async () => (await sandbox.exec(`pgrep -xf '${sleep}'`)).stdout).toMatch(/^\d+\n\d+\n$/);
    expect(await belongings(process.pid)).toHaveLength(1);
    const cutShort = sandbox.exec("sleep 60").catch((error: unknown) => error);
    await Promise.all([sandbox.close(), sandbox.close()]);
    expect(await cutShort).toMatchObject({ fault: "sandbox" });
    expect(running(sleep)).toBe(0);
    expect(await belongings(process.pid)).toEqual([]);
    await expect(sandbox.exec("true")).rejects.toMatchObject({ fault: "sandbox" });
  });

  it("sweeps what a killed controller left, and nothing of a living one", async () => {
    const sleep = uniqueSleep();
    const { child, exited } = await startController(kind, { network: false, image: TEST_IMAGE }, daemons(sleep));
    const sweep = async () => (kind === "docker" ? sweepContainers(await connectDocker()) : sweepScratch());
    await sweep();
    expect(await belongings(child.pid)).toHaveLength(1);
    child.kill("SIGKILL");
    await exited;
    // These two end with their controller, sweep or no sweep.
    if (kind !== "host") await expect.poll(() => running(sleep), { timeout: 20_000 }).toBe(0);
    await sweep();
    expect(await belongings(child.pid)).toEqual([]);
    expect(running(sleep)).toBe(0);
  });
});

describe("a sandbox that dies under a command", () => {
  describe("in Docker", () => {
    needs("docker");
    it("is an infrastructure fault, now and for later commands", async () => {
      const sandbox = await ownSandbox("docker");
      const container = await containerOf(sandbox);
      const onOutput = () => void container.kill().catch(() => {});
      await expect(sandbox.exec("echo up; sleep 60", { onOutput })).rejects.toMatchObject({ fault: "sandbox" });
      await expect(sandbox.readFile("any")).rejects.toMatchObject({ fault: "sandbox" });
    });
  });

  describe("in bubblewrap", () => {
    needs("bubblewrap");
    it("is an infrastructure fault", async () => {
      const sandbox = await ownSandbox("bubblewrap");
      const children = readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, "utf8").trim().split(" ");
      const bwrap = children.find((pid) => readFileSync(`/proc/${pid}/comm`, "utf8") === "bwrap\n");
      const onOutput = () => void process.kill(Number(bwrap), "SIGKILL");
      await expect(sandbox.exec("echo up; sleep 60", { onOutput })).rejects.toMatchObject({ fault: "sandbox" });
    });
  });
});

it("never takes an owner on another machine for dead", () => {
  expect(["00000000-4194303", "nonsense", ownerTag()].map(ownerState)).toEqual(["unknown", "unknown", "alive"]);
});
