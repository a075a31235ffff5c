import { dirname, resolve } from "node:path";
import { z } from "zod";
import { InputError, suggest } from "../../../lib/errors.js";
import { parseInput } from "../../../lib/input/input-files.js";
import { type DeclaredAgent, mergeAgent } from "../../cli-agents/agent-config.js";
import { type PartDefinition, ROLES } from "../parts.js";
import { type RoleConfig, roleSchema } from "../roles/role.js";
import { AGENDAS, GROUPS, PART_SUMMARIES, ROLE_SUMMARIES } from "./catalogue.js";

type Table = Record<string, unknown>;

/** By component, such as `agenda` or `checks.reviewer`. One that is off is absent. */
export type WorkflowComponents = Record<string, unknown>;

const off = z.literal(false);
const agendas = Object.entries<PartDefinition<unknown>>(AGENDAS);
const kinds = agendas.map(([kind]) => kind);

function switches(settings: [name: string, schema: z.ZodObject][], summaries = PART_SUMMARIES) {
  const shape = settings.map(([name, schema]) => [
    name,
    z
      .union([z.boolean(), schema])
      .optional()
      .describe(summaries[name] ?? ""),
  ]);
  return z.strictObject(Object.fromEntries(shape)).optional();
}

const settingsOf = (definitions: Record<string, PartDefinition<unknown>>): [string, z.ZodObject][] =>
  Object.entries(definitions).map(([name, { settings }]) => [name, settings]);

/** The settings of every kind of agenda, each described with its kind. */
const agendaSettings = Object.fromEntries(
  agendas.flatMap(([kind, { settings }]) =>
    Object.entries(settings.shape).map(([key, one]) => [key, one.describe(`${one.description} (kind \`${kind}\`)`)]),
  ),
);

export const workflowSchema = z.strictObject({
  briefs: switches(settingsOf(GROUPS.briefs)).describe("What is settled before the first item"),
  agenda: z
    .union([
      off,
      z.string().describe(`One of ${kinds.join(", ")}`),
      // Which settings apply is known only once the parent's kind is, so they are checked after the merge.
      z.strictObject({
        kind: z
          .string()
          .optional()
          .describe(`One of ${kinds.join(", ")}; by default, the parent's`),
        ...agendaSettings,
      }),
    ])
    .optional()
    .describe("Where items come from: a kind, or these keys. Without one, the request is the only item"),
  checks: switches(settingsOf(GROUPS.checks)).describe("What an item must pass"),
  memory: switches(settingsOf(GROUPS.memory)).describe("What roles remember from one turn to the next"),
  roles: switches(
    ROLES.map((role) => [role, roleSchema]),
    ROLE_SUMMARIES,
  ).describe("The model, tools and prompt of each role"),
  attempts: z
    .union([off, z.int().min(1).max(100)])
    .optional()
    .describe("Strict attempts at an item; 3 by default"),
});
export type WorkflowLayer = z.input<typeof workflowSchema>;

/** Another kind of agenda replaces the parent's. Settings alone are merged into it. */
function mergeAgenda(parent: Table | undefined, given: string | Table, file: string): Table {
  const own = typeof given === "string" ? { kind: given } : given;
  const kind = String(own.kind ?? parent?.kind ?? "");
  if (!kinds.includes(kind)) {
    const problem = kind ? `there is no agenda "${kind}"` : 'it needs a "kind"';
    throw new InputError(`${file}, "workflow.agenda": ${problem}. ${suggest(kind, kinds)}`);
  }
  return { ...(parent?.kind === kind && parent), ...own, kind };
}

function mergeRole(parent: Table | undefined, own: z.input<typeof roleSchema>, file: string): Table {
  return {
    ...parent,
    ...own,
    ...(own.prompt && { prompt: resolve(dirname(file), own.prompt) }),
    ...(own.agent && { agent: mergeAgent((parent?.agent as DeclaredAgent | undefined) ?? false, own.agent, file) }),
  };
}

/** Lays one harness.json's workflow over its parent's. A role's prompt is left as an absolute path. */
export function mergeWorkflow(parent: WorkflowComponents, layer: WorkflowLayer | false, file: string): Table {
  if (layer === false) return {};
  const { agenda, attempts, ...groups } = layer;
  const merged = { ...parent };
  if (attempts !== undefined) merged.attempts = attempts;
  if (agenda !== undefined) merged.agenda = agenda && mergeAgenda(parent.agenda as Table | undefined, agenda, file);
  for (const [group, members = {}] of Object.entries(groups)) {
    for (const [name, value] of Object.entries(members) as [string, boolean | Table][]) {
      const key = `${group}.${name}`;
      const inherited = parent[key] as Table | undefined;
      const own = typeof value === "boolean" ? {} : value;
      merged[key] = value && (group === "roles" ? mergeRole(inherited, own, file) : { ...inherited, ...own });
    }
  }
  return Object.fromEntries(Object.entries(merged).filter(([, value]) => value !== false));
}

/** Fills in the defaults, and reads the roles' prompts with `read`. */
export function resolveWorkflow(
  merged: WorkflowComponents,
  file: string,
  read: (key: string, path: string) => string,
): WorkflowComponents {
  const resolved = Object.entries(merged).map(([key, value]) => {
    if (key === "attempts") return [key, value];
    const place = `${file}, "workflow.${key}"`;
    const [group = "", name = ""] = key.split(".");
    if (group === "roles") {
      const { agent, ...rest } = value as Table;
      const role = parseInput(roleSchema, rest, place);
      const prompt = role.prompt && { prompt: read(`workflow.${key}.prompt`, role.prompt) };
      return [key, { ...role, ...prompt, ...(agent ? { agent } : {}) }];
    }
    const { kind, ...settings } = value as Table;
    const definitions: Record<string, PartDefinition<unknown>> = key === "agenda"
      ? AGENDAS
      : GROUPS[group as keyof typeof GROUPS];
    const definition = definitions[String(kind ?? name)] as PartDefinition<unknown>;
    return [key, { ...(kind ? { kind } : {}), ...parseInput(definition.settings, settings, place) }];
  });
  return Object.fromEntries(resolved);
}

/** The `workflow` key that loads as these components. `keep` stores a role's prompt, and returns its path. */
export function workflowLayerOf(components: WorkflowComponents, keep: (role: string, prompt: string) => string): Table {
  const layer: Table = {};
  for (const [key, value] of Object.entries(components)) {
    const [group = "", name] = key.split(".");
    const prompt = group === "roles" && (value as RoleConfig).prompt;
    const own = name && typeof prompt === "string" ? { ...(value as Table), prompt: keep(name, prompt) } : value;
    layer[group] = name ? { ...(layer[group] as Table | undefined), [name]: own } : own;
  }
  return layer;
}
