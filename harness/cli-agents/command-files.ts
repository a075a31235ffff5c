import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { hashBytes } from "../../lib/hash.js";
import { readBytes } from "../../lib/input/read-bytes.js";
import { isWithin } from "../../lib/paths.js";
import { HARNESS_FILE } from "../config/find-harness.js";

export interface AgentCommand {
  command: string;
  /** Whether the agent has `files` or `install`, which then say what it uses of the harness's folder. */
  hasProgram: boolean;
}

/** Hidden files, installed packages, and what a program writes as it runs. */
const IGNORED_NAME = /^(\.|node_modules$|__pycache__$)|\.(log|jsonl|csv|pyc|tmp)$|~$/;
/** A folder that holds one of these is another harness, a task, a store or a virtual environment. */
const OTHER_FOLDER_MARKS = [HARNESS_FILE, "task.toml", "store.duckdb", "journal.jsonl", "pyvenv.cfg"];
const SCRIPT = /\.(sh|bash|py|[cm]?[jt]s|rb|pl)$/;
const MAX_DEPTH = 8;

function filesIn(folder: string, depth = 0): string[] {
  return readdirSync(folder)
    .filter((name) => !IGNORED_NAME.test(name))
    .map((name) => join(folder, name))
    .flatMap((path) => {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isDirectory()) return stats?.isFile() ? [path] : [];
      const isOther = OTHER_FOLDER_MARKS.some((mark) => existsSync(join(path, mark)));
      return isOther || depth >= MAX_DEPTH ? [] : filesIn(path, depth + 1);
    });
}

/** A program in the harness's folder needs no extension. Elsewhere such a file is the sandbox's, as /bin/sh is. */
function isScript(path: string, folder: string): boolean {
  if (!existsSync(path) || !statSync(path).isFile()) return false;
  return SCRIPT.test(path) || (isWithin(path, folder) && (statSync(path).mode & 0o111) !== 0);
}

/** The scripts on this machine that a command names by an absolute path, quoted or not. */
function scriptsNamedBy(command: string, folder: string): string[] {
  const words = [...command.matchAll(/'(\/[^']+)'|"(\/[^"]+)"|(?<![^\s=])(\/[^\s'";|&)]+)/g)];
  return words
    .map(([, single, double, bare]) => String(single ?? double ?? bare))
    .filter((path) => isScript(path, folder));
}

/**
 * A hash of each file that a command agent may run: those in the folder of the harness that gives the command, and the
 * scripts that it names. `components` are the files and folders that are hashed as components of their own.
 */
export function hashCommandFiles(
  folder: string,
  commands: readonly AgentCommand[],
  components: readonly string[],
): Record<string, string> {
  const isComponent = (path: string): boolean =>
    basename(path) === HARNESS_FILE ||
    components.some((one) => one === path || (one !== folder && isWithin(path, one)));
  const inFolder = commands.every(({ hasProgram }) => hasProgram) ? [] : filesIn(folder);
  const paths = new Set([...inFolder, ...commands.flatMap(({ command }) => scriptsNamedBy(command, folder))]);
  const hashes = new Map<string, string>();
  for (const path of [...paths].filter((one) => !isComponent(one))) {
    const name = isWithin(path, folder) ? relative(folder, path) : basename(path);
    // A script from elsewhere may have the name of another file, and must not take its place.
    const key = hashes.has(name) ? `${name} (${hashes.size})` : name;
    hashes.set(key, hashBytes(readBytes(path, { limit: "textFileBytes" })));
  }
  return Object.fromEntries(hashes);
}
