import { imageWithBrowser } from "../../harness/browser/layer.js";
import type { AgentConfig } from "../../harness/cli-agents/agent-config.js";
import { imageWithAgent } from "../../harness/cli-agents/layer.js";
import type { HarnessContent } from "../../harness/config/harness.js";
import { agentsOf } from "../../harness/workflow/config/assemble.js";
import { hashJson } from "../../lib/hash.js";
import type { ImageLayer } from "./sandbox-provider.js";

function agentLayer(agent: AgentConfig): ImageLayer {
  return {
    id: "name" in agent ? hashJson(agent) : "node",
    over: (base, options) => imageWithAgent(agent, base, options),
  };
}

/** What the harness needs on top of a task's image, if anything. */
export function layerOf(content: HarnessContent): ImageLayer | undefined {
  const browser = content.workflow?.["checks.screenshots"] ? [{ id: "browser", over: imageWithBrowser }] : [];
  const layers = new Map([...browser, ...agentsOf(content).map(agentLayer)].map((layer) => [layer.id, layer]));
  if (layers.size === 0) return undefined;
  return {
    id: [...layers.keys()].join("+"),
    async over(base, options) {
      let image = base;
      for (const layer of layers.values()) image = await layer.over(image, options);
      return image;
    },
  };
}
