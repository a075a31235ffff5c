import type { AgentConfig } from "../../cli-agents/agent-config.js";
import type { HarnessContent } from "../../config/harness.js";
import { requestAgenda } from "../agendas/request.js";
import type { HistorySettings } from "../memory/history.js";
import type { Agenda, Briefing, Check, LedgerRenderer, PartDefinition, Role } from "../parts.js";
import { isDoer, type RoleConfig, roleConfig } from "../roles/role.js";
import { AGENDAS, BRIEFS, CHECKS, MEMORIES } from "./catalogue.js";

/** A harness's workflow, ready to run. A harness that has none gets one item, one worker and no check. */
export interface Workflow {
  briefs: Map<string, Briefing>;
  agenda: Agenda;
  checks: Map<string, Check>;
  history: HistorySettings | null;
  ledger: LedgerRenderer | null;
  attempts: number;
  /** The roles that this workflow can call. */
  roles: Map<Role, RoleConfig>;
}

const DEFAULT_ATTEMPTS = 3;

export const hasWorkflow = ({ workflow = {} }: HarnessContent): boolean => Object.keys(workflow).length > 0;

export function assembleWorkflow({ workflow: components = {}, agent, thinking }: HarnessContent): Workflow {
  const make = <Made>(key: string, definition: PartDefinition<Made>): Made | null =>
    components[key] ? definition.make(components[key]) : null;
  const makeAll = <Made>(group: string, definitions: Record<string, PartDefinition<Made>>): Map<string, Made> =>
    new Map(
      Object.entries(definitions).flatMap(([name, definition]) => {
        const made = make(`${group}.${name}`, definition);
        return made ? [[name, made] as const] : [];
      }),
    );
  const kind = (components.agenda as { kind: keyof typeof AGENDAS } | undefined)?.kind;
  const agenda = (kind && make("agenda", AGENDAS[kind])) ?? requestAgenda;
  const briefs = makeAll("briefs", BRIEFS);
  const checks = makeAll("checks", CHECKS);
  const names = [...briefs.values(), agenda, { roles: [agenda.doer] }, ...checks.values()].flatMap(
    ({ roles }) => roles,
  );
  const configOf = (role: Role): RoleConfig => {
    const config = { ...(isDoer(role) && { agent }), ...roleConfig(components, role) };
    return thinking && !config.agent ? { thinking, ...config } : config;
  };
  return {
    briefs,
    agenda,
    checks,
    history: make("memory.history", MEMORIES.history),
    ledger: make("memory.ledger", MEMORIES.ledger),
    attempts: Number(components.attempts ?? DEFAULT_ATTEMPTS),
    roles: new Map(names.map((role) => [role, configOf(role)])),
  };
}

/** Every CLI that the harness can start. */
export function agentsOf(content: HarnessContent): AgentConfig[] {
  return [...assembleWorkflow(content).roles.values()].flatMap(({ agent }) => agent ?? []);
}

/** Why the workflow does not go with the rest of the harness, or null. */
export function workflowProblem(content: HarnessContent): string | null {
  if (content.thinking && [...assembleWorkflow(content).roles.values()].every(({ agent }) => agent))
    return '"thinking" cannot apply, as a CLI makes its own requests. Use its "flags"';
  if (content.workflow?.["roles.worker"] && content.workflow["roles.implementer"])
    return "workflow.roles.worker and workflow.roles.implementer are two names for one role; set only one";
  for (const [role, { agent, flags, tools, thinking, maxOutputTokens }] of assembleWorkflow(content).roles) {
    const place = `workflow.roles.${role}`;
    const ours = Object.entries({ tools, thinking, maxOutputTokens }).find(([, value]) => value !== undefined)?.[0];
    if (agent && ours) return `${place}.${ours} cannot apply, as a CLI makes its own requests. Use its "flags"`;
    if (flags && !agent) return `${place}.flags can apply only to a CLI, and the role has no "agent"`;
    const missing = tools?.find((tool) => !(tool in content.tools));
    if (missing) return `${place}.tools names "${missing}", which this harness does not have`;
  }
  return null;
}
