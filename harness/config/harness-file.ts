import { z } from "zod";
import { agentSchema, workspacePath } from "../cli-agents/agent-config.js";
import { limitsSchema } from "../loop/meter.js";
import { mcpServerSchema } from "../mcp/server-config.js";
import { THINKING } from "../models/model.js";
import { workflowSchema } from "../workflow/config/format.js";
import { SHIPPED_MIDDLEWARE, SHIPPED_TOOLS, type Shipped } from "./shipped-components.js";

const file = z.string().min(1);
const off = z.literal(false);
export const componentName = z
  .string()
  .regex(/^[A-Za-z0-9][\w-]{0,63}$/, "a name holds letters, digits, _ and -, 64 at most");

const code = {
  command: z.string().min(1).optional().describe("Run by bash in the sandbox, with JSON on stdin"),
  script: file.optional().describe("A file to run in place of command; its #! line is obeyed"),
  timeoutSeconds: z.number().positive().default(60),
};
const module = file.describe("A TypeScript or JavaScript file, run in the controller");
const description = z.string().describe("What the model is told about the tool");

export const hookSchema = z.strictObject({
  when: z.enum(["after-tool", "before-finish"]),
  ...code,
  tools: z.array(z.string()).optional().describe("The tools that an after-tool hook follows; by default, all"),
  attempts: z.number().int().min(1).default(2).describe("How often a before-finish hook may send the model back"),
});

export const ownToolSchema = z.strictObject({
  module: module.optional(),
  ...code,
  description: description.optional(),
  parameters: z.record(z.string(), z.unknown()).optional().describe("A script tool's JSON Schema"),
});

function switchable<Settings extends z.ZodObject>(settings: Settings) {
  return z.union([z.boolean(), settings]);
}

function shippedKeys(components: Map<string, Shipped<unknown>>, more: z.ZodRawShape) {
  return Object.fromEntries(
    [...components].map(([key, { settings, replaceable }]) => [
      key,
      switchable(settings.extend({ ...(replaceable && ownToolSchema.shape), ...more })).optional(),
    ]),
  );
}

/** harness.json as it is written. It gives the check, the error messages and the JSON Schema for editors. */
export const harnessFileSchema = z.strictObject({
  $schema: z.string().optional(),
  extends: z.string().min(1).optional().describe("A harness's name, or a path from this folder"),
  description: z.string().optional().describe("For people: the model never sees it, and it is not hashed"),
  model: z
    .union([off, z.string().min(1)])
    .optional()
    .describe("The model that this harness runs on, in place of --model"),
  thinking: z
    .union([off, z.enum(THINKING)])
    .optional()
    .describe("The model's reasoning effort; by default, the server's own setting"),
  agent: z
    .union([off, ...agentSchema.options])
    .optional()
    .describe("An agent CLI that works in place of our loop"),
  instructions: z
    .union([off, file, z.record(workspacePath, z.union([off, file]))])
    .optional()
    .describe("A CLI's instruction file, or several by their path in the work directory"),
  flags: z
    .record(componentName, z.union([off, z.array(z.string()).min(1)]))
    .optional()
    .describe("Words for a CLI's command line, under names of your choice"),
  prompt: z.union([off, file]).optional().describe("The file with the system prompt"),
  memory: z.union([off, file]).optional().describe("A file of notes that follows the prompt; frozen during a run"),
  skills: z
    .union([off, z.array(file), z.record(componentName, z.union([off, file]))])
    .optional()
    .describe("Markdown files, or folders that hold a SKILL.md"),
  tools: z
    .object(shippedKeys(SHIPPED_TOOLS, { description: description.optional() }))
    .catchall(switchable(ownToolSchema))
    .optional(),
  mcp: z
    .record(componentName, z.union([off, mcpServerSchema]))
    .optional()
    .describe("MCP servers, run inside the sandbox"),
  middleware: z
    .object(shippedKeys(SHIPPED_MIDDLEWARE, {}))
    .catchall(switchable(z.strictObject({ module })))
    .optional(),
  hooks: z.record(componentName, switchable(hookSchema.partial({ when: true }))).optional(),
  workflow: z.union([off, workflowSchema]).optional().describe("Roles, an agenda and checks around the agent"),
  limits: z
    .strictObject(
      Object.fromEntries(Object.entries(limitsSchema.shape).map(([key, limit]) => [key, limit.or(off).optional()])),
    )
    .optional(),
});

export function harnessJsonSchema(): Record<string, unknown> {
  return { title: "harness.json", ...z.toJSONSchema(harnessFileSchema, { io: "input", target: "draft-7" }) };
}
