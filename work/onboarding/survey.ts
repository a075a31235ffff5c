// Finds what a repository and this machine offer for an experiment. It runs no agent and none of the repository's code.
import { suggestCommands } from "../../benchmark/make-tasks/suggest/suggest-commands.js";
import type { Settings } from "../../experiments/options.js";
import { instructionsIn, skillsIn } from "../../experiments/questions/repository-arms.js";
import { folderTree, repositoryTop, type Tree, workingTree } from "../../experiments/questions/repository-tree.js";
import { ADAPTERS, AGENT_NAMES, type AgentName } from "../../harness/cli-agents/adapters.js";
import { keyVariables } from "../../harness/models/profiles.js";
import { isOnPath } from "../../harness/sandboxes/local/on-path.js";
import { walkTree } from "../../lib/files/tree.js";
import { gitText } from "../../lib/git.js";
import { type FoundServer, findMcpServers } from "./mcp-servers.js";

export interface Found {
  /** The top of the git repository, or the folder itself if it is in none. Other paths are relative to it. */
  top: string;
  commits: number;
  testCommand: string | null;
  instructionFiles: string[];
  skills: { name: string; path: string }[];
  mcpServers: FoundServer[];
  /** The agent CLIs on PATH. */
  agents: AgentName[];
  /** The names of the key variables that are set. */
  keys: string[];
}

export interface Survey {
  found: Found;
  /** The instruction files that each CLI reads by itself. */
  filesReadBy: Map<AgentName, string[]>;
}

const PROGRAMS: Partial<Record<AgentName, string>> = { "claude-code": "claude", "gemini-cli": "gemini" };
const SKILLS_FOLDERS = [...new Set(Object.values(ADAPTERS).flatMap(({ skillsFolders }) => skillsFolders))];

/** People often keep their agent's files out of git, so those at the top count even if git ignores them. */
async function agentFilesTree(top: string, isRepository: boolean): Promise<Tree> {
  const isWanted = (path: string): boolean =>
    /^[^/]+\.md$/.test(path) ||
    SKILLS_FOLDERS.some((folder) => `${folder}/`.startsWith(`${path}/`) || path.startsWith(`${folder}/`));
  const onDisk = [...walkTree(top, isWanted)].filter(({ kind }) => kind !== "directory").map(({ path }) => path);
  return folderTree(top, [...onDisk, ...(isRepository ? (await workingTree(top)).paths : [])]);
}

async function findSkills(tree: Tree): Promise<Found["skills"]> {
  const paths = new Map<string, string>();
  for (const folder of SKILLS_FOLDERS) {
    const { skills } = await skillsIn(tree, { skillsFolders: [folder] });
    for (const name of Object.keys(skills)) if (!paths.has(name)) paths.set(name, `${folder}/${name}`);
  }
  return [...paths].map(([name, path]) => ({ name, path }));
}

export async function survey(folder: string, settings: Settings, warn: (message: string) => void): Promise<Survey> {
  const repository = await repositoryTop(folder).catch(() => null);
  const top = repository ?? folder;
  // In a repository with no commit, HEAD names nothing.
  const commits = repository ? Number(await gitText(top, ["rev-list", "--count", "HEAD", "--"]).catch(() => 0)) : 0;
  const tree = await agentFilesTree(top, repository !== null);
  const filesReadBy = new Map<AgentName, string[]>();
  for (const name of AGENT_NAMES) filesReadBy.set(name, Object.keys(await instructionsIn(tree, ADAPTERS[name])));
  const found = {
    top,
    commits,
    testCommand: commits > 0 ? ((await suggestCommands(top))?.testCommand ?? null) : null,
    instructionFiles: [...new Set([...filesReadBy.values()].flat())].sort(),
    skills: await findSkills(tree),
    mcpServers: findMcpServers(top, warn),
    agents: AGENT_NAMES.filter((name) => isOnPath(PROGRAMS[name] ?? name)),
    keys: keyVariables(settings.profiles).filter((variable) => process.env[variable]),
  };
  return { found, filesReadBy };
}
