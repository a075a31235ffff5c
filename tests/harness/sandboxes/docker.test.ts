import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { Transform } from "node:stream";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { forceRemove } from "../../../harness/sandboxes/docker/container.js";
import { connectDocker, engineAddress } from "../../../harness/sandboxes/docker/engine.js";
import { ensureImage } from "../../../harness/sandboxes/docker/images.js";
import { ownerTag } from "../../../harness/sandboxes/owner.js";
import type { ImageRecipe } from "../../../harness/sandboxes/sandbox.js";
import { endingOf } from "../../../harness/tools/commands.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { needs, TEST_IMAGE } from "../../support/services.js";
import { containerOf, entry, ownSandbox, sharedSandbox } from "./sandboxes.js";

afterEach(() => void vi.unstubAllEnvs());

async function ensure(recipe: ImageRecipe): Promise<string> {
  const options = { signal: new AbortController().signal, network: "none", onProgress() {} };
  return ensureImage(await connectDocker(), recipe, options);
}

/** An image that is removed when the test ends. */
async function build(dockerfile: string): Promise<string> {
  const [docker, name] = [await connectDocker(), `harness-lab/test:${randomUUID()}`];
  await ensure({ name, build: { context: async () => [entry("Dockerfile", dockerfile)], timeoutSeconds: 100 } });
  onTestFinished(async () => void (await docker.getImage(name).remove({ force: true })));
  return name;
}

describe("a container", () => {
  needs("docker");
  const sandbox = sharedSandbox("docker", { memoryMb: 64, cpus: 1.5, user: "1234" });

  it("names its loopback, and has no route", async () => {
    const { stdout } = await (await ownSandbox("docker")).exec("getent hosts localhost sandbox; cat /proc/net/route");
    expect(stdout).toMatch(/localhost.*\n127\.0\.0\.1 .*sandbox\nIface.*\n$/);
  });

  it("is labelled, limited, and has no network", async () => {
    const { HostConfig, Config } = await (await containerOf(await sandbox())).inspect();
    expect(HostConfig).toMatchObject({ Memory: 64 * 2 ** 20, CpuQuota: 150_000, PidsLimit: 2048, NetworkMode: "none" });
    expect(Config.Labels).toMatchObject({ "harness-lab.owner": ownerTag() });
    const { stdout } = await (await sandbox()).exec("cat /proc/net/route");
    expect(stdout).toMatch(/^Iface.*\n$/);
  });

  it("has no new privileges once the user's files are mounted", async () => {
    const mounts = [{ source: tempFolder(), target: "/app", writable: true }];
    const { exec } = await ownSandbox("docker", { mounts });
    expect((await exec("grep NoNewPrivs /proc/self/status")).stdout).toMatch(/^NoNewPrivs:\s+1\n$/);
  });

  it("runs as the task's user, who owns the work directory but not the fixed paths", async () => {
    const { exec, freshTerminal } = await sandbox();
    const result = await exec("touch mine && id -u >/dev/stderr; mkdir /tests 2>/dev/null || echo refused");
    expect(result).toMatchObject({ stderr: "1234\n", stdout: "refused\n" });
    expect((await freshTerminal("0").exec("id -u")).stdout).toBe("0\n");
  });

  it("tells running out of memory from a time-out, and lives on", async () => {
    const { exec } = await sandbox();
    expect(endingOf(await exec("head -c 500000000 /dev/zero | tail"), 60)).toContain("out of memory");
    expect((await exec("echo alive")).stdout).toBe("alive\n");
  });
});

