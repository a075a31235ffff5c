import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { loadTask } from "../../benchmark/task.js";
import { withEnforceablePolicies } from "../../benchmark/trial/network-policy.js";
import { EMPTY_ALLOWLIST } from "../../harness/sandboxes/egress/policy.js";
import type { SandboxKind } from "../../harness/sandboxes/registry.js";
import { ownSandbox } from "../harness/sandboxes/sandboxes.js";
import { tempFolder, writeFiles, writeTask } from "../support/files.js";
import { needs } from "../support/services.js";
import { sandboxProviderOf, taskWith } from "./trials.js";

afterEach(() => void vi.unstubAllEnvs());

const allow = (...hosts: string[]): string => `network_mode = "allowlist"\nallowed_hosts = ${JSON.stringify(hosts)}\n`;
const taskOf = (toml: string) => taskWith({ "task.toml": toml });
const OFFLINE_PHASES = '[agent]\nnetwork_mode = "no-network"\n[verifier]\nnetwork_mode = "no-network"\n';

describe("a task's network policy", () => {
  it("is the nearest table's, with its hosts written one way", () => {
    const task = taskOf(`[environment]\n${allow("a.test")}[agent]\n${allow(" B.test. ", "*.c.test", "b.test")}`);
    expect([task.spec.egress, task.agentNetwork, task.verifier.network]).toEqual([
      { mode: "allowlist", allowedHosts: ["a.test"] },
      { mode: "allowlist", allowedHosts: ["*.c.test", "b.test"] },
      { mode: "allowlist", allowedHosts: ["a.test"] },
    ]);
  });

  it("is part of the task's hash, whatever the order of its hosts", () => {
    const tables = ["agent", "verifier", "environment", "verifier.environment"];
    const policies = [allow("a.test"), allow("b.test"), allow(), 'network_mode = "no-network"'];
    const hashes = tables.flatMap((table) => policies.map((policy) => taskOf(`[${table}]\n${policy}`).hash));
    expect(new Set([...hashes, taskOf("").hash]).size).toBe(17);
    expect(taskOf(`[agent]\n${allow("a.test", "b.test")}`).hash).toBe(
      taskOf(`[agent]\n${allow("b.test", "a.test")}`).hash,
    );
  });

  it("needs no filter if both phases agree, unless the task has set-up to run under another", () => {
    const plain = taskOf(OFFLINE_PHASES);
    expect([plain.spec.network, plain.spec.egress]).toEqual([false, undefined]);
    expect(plain.hash).toBe(taskOf('environment.network_mode = "no-network"').hash);
    const checked = taskOf(`${OFFLINE_PHASES}[environment.healthcheck]\ncommand = "true"`);
    expect([checked.spec.egress?.mode, checked.agentNetwork?.mode]).toEqual(["public", "no-network"]);
  });

  it.each([
    "",
    "https://a.test",
    "a.test:443",
    "a.test/x",
    "*",
    "a.*.test",
    "*.192.0.2.1",
    "192.0.2.1/24",
    "192.0.2.0/33",
    "[::1]",
    "a b",
  ])("refuses the host %j", (host) =>
    expect(() => taskOf(`[agent]\n${allow(host)}`)).toThrow(/task\.toml.*allowed_hosts.*is not a host name/s),
  );

  it.each(["agent", "verifier", "environment"])("refuses hosts in [%s] with no allowlist", (table) => {
    expect(() => taskOf(`[${table}]\nallowed_hosts = ["a.test"]`)).toThrow('needs network_mode = "allowlist"');
  });

  it("is skipped if a service has networks of its own, which Harbor would leave unfiltered", () => {
    const compose = { services: { side: { image: "side", networks: ["back"] } }, networks: { back: {} } };
    const files = { "task.toml": `[agent]\n${allow("a.test")}`, "environment/docker-compose.yaml": compose };
    expect(loadTask(writeTask(join(tempFolder(), "odd"), files))).toEqual({
      task: "odd",
      reason: expect.stringContaining('the service "side" sets networks'),
    });
  });
});

describe("where a policy cannot be enforced", () => {
  async function reasonIn(kind: SandboxKind, network?: string): Promise<string> {
    const [limited, plain] = [taskOf(`[agent]\n${allow("a.test")}`), taskOf("")];
    const options = { network, signal: new AbortController().signal, onProgress() {} };
    const { tasks, skipped } = await withEnforceablePolicies(kind, { tasks: [limited, plain], skipped: [] }, options);
    expect(tasks).toEqual([plain]);
    expect(skipped).toMatchObject([{ task: limited.name }]);
    return skipped[0].reason;
  }

  it.each<[SandboxKind, string | undefined, string]>([
    ["host", undefined, "the host sandbox cannot limit the network"],
    ["bubblewrap", "host", "--network host rules that out"],
    ["docker", "none", "--network none rules that out"],
  ])("the task is skipped by name: %s, %s", async (kind, network, reason) => {
    expect(await reasonIn(kind, network)).toContain(reason);
  });

  it("no sandbox opens for it", async () => {
    const task = taskOf(`[agent]\n${allow("a.test")}`);
    const sandboxProvider = await sandboxProviderOf("host", task, "host");
    await expect(sandboxProvider.use(task, async () => {})).rejects.toThrow("cannot limit the network");
  });

  describe("under bubblewrap", () => {
    needs("slirp4netns");

    it("a proxy that dies is an outage, and no later phase starts", async () => {
      const sandbox = await ownSandbox("bubblewrap", { network: true, egress: EMPTY_ALLOWLIST });
      await sandbox.checkHealth();
      const children = readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, "utf8").trim().split(" ");
      process.kill(Number(children.find((pid) => readFileSync(`/proc/${pid}/comm`, "utf8") === "perl\n")));
      await expect.poll(() => sandbox.diagnose(), { timeout: 10_000 }).toBe("outage");
      await expect(sandbox.setNetworkPolicy(EMPTY_ALLOWLIST)).rejects.toThrow("Its proxy has stopped.");
    });

    it("the task is skipped with what went wrong", async () => {
      const folder = writeFiles(tempFolder(), { slirp4netns: "#!/bin/sh\necho no tun here >&2; exit 1\n" });
      chmodSync(`${folder}/slirp4netns`, 0o755);
      vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
      expect(await reasonIn("bubblewrap")).toContain("no tun here");
    });
  });
});

describe("where there is no network", () => {
  needs("bubblewrap");

  it("a task that asks for one is skipped by name, unless the user chose to go without", async () => {
    const programs = writeFiles(tempFolder(), { slirp4netns: "#!/bin/sh\nexit 1\n" });
    chmodSync(join(programs, "slirp4netns"), 0o755);
    vi.stubEnv("PATH", `${programs}:${process.env.PATH}`);
    const asking = ["allow_internet = true", 'network_mode = "public"'].map((key) => taskOf(`[environment]\n${key}`));
    const silent = taskOf("");
    const place = (network?: string) =>
      withEnforceablePolicies(
        "bubblewrap",
        { tasks: [...asking, silent], skipped: [] },
        { network, signal: new AbortController().signal, onProgress() {} },
      );
    const { tasks, skipped } = await place();
    expect(tasks).toEqual([silent]);
    expect(skipped).toEqual(
      asking.map(({ name }) => ({ task: name, reason: expect.stringContaining("--network none") })),
    );
    expect((await place("none")).skipped).toEqual([]);
  });
});
