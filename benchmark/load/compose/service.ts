import type Docker from "dockerode";
import type { ServiceOptions } from "../../../harness/sandboxes/compose/spec.js";
import { MAIN } from "../../../harness/sandboxes/docker/docker.js";
import { InputError, suggest } from "../../../lib/errors.js";
import type { ComposeFile, ServiceEntry } from "./file.js";

/** A command that only keeps `main` alive, which our own first shell does better. */
const KEEP_ALIVE = /^((\/bin\/)?(ba)?sh -c )?(sleep infinity|tail -f \/dev\/null)$/;

function hostOptions(entry: ServiceEntry): Docker.HostConfig {
  const { limits, reservations } = entry.deploy.resources;
  const memory = limits.memory ?? entry.mem_limit;
  const cpus = limits.cpus ?? entry.cpus;
  const [Name = "no", tries = 0] = entry.restart.split(":");
  return {
    ...(memory ? { Memory: memory, MemorySwap: memory } : {}),
    ...(cpus ? { CpuPeriod: 100_000, CpuQuota: Math.round(cpus * 100_000) } : {}),
    ...(Name === "no" ? {} : { AutoRemove: false, RestartPolicy: { Name, MaximumRetryCount: Number(tries) } }),
    MemoryReservation: reservations.memory,
    ShmSize: entry.shm_size,
    CapDrop: entry.cap_drop,
    Init: entry.init,
    Tmpfs: Object.fromEntries(
      entry.tmpfs.map((line) => line.split(/:(.*)/)).map(([path, options]) => [path, options ?? ""]),
    ),
  };
}

/** A service's settings as options for the Docker Engine API. */
export function containerOptions(name: string, entry: ServiceEntry): ServiceOptions {
  const { healthcheck: check, command } = entry;
  const idles = name === MAIN && !entry.entrypoint?.length && KEEP_ALIVE.test(command?.join(" ") ?? "");
  return {
    Cmd: idles ? undefined : (command ?? undefined),
    Entrypoint: entry.entrypoint ?? undefined,
    User: entry.user,
    WorkingDir: entry.working_dir,
    Hostname: entry.hostname,
    Tty: entry.tty,
    OpenStdin: entry.stdin_open,
    Healthcheck: check && {
      Test: check.disable ? ["NONE"] : check.test,
      Interval: check.interval,
      Timeout: check.timeout,
      Retries: check.retries,
      StartPeriod: check.start_period,
      StartInterval: check.start_interval,
    },
    HostConfig: hostOptions(entry),
  };
}

export function hasOwnNetworking({ networks, network_mode, hostname }: ServiceEntry): boolean {
  return Object.keys(networks).length > 0 || network_mode !== undefined || hostname !== undefined;
}

/** The names that a service answers to, on each of its networks. */
export function networksOf(name: string, entry: ServiceEntry): Record<string, string[]> {
  if (entry.network_mode === "none") return {};
  const names = [name, entry.container_name, entry.hostname].filter((one) => one !== undefined);
  const listed = Object.entries(entry.networks).map(([network, { aliases }]) => [network, [...names, ...aliases]]);
  return listed.length > 0 ? Object.fromEntries(listed) : { default: names };
}

/** The values of known keys that would reach the host, or that are not implemented. */
export function refusedValues({ services, networks, volumes }: ComposeFile): string[] {
  const unlessAllowed = (place: string, value: string | undefined, ...allowed: string[]): string[] =>
    value === undefined || allowed.includes(value) ? [] : [`${place}: ${value}`];
  // With only one service, `network_mode: bridge` means nothing more than having the network.
  const modes = Object.keys(services).length > 1 ? ["none"] : ["none", "bridge"];
  return [
    ...Object.entries(services).flatMap(([name, entry]) => [
      ...unlessAllowed(`services.${name}.privileged`, entry.privileged?.toString(), "false"),
      ...(entry.platform?.startsWith("windows") ? [`services.${name}.platform: ${entry.platform}`] : []),
      ...unlessAllowed(`services.${name}.network_mode`, entry.network_mode, ...modes),
      ...entry.volumes.flatMap(({ type }) => unlessAllowed(`services.${name}.volumes.type`, type, "bind", "volume")),
    ]),
    ...Object.entries(networks).flatMap(([name, { driver }]) =>
      unlessAllowed(`networks.${name}.driver`, driver, "bridge"),
    ),
    ...Object.entries(volumes).flatMap(([name, { driver }]) =>
      unlessAllowed(`volumes.${name}.driver`, driver, "local"),
    ),
  ];
}

/** Throws if a service names what the file does not define, or waits for itself. */
export function checkReferences(file: ComposeFile, path: string): void {
  const requireDefined = (service: string, kind: string, names: string[], known: string[]): void => {
    const unknown = names.find((name) => !known.includes(name));
    if (unknown === undefined) return;
    const hint = known.length > 0 ? suggest(unknown, known) : "";
    throw new InputError(`${path}: "${service}" names the ${kind} "${unknown}", which is not defined. ${hint}`);
  };
  const visit = (name: string, above: readonly string[]): void => {
    if (above.includes(name))
      throw new InputError(`${path}: depends_on goes in a circle: ${[...above, name].join(", ")}.`);
    for (const next of Object.keys(file.services[name]?.depends_on ?? {})) visit(next, [...above, name]);
  };
  for (const [name, entry] of Object.entries(file.services)) {
    if (name !== MAIN && !entry.image && !entry.build)
      throw new InputError(`${path}: "${name}" needs an image or a build.`);
    const volumes = entry.volumes.flatMap(({ type, source }) => (type === "volume" && source ? [source] : []));
    requireDefined(name, "service", Object.keys(entry.depends_on), Object.keys(file.services));
    requireDefined(name, "network", Object.keys(entry.networks), ["default", ...Object.keys(file.networks)]);
    requireDefined(name, "volume", volumes, Object.keys(file.volumes));
    visit(name, []);
  }
}
