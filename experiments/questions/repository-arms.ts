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

/** A folder with one of these is a task or a harness that is kept in the repository, and its files are not the repository's. */
const FOREIGN = ["task.toml", HARNESS_FILE];
const IMPORT = /(?<=^|\s)@([\w./-]+\.md)\b/g;

function textAt(tree: Tree, path: string): string {
  const real = tree.resolve(path);
  const bytes = real === null ? null : tree.read(real);
  return bytes ? heldText(decodeText(bytes, path)) : "";
}

function instructionsIn(
  tree: Tree,
  { instructionFile, alsoReads = [], followsImports }: Invocation,
): Record<string, string> {
  const foreign = tree.paths.flatMap((path) =>
    FOREIGN.includes(posix.basename(path)) ? [`${posix.dirname(path)}/`] : [],
  );
  const wanted = new Set(
    tree.paths
      .filter((path) => [instructionFile, ...alsoReads].includes(posix.basename(path)))
      .filter((path) => !/(^|\/)node_modules\//.test(path) && !foreign.some((folder) => path.startsWith(folder))),
  );
  const texts: Record<string, string> = {};
  // A set's loop also visits what is added during it.
  for (const path of wanted) {
    const text = textAt(tree, path);
    if (text) texts[path] = text;
    if (!followsImports) continue;
    for (const [, imported = ""] of text.matchAll(IMPORT)) wanted.add(posix.join(posix.dirname(path), imported));
  }
  return texts;
}

/** The paths below a folder, from that folder. */
function below(tree: Tree, folder: string): string[] {
  const real = tree.resolve(folder);
  return tree.paths.flatMap((path) =>
    real !== null && path.startsWith(`${real}/`) ? [path.slice(real.length + 1)] : [],
  );
}

function skillsIn(tree: Tree, { skillsFolders }: Invocation): Pick<HarnessContent, "skills" | "skillFiles"> {
  const skills: Record<string, string> = {};
  const skillFiles: Record<string, SkillFiles> = {};
  for (const shelf of skillsFolders) {
    for (const name of new Set(below(tree, shelf).map((path) => path.replace(/\/.*/s, "")))) {
      const text = textAt(tree, `${shelf}/${name}/SKILL.md`);
      if (!text || Object.hasOwn(skills, name)) continue;
      skills[name] = text;
      for (const path of below(tree, `${shelf}/${name}`).filter(belongsToSkill)) {
        const bytes = tree.read(tree.resolve(`${shelf}/${name}/${path}`) ?? "");
        if (bytes) skillFiles[name] = { ...skillFiles[name], [path]: bytes.toString("base64") };
      }
    }
  }
  return { skills, skillFiles };
}

/** A shipped CLI with the instruction files and skills of the repository around `folder`: at `base`, and as they are now. */
export async function repositoryArms(agent: string, base: string, folder: string): Promise<[Harness, Harness]> {
  const name = agentNamed(agent, "--agent");
  const top = repositoryTop(folder);
  const { content } = await loadHarness(name);
  const arm = (label: string, tree: Tree): Harness =>
    makeHarness(`${name}@${label}`, {
      ...content,
      ...skillsIn(tree, ADAPTERS[name]),
      instructions: instructionsIn(tree, ADAPTERS[name]),
    });
  return [arm("base", treeAt(top, base)), arm("working-tree", workingTree(top))];
}
