import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { HARNESS_FILE } from "../../harness/config/find-harness.js";
import type { HarnessContent } from "../../harness/config/harness.js";
import { loadHarness } from "../../harness/config/load-harness.js";
import { workflowLayerOf } from "../../harness/workflow/config/format.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { skillFileEdits, writeEdits } from "./edits.js";
import { type Changes, type Entry, entriesOf, splitComponent, withChanges } from "./entries.js";
import { type Layer, setEntry } from "./layer.js";
import { writeProgramLayers } from "./program-layers.js";

/** Every setting is spelled out, so that a later release's defaults do not change it. */
async function writeFlat(folder: string, entries: ReadonlyMap<string, Entry>, whole: HarnessContent): Promise<void> {
  const { rest: content, parent } = await writeProgramLayers(folder, whole);
  const { limits, agent, flags, mcp } = content;
  const layer: Layer = { folder, json: { extends: parent, agent, flags, mcp, skills: [] }, files: new Map() };
  for (const [component, entry] of entries) setEntry(layer, component, entry, {});
  if (content.workflow) {
    layer.json.workflow = workflowLayerOf(content.workflow, (role, prompt) => {
      layer.files.set(`roles/${role}.md`, `${prompt}\n`);
      return `roles/${role}.md`;
    });
  }
  layer.json.limits = Object.fromEntries(Object.entries(limits).map(([key, limit]) => [key, limit ?? false]));
  layer.files.set(HARNESS_FILE, `${JSON.stringify(layer.json, null, 2)}\n`);
  const files = [...layer.files].map(([path, text]) => ({ path, before: null, after: Buffer.from(text) }));
  writeEdits(folder, [...files, ...skillFileEdits(layer, content)], "after");
}

/** Copies a module and its local imports with their relative paths, which keeps its hash. Returns the copy's path. */
async function copyModule(path: string, into: string): Promise<string> {
  const { build } = await import("esbuild");
  const { metafile } = await build({
    entryPoints: [path],
    absWorkingDir: dirname(path),
    bundle: true,
    packages: "external",
    platform: "node",
    tsconfigRaw: {},
    write: false,
    metafile: true,
    logLevel: "silent",
  });
  const sources = Object.keys(metafile.inputs).map((input) => resolve(dirname(path), input));
  let top = dirname(path);
  while (sources.some((source) => relative(top, source).startsWith("../"))) top = dirname(top);
  for (const source of sources) {
    const copy = join(into, relative(top, source));
    mkdirSync(dirname(copy), { recursive: true });
    copyFileSync(source, copy);
  }
  return join(into, relative(top, path));
}

/** Writes a harness that needs no file outside its folder. */
export async function writeSnapshot(folder: string, content: HarnessContent): Promise<void> {
  const entries = entriesOf(content);
  for (const [component, entry] of entries) {
    if (typeof entry === "string" || typeof entry.module !== "string") continue;
    const copy = await copyModule(entry.module, join(folder, "modules", component));
    entries.set(component, { ...entry, module: `./${relative(folder, copy)}` });
  }
  await writeFlat(folder, entries, content);
}

function checkKinds(changes: Changes): void {
  for (const [component, value] of Object.entries(changes)) {
    const isText = ["prompt", "memory", "skills", "instructions"].includes(splitComponent(component)[0]);
    if (value === false || isText === (typeof value === "string")) continue;
    throw new InputError(`"${component}" takes ${isText ? "its whole text" : "an object of settings, true"} or false.`);
  }
}

/** The changed content, checked by the loader that checks any harness. The changes must have passed the allowlist. */
export async function applyChanges(content: HarnessContent, changes: Changes): Promise<HarnessContent> {
  checkKinds(changes);
  const folder = mkdtempSync(join(tmpdir(), "harness-lab-proposal-"));
  try {
    await writeFlat(folder, withChanges(entriesOf(content), changes), content);
    return (await loadHarness(folder)).content;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    // The message may go back to a proposer, whose requests must not vary with a temporary name.
    throw new InputError(messageOf(error).replaceAll(`${folder}/`, ""));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
