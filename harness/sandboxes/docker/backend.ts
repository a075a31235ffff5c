import { messageOf } from "../../../lib/errors.js";
import type { SandboxBackend } from "../backend.js";
import { sweepResources } from "../compose/resources.js";
import { EMPTY_ALLOWLIST } from "../egress/policy.js";
import { openDocker, sweepContainers } from "./docker.js";
import { connectDocker, engineAddress } from "./engine.js";
import { DEFAULT_BASE_IMAGE, defaultImage, ensureImage, findImage } from "./images.js";
import { holdSandboxNetwork } from "./network.js";

export const backend: SandboxBackend = {
  async check() {
    const { Version, Os, Arch } = await (await connectDocker()).version();
    return `engine ${Version} (${Os}/${Arch}) at ${engineAddress().host}`;
  },
  optionalChecks: {
    async image({ image }) {
      const name = image ?? defaultImage().name;
      if (await findImage(await connectDocker(), name)) return name;
      throw new Error(`${name} is not there yet. \`check-tasks --sandbox docker\` gets it, as does any run in Docker.`);
    },
  },
  async filterProblem(recipe, imageOptions) {
    const docker = await connectDocker();
    const { network } = imageOptions;
    const names = (await docker.listNetworks()).map(({ Name }) => Name);
    if (!network && !names.includes("bridge"))
      return "this Docker engine has no default network (name one with --network)";
    // A misspelt network and an image that cannot be had are errors of their own, which the run reports.
    if (network && !names.includes(network)) return null;
    const image = (await findImage(docker, DEFAULT_BASE_IMAGE))
      ? DEFAULT_BASE_IMAGE
      : await ensureImage(docker, recipe, imageOptions).catch(() => null);
    if (!image) return null;
    try {
      const spec = { image, network: network ?? true, egress: EMPTY_ALLOWLIST, imageOptions };
      await (await holdSandboxNetwork(docker, spec)).close();
      return null;
    } catch (error) {
      imageOptions.signal.throwIfAborted();
      return `this Docker engine cannot enforce that: ${messageOf(error)}`;
    }
  },
  async connect() {
    const docker = await connectDocker();
    return {
      docker,
      async networkProblem(network) {
        const names = (await docker.listNetworks()).map(({ Name }) => Name);
        return names.includes(network === true ? "bridge" : network) ? null : { others: names };
      },
      async sweep() {
        await sweepContainers(docker);
        await sweepResources(docker);
      },
      open: (spec) => openDocker(docker, { ...spec, image: spec.image ?? defaultImage().name }),
    };
  },
};
