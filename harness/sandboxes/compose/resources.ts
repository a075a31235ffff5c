import { randomInt, randomUUID } from "node:crypto";
import type Docker from "dockerode";
import { messageOf } from "../../../lib/errors.js";
import type { TreeFile } from "../../../lib/files/tree.js";
import { archiveStream } from "../docker/archive.js";
import { forceRemove, hostConfig, OWNER_LABEL } from "../docker/container.js";
import { statusOf } from "../docker/engine.js";
import { TRIAL_NETWORKS } from "../network-rules.js";
import { ownerState, ownerTag } from "../owner.js";

const SUBNET_TRIES = 50;

export const ownLabels = (): Record<string, string> => ({ [OWNER_LABEL]: ownerTag() });
const newName = (): string => `harness-lab-${randomUUID()}`;

/** One of the 1,024 /26 blocks of TRIAL_NETWORKS. Docker's own pool is used up by about 30 networks. */
const randomSubnet = (): string => TRIAL_NETWORKS.replace("0.0/16", `${randomInt(256)}.${randomInt(4) * 64}/26`);

/** The engine's MTU setting applies to its default bridge only. Behind a VPN, a network without it loses large packets. */
async function defaultBridgeMtu(docker: Docker): Promise<Record<string, string> | undefined> {
  const option = "com.docker.network.driver.mtu";
  const bridge = await docker
    .getNetwork("bridge")
    .inspect()
    .catch(() => null);
  const mtu = bridge?.Options?.[option];
  return mtu ? { [option]: mtu } : undefined;
}

/**
 * Returns the network's name. The engine refuses a subnet that is taken, so processes need not coordinate their
 * choices.
 */
export async function createNetwork(docker: Docker, internal: boolean): Promise<string> {
  const Name = newName();
  // An internal network still reaches the host at its bridge's address, unless the bridge has none.
  const Options = internal ? { "com.docker.network.bridge.inhibit_ipv4": "true" } : await defaultBridgeMtu(docker);
  for (let tries = 1; ; tries++) {
    const IPAM = { Driver: "default", Config: [{ Subnet: randomSubnet() }] };
    try {
      await docker.createNetwork({ Name, Internal: internal, Options, IPAM, Labels: ownLabels() });
      return Name;
    } catch (error) {
      if (tries === SUBNET_TRIES || !/overlap/i.test(messageOf(error))) throw error;
    }
  }
}

/** A container, not yet started, whose loopback interface others can share. All `names` resolve to that. */
export function createLoopback(docker: Docker, image: string, names: readonly string[]): Promise<Docker.Container> {
  const ExtraHosts = [...new Set(["sandbox", ...names])].map((name) => `${name}:127.0.0.1`);
  return docker.createContainer({
    Image: image,
    Entrypoint: ["sleep"],
    Cmd: ["infinity"],
    Healthcheck: { Test: ["NONE"] },
    Hostname: "sandbox",
    Labels: ownLabels(),
    HostConfig: { ...hostConfig({ network: false }), ExtraHosts },
  });
}

/** Returns its name. */
export async function createVolume(docker: Docker): Promise<string> {
  const Name = newName();
  await docker.createVolume({ Name, Labels: ownLabels() });
  return Name;
}

/**
 * Copies files into a volume. That takes a container, and the services may all mount the volume read-only, so a
 * temporary container is created and never started.
 */
export async function fillVolume(
  docker: Docker,
  volume: string,
  files: readonly TreeFile[],
  image: string,
): Promise<void> {
  const path = "/harness-lab-volume";
  const HostConfig = { Binds: [`${volume}:${path}`] };
  const holder = await docker.createContainer({ Image: image, Cmd: ["true"], Labels: ownLabels(), HostConfig });
  try {
    await holder.putArchive(archiveStream(files), { path });
  } finally {
    await forceRemove(holder);
  }
}

/** The containers that use these networks and volumes must have been removed first. */
export async function removeResources(docker: Docker, networks: string[], volumes: string[]): Promise<void> {
  const removals = [
    ...networks.map((name) => docker.getNetwork(name).remove()),
    ...volumes.map((name) => docker.getVolume(name).remove()),
  ];
  for (const removal of await Promise.allSettled(removals)) {
    if (removal.status === "rejected" && statusOf(removal.reason) !== 404) throw removal.reason;
  }
}

/** Removes the networks and volumes whose owner has died. Sweep the containers first. */
export async function sweepResources(docker: Docker): Promise<void> {
  const filters = { label: [OWNER_LABEL] };
  const [networks, { Volumes }] = await Promise.all([
    docker.listNetworks({ filters }),
    docker.listVolumes({ filters }),
  ]);
  const orphans = (all: { Name: string; Labels?: Record<string, string> }[] | null): string[] =>
    (all ?? []).filter(({ Labels }) => ownerState(Labels?.[OWNER_LABEL] ?? "") === "dead").map(({ Name }) => Name);
  // Another run may be sweeping too. What is still in use is left for the next.
  await removeResources(docker, orphans(networks), orphans(Volumes)).catch(() => {});
}
