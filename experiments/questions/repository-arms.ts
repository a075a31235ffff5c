import { posix } from "node:path";
import type { Invocation } from "../../harness/cli-agents/adapter.js";
import { ADAPTERS } from "../../harness/cli-agents/adapters.js";
import { agentNamed } from "../../harness/cli-agents/agent-config.js";
import { belongsToSkill, type SkillFiles } from "../../harness/cli-agents/skill-files.js";
import { HARNESS_FILE } from "../../harness/config/find-harness.js";
import { type Harness, type HarnessContent, makeHarness } from "../../harness/config/harness.js";
import { loadHarness } from "../../harness/config/load-harness.js";
import { decodeText, heldText } from "../../lib/input/input-files.js";
import { repositoryTop, type Tree, treeAt, workingTree } from "./repository-tree.js";

/**
 * A folder with one of these is a task or a harness kept in the repository. Its instruction files are not the
 * repository's own.
 */
const NESTED_PROJECT_FILES = ["task.toml", HARNESS_FILE];
const IMPORT = /(?<=^|\s)@([\w./-]+\.md)\b/g;

async function textAt(tree: Tree, path: string): Promise<string> {
  const real = await tree.resolve(path);
  const bytes = real === null ? null : await tree.read(real);
  return bytes ? heldText(decodeText(bytes, path)) : "";
}

/** The instruction files that a CLI would read, with their texts. */
export async function instructionsIn(
  tree: Tree,
  { instructionFile, alsoReads = [], followsImports }: Invocation,
): Promise<Record<string, string>> {
  const nestedProjects = tree.paths
    .filter((path) => NESTED_PROJECT_FILES.includes(posix.basename(path)))
    .map((path) => `${posix.dirname(path)}/`);
  const wanted = new Set(
    tree.paths
      .filter((path) => [instructionFile, ...alsoReads].includes(posix.basename(path)))
      .filter(
        (path) => !/(^|\/)node_modules\//.test(path) && !nestedProjects.some((folder) => path.startsWith(folder)),
      ),
  );
  const texts: Record<string, string> = {};
  // A set's loop also visits what is added during it.
  for (const path of wanted) {
    const text = await textAt(tree, path);
    if (text) texts[path] = text;
    if (!followsImports) continue;
    for (const [, imported = ""] of text.matchAll(IMPORT)) wanted.add(posix.join(posix.dirname(path), imported));
  }
  return texts;
}

/** The paths below a folder, relative to it. */
async function below(tree: Tree, folder: string): Promise<string[]> {
  const real = await tree.resolve(folder);
  if (real === null) return [];
  return tree.paths.filter((path) => path.startsWith(`${real}/`)).map((path) => path.slice(real.length + 1));
}

export async function skillsIn(
  tree: Tree,
  { skillsFolders }: Pick<Invocation, "skillsFolders">,
): Promise<Pick<HarnessContent, "skills" | "skillFiles">> {
  const skills: Record<string, string> = {};
  const skillFiles: Record<string, SkillFiles> = {};
  for (const skillsFolder of skillsFolders) {
    for (const name of new Set((await below(tree, skillsFolder)).map((path) => path.replace(/\/.*/s, "")))) {
      const text = await textAt(tree, `${skillsFolder}/${name}/SKILL.md`);
      if (!text || Object.hasOwn(skills, name)) continue;
      skills[name] = text;
      for (const path of (await below(tree, `${skillsFolder}/${name}`)).filter(belongsToSkill)) {
        const bytes = await tree.read((await tree.resolve(`${skillsFolder}/${name}/${path}`)) ?? "");
        if (bytes) skillFiles[name] = { ...skillFiles[name], [path]: bytes.toString("base64") };
      }
    }
  }
  return { skills, skillFiles };
}

/** A shipped CLI with the instruction files and skills of the repository around `folder`: at `base`, and as they are now. */
export async function repositoryArms(agent: string, base: string, folder: string): Promise<[Harness, Harness]> {
  const name = agentNamed(agent, "--agent");
  const top = await repositoryTop(folder);
  const { content } = await loadHarness(name);
  const arm = async (label: string, tree: Tree): Promise<Harness> =>
    makeHarness(`${name}@${label}`, {
      ...content,
      ...(await skillsIn(tree, ADAPTERS[name])),
      instructions: await instructionsIn(tree, ADAPTERS[name]),
    });
  return [await arm("base", await treeAt(top, base)), await arm("working-tree", await workingTree(top))];
}
