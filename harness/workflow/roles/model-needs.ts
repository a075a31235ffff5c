import { InputError } from "../../../lib/errors.js";
import { canonicalJson } from "../../../lib/hash.js";
import type { AgentConfig } from "../../cli-agents/agent-config.js";
import { protocolOf } from "../../cli-agents/protocol.js";
import type { HarnessContent } from "../../config/harness.js";
import type { ModelNeeds, ModelSource, Probe } from "../../models/model.js";
import { requireTransport } from "../../models/transport/transport.js";
import { assembleWorkflow } from "../config/assemble.js";
import { isDoer } from "./role.js";

/** Of a command's requests, at most the protocol is known. */
function needsOfCli(agent: AgentConfig, source: ModelSource): ModelNeeds {
  const protocol = protocolOf(agent, requireTransport(source).target);
  // Aider reads its edits from plain text.
  return protocol ? { protocol, tools: "name" in agent && agent.name !== "aider" } : {};
}

/** What the roles of a harness will ask of one model. `defaultModel` plays each role that names none. */
export function modelNeedsOf(content: HarnessContent, source: ModelSource, defaultModel: string): ModelNeeds[] {
  const roles = [...assembleWorkflow(content).roles].filter(([, { model = defaultModel }]) => model === source.name);
  return roles.map(([role, { agent, tools, thinking, maxOutputTokens }]) => {
    if (agent) return needsOfCli(agent, source);
    const offered = tools ?? (isDoer(role) ? Object.keys(content.tools) : []);
    const hasTools = offered.length > 0 || (isDoer(role) && Object.keys(content.mcp ?? {}).length > 0);
    return { tools: hasTools && !content.middleware["text-protocol"], thinking, maxOutputTokens };
  });
}

/** The caps that are set on cost and on tokens, each by the name that the user knows. */
export interface Caps {
  cost?: string;
  tokens?: string;
}

/**
 * Probes a model once for each kind of request. A kind that passes with a tool needs no probe without one. A cap is
 * refused if the endpoint does not report what it limits, since it would never take effect.
 */
export async function probeForNeeds(
  source: ModelSource,
  all: readonly ModelNeeds[],
  caps: Caps,
  signal: AbortSignal,
): Promise<Probe> {
  const kinds = new Map<string, ModelNeeds>();
  for (const { tools, ...settings } of all) {
    const kind = canonicalJson(settings);
    kinds.set(kind, { ...settings, tools: tools || kinds.get(kind)?.tools });
  }
  const [first, ...others] = kinds.values();
  const probe = await source.probe(signal, first);
  for (const needs of others) {
    if (probe.unreachable) break;
    const { unreachable, reportsCost, reportsUsage } = await source.probe(signal, needs);
    probe.unreachable = unreachable;
    probe.reportsCost &&= reportsCost;
    probe.reportsUsage &&= reportsUsage;
  }
  if (probe.unreachable) return probe;
  if (caps.cost && !probe.reportsCost) {
    throw new InputError(
      `${caps.cost} cannot be kept: the cost of ${source.name} is unknown. Set "prices" in its profile in harness-lab.config.json, or use --budget-tokens.`,
    );
  }
  if (caps.tokens && !probe.reportsUsage)
    throw new InputError(`${caps.tokens} cannot be kept: ${source.name} reports no token counts.`);
  return probe;
}
