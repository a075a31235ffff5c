import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import { type EgressFilter, proxyProgram, startFilter } from "../egress/filter.js";
import type { NetworkPolicy } from "../egress/policy.js";
import { holderCommand, TRIAL_NETWORKS, untilReady } from "../network-rules.js";

/** A network namespace with routing rules and outbound access. Its processes end when the controlling process does. */
export interface PrivateNetwork {
  /** With these, `nsenter` runs a program in the namespace. */
  nsenterOptions: string[];
  resolvConf: string;
  setPolicy?: EgressFilter["setPolicy"];
  /** Throws an InfrastructureError if outbound access was lost, which could be mistaken for the agent's failure. */
  checkHealth(): void;
  close(): Promise<void>;
}

/** The usual 10.0.2.0/24 would hide a part of many real networks. Each namespace has a copy of this block to itself. */
const SUBNET = TRIAL_NETWORKS.replace("/16", "/24");
/** slirp4netns passes port 53 of this address to the host's first resolver, wherever that listens. */
const RESOLVER = SUBNET.replace("0/24", "3");

/** Keeps the host's search domains, options and fallback resolvers, but for those that the sandbox cannot reach. */
async function resolvConf(): Promise<string> {
  const lines = (await readFile("/etc/resolv.conf", "utf8").catch(() => "")).split("\n");
  const settings = lines.filter((line) => /^(search|domain|options)\s/.test(line));
  const resolvers = lines.filter((line) => /^nameserver\s+[\d.]+(\s|$)/.test(line));
  const fallbacks = resolvers.slice(1).filter((line) => !/\s127\./.test(line));
  return `${[`nameserver ${RESOLVER}`, ...fallbacks, ...settings].join("\n")}\n`;
}

export async function openPrivateNetwork(egress?: NetworkPolicy): Promise<PrivateNetwork> {
  const children: ChildProcessWithoutNullStreams[] = [];
  const exits: Promise<unknown>[] = [];

  async function start(
    name: string,
    program: string,
    options: readonly string[],
  ): Promise<ChildProcessWithoutNullStreams> {
    const child = spawn(program, options, { env: { PATH: process.env.PATH }, cwd: "/", detached: true });
    await once(child, "spawn");
    children.push(child);
    exits.push(new Promise((resolve) => child.once("close", resolve)));
    await untilReady(name, child.stdout, child.stderr);
    return child;
  }

  async function close(): Promise<void> {
    for (const child of children) {
      child.kill("SIGKILL");
      child.stdin.destroy();
    }
    await Promise.all(exits);
  }

  try {
    const resolvers = await resolvConf();
    const holder = await start("Making a network namespace", "unshare", [
      "--user",
      "--map-root-user",
      "--net",
      ...holderCommand(egress && proxyProgram(resolvers)),
    ]);
    const { pid } = holder;
    const filter = egress && (await startFilter(holder, egress));
    // Without --disable-host-loopback, the gateway's address would lead to the host's 127.0.0.1.
    const options = ["--configure", "--disable-host-loopback", "--mtu=65520", `--cidr=${SUBNET}`];
    // It also prints notes on stdout, so the shell keeps that pipe for the byte that says it is ready.
    const command = 'exec slirp4netns --exit-fd=0 --ready-fd=3 "$@" 3>&1 >/dev/null';
    const slirp = await start("slirp4netns", "sh", ["-c", command, "sh", ...options, String(pid), "tap0"]);
    return {
      nsenterOptions: ["--target", String(pid), "--user", "--net", "--preserve-credentials"],
      resolvConf: resolvers,
      setPolicy: filter?.setPolicy,
      checkHealth() {
        filter?.checkHealth();
        if (slirp.exitCode === null && slirp.signalCode === null) return;
        throw new InfrastructureError("sandbox", "The sandbox lost its network: slirp4netns has exited.");
      },
      close,
    };
  } catch (error) {
    await close();
    throw new InfrastructureError("sandbox", `The sandbox got no network. ${messageOf(error)}`);
  }
}
