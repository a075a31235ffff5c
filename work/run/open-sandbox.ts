import { join } from "node:path";
import type Docker from "dockerode";
import { z } from "zod";
import { chooseSandbox } from "../../benchmark/trial/choose-sandbox.js";
import type { ImageLayer, ProviderOptions } from "../../benchmark/trial/sandbox-provider.js";
import type { Observers } from "../../experiments/options.js";
import { installLocally } from "../../harness/programs/install-locally.js";
import { type NetworkProblem, type PreparedOpener, prepareOpener } from "../../harness/sandboxes/backend.js";
import { engineAddress } from "../../harness/sandboxes/docker/engine.js";
import { browserImage, ensureImage } from "../../harness/sandboxes/docker/images.js";
import { SANDBOXES, type SandboxKind } from "../../harness/sandboxes/registry.js";
import { DEFAULT_WORKDIR, type Mount, type Sandbox } from "../../harness/sandboxes/sandbox.js";
import { InputError } from "../../lib/errors.js";
import { isWithin } from "../../lib/paths.js";
import { PRIVATE_FOLDER, pathPrefixes } from "../folder.js";
import type { Repository } from "../git/repository.js";
import type { WorkSettings } from "../settings.js";

type BuildObservers = Required<Pick<Observers, "onEvent" | "signal">>;

export interface ProjectSandbox extends Sandbox {
  /** Makes the user the owner of the files that root created in the folder. */
  restoreOwnership(): Promise<void>;
}

/** Opens sandboxes of the chosen kind on the project's folder. */
export interface SandboxLauncher {
  kind: SandboxKind;
  open(mounts: readonly Mount[]): Promise<ProjectSandbox>;
}

const LOCAL_ENGINE = /^(unix|npipe):|^(\w+:\/\/)?(localhost|127\.0\.0\.1|\[::1\])(:|$)/;
const HOME = "/home/agent";
/** The folder's owner can look different in a container, and git would then refuse to read it. */
const GIT_ENV = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "safe.directory", GIT_CONFIG_VALUE_0: "*" };

export const inSandbox = (path: string): string => join(DEFAULT_WORKDIR, path);

/** With `gitView`, that folder is shown in place of the repository's own files. */
export function mountsOf(
  { directory, gitFolder, commonFolder }: Repository,
  readOnly: readonly string[],
  gitView?: string,
): Mount[] {
  const bind = (path: string, writable: boolean): Mount => {
    return { source: join(directory, path), target: inSandbox(path), writable };
  };
  const outermost = readOnly.filter((path) => !readOnly.some((other) => other !== path && isWithin(path, other)));
  // A mount cannot be renamed, but a plain folder above it can, and another be put in its place.
  const above = new Set(outermost.flatMap((path) => pathPrefixes(path).slice(0, -1)));
  // A worktree's .git is a file that names these.
  const elsewhere = [...new Set([commonFolder, gitFolder])].filter(
    (folder) => !isWithin(folder, directory) && !isWithin(folder, DEFAULT_WORKDIR) && !isWithin(directory, folder),
  );
  const mounts = [
    ...[".", ...above].map((path) => bind(path, true)),
    ...[".git", ...outermost].map((path) => bind(path, false)),
    { source: null, target: inSandbox(PRIVATE_FOLDER), writable: false },
    ...elsewhere.map((folder) => ({ source: folder, target: folder, writable: false })),
  ];
  if (gitView === undefined) return mounts;
  return mounts.flatMap((mount) => {
    if (mount.source === gitFolder) return [{ ...mount, source: gitView }];
    if (mount.source !== commonFolder) return [mount];
    return elsewhere.includes(commonFolder) ? [] : [{ ...mount, source: null }];
  });
}

function explainNoNetwork(problem: NetworkProblem, network: boolean | string): string {
  if ("reason" in problem) return `--network cannot be given. ${problem.reason} Or share yours with --network host.`;
  const missing = network === true ? "default network" : `network "${network}"`;
  return `Docker has no ${missing}. Pass --network with one of: ${problem.others.join(", ")}.`;
}

/** The user's uid:gid inside a container. A rootless engine maps the user to root, and other ids to unrelated ones. */
async function ownerIn(docker: Docker): Promise<string> {
  const info = z.object({ SecurityOptions: z.array(z.string()) }).safeParse(await docker.info());
  const isRootless = info.data?.SecurityOptions.some((option) => option.includes("rootless"));
  return isRootless ? "0:0" : `${process.getuid?.() ?? 0}:${process.getgid?.() ?? 0}`;
}

