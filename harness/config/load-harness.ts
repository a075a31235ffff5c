import { realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { InputError } from "../../lib/errors.js";
import { heldText, parseInput, readText } from "../../lib/input/input-files.js";
import { type DeclaredAgent, resolveAgent } from "../cli-agents/agent-config.js";
import { filesBeside } from "../cli-agents/skill-files.js";
import { buildAgent, problemWith } from "../loop/build-agent.js";
import { limitsSchema } from "../loop/meter.js";
import type { Blobs } from "../programs/program.js";
import { readProgram } from "../programs/read-program.js";
import type { Script } from "../tools/script.js";
import { resolveWorkflow } from "../workflow/config/format.js";
import { findHarness, HARNESS_FILE, libraryFolder } from "./find-harness.js";
import { type Harness, type HarnessContent, type MiddlewareConfig, makeHarness, type ToolConfig } from "./harness.js";
import { hookSchema, ownToolSchema } from "./harness-file.js";
import { type Merged, mergeChain, type Table, withErrorPlace } from "./merge-layers.js";
import { SHIPPED_MIDDLEWARE, SHIPPED_TOOLS } from "./shipped-components.js";
import { compileModule } from "./user-module.js";

function readScript(config: { command?: string; script?: string; timeoutSeconds: number }, place: string): Script {
  const { command, script, timeoutSeconds } = config;
  if (command !== undefined && script !== undefined)
    throw new InputError(`${place}: give "command" or "script", not both.`);
  return { command: command ?? withErrorPlace(place, () => readText(String(script))), timeoutSeconds };
}

async function resolveTool(name: string, config: Table, place: string): Promise<ToolConfig> {
  const shipped = SHIPPED_TOOLS.get(name);
  if (shipped && !(config.module || config.command || config.script)) {
    const { description, ...settings } = config;
    return { description: description as string | undefined, settings: parseInput(shipped.settings, settings, place) };
  }
  const { module, description, parameters, ...script } = parseInput(ownToolSchema, config, place);
  if (module && (parameters || script.command || script.script)) {
    throw new InputError(
      `${place}: a "module" brings its own code and parameters. Remove it, or the script tool's keys.`,
    );
  }
  if (module) return { description, module: await compileModule(module) };
  if (!description) throw new InputError(`${place}: a script tool needs a "description" for the model.`);
  if (parameters) withErrorPlace(`${place}, "parameters"`, () => z.fromJSONSchema(parameters));
  return { description, parameters, ...readScript(script, place) };
}

async function resolveMiddleware(name: string, config: Table): Promise<MiddlewareConfig> {
  const shipped = SHIPPED_MIDDLEWARE.get(name);
  return shipped
    ? { settings: shipped.settings.parse(config) }
    : { module: await compileModule(String(config.module)) };
}

async function resolveContent(merged: Merged, file: string): Promise<HarnessContent> {
  const place = (key: string): string => `${file}, "${key}"`;
  const read = (key: string, path: string): string => heldText(withErrorPlace(place(key), () => readText(path)));
  const limits = limitsSchema.parse(merged.limits);
  const content: HarnessContent = { skills: {}, tools: {}, middleware: {}, hooks: {}, limits };
  for (const key of ["prompt", "memory"] as const) if (merged[key]) content[key] = read(key, merged[key]);
  for (const [name, path] of Object.entries(merged.skills)) {
    if (!path) continue;
    const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
    const skillFile = isFolder ? join(path, "SKILL.md") : path;
    content.skills[name] = read(`skills.${name}`, skillFile);
    const files = withErrorPlace(place(`skills.${name}`), () => filesBeside(skillFile));
    if (files) content.skillFiles = { ...content.skillFiles, [name]: files };
  }
  const blobs: Blobs = {};
  if (merged.agent) content.agent = await resolveAgent(merged.agent, blobs, place("agent"));
  if (merged.model) content.model = merged.model;
  if (merged.thinking) content.thinking = merged.thinking;
  if (Object.keys(merged.commandFiles).length > 0) content.commandFiles = merged.commandFiles;
  for (const [name, { files, install, ...server }] of Object.entries(merged.mcp)) {
    const program = await readProgram({ files, install }, blobs, place(`mcp.${name}`));
    content.mcp = { ...content.mcp, [name]: { ...server, ...(program && { program }) } };
  }
  if (Object.keys(merged.flags).length > 0) content.flags = merged.flags;
  if (Object.keys(merged.workflow).length > 0) content.workflow = resolveWorkflow(merged.workflow, file, read);
  for (const [key, component] of Object.entries(content.workflow ?? {})) {
    const role = component as { agent?: DeclaredAgent };
    if (role.agent) role.agent = await resolveAgent(role.agent, blobs, place(`workflow.${key}.agent`));
  }
  for (const [name, path] of Object.entries(merged.instructions)) {
    const text = read(`instructions.${name}`, path);
    if (text) content.instructions = { ...content.instructions, [name]: text };
  }
  for (const [name, config] of Object.entries(merged.tools)) {
    content.tools[name] = await resolveTool(name, config, place(`tools.${name}`));
  }
  for (const [name, config] of Object.entries(merged.middleware)) {
    content.middleware[name] = await resolveMiddleware(name, config);
  }
  for (const [name, config] of Object.entries(merged.hooks)) {
    const { when, tools, attempts, ...script } = parseInput(hookSchema, config, place(`hooks.${name}`));
    content.hooks[name] = { when, tools, attempts, ...readScript(script, place(`hooks.${name}`)) };
  }
  if (Object.keys(blobs).length > 0) content.blobs = blobs;
  return content;
}

/** Loads a harness by name or path. `searchFolders` are further folders in which to look for a name. */
export async function loadHarness(reference: string, searchFolders: readonly string[] = []): Promise<Harness> {
  const folder = findHarness(reference, process.cwd(), searchFolders);
  const file = join(folder, HARNESS_FILE);
  const chain: string[] = [];
  const content = await resolveContent(mergeChain(folder, searchFolders, chain), file);
  const problem = problemWith(content);
  if (problem) throw new InputError(`${file}: ${problem}.`);
  // A module that exports the wrong thing fails here, before any trial is paid for.
  const unfit = buildAgent(content, true).specs.find(({ parameters }) => parameters.type !== "object");
  if (unfit) throw new InputError(`${file}, "tools.${unfit.name}": its parameters must have the type "object".`);
  const library = realpathSync(libraryFolder());
  return makeHarness(
    basename(folder),
    content,
    chain.every((layer) => dirname(layer) === library),
  );
}
