import { canonicalJson, hashJson } from "../../lib/hash.js";
import type { AgentConfig } from "../cli-agents/agent-config.js";
import type { SkillFiles } from "../cli-agents/skill-files.js";
import type { Limits } from "../loop/meter.js";
import type { McpServers } from "../mcp/server-config.js";
import type { Hook } from "../middleware/hooks.js";
import type { Thinking } from "../models/model.js";
import type { Blobs } from "../programs/program.js";
import type { Script } from "../tools/script.js";
import type { UserModule } from "./user-module.js";

export type ToolConfig = { description?: string } & (
  | { module: UserModule }
  | (Script & { parameters?: Record<string, unknown> })
  | { settings: Record<string, unknown> }
);

export type MiddlewareConfig = { module: UserModule } | { settings: Record<string, unknown> };

/** A harness with its parents merged, its files read and its defaults filled in. A component that is off is absent. */
export interface HarnessContent {
  model?: string;
  thinking?: Thinking;
  prompt?: string;
  memory?: string;
  skills: Record<string, string>;
  tools: Record<string, ToolConfig>;
  middleware: Record<string, MiddlewareConfig>;
  hooks: Record<string, Hook>;
  limits: Limits;
  mcp?: McpServers;
  /** A CLI that works in place of our loop. The keys below go with it. */
  agent?: AgentConfig;
  /** Texts, by their path in the work directory. */
  instructions?: Record<string, string>;
  flags?: Record<string, string[]>;
  /** The files beside each SKILL.md, by skill name. They are hashed as part of the skill's component. */
  skillFiles?: Record<string, SkillFiles>;
  /** Hashes of the files that an agent's command may run. They are part of the component that gives the command. */
  commandFiles?: Record<string, string>;
  /** The bytes of the files that the components' programs list by hash. */
  blobs?: Blobs;
  /** By component, such as `checks.reviewer`. */
  workflow?: Record<string, unknown>;
}

export interface Harness {
  name: string;
  /** A hash of the content only, so a harness has the same hash under any name and in any folder. */
  hash: string;
  content: HarnessContent;
  /** Whether the harness and all its parents ship with harness-lab. */
  shipped: boolean;
  /** The model that was named with it, as in `HARNESS@MODEL`. It is no part of the content. */
  model?: string;
  /** The name or absolute path by which it was loaded, if it can be loaded again. */
  reference?: string;
}

/** The model that a harness brings with it, if any. */
export function ownModelOf({ model, content }: Harness): string | undefined {
  return model ?? content.model;
}

const GROUPS = [
  "skills",
  "tools",
  "middleware",
  "hooks",
  "limits",
  "instructions",
  "flags",
  "workflow",
  "mcp",
] as const;

/** A module counts by the hash of its sources, not by where it lies or how it was compiled. */
function identity(value: unknown): unknown {
  if (value === null || typeof value !== "object" || !("module" in value)) return value;
  return { ...value, module: (value.module as UserModule).hash };
}

/** Each component by its key path, such as `prompt` or `middleware.output-cap`. */
function componentsOf(content: HarnessContent): Map<string, unknown> {
  const single = (["prompt", "memory", "agent", "model", "thinking"] as const)
    .filter((key) => content[key])
    .map((key) => [key, content[key]] as const);
  const grouped = GROUPS.flatMap((group) =>
    Object.entries(content[group] ?? {}).map(([key, value]) => [`${group}.${key}`, value] as const),
  );
  return new Map<string, unknown>([...single, ...grouped]);
}

/** Whether a component is an agent, or a role with an agent, that is run by a command of the user's. */
function givesCommand(key: string, value: unknown): value is object {
  const agent = key === "agent" ? value : key.startsWith("workflow.roles.") && Object(value).agent;
  return "command" in Object(agent);
}

/** The content without machine-specific detail: what is hashed and stored. */
export function describeContent(content: HarnessContent): Record<string, unknown> {
  const described = Object.fromEntries([...componentsOf(content)].map(([key, value]) => [key, identity(value)]));
  for (const [name, text] of Object.entries(content.skills)) {
    const files = content.skillFiles?.[name];
    if (files) described[`skills.${name}`] = { text, files: hashJson(files) };
  }
  for (const [key, value] of Object.entries(described)) {
    if (content.commandFiles && givesCommand(key, value)) described[key] = { ...value, files: content.commandFiles };
  }
  return described;
}

export function makeHarness(name: string, content: HarnessContent, shipped = false): Harness {
  return { name, hash: hashJson(describeContent(content)), content, shipped };
}

export function differingComponents(a: HarnessContent, b: HarnessContent): string[] {
  const left = describeContent(a);
  const right = describeContent(b);
  const keys = new Set([...Object.keys(left), ...Object.keys(right)]);
  return [...keys].filter((key) => canonicalJson(left[key]) !== canonicalJson(right[key])).sort();
}

/** `base`, with the named components as `other` has them. */
export function mixContent(base: HarnessContent, other: HarnessContent, components: readonly string[]): HarnessContent {
  const mixed = structuredClone(base);
  if (other.blobs) mixed.blobs = { ...base.blobs, ...other.blobs };
  const taken = componentsOf(other);
  for (const component of components) {
    const group = GROUPS.find((candidate) => component.startsWith(`${candidate}.`));
    if (group === "instructions" || group === "flags" || group === "workflow" || group === "mcp") mixed[group] ??= {};
    const holder = group ? (mixed[group] ?? {}) : mixed;
    const key = group ? component.slice(group.length + 1) : component;
    if (taken.has(component)) Reflect.set(holder, key, taken.get(component));
    else Reflect.deleteProperty(holder, key);
    if (givesCommand(component, taken.get(component))) mixed.commandFiles = other.commandFiles;
    if (group !== "skills") continue;
    const files = other.skillFiles?.[key];
    if (files) mixed.skillFiles = { ...mixed.skillFiles, [key]: files };
    else delete mixed.skillFiles?.[key];
  }
  return mixed;
}

/**
 * The harness as the first release hashed it: without a command agent's files, and without skill files unless a CLI
 * runs it.
 */
export function withoutLooseFiles({ name, content, shipped, model }: Harness): Harness {
  const { commandFiles: _files, skillFiles, ...rest } = content;
  return { ...makeHarness(name, { ...rest, ...(content.agent && skillFiles && { skillFiles }) }, shipped), model };
}
