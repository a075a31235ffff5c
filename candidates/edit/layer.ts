import { existsSync, lstatSync } from "node:fs";
import { join, posix } from "node:path";
import { SHIPPED_MIDDLEWARE, SHIPPED_TOOLS } from "../../harness/config/shipped-components.js";
import { canonicalJson } from "../../lib/hash.js";
import { type Entry, splitComponent, type Table } from "./entries.js";

/** One folder's harness.json and the files to write beside it, while they are being edited. */
export interface Layer {
  folder: string;
  json: Table;
  files: Map<string, string>;
}

/** Inside the folder, with only real folders on the way, so that writing it can touch nothing elsewhere. */
export function staysInside(folder: string, path: string): boolean {
  const parts = path.split("/");
  if (parts.some((part) => ["", "..", ".git"].includes(part))) return false;
  return parts.every((_, at) => {
    const stats = lstatSync(join(folder, ...parts.slice(0, at + 1)), { throwIfNoEntry: false });
    return !stats || (at === parts.length - 1 ? stats.isFile() : stats.isDirectory());
  });
}

/**
 * Chooses the file for a component's text and returns its path: the component's own file if the folder has one, and
 * otherwise a path that is still free.
 */
function placeFile({ folder, files }: Layer, own: unknown, wanted: string, text: string): string {
  const named = typeof own === "string" ? [posix.normalize(own), posix.join(own, "SKILL.md")] : [];
  const reusable = named.find((path) => staysInside(folder, path) && existsSync(join(folder, path)));
  if (reusable) {
    files.set(reusable, text);
    return String(own);
  }
  const isFree = (path: string): boolean =>
    staysInside(folder, path) && !existsSync(join(folder, path)) && !files.has(path);
  let path = wanted;
  for (let copy = 2; !isFree(path); copy++) path = wanted.replace(/^\w+/, `$&-${copy}`);
  files.set(path, text);
  return path;
}

function groupOf({ json }: Layer, group: string): Table {
  json[group] ??= {};
  return json[group] as Table;
}

function setSkill(layer: Layer, name: string, text: string | undefined): void {
  const wanted = `skills/${name}/SKILL.md`;
  const { skills } = layer.json;
  if (skills !== false && !Array.isArray(skills)) {
    const table = groupOf(layer, "skills");
    table[name] = text !== undefined && placeFile(layer, table[name], wanted, `${text}\n`);
    return;
  }
  // A list replaces the parent's skills and a table adds to them, so a list must stay one.
  const paths = (skills || []) as string[];
  const own = paths.find((path) => posix.parse(path.replace(/\/SKILL\.md$/, "")).name === name);
  const placed = text === undefined ? [] : [placeFile(layer, own, wanted, `${text}\n`)];
  layer.json.skills = own ? paths.flatMap((path) => (path === own ? placed : [path])) : [...paths, ...placed];
}

function setInstructions(layer: Layer, path: string, text: string): void {
  const table = groupOf(layer, "instructions");
  table[path] = placeFile(layer, table[path], `instructions/${path}`, text);
}

function defaultsOf(group: string, name: string): Table {
  if (group !== "tools" && group !== "middleware") return {};
  const shipped = group === "tools" ? SHIPPED_TOOLS : SHIPPED_MIDDLEWARE;
  return shipped.get(name)?.settings.parse({}) ?? {};
}

function setSettings(layer: Layer, component: string, settings: Table, present: Table | undefined): void {
  const [group, name] = splitComponent(component);
  const table = groupOf(layer, group);
  const own: Table = typeof table[name] === "object" ? { ...table[name] } : {};
  // Turning a component back on revives its parent's settings, so then every setting is spelled out.
  const implied = table[name] === false ? {} : (present ?? defaultsOf(group, name));
  const differing = Object.entries(settings).filter(([key, one]) => canonicalJson(one) !== canonicalJson(implied[key]));
  const { command, ...written } = Object.fromEntries(differing);
  if (typeof command === "string") {
    const { script } = own;
    for (const key of ["command", "script"]) delete own[key];
    if (command.includes("\n")) written.script = placeFile(layer, script, `${group}/${name}`, command);
    else written.command = command;
  }
  const merged = { ...own, ...written };
  table[name] = Object.keys(merged).length > 0 ? merged : true;
}

/** Makes the layer give a component this entry, with as little written as it takes. `present` is what it gives now. */
export function setEntry(layer: Layer, component: string, entry: Entry, present: Entry | undefined): void {
  const [group, name] = splitComponent(component);
  if (typeof entry === "object")
    setSettings(layer, component, entry, typeof present === "object" ? present : undefined);
  else if (group === "skills") setSkill(layer, name, entry);
  else if (group === "instructions") setInstructions(layer, name, entry);
  else layer.json[group] = placeFile(layer, layer.json[group], `${group}.md`, `${entry}\n`);
}

/** Removes a component. An inherited one is set to `false`, which is not allowed for any other. */
export function removeEntry(layer: Layer, component: string, inherited: boolean): void {
  const [group, name] = splitComponent(component);
  const [holder, key] = name === "" ? [layer.json, group] : [groupOf(layer, group), name];
  if (Array.isArray(holder)) setSkill(layer, name, undefined);
  else if (inherited) holder[key] = false;
  else delete holder[key];
}
