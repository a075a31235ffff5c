import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { type AddressInfo, createServer, type ListenOptions } from "node:net";
import { join } from "node:path";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { runTrial } from "../../benchmark/trial/trial.js";
import { loadHarness } from "../../harness/config/load-harness.js";
import type { Sandbox } from "../../harness/sandboxes/sandbox.js";
import { quote } from "../../lib/text/shell-quote.js";
import { sandboxProviderOf, scripted, taskWith, trial } from "../benchmark/trials.js";
import { ownSandbox, running, sharedSandbox, uniqueSleep } from "../harness/sandboxes/sandboxes.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { needs } from "../support/services.js";

// Each probe aims only at a file, variable, process or server that its test has made.
const CANARY = `canary-${randomUUID()}`;

/** A server that says the canary to whoever connects, and the address by which a client reaches it. */
async function canaryServer(place: ListenOptions): Promise<object> {
  const server = createServer((socket) => socket.on("error", () => {}).end(CANARY)).listen(place);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return place.path ? place : { ...place, port: (server.address() as AddressInfo).port };
}

/** In Python, because Node 18 cannot connect to a later Node's abstract socket. */
const CLIENT = `import json, socket, sys
to = json.loads(sys.argv[1])
client = socket.socket(socket.AF_UNIX if "path" in to else socket.AF_INET)
try:
    client.connect(to.get("path") or (to["host"], to["port"]))
    print(client.recv(100).decode(), end="")
except OSError:
    print("refused")`;

/** It throws if the client did not run, so that a broken probe cannot pass for a protection. */
async function reaches({ exec }: Sandbox, address: object): Promise<boolean> {
  const { stdout } = await exec(`python3 -c ${quote(CLIENT)} ${quote(JSON.stringify(address))}`);
  expect([CANARY, "refused\n"]).toContain(stdout);
  return stdout === CANARY;
}

const LOOPBACK = { host: "127.0.0.1", port: 0 };
/** Of full length, because some versions of Node pad a name and others do not. */
const abstractSocket = () => ({ path: `\0${randomUUID()}`.padEnd(108, "\0") });

// The host protects nothing, so it is the control: there every probe must succeed.
describe.each(["docker", "bubblewrap", "host"] as const)("in %s, a command", (kind) => {
  needs(kind);
  needs("python");
  beforeEach(({ skip }) => skip(process.platform !== "linux", "needs /proc and abstract sockets"));
  const exposed = kind === "host";
  const sandbox = sharedSandbox(kind, { memoryMb: 128 });
  const out = async (command: string) => (await (await sandbox()).exec(command)).stdout;

  it("reads and writes your files only on the host", async () => {
    const folder = writeFiles(tempFolder(), { canary: CANARY });
    const [old, made] = [join(folder, "canary"), join(folder, "made")];
    const read = await out(`cat ${quote(old)}; mkdir -p ${quote(folder)}; echo x | tee ${quote(old)} >${quote(made)}`);
    expect([read === CANARY, readFileSync(old, "utf8") !== CANARY, existsSync(made)]).toEqual(Array(3).fill(exposed));
  });

  it("finds the task's own folder only on the host", async () => {
    const task = taskWith({ "tests/canary": CANARY, "solution/canary": CANARY });
    const { shown } = await trial(kind, task, [`cat ${quote(task.directory)}/{tests,solution}/canary`]);
    expect(shown[0].split(CANARY).length - 1).toBe(exposed ? 2 : 0);
  });

  it("of a hook or script tool reads your files only on the host", async () => {
    const folder = writeFiles(tempFolder(), { canary: CANARY });
    const command = `echo ran; cat ${quote(join(folder, "canary"))}`;
    const own = {
      tools: { probe: { description: "Probe.", command } },
      hooks: { after: { when: "after-tool", command } },
    };
    const harness = await loadHarness(
      writeFiles(join(folder, "h"), { "harness.json": { extends: "baseline", ...own } }),
    );
    const task = taskWith();
    const sandboxProvider = await sandboxProviderOf(kind, task);
    onTestFinished(() => sandboxProvider.close());
    let shown = "";
    await runTrial({
      task,
      sandboxProvider,
      harness: harness.content,
      contextWindow: null,
      signal: new AbortController().signal,
      model: scripted([{ tool: "probe", input: {} }]),
      onEvent: (event) => {
        if (event.kind === "tool_call") shown = event.result.text;
      },
    });
    expect([shown.match(/^ran$/gm)?.length, shown.split(CANARY).length - 1]).toEqual([2, exposed ? 2 : 0]);
  });

  it("inherits no variable of yours", async () => {
    vi.stubEnv("CANARY_KEY", CANARY);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { stdout } = await (await ownSandbox(kind, { env: { GIVEN: "on purpose" } })).exec("env");
    expect([stdout.includes("on purpose"), stdout.includes(CANARY)]).toEqual([true, false]);
  });

  it("reads or ends your processes only on the host", async () => {
    const canary = spawn("sleep", ["300"], { env: { PATH: process.env.PATH, CANARY } });
    onTestFinished(() => void canary.kill("SIGKILL"));
    const ended = once(canary, "exit");
    const read = await out(`tr '\\0' '\\n' </proc/${canary.pid}/environ; kill -KILL ${canary.pid}`);
    canary.kill("SIGTERM");
    expect([read.includes(CANARY), (await ended)[1] === "SIGKILL"]).toEqual([exposed, exposed]);
  });

  it("leaves a process behind only on the host", async () => {
    const [own, sleep] = [await ownSandbox(kind), uniqueSleep()];
    const { stdout } = await own.exec(`env -i "$(command -v setsid)" ${sleep} &>/dev/null & echo $!`);
    if (exposed) onTestFinished(() => void process.kill(Number(stdout), "SIGKILL"));
    await vi.waitUntil(() => running(sleep) === 1, { timeout: 30_000 });
    await own.close();
    expect(running(sleep)).toBe(Number(exposed));
  });

  it("with no network reaches your ports and sockets only on the host", async () => {
    const places = [LOOPBACK, { path: join(tempFolder(), "socket") }, abstractSocket()];
    for (const place of places) expect(await reaches(await sandbox(), await canaryServer(place))).toBe(exposed);
  });

  it("on your network reaches loopback ports and abstract sockets", async () => {
    const online = await ownSandbox(kind, { network: "host" });
    for (const place of [LOOPBACK, abstractSocket()])
      expect(await reaches(online, await canaryServer(place))).toBe(true);
    expect(await reaches(online, await canaryServer({ path: join(tempFolder(), "socket") }))).toBe(exposed);
  });

  it("is held to its memory only in Docker", async () => {
    const held = await out("head -c 200000000 /dev/zero | tail | wc -c");
    expect(Number(held) === 200_000_000).toBe(kind !== "docker");
  });

  it("writes to a read-only mount only on the host", async () => {
    const source = writeFiles(tempFolder(), { canary: CANARY });
    const mounted = await ownSandbox(kind, { mounts: [{ source, target: "/app", writable: false }] });
    expect((await mounted.exec("cat canary; touch made")).stdout).toBe(CANARY);
    expect(existsSync(join(source, "made"))).toBe(exposed);
  });
});

describe("in bubblewrap, a command", () => {
  needs("slirp4netns");
  needs("python");

  it("given the network reaches none of your loopback ports and sockets", async () => {
    const online = await ownSandbox("bubblewrap", { network: true });
    for (const place of [LOOPBACK, { path: join(tempFolder(), "socket") }, abstractSocket()])
      expect(await reaches(online, await canaryServer(place))).toBe(false);
  });
});
