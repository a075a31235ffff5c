import type Docker from "dockerode";
import { InfrastructureError, messageOf } from "../../lib/errors.js";
import { openDocker } from "../sandboxes/docker/docker.js";
import { connectDocker } from "../sandboxes/docker/engine.js";
import type { ImageOptions } from "../sandboxes/docker/images.js";
import type { Architecture, Origin } from "./adapter.js";
import { ADAPTERS } from "./adapters.js";
import { type AgentConfig, agentLabel } from "./agent-config.js";
import { entryOf, install } from "./install.js";
import { buildLayer, LAYER_ROOT, type LayerContent } from "./layer-build.js";

const NODE_VERSION = "22.23.3";
const OLDEST_NODE = 18;
const ARCHITECTURES: Record<string, Architecture> = { amd64: "x64", arm64: "arm64" };

/** Neither is on PATH, so the task's own Node and Python stay the ones that its commands get. */
export const LAYER_NODE = `${LAYER_ROOT}/node`;

/** Each CLI has a place of its own, since a workflow's roles can bring several into one image. */
const folderNameOf = (agent: AgentConfig): string => ("name" in agent ? `${agent.name}-${agent.version}` : "command");
export const cliPath = (agent: AgentConfig): string => `${LAYER_ROOT}/run-${folderNameOf(agent)}`;

const INSPECT_SCRIPT = `node -p 'parseInt(process.versions.node)' 2>/dev/null || echo
python3 -c 'import sys; print("%d.%d" % sys.version_info[:2]); print(sys.executable)' 2>/dev/null || printf '\\n\\n'
ls /lib/ld-musl-* 2>/dev/null; ls /lib*/ld-linux-* &>/dev/null && echo glibc`;

interface ImageRuntimes {
  node: number;
  python: string;
  pythonPath: string;
  onlyMusl: boolean;
}

async function inspectImage(docker: Docker, image: string, signal: AbortSignal): Promise<ImageRuntimes> {
  const sandbox = await openDocker(docker, { image, network: false });
  try {
    const { stdout } = await sandbox.exec(INSPECT_SCRIPT, { signal });
    const [node = "", python = "", pythonPath = "", ...loaders] = stdout.trimEnd().split("\n");
    return { node: Number(node), python, pythonPath, onlyMusl: loaders.length > 0 && !loaders.includes("glibc") };
  } finally {
    await sandbox.close();
  }
}

/** The command that starts a CLI. It sets `sys.path` in code, because the task's commands would inherit PYTHONPATH. */
function launcher(origin: Origin, folderName: string, { python, pythonPath }: ImageRuntimes): string {
  const folder = `${LAYER_ROOT}/${folderName}`;
  if (origin.registry === "npm")
    return `${origin.runtime === "node" ? `${LAYER_NODE} ` : ""}${folder}/${entryOf(origin)}`;
  if (!origin.pythons.includes(python)) {
    throw new Error(`it needs python3 at ${origin.pythons.join(", ")}, and the image has ${python || "none"}.`);
  }
  const start = `import runpy, sys; sys.path.insert(0, "${folder}"); runpy.run_module("${origin.entry}", run_name="__main__")`;
  return `${pythonPath} -I -c '${start}'`;
}

async function contentFor(
  agent: AgentConfig | null,
  architecture: Architecture,
  found: ImageRuntimes,
  options: ImageOptions,
): Promise<LayerContent> {
  const folder = `node-linux-${architecture}`;
  const runtime: Origin = {
    registry: "npm",
    spec: `${folder}@${NODE_VERSION}`,
    folder,
    entry: "bin/node",
    runtime: "native",
  };
  const node = { ...(await install(runtime, { architecture }, options)), only: entryOf(runtime) };
  const proof = `${LAYER_NODE} --version`;
  if (!(agent && "name" in agent)) return { packages: { node }, scripts: {}, proof };
  const origin = ADAPTERS[agent.name].origin(agent.version, architecture);
  const folderName = folderNameOf(agent);
  const scripts = { [`run-${folderName}`]: `#!/bin/sh\nexec ${launcher(origin, folderName, found)} "$@"\n` };
  const python = origin.registry === "pypi" ? found.python : undefined;
  const packages = { node, [folderName]: await install(origin, { architecture, python }, options) };
  return { packages, scripts, proof: `${proof} && ${cliPath(agent)} --version` };
}

/** The image in which an agent works. A custom command needs only Node, to run the gateway's relay in the sandbox. */
export function imageWithAgent(agent: AgentConfig, base: string, options: ImageOptions): Promise<string> {
  return imageFor({ agent, label: agentLabel(agent), oldestNode: OLDEST_NODE }, base, options);
}

/** `base`, with our Node laid over it if its own is too old for the program that `label` names. */
export function imageWithNode(base: string, oldestNode: number, label: string, options: ImageOptions): Promise<string> {
  return imageFor({ agent: null, label, oldestNode }, base, options);
}

async function imageFor(
  { agent, label, oldestNode }: { agent: AgentConfig | null; label: string; oldestNode: number },
  base: string,
  options: ImageOptions,
): Promise<string> {
  try {
    const docker = await connectDocker();
    const found = await inspectImage(docker, base, options.signal);
    if ((!agent || "command" in agent) && found.node >= oldestNode) return base;
    if (found.onlyMusl) throw new Error("it needs glibc, and the image has musl, as Alpine does.");
    const { Architecture: machine } = await docker.getImage(base).inspect();
    const architecture = ARCHITECTURES[machine];
    if (!architecture) throw new Error(`it is built for amd64 and arm64, and the image is for ${machine}.`);
    return await buildLayer(docker, base, await contentFor(agent, architecture, found, options), options);
  } catch (error) {
    options.signal.throwIfAborted();
    if (error instanceof InfrastructureError) throw error;
    throw new InfrastructureError("sandbox", `${label} cannot run in the task's image: ${messageOf(error)}`);
  }
}
