import type { Duplex } from "node:stream";
import type Docker from "dockerode";
import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import { createNetwork, ownLabels, removeResources } from "../compose/resources.js";
import { type EgressFilter, proxyProgram, startFilter } from "../egress/filter.js";
import type { NetworkPolicy } from "../egress/policy.js";
import { holderCommand, untilReady } from "../network-rules.js";
import { attachToContainer, forceRemove, hostConfig } from "./container.js";
import type { DockerSpec } from "./docker.js";
import { statusOf } from "./engine.js";
import { DEFAULT_BASE_IMAGE, ensureImage, type ImageOptions } from "./images.js";
import { demultiplex } from "./stream.js";

/** A network, and the names that a container answers to on it. */
export interface Endpoint {
  name: string;
  Aliases: string[];
}

/** A container that owns a network namespace and has set its routing rules. It ends when the controller does. */
export interface NetworkHolder extends Partial<EgressFilter> {
  /** The network mode by which another container joins the namespace. */
  network: string;
  close(): Promise<void>;
}

interface HolderSpec {
  image: string;
  hostname: string;
  endpoints: readonly Endpoint[];
  egress?: NetworkPolicy;
  /** A network that the user named is joined as it is, with no routing rules. */
  isNamed?: boolean;
  /** Names that resolve to the namespace's loopback, for the services that share it. */
  loopbackNames?: readonly string[];
}

/** The capabilities to drop from a container that joins a holder. A raw socket would bypass the routing rules. */
export const WITHOUT_RAW_SOCKETS = ["NET_RAW"];

const imagesWithoutPerl = new Set<string>();

/** A container can be made on one network only. It joins the others before it starts. */
export async function joinNetworks(
  docker: Docker,
  container: Docker.Container,
  endpoints: readonly Endpoint[],
): Promise<void> {
  for (const { name, Aliases } of endpoints) {
    await docker.getNetwork(name).connect({ Container: container.id, EndpointConfig: { Aliases } });
  }
}

async function startHolder(docker: Docker, spec: HolderSpec): Promise<NetworkHolder> {
  const { image, hostname, endpoints, egress } = spec;
  const [first, ...rest] = endpoints;
  const container = await docker.createContainer({
    Image: image,
    Entrypoint: holderCommand(egress && proxyProgram(), !spec.isNamed),
    User: "0",
    WorkingDir: "/",
    Hostname: hostname,
    Healthcheck: { Test: ["NONE"] },
    Labels: ownLabels(),
    OpenStdin: true,
    StdinOnce: true,
    HostConfig: {
      ...hostConfig({ network: first?.name ?? false }),
      CapDrop: ["ALL"],
      CapAdd: ["NET_ADMIN"],
      Init: false,
      ExtraHosts: spec.loopbackNames?.map((name) => `${name}:127.0.0.1`),
    },
    NetworkingConfig: first && { EndpointsConfig: { [first.name]: { Aliases: first.Aliases } } },
  });
  let socket: Duplex | undefined;
  const close = (): Promise<void> => {
    socket?.destroy();
    return forceRemove(container);
  };
  try {
    await joinNetworks(docker, container, rest);
    socket = await attachToContainer(container);
    await container.start();
    const streams = demultiplex(socket);
    await untilReady("Setting its routing rules", streams.stdout, streams.stderr);
    const filter = egress && (await startFilter(streams, egress));
    return { ...filter, network: `container:${container.id}`, close };
  } catch (error) {
    await close().catch(() => {});
    throw error;
  }
}

async function startHolderWithPerl(docker: Docker, spec: HolderSpec, options: ImageOptions): Promise<NetworkHolder> {
  if (!imagesWithoutPerl.has(spec.image)) {
    try {
      return await startHolder(docker, spec);
    } catch (error) {
      // The engine answers 400 when the entrypoint is not in the image.
      if (statusOf(error) !== 400) throw error;
      imagesWithoutPerl.add(spec.image);
    }
  }
  return startHolder(docker, { ...spec, image: await ensureImage(docker, { name: DEFAULT_BASE_IMAGE }, options) });
}

/**
 * Starts a network holder through the engine's API alone, so the engine may be remote or rootless. The holder runs
 * `spec.image` if that has Perl, and the default base image otherwise.
 */
export async function holdNetwork(
  docker: Docker,
  spec: HolderSpec,
  options: ImageOptions = { signal: new AbortController().signal, onProgress: () => {} },
): Promise<NetworkHolder> {
  try {
    return await startHolderWithPerl(docker, spec, options);
  } catch (error) {
    const fix = spec.egress ? "" : "\nTo join a network as it is, with no rules, name it with --network.";
    throw new InfrastructureError("sandbox", `The sandbox got no network. ${messageOf(error).trim()}${fix}`);
  }
}

/** Holds a whole sandbox's namespace, on the network that `spec` names or else on a new one, which goes when it closes. */
export async function holdSandboxNetwork(
  docker: Docker,
  { image, network, egress, imageOptions }: DockerSpec,
  loopbackNames?: readonly string[],
): Promise<NetworkHolder> {
  const isNamed = typeof network === "string";
  const name = isNamed ? network : await createNetwork(docker, false);
  const removeNetwork = (): Promise<void> => removeResources(docker, isNamed ? [] : [name], []);
  const spec = { image, hostname: "sandbox", endpoints: [{ name, Aliases: [] }], egress, isNamed, loopbackNames };
  try {
    const holder = await holdNetwork(docker, spec, imageOptions);
    return { ...holder, close: () => holder.close().then(removeNetwork) };
  } catch (error) {
    await removeNetwork().catch(() => {});
    throw error;
  }
}