describe("an image", () => {
  needs("docker");

  it("keeps its entrypoint and work directory, and takes uploads without tar", async () => {
    const entrypoint = ["sh", "-c", 'rm "$(command -v tar)"; touch /entered; exec "$@"', "--"];
    const image = await build(`FROM ${TEST_IMAGE}\nENTRYPOINT ${JSON.stringify(entrypoint)}`);
    const sandbox = await ownSandbox("docker", { image, workdir: "/srv/code" });
    await sandbox.exec("until [ -e /entered ]; do sleep 0.01; done");
    await sandbox.upload(
      [entry("a/run", "pwd", { executable: true }), entry("link", "a/run", { kind: "link" })],
      "/tests",
    );
    expect((await sandbox.exec("command -v tar; /tests/link")).stdout).toBe("/srv/code\n");
  });

  it("is blamed when its entrypoint exits", async () => {
    const image = await build(`FROM ${TEST_IMAGE}\nENTRYPOINT ["true"]`);
    await expect(ownSandbox("docker", { image })).rejects.toThrow('entrypoint, ["true"], must end by running');
  });

  it("is refused, with the mend, when bash is not on its PATH", async () => {
    await expect(ownSandbox("docker", { env: { PATH: "/nowhere" } })).rejects.toThrow("Task images need bash");
  });

  it("that fails to build is reported with the step's last words", async () => {
    const failing = build(`FROM ${TEST_IMAGE}\nRUN echo no $((6 * 7)) here; exit 9`);
    await expect(failing).rejects.toThrow(/could not be built:.*no 42 here.*non-zero code: 9/s);
  });

  it("that cannot be pulled is named, with the cause", async () => {
    const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const name = `127.0.0.1:${(server.address() as AddressInfo).port}/absent`;
    await expect(ensure({ name })).rejects.toThrow(new RegExp(`${name} could not be pulled: .+docker login`, "s"));
  });
});

describe("the engine", () => {
  it("is DOCKER_HOST, else the chosen context", () => {
    const meta = (name: string) => `contexts/meta/${createHash("sha256").update(name).digest("hex")}/meta.json`;
    const DOCKER_CONFIG = writeFiles(tempFolder(), {
      "config.json": { currentContext: "desktop" },
      [meta("desktop")]: { Endpoints: { docker: { Host: "unix:///desktop.sock" } } },
      [meta("other")]: { Endpoints: { docker: { Host: "unix:///other.sock" } } },
    });
    expect(engineAddress({ DOCKER_CONFIG }).host).toBe("unix:///desktop.sock");
    expect(engineAddress({ DOCKER_CONFIG, DOCKER_CONTEXT: "other" }).host).toBe("unix:///other.sock");
    expect(engineAddress({ DOCKER_CONFIG, DOCKER_HOST: "unix:///mine.sock" }).host).toBe("unix:///mine.sock");
    expect(() => engineAddress({ DOCKER_CONFIG, DOCKER_CONTEXT: "gone" })).toThrow('"gone" does not exist');
  });

  it("is named when it does not answer", async () => {
    vi.stubEnv("DOCKER_HOST", `unix://${tempFolder()}/none.sock`);
    await expect(connectDocker()).rejects.toThrow(/No Docker engine answers at .*none.sock.*set DOCKER_HOST/);
  });

  describe("over TCP", () => {
    needs("docker");

    /** `before` sees each piece of a request, and holds it back until it returns. */
    async function relayEngine(skip, before = async (_text: string, _client) => {}) {
      const { host } = engineAddress();
      skip(!host.startsWith("unix://"), "needs an engine on a socket");
      const relay = createServer({ allowHalfOpen: true }, (client) => {
        const engine = connect(host.slice("unix://".length));
        const watched = new Transform({
          transform: (bytes, _, done) => void before(String(bytes), client).then(() => done(null, bytes), done),
        });
        client
          .on("error", () => engine.destroy())
          .pipe(watched)
          .pipe(engine);
        engine.on("error", () => client.destroy()).pipe(client);
      }).listen(0, "127.0.0.1");
      onTestFinished(() => void relay.close());
      await once(relay, "listening");
      vi.stubEnv("DOCKER_HOST", `tcp://127.0.0.1:${(relay.address() as AddressInfo).port}`);
    }

    it("hangs up on a shell that the engine refuses, so that the process can end", async ({ skip }) => {
      let [container, line] = [null, null];
      await relayEngine(skip, async (text, client) => {
        if (!container || !/^POST \/exec\/\w+\/start/.test(text)) return;
        line = client;
        await forceRemove(container);
      });
      const sandbox = await ownSandbox("docker");
      container = await containerOf(sandbox);
      await expect(sandbox.freshTerminal().exec("true")).rejects.toThrow("The sandbox is not running");
      await vi.waitUntil(() => line.readableEnded || line.destroyed, { timeout: 30_000 });
    });

    it("runs commands", async ({ skip }) => {
      await relayEngine(skip);
      const sandbox = await ownSandbox("docker");
      expect((await sandbox.exec("cat", { stdin: Buffer.from("far") })).stdout).toBe("far");
      expect((await sandbox.freshTerminal().exec("exit 3")).exitCode).toBe(3);
    });
  });
});
