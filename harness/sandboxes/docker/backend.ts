import type { SandboxBackend } from "../backend.js";
import { sweepResources } from "../compose/resources.js";
import { openDocker, sweepContainers } from "./docker.js";
import { connectDocker, engineAddress } from "./engine.js";
import { defaultImage, findImage } from "./images.js";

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
