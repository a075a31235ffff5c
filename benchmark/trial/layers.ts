import { imageWithBrowser } from "../../harness/browser/layer.js";
import type { AgentConfig } from "../../harness/cli-agents/agent-config.js";
import { imageWithAgent } from "../../harness/cli-agents/layer.js";
import type { HarnessContent } from "../../harness/config/harness.js";
import { imageWithProgram } from "../../harness/programs/install-in-image.js";
import type { Installable } from "../../harness/programs/install-script.js";
import { programId } from "../../harness/programs/program.js";
import { agentsOf } from "../../harness/workflow/config/assemble.js";
import { hashJson } from "../../lib/hash.js";
import type { ImageLayer } from "./sandbox-provider.js";

function agentLayer(agent: AgentConfig): ImageLayer {
  return {
    id: "name" in agent ? hashJson(agent) : "node",
    over: (base, options) => imageWithAgent(agent, base, options),
  };
}

/** The programs that the harness's components bring, each once. */
function programsOf(content: HarnessContent): Installable[] {
  const { blobs = {} } = content;
  const all = agentsOf(content).flatMap((agent) =>
    "command" in agent && agent.program ? [{ program: agent.program, blobs, component: "the agent" }] : [],
  );
  for (const [name, server] of Object.entries(content.mcp ?? {})) {
    if ("command" in server && server.program) all.push({ program: server.program, blobs, component: `mcp.${name}` });
  }
  return [...new Map(all.map((one) => [programId(one.program), one])).values()];
}

function programLayer(installable: Installable): ImageLayer {
  return { id: programId(installable.program), over: (base, options) => imageWithProgram(installable, base, options) };
}

/** What the harness needs on top of a task's image, if anything. */
export function layerOf(content: HarnessContent): ImageLayer | undefined {
  const browser = content.workflow?.["checks.screenshots"] ? [{ id: "browser", over: imageWithBrowser }] : [];
  const programs = programsOf(content);
  const all = [...browser, ...agentsOf(content).map(agentLayer), ...programs.map(programLayer)];
  const layers = new Map(all.map((layer) => [layer.id, layer]));
  if (layers.size === 0) return undefined;
  return {
    id: [...layers.keys()].join("+"),
    programs,
    async over(base, options) {
      let image = base;
      for (const layer of layers.values()) image = await layer.over(image, options);
      return image;
    },
  };
}
