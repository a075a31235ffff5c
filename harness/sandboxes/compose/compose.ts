import type Docker from "dockerode";
import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import { LONGEST_TIMER_MS } from "../../../lib/timers.js";
import { archiveStream } from "../docker/archive.js";
import { forceRemove, hostConfig } from "../docker/container.js";
import { watchingServices } from "../docker/diagnosis.js";
import { type DockerSandbox, type DockerSpec, MAIN, openDocker } from "../docker/docker.js";
import {
  type Endpoint,
  holdNetwork,
  holdSandboxNetwork,
  joinNetworks,
  type NetworkHolder,
  WITHOUT_RAW_SOCKETS,
} from "../docker/network.js";
import { proxyVariables } from "../docker/proxies.js";
import { onNetwork } from "../egress/filter.js";
import { createLoopback, createNetwork, createVolume, fillVolume, ownLabels, removeResources } from "./resources.js";
import type { Compose, Service } from "./spec.js";
import { waitForService } from "./wait.js";

/** The engine's names for the networks and volumes of one trial, and its containers. */
interface TrialResources {
  networks: Map<string, string>;
  volumes: Map<string, string>;
  containers: Map<string, Docker.Container>;
  loopback?: Docker.Container;
  holders: NetworkHolder[];
  /** Under a network policy, all services share its namespace. */
  filtered?: NetworkHolder;
}

/** Keeps enough of a service's log to explain why it failed. */
const SHORT_LOG = { Type: "json-file", Config: { "max-size": "1m" } };

async function makeResources(
  docker: Docker,
  compose: Compose,
  spec: DockerSpec,
  resources: TrialResources,
): Promise<void> {
  if (spec.egress) {
    resources.filtered = await holdSandboxNetwork(docker, spec, compose.loopback ?? []);
    resources.holders.push(resources.filtered);
  } else if (compose.loopback && compose.services.length > 1) {
    resources.loopback = await createLoopback(docker, spec.image, compose.loopback);
    await resources.loopback.start();
  }
  for (const { networks, volumes } of compose.services) {
    for (const name of Object.keys(networks)) {
      const internal = spec.network !== true || compose.internal.includes(name);
      if (!resources.networks.has(name)) resources.networks.set(name, await createNetwork(docker, internal));
    }
    for (const { volume } of volumes) {
      if (resources.volumes.has(volume)) continue;
      const name = await createVolume(docker);
      resources.volumes.set(volume, name);
      const files = compose.folders.get(volume)?.() ?? [];
      if (files.length > 0) await fillVolume(docker, name, files, spec.image);
    }
  }
}

/** Builds a service's container options, attached to this trial's networks and volumes. */
async function configureService(
  docker: Docker,
  compose: Compose,
  service: Service,
  spec: DockerSpec,
  resources: TrialResources,
) {
  const outside = spec.network;
  const own = Object.entries(service.networks).map(
    ([name, Aliases]): Endpoint => ({ Aliases, name: resources.networks.get(name) ?? name }),
  );
  const online = outside !== false && Object.keys(service.networks).some((name) => !compose.internal.includes(name));
  const endpoints = online && typeof outside === "string" ? [...own, { name: outside, Aliases: [] }] : own;
  const hostname = service.options.Hostname ?? (service.name === MAIN ? "sandbox" : service.name);
  // A holder container joins the networks on the service's behalf, so the routing rules are in force before the service
  // starts and after it restarts.
  const ownHolder =
    online && outside === true
      ? await holdNetwork(docker, { image: spec.image, hostname, endpoints }, spec.imageOptions)
      : undefined;
  if (ownHolder) resources.holders.push(ownHolder);
  const holder = resources.filtered ?? ownHolder;
  const shared = holder?.network ?? (resources.loopback && `container:${resources.loopback.id}`);
  const [first, ...rest] = holder ? [] : endpoints;
  const host: Docker.HostConfig = service.options.HostConfig ?? {};
  const CapDrop = holder ? [...(host.CapDrop ?? []), ...WITHOUT_RAW_SOCKETS] : host.CapDrop;
  const Binds = service.volumes.map(({ volume, target, readOnly }) => {
    // A folder of the task hides what the image has there. A named volume starts with it.
    return `${resources.volumes.get(volume)}:${target}:${readOnly ? "ro" : "rw"}${compose.folders.has(volume) ? ",nocopy" : ""}`;
  });
  // Engines before version 26 forward an internal network's DNS queries to the host's resolver, which could leak data.
  const Dns = first && !online ? ["127.0.0.1"] : undefined;
  const localHosts = compose.services.flatMap(({ networks }) => Object.values(networks).flat());
  return {
    env: { ...(online && !spec.egress && proxyVariables(localHosts)), ...service.env },
    network: shared ?? first?.name ?? (false as const),
    options: {
      ...service.options,
      Hostname: shared ? undefined : hostname,
      HostConfig: { ...host, Binds, Dns, CapDrop },
      NetworkingConfig: first && { EndpointsConfig: { [first.name]: { Aliases: first.Aliases } } },
    },
    async prepare(container: Docker.Container): Promise<void> {
      resources.containers.set(service.name, container);
      await joinNetworks(docker, container, rest);
      const files = service.files();
      if (files.length > 0) await container.putArchive(archiveStream(files), { path: "/" });
    },
  };
}

