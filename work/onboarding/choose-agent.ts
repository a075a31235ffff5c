import type { Settings } from "../../experiments/options.js";
import { ADAPTERS, type AgentName } from "../../harness/cli-agents/adapters.js";
import { protocolOf } from "../../harness/cli-agents/protocol.js";
import { FIRST_MODELS } from "../../harness/models/model-names.js";
import { resolveModel } from "../../harness/models/resolve.js";
import type { Target } from "../../harness/models/target.js";
import { InputError } from "../../lib/errors.js";
import type { Survey } from "./survey.js";

/** `baseline` is our own loop, which works with any model and in any sandbox. */
export type Agent = AgentName | "baseline";

export interface AgentChoice {
  agent: Agent;
  model: string;
  /** The variable to set before the model can be called, or null. */
  missingKey: string | null;
}

/** The CLIs that gave the instruction files their names. A run downloads its CLI, so they need not be installed. */
const FILE_OWNERS: AgentName[] = ["codex", "claude-code", "gemini-cli"];

function speaksTo(agent: Agent, target: Target | undefined): boolean {
  if (agent === "baseline") return true;
  if (!target) return false;
  const protocol = protocolOf({ name: agent, version: ADAPTERS[agent].version }, target);
  // Every provider serves Chat Completions beside its own protocol.
  return protocol === target.protocol || protocol === "chat" || (protocol === "gemini" && target.server === "gemini");
}

/** The agents that the user is likely to work with, the likeliest first. */
function likelyAgents({ found, filesReadBy }: Survey): AgentName[] {
  const hasFiles = (name: AgentName): boolean => Boolean(filesReadBy.get(name)?.length);
  return [...found.agents.filter(hasFiles), ...found.agents, ...FILE_OWNERS.filter(hasFiles)];
}

/** Chooses the likeliest agent that can call a model whose key is set. With no key set, any model will do. */
export function chooseAgent(survey: Survey, settings: Settings, hasDocker: boolean, asked?: Agent): AgentChoice {
  if (settings.model.length > 1) throw new InputError("The first experiment runs on one model. Name it with --model.");
  if (settings.baseUrl && settings.model.length === 0) throw new InputError("--base-url needs a --model.");
  const models = (settings.model.length > 0 ? settings.model : FIRST_MODELS).map((model) => {
    const target = resolveModel(model, settings).transport?.().target;
    const variable = target?.apiKeyEnv;
    return { model, target, missingKey: variable && !process.env[variable] ? variable : null };
  });
  const agents: Agent[] = asked ? [asked] : [...(hasDocker ? likelyAgents(survey) : []), "baseline"];
  const pairs = agents.flatMap((agent) => models.map((model) => ({ agent, ...model })));
  const fitting = pairs.filter(({ agent, target }) => speaksTo(agent, target));
  // An agent and a model that were both asked for may meet through a proxy, which the run's own check finds out.
  const chosen = fitting.find(({ missingKey }) => missingKey === null) ?? fitting[0] ?? pairs[0];
  if (!chosen) throw new Error("There is no agent and model to choose from.");
  return { agent: chosen.agent, model: chosen.model, missingKey: chosen.missingKey };
}
