import type { Duplex } from "node:stream";
import type Docker from "dockerode";
import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import { quote } from "../../../lib/text/shell-quote.js";
import { assembleSandbox } from "../assemble.js";
import { onNetwork } from "../egress/filter.js";
import { ownerState, ownerTag } from "../owner.js";
import { DEFAULT_WORKDIR, FIXED_PATHS, type Sandbox, type SandboxSpec } from "../sandbox.js";
import { SHELL_ARGUMENTS } from "../shell/shell.js";
import { attachToContainer, type ContainerSpec, forceRemove, hostConfig, OWNER_LABEL } from "./container.js";
import { containerDiskUsage, stoppedFromOutside } from "./diagnosis.js";
import { copyFromImage } from "./image-files.js";
import type { ImageOptions } from "./images.js";
import { holdSandboxNetwork, type NetworkHolder, WITHOUT_RAW_SOCKETS } from "./network.js";
import { proxyVariables } from "./proxies.js";
import { demultiplex } from "./stream.js";

/** The service that the agent works in. */
export const MAIN = "main";

export interface DockerSpec extends SandboxSpec {
  image: string;
  gpus?: number;
  /** For pulling the image that sets the network's rules, if `image` cannot. */
  imageOptions?: ImageOptions;
  /** What a compose file says of this container, and what must be done to it before it starts. */
  service?: { options: Docker.ContainerCreateOptions; prepare(container: Docker.Container): Promise<void> };
}

export interface DockerSandbox extends Sandbox {
  /** By service. */
  readonly containers: ReadonlyMap<string, Docker.Container>;
}

const WRITE_HOSTS_FILE =
  "printf '127.0.0.1 localhost sandbox\\n::1 localhost ip6-localhost ip6-loopback\\n' >/etc/hosts\n";

const isRootName = (user: string | undefined): boolean => /^((root|0)(:|$)|$)/.test(user ?? "");

/**
 * The first shell is the container's process 1. That saves an exec, the agent cannot kill it, and when this process
 * dies the shell's stdin closes, so the container ends and removes itself. An image with an entrypoint keeps it, and
 * all its shells are execs. So are the shells of an agent that is not root: if the container ran as that user,
 * no-new-privileges would leave root's execs without capabilities.
 */
async function startContainer(docker: Docker, spec: DockerSpec & ContainerSpec, CapDrop?: string[]) {
  const own = spec.service?.options ?? {};
  const { Config, Id: imageId } = await docker.getImage(spec.image).inspect();
  const image = { ...Config, Entrypoint: own.Entrypoint ?? Config.Entrypoint, User: own.User ?? Config.User };
  const workdir = spec.workdir ?? (image.WorkingDir || DEFAULT_WORKDIR);
  const shellIsFirstProcess = !image.Entrypoint?.length && !own.Cmd && !own.Tty;
  const user = spec.user ?? image.User;
  // "none" still has the engine's network stack set the namespace up, which is half of a container's start.
  // NetworkDisabled skips that, and leaves /etc/hosts empty for the first shell, if it is root's, to fill.
  const needsHostsFile = shellIsFirstProcess && !spec.network && !spec.service && isRootName(user);
  const shellUser = isRootName(user) ? user : "0";
  // With no network the engine gives the host name no address, and sudo complains of that on every call.
  const ExtraHosts = spec.network ? undefined : [`${own.Hostname ?? "sandbox"}:127.0.0.1`];
  const container = await docker.createContainer({
    ...own,
    Image: spec.image,
    Cmd: shellIsFirstProcess ? SHELL_ARGUMENTS : (own.Cmd ?? ["sh", "-c", "exec sleep infinity"]),
    Hostname: /^(host$|container:)/.test(String(spec.network)) ? undefined : (own.Hostname ?? "sandbox"),
    WorkingDir: workdir,
    User: shellIsFirstProcess ? shellUser : own.User,
    Env: Object.entries({ ...spec.env, ...FIXED_PATHS }).map(([name, value]) => `${name}=${value}`),
    Labels: { [OWNER_LABEL]: ownerTag() },
    NetworkDisabled: needsHostsFile,
    OpenStdin: shellIsFirstProcess || own.OpenStdin,
    StdinOnce: shellIsFirstProcess,
    HostConfig: { ...hostConfig(spec), CapDrop, ExtraHosts, ...own.HostConfig },
  });
  let socket: Duplex | undefined;
  try {
    await spec.service?.prepare(container);
    socket = shellIsFirstProcess ? await attachToContainer(container) : undefined;
    await container.start();
    if (needsHostsFile) socket?.write(WRITE_HOSTS_FILE);
    return {
      container,
      workdir,
      socket,
      imageId,
      imageUser: image.User,
      entrypoint: shellIsFirstProcess ? null : image.Entrypoint,
    };
  } catch (error) {
    socket?.destroy();
    await forceRemove(container).catch(() => {});
    throw error;
  }
}

