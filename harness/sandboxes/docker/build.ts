import type Docker from "dockerode";
import { messageOf } from "../../../lib/errors.js";
import { bytesOf } from "../../../lib/files/content.js";
import type { TreeFile } from "../../../lib/files/tree.js";
import type { DockerRecipe } from "../compose/spec.js";
import { archiveStream } from "./archive.js";
import type { BuildInputs } from "./buildkit/session.js";
import { type CredentialSource, type Credentials, registryOf } from "./credentials.js";
import { statusOf } from "./engine.js";
import { followProgress } from "./progress.js";
import { proxyVariables } from "./proxies.js";

export interface BuildOptions {
  signal: AbortSignal;
  /** The network for build steps. */
  network?: string;
  credentials: CredentialSource;
  onProgress(line: string): void;
}

/** BuildKit's name for each network that it can build on. */
const BUILDKIT_NETWORKS: Record<string, string> = { bridge: "default", host: "host", none: "none" };

/** On an engine with no bridge, BuildKit fails every RUN unless it is told to do without a network. */
async function defaultNetwork(docker: Docker): Promise<string> {
  const networks = await docker.listNetworks();
  return networks.some(({ Name }) => Name === "bridge") ? "bridge" : "none";
}

/** The classic builder cannot ask for a login, so it is given those for the Dockerfile's base images. */
async function loginsFor(dockerfile: TreeFile | undefined, credentials: CredentialSource) {
  const bases = Buffer.from(dockerfile ? bytesOf(dockerfile) : [])
    .toString()
    .matchAll(/^\s*FROM\s+(?:--\S+\s+)*(?!sha256:)(\S+)/gim);
  const logins: Record<string, Credentials> = {};
  for (const host of new Set([...bases].map(([, image = ""]) => registryOf(image)))) {
    const login = await credentials(host);
    if (login) logins[login.serveraddress] = login;
  }
  return logins;
}

/** Null if the engine has no BuildKit, as Podman has none. */
async function openBuildKit(docker: Docker, inputs: BuildInputs) {
  const { openSession } = await import("./buildkit/session.js");
  return openSession(docker, inputs).catch((error: unknown) => {
    if (statusOf(error) === undefined) throw error;
    return null;
  });
}

function startBuildKit(docker: Docker, settings: object, abortSignal: AbortSignal): Promise<NodeJS.ReadableStream> {
  const options = { _query: { ...settings, version: "2", remote: "client-session" }, _body: {} };
  const request = { method: "POST", path: "/build?", options, abortSignal, isStream: true, statusCodes: { 200: true } };
  return new Promise((resolve, reject) =>
    docker.modem.dial(request, (error, stream) => (error ? reject(error) : resolve(stream as NodeJS.ReadableStream))),
  );
}

/** Builds with BuildKit if the recipe asks for it and the engine and the network allow it, else with the classic builder. */
export async function buildImage(
  docker: Docker,
  { name, platform, buildOptions, buildKit }: DockerRecipe,
  files: readonly TreeFile[],
  { signal, network, credentials, onProgress }: BuildOptions,
): Promise<void> {
  const buildargs = { ...proxyVariables(), ...buildOptions?.buildargs };
  const settings = { ...buildOptions, ...(platform && { platform }), buildargs, t: name };
  const dockerfile = files.find(({ path }) => path === (buildOptions?.dockerfile ?? "Dockerfile"));
  const networkmode = BUILDKIT_NETWORKS[network ?? (await defaultNetwork(docker))];
  const session =
    buildKit && dockerfile && networkmode
      ? await openBuildKit(docker, { dockerfile, context: buildKit.copyable(files), credentials })
      : null;
  if (session) {
    try {
      const progress = await startBuildKit(docker, { ...settings, networkmode, session: session.id }, signal);
      return await followProgress(docker, progress, onProgress, session.readTrace);
    } finally {
      session.close();
    }
  }
  const registryconfig = (await loginsFor(dockerfile, credentials)) as Docker.RegistryConfig;
  const classic = { ...settings, registryconfig, forcerm: true, networkmode: network, abortSignal: signal };
  try {
    await followProgress(docker, await docker.buildImage(archiveStream(files), classic), onProgress);
  } catch (error) {
    if (!buildKit) throw error;
    const why = networkmode ? "This engine has no BuildKit" : `BuildKit cannot join the network ${network}`;
    throw new Error(
      `${messageOf(error).trim()}\n${why}, so the classic builder ran. It lacks heredocs and RUN --mount.`,
    );
  }
}
