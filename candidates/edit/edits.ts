import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type AgentConfig, invocationOf } from "../../harness/cli-agents/agent-config.js";
import { findHarness, HARNESS_FILE } from "../../harness/config/find-harness.js";
import { differingComponents, type HarnessContent } from "../../harness/config/harness.js";
import { loadHarness } from "../../harness/config/load-harness.js";
import { InputError } from "../../lib/errors.js";
import { canonicalJson } from "../../lib/hash.js";
import { readText } from "../../lib/input/input-files.js";
import { readBytes } from "../../lib/input/read-bytes.js";
import { entriesOf, type Table } from "./entries.js";
import { jsonLike } from "./json-like.js";
import { type Layer, removeEntry, setEntry, staysInside } from "./layer.js";

/** A file of a harness's folder. Null means that there is none. */
export interface Edit {
  path: string;
  before: Buffer | null;
  after: Buffer | null;
}

export function bytesAt(folder: string, path: string): Buffer | null {
  return existsSync(join(folder, path)) ? readBytes(join(folder, path)) : null;
}

/** Texts keep the line endings that the file had, so that the patch shows only what changed. */
function editOf(folder: string, path: string, text: string): Edit {
  const before = bytesAt(folder, path);
  return { path, before, after: Buffer.from(before?.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text) };
}

/** A skill that is written to a new place takes its own files along. */
export function skillFileEdits({ folder, files }: Layer, { skillFiles = {} }: HarnessContent): Edit[] {
  return [...files.keys()].flatMap((skill) => {
    const [, home, name = ""] = /^(skills(?:-\d+)?\/([^/]+))\/SKILL\.md$/.exec(skill) ?? [];
    if (!home || existsSync(join(folder, skill))) return [];
    return Object.entries(skillFiles[name] ?? {}).map(([path, bytes]) => ({
      path: `${home}/${path}`,
      before: bytesAt(folder, `${home}/${path}`),
      after: Buffer.from(bytes, "base64"),
    }));
  });
}

/** `instructions` as a table that means the same, so that one file of it can be changed. */
function instructionsTable(written: unknown, defaultFile: string, inherited: readonly string[]): unknown {
  if (typeof written === "string") return { [defaultFile]: written };
  return written === false ? Object.fromEntries(inherited.map((path) => [path, false])) : written;
}

/**
 * The edits that turn the harness in `folder` from `base` into `target`, keeping its `extends` and its own layout.
 * `fresh` stands in for the harness.json of a folder that has none yet.
 */
export async function editsFor(
  folder: string,
  { base, target }: Record<"base" | "target", HarnessContent>,
  harnessesFolder: string,
  fresh?: Table,
): Promise<Edit[]> {
  if (!staysInside(folder, HARNESS_FILE)) {
    throw new InputError(`${join(folder, HARNESS_FILE)} is a link. Name the folder that holds the file itself.`);
  }
  const written = fresh ? JSON.stringify(fresh, null, 2) : readText(join(folder, HARNESS_FILE));
  const layer: Layer = { folder, json: JSON.parse(written), files: new Map() };
  const parent = async (): Promise<HarnessContent | null> => {
    if (typeof layer.json.extends !== "string") return null;
    return (
      await loadHarness(findHarness(layer.json.extends, folder, [dirname(folder), harnessesFolder]), [harnessesFolder])
    ).content;
  };
  const inherits = async (component: string): Promise<boolean> => {
    const content = await parent();
    return content !== null && entriesOf(content).has(component);
  };
  const { instructions } = layer.json;
  const table = async (agent: AgentConfig): Promise<unknown> =>
    instructionsTable(
      instructions,
      invocationOf(agent).instructionFile,
      Object.keys((await parent())?.instructions ?? {}),
    );
  if (base.agent) layer.json.instructions = await table(base.agent);
  const present = entriesOf(base);
  const wanted = entriesOf(target);
  for (const component of differingComponents(base, target)) {
    const entry = wanted.get(component);
    if (entry === undefined) removeEntry(layer, component, await inherits(component));
    else setEntry(layer, component, entry, present.get(component));
  }
  if (base.agent && canonicalJson(layer.json.instructions) === canonicalJson(await table(base.agent)))
    layer.json.instructions = instructions;
  if (canonicalJson(layer.json) !== canonicalJson(JSON.parse(written))) {
    layer.files.set(HARNESS_FILE, jsonLike(written, layer.json));
  }
  const texts = [...layer.files].map(([path, text]) => editOf(folder, path, text));
  return [...texts, ...skillFileEdits(layer, target)].sort((a, b) => (a.path < b.path ? -1 : 1));
}

function removeIfEmpty(folder: string, top: string): void {
  if (!folder.startsWith(top) || !existsSync(folder) || readdirSync(folder).length > 0) return;
  rmdirSync(folder);
  removeIfEmpty(dirname(folder), top);
}

/** Puts the files in one of their two states. */
export function writeEdits(folder: string, edits: readonly Edit[], state: "before" | "after"): void {
  const escaping = edits.find(({ path }) => !staysInside(folder, path));
  if (escaping) throw new InputError(`${escaping.path} is a link or lies outside ${folder}, so nothing was written.`);
  for (const { path, [state]: bytes } of edits) {
    const file = join(folder, path);
    if (bytes === null) {
      rmSync(file, { force: true });
      removeIfEmpty(dirname(file), folder);
    } else {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, bytes);
    }
  }
}

/**
 * For `git apply` in the harness's folder. It has no `diff --git` lines: with them git takes paths from the top of the
 * repository, and in a subfolder skips every file without a word.
 */
export async function patchOf(edits: readonly Edit[]): Promise<Buffer> {
  const { formatPatch, OMIT_HEADERS, structuredPatch } = await import("diff");
  const parts = edits.flatMap(({ path, before, after }) => {
    // Latin-1 keeps every byte, whatever the file's encoding.
    const [from = "", to = ""] = [before, after].map((bytes) => bytes?.toString("latin1"));
    const hunks = formatPatch(structuredPatch("", "", from, to, undefined, undefined, { context: 3 }), OMIT_HEADERS);
    const header = `--- ${before ? `a/${path}` : "/dev/null"}\n+++ ${after ? `b/${path}` : "/dev/null"}\n`;
    return [Buffer.from(header), Buffer.from(hunks, "latin1")];
  });
  return Buffer.concat(parts);
}
