import type Docker from "dockerode";
import { InputError } from "../../lib/errors.js";
import type { DockerRecipe } from "./compose/spec.js";
import type { DockerSpec } from "./docker/docker.js";
import type { ImageOptions } from "./docker/images.js";
import { SANDBOXES, type SandboxKind } from "./registry.js";
import type { Sandbox, SandboxSpec } from "./sandbox.js";

/** Why a network cannot be had: the engine has only `others`, or a private one does not start, for a `reason`. */
export type NetworkProblem = { others: string[] } | { reason: string };

export interface SandboxOpener {
  /** The engine, for a kind that runs images. */
  docker?: Docker;
  /** Null if sandboxes can have that network. A kind with nothing to set up leaves it out. */
  networkProblem?(network: string | true): Promise<NetworkProblem | null>;
  /** Removes the sandboxes whose owner was killed. */
  sweep(): Promise<void>;
  open(spec: SandboxSpec & Pick<DockerSpec, "gpus" | "imageOptions">): Promise<Sandbox>;
}

/** What the file of a kind of sandbox exports, as `backend`. */
export interface SandboxBackend {
  /** Says what it found, for `doctor`. Throws an InputError that says why the kind does not work here. */
  check(): Promise<string>;
  /** More rows for `doctor`, by name, about parts that only some tasks need. Each throws what is wrong. */
  optionalChecks?: Record<string, (settings: { image?: string }) => Promise<string>>;
  /** Why a sandbox cannot have `egress` here, or null. A kind that runs images may get `image` to try it with. */
  filterProblem?(image: DockerRecipe, options: ImageOptions): Promise<string | null>;
  connect(): Promise<SandboxOpener>;
}

export interface PreparedOpener extends Pick<SandboxOpener, "docker" | "open"> {
  /** The caller decides whether to go on without the network. */
  networkProblem: NetworkProblem | null;
}

export async function backendOf(kind: SandboxKind): Promise<SandboxBackend> {
  return (await SANDBOXES[kind].load()).backend;
}

/**
 * How trials and `work` get their sandboxes. It refuses a network that the kind cannot join, tries any other, and
 * removes what killed runs of ours left behind.
 */
export async function prepareOpener(kind: SandboxKind, network: SandboxSpec["network"]): Promise<PreparedOpener> {
  if (typeof network === "string" && network !== "host" && !SANDBOXES[kind].runsImages) {
    throw new InputError(`--network ${network} needs Docker, and the sandbox is ${kind}.`);
  }
  const opener = await (await backendOf(kind)).connect();
  const networkProblem = network && opener.networkProblem ? await opener.networkProblem(network) : null;
  await opener.sweep();
  return { docker: opener.docker, open: opener.open, networkProblem };
}
