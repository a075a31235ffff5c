import { z } from "zod";
import { fillPrompt } from "../../lib/package-files.js";
import { agentProblem } from "../cli-agents/agent-config.js";
import { SKILLS_FOLDER } from "../cli-agents/skill-files.js";
import type { HarnessContent, ToolConfig } from "../config/harness.js";
import {
  INNER_MIDDLEWARE,
  OUTER_MIDDLEWARE,
  SHIPPED_MIDDLEWARE,
  SHIPPED_TOOLS,
  type Shipped,
} from "../config/shipped-components.js";
import { middlewareFrom, toolFrom } from "../config/user-module.js";
import { type McpSession, toolPrefix } from "../mcp/session.js";
import { mcpProblem } from "../mcp/support.js";
import { hookMiddleware } from "../middleware/hooks.js";
import type { Middleware } from "../middleware/middleware.js";
import type { ToolSpec } from "../models/model.js";
import { toolSpec } from "../tools/dispatch.js";
import { scriptTool } from "../tools/script.js";
import { parseSkill, readSkill } from "../tools/skills.js";
import type { Tool } from "../tools/tool.js";
import { workflowProblem } from "../workflow/config/assemble.js";
import type { Agent } from "./apply-middleware.js";

/** Sorts entries by name, so that the order of keys in harness.json never matters. */
function byName<Value>(table: Record<string, Value>): [string, Value][] {
  return Object.entries(table).sort(([a], [b]) => (a < b ? -1 : 1));
}

function makeTool(name: string, config: ToolConfig): Tool | undefined {
  if ("module" in config) return toolFrom(config.module);
  if ("settings" in config) return SHIPPED_TOOLS.get(name)?.make(config.settings);
  return scriptTool(config, "", config.parameters && z.fromJSONSchema(config.parameters));
}

function makeTools(content: HarnessContent, hasTests: boolean): Map<string, Tool> {
  const tools = new Map<string, Tool>();
  const reserved = [...SHIPPED_TOOLS].filter(([, { replaceable }]) => !replaceable).map(([name]) => name);
  for (const name of new Set([...reserved, ...Object.keys(content.tools).sort()])) {
    const config = content.tools[name];
    const tool = config && (hasTests || !SHIPPED_TOOLS.get(name)?.needsTests) ? makeTool(name, config) : undefined;
    if (!tool) continue;
    const description = config?.description ?? tool.description;
    tools.set(name, { description, parameters: tool.parameters, run: tool.run.bind(tool) });
  }
  return tools;
}

function makeMiddleware({ middleware, hooks }: HarnessContent): Middleware[] {
  const shipped = (table: Map<string, Shipped<Middleware>>): Middleware[] =>
    [...table].flatMap(([name, { make }]) => {
      const config = middleware[name];
      return config && "settings" in config ? [make(config.settings)] : [];
    });
  return [
    ...shipped(OUTER_MIDDLEWARE),
    ...byName(middleware).flatMap(([, config]) => ("module" in config ? [middlewareFrom(config.module)] : [])),
    ...byName(hooks).map(([name, hook]) => hookMiddleware(name, hook)),
    ...shipped(INNER_MIDDLEWARE),
  ];
}

/** One trial's prompt, tools and middleware. */
export function buildAgent(content: HarnessContent, hasTests: boolean, mcp?: McpSession): Agent {
  const skills = byName(content.skills).map(([name, text]) => {
    const place = content.skillFiles?.[name] && `\n\nThe files of this skill are in ${SKILLS_FOLDER}/${name}/.`;
    return parseSkill(name, place ? text.trimEnd() + place : text);
  });
  const listed = skills.filter(({ description }) => description !== null);
  const list = listed.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  const sections = [
    content.prompt,
    ...skills.filter(({ description }) => description === null).map(({ body }) => body),
    list && fillPrompt("harness/prompts/skills.md", { list }),
    ...(mcp?.instructions ?? []),
    content.memory,
  ];
  const tools = makeTools(content, hasTests);
  if (listed.length > 0) tools.set("read_skill", readSkill(listed));
  for (const [name, tool] of mcp?.tools ?? []) tools.set(name, tool);
  const specs: ToolSpec[] = [...tools].map(([name, tool]) => toolSpec(name, tool));
  const systemPrompt = sections
    .map((section) => section?.trim())
    .filter(Boolean)
    .join("\n\n");
  return { systemPrompt, tools, specs, middleware: makeMiddleware(content) };
}

/** The components that cannot act on a task with no `test_command`. */
export function componentsNeedingTests({ tools, middleware }: HarnessContent): string[] {
  return [
    ...Object.keys(tools)
      .filter((name) => SHIPPED_TOOLS.get(name)?.needsTests)
      .map((name) => `tools.${name}`),
    ...Object.keys(middleware)
      .filter((name) => SHIPPED_MIDDLEWARE.get(name)?.needsTests)
      .map((name) => `middleware.${name}`),
  ];
}

/** Explains why the content is not a valid harness, or returns null if it is. */
export function problemWith(content: HarnessContent): string | null {
  const tools = [...Object.keys(content.tools), ...(Object.keys(content.skills).length > 0 ? ["read_skill"] : [])];
  const isMcpTool = (tool: string): boolean =>
    Object.keys(content.mcp ?? {}).some((server) => tool.startsWith(toolPrefix(server)));
  if ("read_skill" in content.tools) return 'the tool name "read_skill" is kept for skills; choose another';
  for (const [name, hook] of byName(content.hooks)) {
    if (hook.tools && hook.when !== "after-tool")
      return `hooks.${name} has "tools", which only an after-tool hook takes`;
    const missing = hook.tools?.find((tool) => !tools.includes(tool) && !isMcpTool(tool));
    if (missing) return `hooks.${name} follows the tool "${missing}", which this harness does not have`;
  }
  return agentProblem(content) ?? workflowProblem(content) ?? mcpProblem(content);
}
