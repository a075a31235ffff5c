import type { HarnessContent } from "../../harness/config/harness.js";

export type Table = Record<string, unknown>;

/** A component as it would be written: a text, or its settings with any script inline as `command`. */
export type Entry = string | Table;

/** By component. Settings are merged into those that it has, `true` turns it on, and `false` turns it off. */
export type Changes = Record<string, Entry | boolean>;

/** `middleware.output-cap` gives both parts; `prompt` has no name. */
export function splitComponent(component: string): [group: string, name: string] {
  const [group = "", ...rest] = component.split(".");
  return [group, rest.join(".")];
}

function tableOf(config: object): Table {
  const { settings, module, ...rest } = config as { settings?: Table; module?: { path: string } };
  const all = { ...rest, ...settings, module: module?.path };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}

/** Every component but the limits, the workflow, MCP servers, the agent and its flags, which no candidate changes. */
export function entriesOf(content: HarnessContent): Map<string, Entry> {
  const entries: [string, Entry][] = [];
  for (const key of ["prompt", "memory"] as const) if (content[key]) entries.push([key, content[key]]);
  for (const [name, text] of Object.entries(content.skills)) entries.push([`skills.${name}`, text]);
  for (const [path, text] of Object.entries(content.instructions ?? {})) entries.push([`instructions.${path}`, text]);
  for (const group of ["tools", "middleware", "hooks"] as const) {
    for (const [name, config] of Object.entries(content[group])) entries.push([`${group}.${name}`, tableOf(config)]);
  }
  return new Map(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function withChanges(entries: ReadonlyMap<string, Entry>, changes: Changes): Map<string, Entry> {
  const changed = new Map(entries);
  for (const [component, value] of Object.entries(changes)) {
    const present = entries.get(component);
    if (value === false) changed.delete(component);
    else if (typeof value === "string") changed.set(component, value);
    else changed.set(component, { ...(typeof present === "object" && present), ...(value !== true && value) });
  }
  return changed;
}

/** Every string in a value, however deep. */
export function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value !== null && typeof value === "object" ? Object.values(value).flatMap(textsIn) : [];
}
