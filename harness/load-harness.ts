import { realpathSync, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { z } from "zod";
import { equip, problemWith } from "./equip.js";
import { InputError, messageOf, suggest } from "./errors.js";
import { findHarness, HARNESS_FILE, libraryFolder } from "./find-harness.js";
import { type Harness, type HarnessContent, type MiddlewareConfig, makeHarness, type ToolConfig } from "./harness.js";
import { componentName, harnessFileSchema, hookSchema, ownToolSchema } from "./harness-file.js";
import { parseInput, readJson, readText } from "./input-files.js";
import { limitsSchema } from "./meter.js";
import { SHIPPED_MIDDLEWARE, SHIPPED_TOOLS } from "./shipped-components.js";
import type { Script } from "./tools/script.js";
import { compileModule } from "./user-module.js";

type Table = Record<string, unknown>;

/** The layers merged so far, with every file named by an absolute path. */
interface Merged {
  prompt: string | false;
  memory: string | false;
  skills: Record<string, string | false>;
  tools: Record<string, Table>;
  middleware: Record<string, Table>;
  hooks: Record<string, Table>;
  limits: Table;
}

const NOTHING: Merged = { prompt: false, memory: false, skills: {}, tools: {}, middleware: {}, hooks: {}, limits: {} };
const CODE_KEYS = ["module", "command", "script"];
const SHIPPED_NAMES = { tools: SHIPPED_TOOLS, middleware: SHIPPED_MIDDLEWARE, hooks: new Map<string, unknown>() };

function skillName(path: string): string {
  return basename(path) === "SKILL.md" ? basename(dirname(path)) : basename(path, extname(path));
}

function mergeGroup(group: keyof typeof SHIPPED_NAMES, parent: Merged, layer: Table, file: string): Merged["tools"] {
  const merged = { ...parent[group] };
  const known = new Set([...SHIPPED_NAMES[group].keys(), ...Object.keys(merged)]);
  for (const [name, value] of Object.entries(layer[group] ?? {}) as [string, boolean | Table][]) {
    const own: Table = typeof value === "boolean" ? {} : { ...value };
    const bringsCode = CODE_KEYS.some((key) => key in own);
    if (!known.has(name) && !bringsCode) {
      const mend = `One of your own needs ${group === "hooks" ? 'a "command"' : 'a "module"'}.`;
      throw new InputError(`${file}: unknown key "${group}.${name}". ${suggest(name, known)} ${mend}`);
    }
    parseInput(componentName, name, `${file}: "${group}.${name}"`);
    for (const key of ["module", "script"]) if (key in own) own[key] = resolve(dirname(file), String(own[key]));
    const inherited = Object.entries(merged[name] ?? {}).filter(([key]) => !bringsCode || !CODE_KEYS.includes(key));
    if (value === false) delete merged[name];
    else merged[name] = { ...Object.fromEntries(inherited), ...own };
  }
  return merged;
}

function mergeLayer(parent: Merged, layer: z.input<typeof harnessFileSchema>, file: string): Merged {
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
  return {
    prompt: locate(layer.prompt ?? parent.prompt),
    memory: locate(layer.memory ?? parent.memory),
    skills: {
      ...(skills === false || Array.isArray(skills) ? {} : parent.skills),
      ...Object.fromEntries(named.map(([name, path]) => [name, locate(path)])),
    },
    tools: mergeGroup("tools", parent, layer, file),
    middleware: mergeGroup("middleware", parent, layer, file),
    hooks: mergeGroup("hooks", parent, layer, file),
    limits: { ...parent.limits, ...Object.fromEntries(limits) },
  };
}

/** `chain` collects the folders read, from the harness itself to its first ancestor. */
function mergeChain(folder: string, shelves: readonly string[], chain: string[]): Merged {
  const file = join(folder, HARNESS_FILE);
  const circle = chain.includes(realpathSync(folder));
  chain.push(realpathSync(folder));
  if (circle)
    throw new InputError(`${file}: "extends" goes in a circle: ${chain.map((one) => basename(one)).join(" → ")}.`);
  // The text as written is merged, not the parsed value, whose defaults would override the parent's settings.
  const layer = readJson(file) as z.input<typeof harnessFileSchema>;
  parseInput(harnessFileSchema, layer, file);
  if (layer.extends === undefined) return mergeLayer(NOTHING, layer, file);
  const parent = naming(`${file}, "extends"`, () =>
    findHarness(String(layer.extends), folder, [dirname(folder), ...shelves]),
  );
  return mergeLayer(mergeChain(parent, shelves, chain), layer, file);
}

function naming<Value>(place: string, action: () => Value): Value {
  try {
    return action();
  } catch (error) {
    throw new InputError(`${place}: ${messageOf(error)}`);
  }
}

function readScript(config: { command?: string; script?: string; timeoutSeconds: number }, place: string): Script {
  const { command, script, timeoutSeconds } = config;
  if (command !== undefined && script !== undefined)
    throw new InputError(`${place}: give "command" or "script", not both.`);
  return { command: command ?? naming(place, () => readText(String(script))), timeoutSeconds };
}

async function resolveTool(name: string, config: Table, place: string): Promise<ToolConfig> {
  const shipped = SHIPPED_TOOLS.get(name);
  if (shipped) {
    const { description, ...settings } = config;
    return { description: description as string | undefined, settings: shipped.settings.parse(settings) };
  }
  const { module, description, parameters, ...script } = parseInput(ownToolSchema, config, place);
  if (module) return { description, module: await compileModule(module) };
  if (!description) throw new InputError(`${place}: a script tool needs a "description" for the model.`);
  if (parameters) naming(`${place}, "parameters"`, () => z.fromJSONSchema(parameters));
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
  const read = (key: string, path: string): string => naming(place(key), () => readText(path));
  const limits = limitsSchema.parse(merged.limits);
  const content: HarnessContent = { skills: {}, tools: {}, middleware: {}, hooks: {}, limits };
  for (const key of ["prompt", "memory"] as const) if (merged[key]) content[key] = read(key, merged[key]);
  for (const [name, path] of Object.entries(merged.skills)) {
    if (!path) continue;
    const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
    content.skills[name] = read(`skills.${name}`, isFolder ? join(path, "SKILL.md") : path);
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
  return content;
}

/** Loads a harness by name or path. `shelves` are further folders in which to look for a name. */
export async function loadHarness(reference: string, shelves: readonly string[] = []): Promise<Harness> {
  const folder = findHarness(reference, process.cwd(), shelves);
  const file = join(folder, HARNESS_FILE);
  const chain: string[] = [];
  const content = await resolveContent(mergeChain(folder, shelves, chain), file);
  const problem = problemWith(content);
  if (problem) throw new InputError(`${file}: ${problem}.`);
  // A module that exports the wrong thing fails here, before any trial is paid for.
  equip(content, true);
  const library = realpathSync(libraryFolder());
  return makeHarness(
    basename(folder),
    content,
    chain.every((layer) => dirname(layer) === library),
  );
}