/** If the engine refuses, dockerode leaves the request open for its stdin, and that would keep our process alive. */
async function attachTo(exec: Docker.Exec): Promise<Duplex> {
  const request = new AbortController();
  try {
    return await exec.start({ hijack: true, stdin: true, abortSignal: request.signal });
  } catch (error) {
    request.abort();
    throw error;
  }
}

/** Adds a hint, because the engine's message rarely says what is wrong with the image. */
function startFailure(error: unknown, entrypoint?: string | string[] | null): Error {
  const why = messageOf(error).trim();
  if (why.includes("exec format error")) {
    const cause = "its image is for another architecture, which this engine cannot emulate.";
    return new InfrastructureError("sandbox", `The container did not start: ${cause} ${why}`);
  }
  const hint = /"(ba)?sh": executable file not found/.test(why)
    ? "\nTask images need bash."
    : entrypoint && `\nThe image's entrypoint, ${JSON.stringify(entrypoint)}, must end by running its arguments.`;
  return new InfrastructureError("sandbox", `The container did not start: ${why}${hint ?? ""}`);
}

async function openContainer(
  docker: Docker,
  spec: DockerSpec & ContainerSpec,
  capDrop?: string[],
): Promise<DockerSandbox> {
  const started = await startContainer(docker, spec, capDrop).catch((error: unknown) =>
    Promise.reject(startFailure(error)),
  );
  const { container, workdir, socket, imageId, imageUser, entrypoint } = started;
  // Process 1 notices that this process has died only while it is idle. With mounts it therefore runs no commands,
  // since one could go on writing to the user's files.
  let first = isRootName(spec.user ?? imageUser) && !spec.mounts ? socket : undefined;
  const sandbox = await assembleSandbox(
    {
      kind: "docker",
      workdir,
      paths: FIXED_PATHS,
      isRoot: (user) => isRootName(user ?? imageUser),
      async startShell(user) {
        // An exec with no user would run as the container's, which need not be the image's.
        const User = user ?? (imageUser || "0");
        const attached = first;
        first = undefined;
        if (attached) return demultiplex(attached);
        const streams = { AttachStdin: true, AttachStdout: true, AttachStderr: true };
        const exec = await container.exec({ Cmd: SHELL_ARGUMENTS, User, WorkingDir: "/", ...streams });
        return demultiplex(await attachTo(exec));
      },
      stoppedFromOutside: () => stoppedFromOutside(docker, container, socket !== undefined),
      diskUsage: () => containerDiskUsage(container),
      remove() {
        socket?.destroy();
        return forceRemove(container);
      },
    },
    spec,
  ).catch((error: unknown) => Promise.reject(startFailure(error, entrypoint)));
  if (!sandbox.isRoot(spec.user)) {
    // The engine makes a missing work directory as root. One that the image filled keeps its owner.
    const chownWorkdir = `mkdir -p -m 777 /logs/agent; [ -n "$(ls -A)" ] || chown ${quote(spec.user ?? imageUser)} .`;
    await sandbox
      .freshTerminal("0")
      .exec(chownWorkdir)
      .catch(async (error: unknown) => {
        await sandbox.close();
        throw error;
      });
  }
  return {
    ...sandbox,
    containers: new Map([[MAIN, container]]),
    restoreFromImage: (folder) => copyFromImage(docker, imageId, folder, container),
  };
}

/** On the default bridge, trials would reach each other and a cloud's metadata service. */
async function openOnOwnNetwork(docker: Docker, spec: DockerSpec): Promise<DockerSandbox> {
  let holder: NetworkHolder | undefined;
  let sandbox: DockerSandbox | undefined;
  async function remove(): Promise<void> {
    await Promise.all([sandbox?.close(), holder?.close()]);
  }
  try {
    holder = await holdSandboxNetwork(docker, spec);
    sandbox = await openContainer(docker, { ...spec, network: holder.network }, WITHOUT_RAW_SOCKETS);
    let closing: Promise<void> | undefined;
    return { ...onNetwork(sandbox, holder), close: () => (closing ??= remove()) };
  } catch (error) {
    await remove().catch(() => {});
    spec.imageOptions?.signal.throwIfAborted();
    throw error instanceof InfrastructureError ? error : startFailure(error);
  }
}

export function openDocker(docker: Docker, given: DockerSpec): Promise<DockerSandbox> {
  const { network } = given;
  // An allowlist does not let the user's proxy through, and a compose service's variables are already chosen.
  const usesProxy = network && !given.egress && !given.service;
  const spec = usesProxy ? { ...given, env: { ...proxyVariables(), ...given.env } } : given;
  if (network === true || (network && spec.egress)) return openOnOwnNetwork(docker, spec);
  return openContainer(docker, { ...spec, network });
}

/** Removes the containers whose owner, a process of ours on this machine, has died. */
export async function sweepContainers(docker: Docker): Promise<void> {
  const containers = await docker.listContainers({ all: true, filters: { label: [OWNER_LABEL] } });
  const orphans = containers.filter(({ Labels }) => ownerState(Labels[OWNER_LABEL] ?? "") === "dead");
  await Promise.all(orphans.map(({ Id }) => forceRemove(docker.getContainer(Id))));
}
