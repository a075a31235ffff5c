import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type Docker from "dockerode";
import { InfrastructureError } from "../../../lib/errors.js";
import type { DiskSpace } from "../disk.js";
import type { Sandbox } from "../sandbox.js";

interface ContainerExit {
  exitCode: number;
  /** Somebody asked the engine to kill, stop or remove it. */
  killed: boolean;
  outOfMemory: boolean;
}

/** A container's streams close a moment before the engine reports its end. */
const EXIT_EVENT_WAIT_MS = 2000;
const SIGKILL_EXIT = 137;
/** The exit codes of our shell when it loses its connection to this process. */
const END_OF_INPUT_EXITS = [0, 1];

/** Reads the exit from the engine's recent events, since the container has removed itself. Null if there is none. */
async function exitOf(docker: Docker, container: Docker.Container): Promise<ContainerExit | null> {
  const filters = { container: [container.id], event: ["kill", "oom", "die"] };
  const events = (await docker.getEvents({ since: 1, filters })) as Readable;
  const lines = createInterface({ input: events });
  const deadline = setTimeout(() => lines.close(), EXIT_EVENT_WAIT_MS);
  const seen = new Set<string>();
  try {
    for await (const line of lines) {
      const { Action, Actor } = JSON.parse(line) as { Action: string; Actor: { Attributes: { exitCode?: string } } };
      seen.add(Action);
      if (Action !== "die") continue;
      return { exitCode: Number(Actor.Attributes.exitCode), killed: seen.has("kill"), outOfMemory: seen.has("oom") };
    }
    return null;
  } finally {
    clearTimeout(deadline);
    lines.on("error", () => {});
    events.on("error", () => {}).destroy();
  }
}

/**
 * Whether something outside stopped a container that no longer runs commands. It throws if the engine does not answer,
 * or no longer knows the container.
 */
export async function stoppedFromOutside(
  docker: Docker,
  container: Docker.Container,
  shellIsFirstProcess: boolean,
): Promise<boolean> {
  const exit = await exitOf(docker, container);
  if (!exit) {
    const { State } = await container.inspect();
    return !State.Running || State.Paused;
  }
  if (exit.killed) return true;
  if (exit.outOfMemory) return false;
  // An engine that was restarted reports 255 for the containers that it lost.
  if (exit.exitCode === 255) return true;
  // Nothing inside can send SIGKILL to process 1, but it can to the child that an entrypoint waits for.
  return shellIsFirstProcess && [SIGKILL_EXIT, ...END_OF_INPUT_EXITS].includes(exit.exitCode);
}

/** What the container has written to its own layer. */
export async function containerDiskUsage(container: Docker.Container): Promise<DiskSpace> {
  const sized = { size: true } as Docker.ContainerInspectOptions;
  const { SizeRw = 0 } = (await container.inspect(sized)) as { SizeRw?: number };
  const changes: unknown[] | null = await container.changes().catch(() => null);
  return { bytes: SizeRw, files: changes?.length ?? 0 };
}

/** Wraps `main` so that it reports an outage when one of its side services is killed through the engine. */
export function watchingServices(
  docker: Docker,
  main: Sandbox,
  services: ReadonlyMap<string, Docker.Container>,
): Sandbox {
  async function checkServices(): Promise<void> {
    for (const [name, container] of services) {
      const found = await container.inspect().catch(() => null);
      if (found?.State.Running) continue;
      const exit = found && (await exitOf(docker, container).catch(() => null));
      if (!found || exit?.killed) throw new InfrastructureError("sandbox", `The service "${name}" was killed.`);
    }
  }
  return {
    ...main,
    checkHealth: () => main.checkHealth().then(checkServices),
    diagnose: () => checkServices().then(main.diagnose, () => "outage"),
  };
}
