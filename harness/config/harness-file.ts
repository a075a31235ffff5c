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
  timeoutSeconds: z.number().positive().default(60).describe("For one run of the command or script"),
};
const module = file.describe("A TypeScript or JavaScript file, run in the controller");
const description = z.string().describe("What the model is told about the tool");

export const hookSchema = z.strictObject({
  when: z
    .enum(["after-tool", "before-finish"])
    .describe(
      "`after-tool` gets `{ tool, arguments, output }`, and its output is added to the result. `before-finish` gets `{ message }`, and its output sends the model back to work",
    ),
  ...code,
  tools: z.array(z.string()).optional().describe("The tools that an after-tool hook follows; by default, all"),
  attempts: z.number().int().min(1).default(2).describe("How often a before-finish hook may send the model back"),
});

export const ownToolSchema = z.strictObject({
  module: module.optional(),
  ...code,
  description: description.optional(),
  parameters: z
    .record(z.string(), z.unknown())
    .optional()
    .describe(
      "A script tool's JSON Schema, of type `object`. The script gets the arguments on stdin, and its output is the result",
    ),
});

function switchable<Settings extends z.ZodObject>(settings: Settings) {
  return z.union([z.boolean(), settings]);
}

function shippedKeys(components: Map<string, Shipped<unknown>>, more: z.ZodRawShape) {
  return Object.fromEntries(
    [...components].map(([key, { summary, settings, replaceable }]) => [
      key,
      switchable(settings.extend({ ...(replaceable && ownToolSchema.shape), ...more }))
        .optional()
        .describe(summary),
    ]),
  );
}

/** harness.json as it is written. It gives the check, the error messages and the JSON Schema for editors. */
export const harnessFileSchema = z.strictObject({
  $schema: z.string().optional().describe("For editors: the path of harness.schema.json"),
  extends: z
    .string()
    .min(1)
    .optional()
    .describe(
      "A harness's name (a sibling folder counts), or a path from this folder. Without it the harness starts empty",
    ),
  description: z.string().optional().describe("For people: the model never sees it, and it is not hashed"),
  model: z
    .union([off, z.string().min(1)])
    .optional()
    .describe("The model that this harness runs on, in place of --model. Only `work` lets that flag win"),
  thinking: z
    .union([off, z.enum(THINKING)])
    .optional()
    .describe(
      "The model's reasoning effort; by default, the server's own setting. A role's own wins, and a CLI takes `flags` instead",
    ),
  agent: z
    .union([off, ...agentSchema.options])
    .optional()
    .describe("An agent CLI that works in place of our loop: a shipped CLI's name, or these keys"),
  instructions: z
    .union([off, file, z.record(workspacePath, z.union([off, file]))])
    .optional()
    .describe(
      "A CLI's instruction file, which gets the name that the CLI reads. Or several, as `{ PATH_IN_WORK_DIRECTORY: FILE }`",
    ),
  flags: z
    .record(componentName, z.union([off, z.array(z.string()).min(1)]))
    .optional()
    .describe("Words for a CLI's command line, under names of your choice. They are added in the order of those names"),
  prompt: z
    .union([off, file])
    .optional()
    .describe("The file with the system prompt. The task's instruction is the first user message"),
  memory: z
    .union([off, file])
    .optional()
    .describe("A file of notes that ends the system prompt. The agent cannot write it"),
  skills: z
    .union([off, z.array(file), z.record(componentName, z.union([off, file]))])
    .optional()
    .describe(
      "Markdown files, or folders that hold a SKILL.md: a list, or `{ NAME: PATH }`. A CLI also gets the files beside a SKILL.md",
    ),
  tools: z
    .object(shippedKeys(SHIPPED_TOOLS, { description: description.optional() }))
    .catchall(switchable(ownToolSchema))
    .optional()
    .describe("The model's tools, by name. Each is true, false or its settings"),
  mcp: z
    .record(componentName, z.union([off, mcpServerSchema]))
    .optional()
    .describe("MCP servers, run inside the sandbox"),
  middleware: z
    .object(shippedKeys(SHIPPED_MIDDLEWARE, {}))
    .catchall(switchable(z.strictObject({ module })))
    .optional()
    .describe(
      "What wraps model calls and tool calls, by name. Each is true, false or its settings. They wrap in the order listed, with yours and then your hooks inside `output-cap`",
    ),
  hooks: z
    .record(componentName, switchable(hookSchema.partial({ when: true })))
    .optional()
    .describe("Commands that run in the sandbox after a tool or before the finish, by name"),
  workflow: z.union([off, workflowSchema]).optional().describe("Roles, an agenda and checks around the agent"),
  limits: z
    .strictObject(
      Object.fromEntries(Object.entries(limitsSchema.shape).map(([key, limit]) => [key, limit.or(off).optional()])),
    )
    .optional()
    .describe("What one trial may use. `false` lifts a limit"),
});

export function harnessJsonSchema(): Record<string, unknown> {
  return { title: "harness.json", ...z.toJSONSchema(harnessFileSchema, { io: "input", target: "draft-7" }) };
}
