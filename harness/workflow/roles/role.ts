import { z } from "zod";
import { type AgentConfig, agentSchema } from "../../cli-agents/agent-config.js";
import { THINKING } from "../../models/model.js";
import type { Role } from "../parts.js";

export const roleSchema = z.strictObject({
  model: z
    .string()
    .min(1)
    .optional()
    .describe("Written like --model; by default, the arm's. With --base-url, it too is sent to that endpoint as typed"),
  thinking: z.enum(THINKING).optional().describe("By default, the server's own setting"),
  maxOutputTokens: z.int().positive().optional().describe("For each reply; by default, the model's"),
  steps: z.int().positive().default(100).describe("Model calls in one turn. The checks then judge what there is"),
  repairs: z.int().min(0).max(10).default(2).describe("Further tries after an answer in the wrong shape"),
  tools: z
    .array(z.string())
    .optional()
    .describe("Those of the harness that it may use. The worker has all, others none"),
  prompt: z.string().min(1).optional().describe("The file with its system prompt"),
  agent: z.union(agentSchema.options).optional().describe("An agent CLI that plays it"),
  flags: z.array(z.string()).optional().describe("Words for that CLI's command line"),
});

/** `prompt` is the file's text. */
export type RoleConfig = Omit<z.output<typeof roleSchema>, "agent"> & { agent?: AgentConfig };

const DEFAULTS = roleSchema.parse({}) as RoleConfig;

export const isDoer = (role: Role): boolean => role === "worker" || role === "implementer";

/** The worker and the implementer are one role under two names, so a harness keeps it when its agenda changes. */
export function roleConfig(components: Readonly<Record<string, unknown>>, role: Role): RoleConfig {
  const names = isDoer(role) ? [role, "worker", "implementer"] : [role];
  return (names.map((name) => components[`roles.${name}`]).find(Boolean) as RoleConfig | undefined) ?? DEFAULTS;
}
