import type { HarnessContent } from "../config/harness.js";
import { runCheck } from "../loop/apply-middleware.js";
import { type Message, type Part, textParts } from "../loop/messages.js";
import { terminal } from "../tools/commands.js";
import type { Workflow } from "./config/assemble.js";
import { advance, progressOf } from "./items/progress.js";
import { isEnding, type Role, type WorkflowContext } from "./parts.js";
import { ask } from "./roles/ask.js";
import { openConversation } from "./roles/conversation.js";
import { roleConfig } from "./roles/role.js";
import { type RoleAgent, roleAgentOf, type Turn, type WorkflowParts } from "./roles/role-agent.js";

/** The role in the events of what the harness does by itself. */
export const HARNESS_ROLE = "harness";

/** The workflow loop's own context. Its parts do not get `work`, which runs the worker's turn. */
export interface LoopContext extends WorkflowContext {
  work(text: string): Promise<Turn>;
}

export function openContext(harness: HarnessContent, workflow: Workflow, parts: WorkflowParts): LoopContext {
  const { host, prompt, workspace, signal } = parts;
  const components = harness.workflow ?? {};
  let progress = progressOf(host.facts);
  const conversation = openConversation(workflow.history, parts, () => progress);
  const roleAgents = new Map<Role, RoleAgent>();
  const emit: RoleAgent["emit"] = (event) => parts.emit({ ...event, role: HARNESS_ROLE });

  function call(role: Role): RoleAgent {
    const config = workflow.roles.get(role) ?? roleConfig(components, role);
    const roleAgent = roleAgents.get(role) ?? roleAgentOf(role, config, { harness, history: workflow.history }, parts);
    roleAgents.set(role, roleAgent);
    host.onTurn(role);
    return roleAgent;
  }

  const context: LoopContext = {
    prompt,
    workspace,
    signal,
    components,
    doer: workflow.agenda.doer,
    unattended: host.unattended,
    progress: () => progress,
    record(fact) {
      host.record(fact);
      progress = advance(progress, fact);
    },
    ask: (role, question) => ask({ role, roleAgent: call(role), conversation }, question, parts),
    async work(text) {
      const roleAgent = call(workflow.agenda.doer);
      const opening: Message = { role: "user", content: textParts(text) };
      const turn = await roleAgent.work(await conversation.start(roleAgent, opening));
      conversation.keep([opening, ...turn.added]);
      return turn;
    },
    run: (name, command, seconds) =>
      runCheck({ ...parts, emit }, name, terminal({ timeoutSeconds: seconds, maxTimeoutSeconds: seconds }), {
        command,
      }),
    report: (name, passed, output) => emit({ kind: "check", name, passed, output, durationMs: 0 }),
    async survey() {
      const shown: Part[] = [];
      for (const check of workflow.checks.values()) {
        const seen = (await check.survey?.(context)) ?? [];
        if (isEnding(seen)) return seen;
        shown.push(...seen);
      }
      return shown;
    },
    ledger: () => workflow.ledger?.(progress, host.earlierRuns) ?? "",
    publish: (file, text) => host.publish(file, text),
  };
  return context;
}
