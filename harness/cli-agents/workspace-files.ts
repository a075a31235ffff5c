import type { FileEntry } from "../../lib/files/tree.js";
import { quote } from "../../lib/text/shell-quote.js";
import type { HarnessContent } from "../config/harness.js";
import { FileError, type Terminal } from "../sandboxes/sandbox.js";
import { parseSkill } from "../tools/skills.js";
import { invocationOf } from "./agent-config.js";
import { SKILLS_FOLDER } from "./skill-files.js";

/** Cleared for every CLI, since one that does not load a file can still open it. */
const COMMON_NAMES = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"];
const LISTING_BYTES = 2 ** 24;
const LONGEST_DESCRIPTION = 200;

/** The CLIs pass over a skill whose front matter lacks a name or a description. */
export function completeSkill(name: string, text: string): string {
  const [whole = "", fields = ""] = /^---\n(.*?\n)---(?:\n|$)/s.exec(text) ?? [];
  const { description, body } = parseSkill(name, text);
  const opening = (body.split("\n")[0] || name).replace(/^#+\s*/, "").slice(0, LONGEST_DESCRIPTION);
  const added = [
    /^name:/m.test(fields) ? "" : `name: ${name}\n`,
    description === null ? `description: ${JSON.stringify(opening)}\n` : "",
  ].join("");
  return added ? `---\n${added}${fields}---\n${text.slice(whole.length)}` : text;
}

/** What a harness puts into the work directory. Our own loop needs only the skills that have files. */
export function filesOf({ agent, instructions = {}, skills, skillFiles }: HarnessContent): FileEntry[] {
  const folder = agent ? invocationOf(agent).skillsFolders[0] : SKILLS_FOLDER;
  const delivered = Object.entries(skills).filter(([name]) => agent || skillFiles?.[name]);
  const file = (path: string, bytes: Buffer): FileEntry => {
    return { path, kind: "file", bytes, executable: bytes.toString("latin1", 0, 2) === "#!" };
  };
  return [
    ...Object.entries(instructions).map(([path, text]) => file(path, Buffer.from(text))),
    ...delivered.flatMap(([name, text]) => [
      file(`${folder}/${name}/SKILL.md`, Buffer.from(completeSkill(name, text))),
      ...Object.entries(skillFiles?.[name] ?? {}).map(([path, bytes]) =>
        file(`${folder}/${name}/${path}`, Buffer.from(bytes, "base64")),
      ),
    ]),
  ];
}

/** For a CLI, the task's own instruction files at any depth and its skills. Our own loop reads neither. */
function patternsReadBy({ agent }: HarnessContent): string[] {
  if (!agent) return [];
  const { instructionFile, alsoReads = [], skillsFolders } = invocationOf(agent);
  return [
    ...[...COMMON_NAMES, instructionFile, ...alsoReads].map((name) => `*/${name}`),
    ...skillsFolders.flatMap((folder) => [`./${folder}`, `./${folder}/*`]),
  ];
}

/** The task's files and links that match one of the patterns, which are those of `find -path`. */
async function readTaskFiles(terminal: Terminal, patterns: readonly string[]): Promise<FileEntry[]> {
  if (patterns.length === 0) return [];
  const tests = patterns.map((pattern) => `-path ${quote(pattern)}`).join(" -o ");
  const { stdout } = await terminal.exec(
    `find . -xdev \\( -name .git -o -name node_modules -o -path ./opt/harness-lab \\) -prune -o \\( ${tests} \\) -print0 |
while IFS= read -r -d '' path; do
  if [ -L "$path" ]; then printf '%s\\0l%s\\0' "$path" "$(readlink "$path")"
  elif [ -f "$path" ]; then [ -x "$path" ] && kind=x || kind=f; printf '%s\\0%s\\0' "$path" $kind; fi
done`,
    { maxBytes: LISTING_BYTES },
  );
  const taskFiles: FileEntry[] = [];
  for (const [, path = "", kind, target = ""] of stdout.matchAll(/\.\/([^\0]+)\0([lxf])([^\0]*)\0/g)) {
    const bytes = kind === "l" ? Buffer.from(target) : await terminal.readFile(path);
    taskFiles.push({ path, kind: kind === "l" ? "link" : "file", bytes, executable: kind === "x" });
  }
  return taskFiles;
}

function forEachPath(terminal: Terminal, script: string, files: readonly FileEntry[]): Promise<{ stdout: string }> {
  const stdin = Buffer.from(files.map(({ path }) => `${path}\0`).join(""));
  return terminal.exec(`while IFS= read -r -d '' path; do ${script}; done`, { stdin, maxBytes: LISTING_BYTES });
}

const REMOVE = `rm -f "./$path"; [[ $path != */* ]] || rmdir -p "./\${path%/*}" 2>/dev/null`;
const PRESENT = `if [ -e "./$path" -o -L "./$path" ]; then printf '%s\\0' "$path"; fi`;
/**
 * Hides the swapped files from git. Otherwise `git status` would show them, and `git checkout .` or `git clean` would
 * undo the swap.
 */
const HIDE_FROM_GIT = `[ -d .git ] || exit 0; git update-index --skip-worktree -- "$path" 2>/dev/null ||
{ mkdir -p .git/info; printf '\\n/%s\\n' "$path" >>.git/info/exclude; }`;
const SHOW_TO_GIT = `[ -d .git ] || exit 0; git -c core.fsmonitor=false update-index --no-skip-worktree -- "$path"`;

async function isIntact(terminal: Terminal, { path, bytes }: FileEntry): Promise<boolean> {
  try {
    return Buffer.compare(await terminal.readFile(path), bytes) === 0;
  } catch (error) {
    if (error instanceof FileError) return false;
    throw error;
  }
}

/**
 * Puts the harness's instruction files and skills in place of the task's. The function that it returns puts the task's
 * back, so that graders and the protected check see only the agent's doing: a file that the agent wrote stays.
 */
export async function swapInstructions(
  content: HarnessContent,
  { agent, root }: Record<"agent" | "root", Terminal>,
): Promise<() => Promise<void>> {
  const harnessFiles = filesOf(content);
  const taskFiles = await readTaskFiles(root, [
    ...patternsReadBy(content),
    ...harnessFiles.map(({ path }) => `./${path}`),
  ]);
  const all = [...harnessFiles, ...taskFiles];
  if (all.length === 0) return async () => {};
  // Upload as the agent's user, who owned the task's files, and fall back to root where that user cannot write.
  const upload = (files: FileEntry[]): Promise<void> =>
    agent
      .upload(files, ".")
      .catch((error: unknown) => (error instanceof FileError ? root.upload(files, ".") : Promise.reject(error)));
  await forEachPath(agent, HIDE_FROM_GIT, all);
  await forEachPath(root, REMOVE, taskFiles);
  if (harnessFiles.length > 0) await upload(harnessFiles);

  return async () => {
    const intact: FileEntry[] = [];
    for (const file of harnessFiles) if (await isIntact(root, file)) intact.push(file);
    await forEachPath(root, REMOVE, intact);
    const written = new Set((await forEachPath(root, PRESENT, taskFiles)).stdout.split("\0"));
    const missing = taskFiles.filter(({ path }) => !written.has(path));
    // If the agent has put something in the way, that is its own change to the workspace.
    if (missing.length > 0) {
      await upload(missing).catch((error: unknown) => {
        if (!(error instanceof FileError)) throw error;
      });
    }
    await forEachPath(agent, SHOW_TO_GIT, all);
  };
}
