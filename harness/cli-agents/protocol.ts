import type { ProtocolName } from "../models/protocols/registry.js";
import type { Target } from "../models/target.js";
import { ADAPTERS } from "./adapters.js";
import type { AgentConfig } from "./agent-config.js";

/** The protocol in which an agent will call this model. Null for a command that does not say. */
export function protocolOf(
  agent: AgentConfig,
  target: Pick<Target, "protocol" | "server" | "options">,
): ProtocolName | null {
  if (!("name" in agent)) return agent.protocol ?? null;
  const { protocols } = ADAPTERS[agent.name];
  // In Chat Completions a CLI may drop Gemini's thought signatures, and Gemini then refuses the next call.
  const prefersGemini = target.server === "gemini" && target.options.protocol === undefined;
  if (prefersGemini && protocols.includes("gemini")) return "gemini";
  return protocols.includes(target.protocol) ? target.protocol : protocols[0];
}
