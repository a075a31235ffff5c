import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { invocationOf } from "../harness/cli-agents/agent-config.js";
import { findHarness, HARNESS_FILE, harnessNamesIn, libraryFolder } from "../harness/config/find-harness.js";
import { loadHarness } from "../harness/config/load-harness.js";
import { InputError, messageOf } from "../lib/errors.js";
import { packagePath } from "../lib/package-files.js";

const TOOL_FILE = "count-lines.ts";

function folderFor(name: string, harnessesFolder: string): string {
  if (name.includes("/")) return resolve(name);
  if (!/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_. -]*$/u.test(name)) {
    throw new InputError(`"${name}" cannot name a harness. Use letters, digits, spaces and _ . -`);
  }
  if (harnessNamesIn(libraryFolder()).includes(name))
    throw new InputError(`"${name}" is a shipped harness. Choose another name.`);
  return join(harnessesFolder, name);
}

/**
 * Writes a harness that extends `parent`, with its prompt to edit and a tool to copy from, or for a CLI its instruction
 * file. A plain name goes in `harnessesFolder`, where commands find it by that name. A path is used as it is.
 */
export async function scaffoldHarness(
  name: string,
  harnessesFolder: string,
  parent = "baseline",
): Promise<{ name: string; path: string; files: string[] }> {
  const path = folderFor(name, harnessesFolder);
  if (existsSync(path) && (!statSync(path).isDirectory() || readdirSync(path).length > 0)) {
    throw new InputError(`${path} exists already, and was left alone. Choose another name.`);
  }
  const { content } = await loadHarness(parent, [harnessesFolder]);
  const parentFolder = findHarness(parent, process.cwd(), [harnessesFolder]);
  const isNamed = [libraryFolder(), harnessesFolder].some((place) => join(place, parent) === parentFolder);
  const instructionFile = content.agent && invocationOf(content.agent).instructionFile;
  const own = instructionFile
    ? { instructions: basename(instructionFile) }
    : { prompt: "prompt.md", tools: { count_lines: { module: `./${TOOL_FILE}` } }, middleware: {} };
  const files = instructionFile
    ? { [basename(instructionFile)]: content.instructions?.[instructionFile] ?? "" }
    : {
        "prompt.md": content.prompt ?? "",
        [TOOL_FILE]: readFileSync(packagePath("candidates", "template", TOOL_FILE)),
      };
  const harness = {
    $schema: relative(path, packagePath("harness", "harness.schema.json")),
    extends: isNamed ? parent : `./${relative(path, parentFolder)}`,
    ...own,
  };
  try {
    mkdirSync(path, { recursive: true });
    for (const [file, text] of Object.entries(files)) writeFileSync(join(path, file), text);
    writeFileSync(join(path, HARNESS_FILE), `${JSON.stringify(harness, null, 2)}\n`);
  } catch (error) {
    throw new InputError(`Cannot write ${path}: ${messageOf(error)}`);
  }
  return { name: basename(path), path, files: [HARNESS_FILE, ...Object.keys(files)] };
}
