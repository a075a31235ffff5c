import { realpathSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import type { z } from "zod";
import { InputError, messageOf, nearestNames, suggest } from "../../lib/errors.js";
import { parseInput, readJson } from "../../lib/input/input-files.js";
import { LIMITS } from "../../lib/input/limits.js";
import { isObject } from "../../lib/is-object.js";
import { type DeclaredAgent, invocationOf, mergeAgent } from "../cli-agents/agent-config.js";
import { type AgentCommand, hashCommandFiles } from "../cli-agents/command-files.js";
import { type DeclaredServer, mcpServerSchema } from "../mcp/server-config.js";
import type { Thinking } from "../models/model.js";
import { mergeWorkflow } from "../workflow/config/format.js";
import { findHarness, HARNESS_FILE } from "./find-harness.js";
import { componentName, harnessFileSchema, ownToolSchema } from "./harness-file.js";
import { SHIPPED_MIDDLEWARE, SHIPPED_TOOLS } from "./shipped-components.js";

export type Table = Record<string, unknown>;

/** The layers merged so far, with every file named by an absolute path. */
export interface Merged {
  model: string | false;
  thinking: Thinking | false;
  prompt: string | false;
  memory: string | false;
  skills: Record<string, string | false>;
  tools: Record<string, Table>;
  middleware: Record<string, Table>;
  hooks: Record<string, Table>;
  mcp: Record<string, DeclaredServer>;
  limits: Table;
  agent: DeclaredAgent | false;
  instructions: Record<string, string>;
  flags: Record<string, string[]>;
  workflow: Table;
  /** File hashes by name, from the last layer that set an agent's command. */
  commandFiles: Record<string, string>;
}

type Layer = z.input<typeof harnessFileSchema>;

const EMPTY: Merged = {
  model: false,
  thinking: false,
  prompt: false,
  memory: false,
  skills: {},
  tools: {},
  middleware: {},
  hooks: {},
  mcp: {},
  limits: {},
  agent: false,
  instructions: {},
  flags: {},
  workflow: {},
  commandFiles: {},
};
const CODE_KEYS = ["module", "command", "script"];
const SHIPPED_NAMES = { tools: SHIPPED_TOOLS, middleware: SHIPPED_MIDDLEWARE, hooks: new Map<string, unknown>() };

function skillName(path: string): string {
  return basename(path) === "SKILL.md" ? basename(dirname(path)) : basename(path, extname(path));
}

/**
 * Reports a mistyped shipped name. The schema alone would take it for a custom component and complain about its
 * settings.
 */
function refuseMistypedNames(layer: unknown, file: string): void {
  for (const group of ["tools", "middleware"] as const) {
    const shipped = [...SHIPPED_NAMES[group].keys()];
    for (const [name, value] of Object.entries(Object(Object(layer)[group]))) {
      const keys = Object.keys(Object(value));
      if (shipped.includes(name) || keys.some((key) => CODE_KEYS.includes(key))) continue;
      const fitsOwn = group === "tools" ? keys.every((key) => key in ownToolSchema.shape) : keys.length === 0;
      if (fitsOwn || nearestNames(name, shipped).length === 0) continue;
      throw new InputError(`${file}: unknown key "${group}.${name}". ${suggest(name, shipped)}`);
    }
  }
}

function mergeGroup(group: keyof typeof SHIPPED_NAMES, parent: Merged, layer: Table, file: string): Merged["tools"] {
  const merged = { ...parent[group] };
  const known = new Set([...SHIPPED_NAMES[group].keys(), ...Object.keys(merged)]);
  for (const [name, value] of Object.entries(layer[group] ?? {}) as [string, boolean | Table][]) {
    const own: Table = typeof value === "boolean" ? {} : { ...value };
    const bringsCode = CODE_KEYS.some((key) => key in own);
    if (!known.has(name) && !bringsCode) {
      const fix = `One of your own needs ${group === "hooks" ? 'a "command"' : 'a "module"'}.`;
      throw new InputError(`${file}: unknown key "${group}.${name}". ${suggest(name, known)} ${fix}`);
    }
    parseInput(componentName, name, `${file}: "${group}.${name}"`);
    for (const key of ["module", "script"]) if (key in own) own[key] = resolve(dirname(file), String(own[key]));
    const inherited = Object.entries(merged[name] ?? {}).filter(([key]) => !bringsCode || !CODE_KEYS.includes(key));
    if (value === false) delete merged[name];
    else merged[name] = { ...Object.fromEntries(inherited), ...own };
  }
  return merged;
}

function mergeTable<Value>(
  group: string,
  parent: Record<string, Value>,
  own: [string, Value | false][],
  file: string,
): Record<string, Value> {
  const merged = new Map(Object.entries(parent));
  for (const [name, value] of own) {
    if (value !== false) merged.set(name, value);
    else if (!merged.delete(name))
      throw new InputError(`${file}: unknown key "${group}.${name}". ${suggest(name, Object.keys(parent))}`);
  }
  return Object.fromEntries(merged);
}

function mergeCli(parent: Merged, layer: Layer, file: string): Pick<Merged, "agent" | "instructions" | "flags"> {
  const agent =
    layer.agent === undefined ? parent.agent : layer.agent !== false && mergeAgent(parent.agent, layer.agent, file);
  const { instructions = {}, flags = {} } = layer;
  const defaultFile = agent ? invocationOf(agent).instructionFile : "AGENTS.md";
  const named = Object.entries(typeof instructions === "string" ? { [defaultFile]: instructions } : instructions || {});
  const located = named.map(([name, path]): [string, string | false] => [name, path && resolve(dirname(file), path)]);
  return {
    agent,
    instructions: mergeTable("instructions", instructions === false ? {} : parent.instructions, located, file),
    flags: mergeTable("flags", parent.flags, Object.entries(flags), file),
  };
}

/** A server replaces the parent's of the same name as a whole. */
function serversIn({ mcp = {} }: Layer, file: string): [string, DeclaredServer | false][] {
  return Object.entries(mcp).map(([name, given]) => {
    if (!given) return [name, false];
    const { files: paths, ...server } = mcpServerSchema.parse(given);
    return [name, { ...server, files: paths && { folder: dirname(file), paths } }];
  });
}

function commandAgentsIn({ agent, workflow }: Layer): AgentCommand[] {
  const roles = Object.values(isObject(workflow) && isObject(workflow.roles) ? workflow.roles : {});
  const agents: unknown[] = [agent, ...roles.filter(isObject).map((role) => role.agent)];
  return agents
    .filter(isObject)
    .filter(({ command }) => typeof command === "string")
    .map(({ command, files, install }) => ({ command: String(command), hasProgram: (files ?? install) !== undefined }));
}

/** The files that the components name. A skill's folder is part of the skill. */
function componentPaths({ prompt, memory, skills, instructions, workflow, mcp }: Merged): string[] {
  const servers = Object.values(mcp).flatMap(
    ({ files }) => files?.paths.map((path) => resolve(files.folder, path)) ?? [],
  );
  const rolePrompts = Object.values(workflow)
    .filter(isObject)
    .map((component) => component.prompt);
  return [prompt, memory, ...Object.values(skills), ...Object.values(instructions), ...rolePrompts, ...servers]
    .filter((path) => typeof path === "string")
    .map((path) => (basename(path) === "SKILL.md" ? dirname(path) : path));
}

function mergeLayer(parent: Merged, layer: Layer, file: string): Merged {
  const locate = (path: string | false): string | false => path && resolve(dirname(file), path);
  const { skills = {} } = layer;
  const named = Array.isArray(skills) ? skills.map((path) => [skillName(path), path] as const) : Object.entries(skills);
  if (new Set(named.map(([name]) => name)).size < named.length) {
    throw new InputError(`${file}: two skills have the same file name. Name them: "skills": { "NAME": "PATH" }.`);
  }
  for (const [name, path] of named) {
    if (path !== false || name in parent.skills) continue;
    throw new InputError(`${file}: unknown key "skills.${name}". ${suggest(name, Object.keys(parent.skills))}`);
  }
  const limits = Object.entries(layer.limits ?? {}).map(([key, limit]) => [key, limit || null]);
  const merged = {
    ...parent,
    model: layer.model ?? parent.model,
    thinking: layer.thinking ?? parent.thinking,
    prompt: locate(layer.prompt ?? parent.prompt),
    memory: locate(layer.memory ?? parent.memory),
    skills: {
      ...(skills === false || Array.isArray(skills) ? {} : parent.skills),
      ...Object.fromEntries(named.map(([name, path]) => [name, locate(path)])),
    },
    tools: mergeGroup("tools", parent, layer, file),
    middleware: mergeGroup("middleware", parent, layer, file),
    hooks: mergeGroup("hooks", parent, layer, file),
    mcp: mergeTable("mcp", parent.mcp, serversIn(layer, file), file),
    limits: { ...parent.limits, ...Object.fromEntries(limits) },
    workflow: mergeWorkflow(parent.workflow, layer.workflow ?? {}, file),
    ...mergeCli(parent, layer, file),
  };
  const commands = commandAgentsIn(layer);
  if (commands.length === 0) return merged;
  const commandFiles = withErrorPlace(`${file}, "agent"`, () =>
    hashCommandFiles(dirname(file), commands, componentPaths(merged)),
  );
  return { ...merged, commandFiles };
}

/** `chain` collects the folders read, from the harness itself to its first ancestor. */
export function mergeChain(folder: string, searchFolders: readonly string[], chain: string[]): Merged {
  const file = join(folder, HARNESS_FILE);
  const isCycle = chain.includes(realpathSync(folder));
  chain.push(realpathSync(folder));
  if (isCycle)
    throw new InputError(`${file}: "extends" goes in a circle: ${chain.map((one) => basename(one)).join(" → ")}.`);
  if (chain.length > LIMITS.extendsChain) {
    throw new InputError(
      `${chain[0]}: "extends" goes through more than the limit of ${LIMITS.extendsChain} harnesses. Merge some of them.`,
    );
  }
  // The text as written is merged, not the parsed value, whose defaults would override the parent's settings.
  const layer = readJson(file) as Layer;
  refuseMistypedNames(layer, file);
  parseInput(harnessFileSchema, layer, file);
  if (layer.extends === undefined) return mergeLayer(EMPTY, layer, file);
  const parent = withErrorPlace(`${file}, "extends"`, () =>
    findHarness(String(layer.extends), folder, [dirname(folder), ...searchFolders]),
  );
  return mergeLayer(mergeChain(parent, searchFolders, chain), layer, file);
}

/** Puts the place in front of any error's message. */
export function withErrorPlace<Value>(place: string, action: () => Value): Value {
  try {
    return action();
  } catch (error) {
    throw new InputError(`${place}: ${messageOf(error)}`);
  }
}
