import type { HarnessContent } from "../config/harness.js";
import { runCheck } from "../loop/apply-middleware.js";
import { type Message, type Part, textParts } from "../loop/messages.js";
import { terminal } from "../tools/commands.js";
import type { Workflow } from "./config/assemble.js";
import { advance, progressOf } from "./items/progress.js";
import { type Desk, isEnding, type Role } from "./parts.js";
import { ask } from "./roles/ask.js";
import { openConversation } from "./roles/conversation.js";
import { roleConfig } from "./roles/role.js";
import { type Player, playerOf, type Turn, type WorkflowParts } from "./roles/role-agent.js";

/** The role in the events of what the harness does by itself. */
export const HARNESS_ROLE = "harness";

/** Only the loop sets the worker to work. */
export interface LoopDesk extends Desk {
  work(text: string): Promise<Turn>;
}

export function openDesk(harness: HarnessContent, workflow: Workflow, parts: WorkflowParts): LoopDesk {
  const { host, prompt, workspace, signal } = parts;
  const components = harness.workflow ?? {};
  let progress = progressOf(host.facts);
  const conversation = openConversation(workflow.history, parts, () => progress);
  const players = new Map<Role, Player>();
  const emit: Player["emit"] = (event) => parts.emit({ ...event, role: HARNESS_ROLE });

  function call(role: Role): Player {
    const config = workflow.roles.get(role) ?? roleConfig(components, role);
    const player = players.get(role) ?? playerOf(role, config, { harness, history: workflow.history }, parts);
    players.set(role, player);
    host.onTurn(role);
    return player;
  }

  const desk: LoopDesk = {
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
    ask: (role, question) => ask({ role, player: call(role), conversation }, question, parts),
    async work(text) {
      const player = call(workflow.agenda.doer);
      const opening: Message = { role: "user", content: textParts(text) };
      const turn = await player.work(await conversation.start(player, opening));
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
        const seen = (await check.survey?.(desk)) ?? [];
        if (isEnding(seen)) return seen;
        shown.push(...seen);
      }
      return shown;
    },
    ledger: () => workflow.ledger?.(progress, host.earlierRuns) ?? "",
    publish: (file, text) => host.publish(file, text),
  };
  return desk;
}