/**
 * Starts a task's services in their order, on networks and volumes of their own, and returns `main` once all are ready.
 * `images` holds the id of each side service's image. Closing the sandbox removes everything.
 */
export async function openCompose(
  docker: Docker,
  compose: Compose,
  spec: DockerSpec,
  images: ReadonlyMap<string, string>,
  signal: AbortSignal,
): Promise<DockerSandbox> {
  const resources: TrialResources = { networks: new Map(), volumes: new Map(), containers: new Map(), holders: [] };
  const failed = new AbortController();
  const stopWaiting = AbortSignal.any([signal, failed.signal]);
  const timer = setTimeout(() => failed.abort(), Math.min(LONGEST_TIMER_MS, compose.timeoutSeconds * 1000));
  const starts = new Map<string, Promise<Docker.Container>>();
  let main: DockerSandbox | undefined;

  async function create(service: Service): Promise<Docker.Container> {
    const { env, network, options, prepare } = await configureService(docker, compose, service, spec, resources);
    if (service.name === MAIN) {
      main = await openDocker(docker, {
        ...spec,
        env: { ...env, ...spec.env },
        network,
        egress: undefined,
        service: { options, prepare },
      });
      return main.containers.get(MAIN) as Docker.Container;
    }
    const container = await docker.createContainer({
      ...options,
      Image: images.get(service.name),
      Env: Object.entries(env).map(([name, value]) => `${name}=${value}`),
      Labels: ownLabels(),
      HostConfig: { ...hostConfig({ network }), AutoRemove: false, LogConfig: SHORT_LOG, ...options.HostConfig },
    });
    await prepare(container);
    await container.start();
    return container;
  }

  function start(service: Service): Promise<Docker.Container> {
    const startAfterDependencies = async (): Promise<Docker.Container> => {
      for (const other of compose.services) {
        const condition = Object.hasOwn(service.dependsOn, other.name) && service.dependsOn[other.name];
        if (condition) await waitForService(other.name, await start(other), condition, stopWaiting);
      }
      return create(service).catch((error: unknown) => {
        throw new Error(`"${service.name}": ${messageOf(error).trim()}`);
      });
    };
    const started = starts.get(service.name) ?? startAfterDependencies();
    starts.set(service.name, started);
    return started;
  }

  async function remove(): Promise<void> {
    const sidecars = [...resources.containers].filter(([name]) => name !== MAIN).map(([, container]) => container);
    await Promise.all([
      main?.close(),
      ...sidecars.map(forceRemove),
      resources.loopback && forceRemove(resources.loopback),
      ...resources.holders.map((holder) => holder.close()),
    ]);
    await removeResources(docker, [...resources.networks.values()], [...resources.volumes.values()]);
  }

  try {
    await makeResources(docker, compose, spec, resources);
    await Promise.all(
      compose.services.map(async (one) => waitForService(one.name, await start(one), "ready", stopWaiting)),
    );
    let closing: Promise<void> | undefined;
    const sidecars = [...resources.containers].filter(([name]) => name !== MAIN);
    const sandbox = watchingServices(
      docker,
      onNetwork(main as DockerSandbox, resources.filtered ?? {}),
      new Map(sidecars),
    );
    return { ...sandbox, containers: resources.containers, close: () => (closing ??= remove()) };
  } catch (error) {
    failed.abort();
    // A container that is still being made would outlive the removal.
    await Promise.allSettled(starts.values());
    await remove().catch(() => {});
    signal.throwIfAborted();
    throw new InfrastructureError("sandbox", `The task's services did not start: ${messageOf(error)}`);
  } finally {
    clearTimeout(timer);
  }
}
