import type { Duplex } from "node:stream";
import type Docker from "dockerode";
import type { Mount, SandboxSpec } from "../sandbox.js";
import { statusOf } from "./engine.js";

export const OWNER_LABEL = "harness-lab.owner";

export interface ContainerSpec extends SandboxSpec {
  /** The engine's network mode. There is no `true`: a container never joins the default bridge unless it is named. */
  network: string | false;
  gpus?: number;
}

const DEFAULT_MEMORY_MB = 4096;
const PROCESS_LIMIT = 2048;

export async function forceRemove(container: Docker.Container): Promise<void> {
  try {
    await container.remove({ force: true, v: true });
  } catch (error) {
    // 409: the engine is removing it already.
    if (statusOf(error) === 409) await container.wait({ condition: "removed" }).catch(() => {});
    else if (statusOf(error) !== 404) throw error;
  }
}

function dockerMount({ source, target, writable }: Mount): Docker.MountSettings {
  return { Type: source === null ? "tmpfs" : "bind", Source: source ?? "", Target: target, ReadOnly: !writable };
}

export function hostConfig(spec: ContainerSpec): Docker.HostConfig {
  const memory = Math.round((spec.memoryMb ?? DEFAULT_MEMORY_MB) * 2 ** 20);
  return {
    AutoRemove: true,
    NetworkMode: spec.network || "none",
    Memory: memory,
    MemorySwap: memory,
    // A quota, unlike NanoCpus, may exceed the CPUs that the engine has.
    ...(spec.cpus ? { CpuPeriod: 100_000, CpuQuota: Math.round(spec.cpus * 100_000) } : {}),
    ...(spec.gpus ? { DeviceRequests: [{ Count: spec.gpus, Capabilities: [["gpu"]] }] } : {}),
    ...(spec.mounts ? { Mounts: spec.mounts.map(dockerMount) } : {}),
    PidsLimit: PROCESS_LIMIT,
    // Tasks count on sudo and other setuid programs. With the user's files mounted, none may gain privileges.
    SecurityOpt: spec.mounts ? ["no-new-privileges"] : [],
    // All command output passes through process 1, and would otherwise be written to the engine's disk.
    LogConfig: { Type: "none", Config: {} },
  };
}

/** The streams of a container's process 1. Attach before it starts, so that no output is missed. */
export async function attachToContainer(container: Docker.Container): Promise<Duplex> {
  // `_body` stops dockerode from sending its options down the hijacked stream, which is the process's stdin.
  const options = { hijack: true, _query: { stream: true, stdin: true, stdout: true, stderr: true }, _body: {} };
  const socket = (await container.attach(options)) as Duplex;
  return socket.on("error", () => {});
}
