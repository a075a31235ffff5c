import { once } from "node:events";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { describe, expect, it, onTestFinished } from "vitest";
import { WINDOW_BYTES } from "../../../harness/gateway/relay.js";
import { openTunnel } from "../../../harness/gateway/tunnel.js";
import { SANDBOX_KINDS } from "../../../harness/sandboxes/registry.js";
import type { Sandbox } from "../../../harness/sandboxes/sandbox.js";
import { needs } from "../../support/services.js";
import { containerOf, ownSandbox, sharedSandbox } from "../sandboxes/sandboxes.js";
import { gatewayOn, KEY } from "./rig.js";

/** Sends `SIZE` letters, and prints how many came back. */
const CLIENT = `
const body = JSON.stringify({ messages: [{ role: "user", content: "x".repeat(process.env.SIZE) }] });
const options = { method: "POST", headers: { authorization: "Bearer " + process.env.TOKEN } };
require("http").request(process.env.URL + "/v1/chat/completions", options, async (response) => {
  const reply = await require("stream/consumers").json(response);
  console.log(reply.choices[0].message.content.length);
}).end(body);`;

async function echoing(sandbox: Sandbox, node?: string) {
  const rig = await gatewayOn(sandbox, ({ texts }) => ({ text: texts[0] }), node ? { node } : {});
  const env = { URL: rig.gateway.url, TOKEN: rig.gateway.token, CLIENT };
  const echo = async (size: number) =>
    Number((await sandbox.exec('node -e "$CLIENT"', { env: { ...env, SIZE: String(size) } })).stdout);
  return { ...rig, echo };
}

/** Only for a sandbox with a process table of its own. */
async function relayIn(sandbox: Sandbox): Promise<string> {
  const find = 'for p in /proc/[0-9]*; do [[ $(<$p/comm) == harness-lab-* ]] && basename "$p"; done';
  return (await sandbox.exec(find)).stdout.trim();
}

describe.each(SANDBOX_KINDS)("in %s, the tunnel", (kind) => {
  needs(kind);
  const shared = sharedSandbox(kind);

  it("carries large calls both ways, and is no process that the agent left", async () => {
    const sandbox = await shared();
    const { echo, meter, endpoint } = await echoing(sandbox);
    expect(await echo(3 * WINDOW_BYTES)).toBe(3 * WINDOW_BYTES);
    expect(meter.read().usage).toEqual(endpoint.served);
    const job = (await sandbox.exec("sleep 300 >/dev/null 2>&1 & echo $!")).stdout;
    expect(await sandbox.hasBackground()).toBe(true);
    await sandbox.exec(`kill ${job}`);
    await expect.poll(() => sandbox.hasBackground(), { timeout: 30_000 }).toBe(false);
  });

  it("says why its relay did not start", async () => {
    const refusal = openTunnel(await shared(), "/no/node", () => {});
    await expect(refusal).rejects.toThrow(/relay did not start with \/no\/node/);
  });

  if (kind === "host") return;

  it("comes back when the agent kills it, holds no key, and ends with the gateway", async () => {
    const sandbox = await shared();
    const { gateway, echo } = await echoing(sandbox);
    const relay = await relayIn(sandbox);
    expect((await sandbox.exec("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline")).stdout).not.toContain(KEY);
    expect((await sandbox.exec(`kill -9 ${relay}`)).exitCode).toBe(0);
    await expect.poll(() => echo(3), { timeout: 30_000 }).toBe(3);
    expect(gateway.fault()).toBeNull();
    await gateway.close();
    await expect.poll(() => relayIn(sandbox), { timeout: 30_000 }).toBe("");
  });
});

describe("in a container, the tunnel", () => {
  needs("docker");

  it("serves a user that is not root, and is a fault only when the sandbox dies", async () => {
    const sandbox = await ownSandbox("docker", { user: "1000" });
    const node = '#!/bin/sh\n[ -e /tmp/broken ] && echo >>/tmp/broken || exec node "$@"\n';
    await sandbox.upload([{ path: "node", kind: "file", bytes: Buffer.from(node), executable: true }], "/tmp/own");
    const { gateway, echo } = await echoing(sandbox, "/tmp/own/node");
    expect(await echo(3)).toBe(3);
    await sandbox.exec(`: >/tmp/broken; kill -9 ${await relayIn(sandbox)}`);
    await expect
      .poll(async () => (await sandbox.readFile("/tmp/broken")).length, { timeout: 30_000 })
      .toBeGreaterThan(1);
    expect(gateway.fault()).toBeNull();
    await (await containerOf(sandbox)).kill();
    await expect.poll(() => gateway.fault()?.fault, { timeout: 30_000 }).toBe("sandbox");
  });
});

describe("a connection that nobody reads", () => {
  it("holds up its writer at both ends, and no other connection", async () => {
    const accepted: Duplex[] = [];
    const tunnel = await openTunnel(await ownSandbox("host"), process.execPath, (connection) => {
      if (accepted.push(connection) > 1) connection.pipe(connection);
    });
    onTestFinished(tunnel.close);
    const flood = Buffer.alloc(64 * 2 ** 20);
    const stuck = connect(tunnel.port, "127.0.0.1").on("error", () => {});
    stuck.write(flood);
    await expect.poll(() => accepted[0]?.readableLength, { timeout: 30_000 }).toBeGreaterThan(0);
    accepted[0]?.write(flood);
    const other = connect(tunnel.port, "127.0.0.1");
    for (let round = 0; round < 50; round++) {
      other.write("ping");
      expect(String(await once(other, "data"))).toBe("ping");
    }
    expect(accepted[0]?.readableLength).toBeLessThan(2 * WINDOW_BYTES);
    expect([accepted[0]?.writableLength, stuck.writableLength].every(Boolean)).toBe(true);
    for (const socket of [stuck, other]) socket.destroy();
  });
});