/** Many programs fail for a user with no name or no home. */
function addUserScript(owner: string): string {
  const [uid, gid] = owner.split(":");
  return `mkdir -p ${HOME}; chown ${owner} ${HOME}
grep -q '^[^:]*:[^:]*:${uid}:' /etc/passwd || echo 'agent:x:${owner}::${HOME}:/bin/bash' >>/etc/passwd
grep -q '^[^:]*:[^:]*:${gid}:' /etc/group || echo 'agent:x:${gid}:' >>/etc/group`;
}

function buildOptions({ network }: WorkSettings, { signal, onEvent }: BuildObservers): ProviderOptions {
  return {
    signal,
    hidden: [],
    network: typeof network === "string" ? network : undefined,
    onProgress: (line) => onEvent({ kind: "image", line }),
    onWarning: (message) => onEvent({ kind: "warning", message }),
  };
}

/** Has the image ready, and returns a function that opens containers in which the user owns the folder's files. */
async function prepareContainers(
  docker: Docker,
  opener: PreparedOpener,
  settings: WorkSettings,
  layer: ImageLayer | undefined,
  observers: BuildObservers,
): Promise<SandboxLauncher["open"]> {
  const { network = false, memoryMb } = settings;
  const options = buildOptions(settings, observers);
  const base = await ensureImage(docker, settings.image ? { name: settings.image } : browserImage(), options);
  const image = layer ? await layer.over(base, options) : base;
  const owner = await ownerIn(docker);
  const user = settings.root ? "0:0" : owner;
  const isRoot = user.startsWith("0:");

  async function open(mounts: readonly Mount[]): Promise<ProjectSandbox> {
    const env = { ...GIT_ENV, ...(!isRoot && { HOME }) };
    const sandbox = await opener.open({
      image,
      user,
      network,
      memoryMb,
      mounts,
      env,
      workdir: DEFAULT_WORKDIR,
      imageOptions: options,
    });
    async function restoreOwnership(): Promise<void> {
      if (user !== owner) await sandbox.exec(`find . -path ./.git -prune -o -user 0 -exec chown -h ${owner} {} +`);
    }
    try {
      if (!isRoot) await sandbox.freshTerminal("0").exec(addUserScript(owner));
      // A killed run never restored the files' owner, so do it now.
      await restoreOwnership();
    } catch (error) {
      await sandbox.close();
      throw error;
    }
    const close = (): Promise<void> => restoreOwnership().then(sandbox.close, sandbox.close);
    return { ...sandbox, restoreOwnership, close };
  }
  return open;
}

/** Chooses the sandbox, removes what a killed run left, and has the image ready. It does not touch the folder. */
export async function prepareLauncher(
  settings: WorkSettings,
  layer: ImageLayer | undefined,
  observers: BuildObservers,
): Promise<SandboxLauncher> {
  const { image, network = false, root } = settings;
  const { host } = settings.sandbox && !SANDBOXES[settings.sandbox].runsImages ? { host: "unix:" } : engineAddress();
  if (!LOCAL_ENGINE.test(host)) {
    throw new InputError(
      `work mounts the folder, which the Docker engine at ${host} cannot see. Use an engine on this machine, or --sandbox bubblewrap.`,
    );
  }
  const { kind, why } = await chooseSandbox([], { sandbox: settings.sandbox, image, trusted: false });
  observers.onEvent({ kind: "sandbox", sandbox: kind, why });
  if (root && !SANDBOXES[kind].runsImages) throw new InputError(`--root needs Docker, and the sandbox is ${kind}.`);
  const opener = await prepareOpener(kind, network);
  if (opener.networkProblem) throw new InputError(explainNoNetwork(opener.networkProblem, network));
  if (opener.docker) return { kind, open: await prepareContainers(opener.docker, opener, settings, layer, observers) };
  const programs = await installLocally(layer?.programs ?? [], kind, buildOptions(settings, observers));
  return {
    kind,
    open: async (mounts) => ({
      ...(await opener.open({ network, mounts: [...mounts, ...programs], env: GIT_ENV })),
      restoreOwnership: async () => {},
    }),
  };
}
