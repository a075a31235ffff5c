// Chooses the change that the first experiment tests, and writes the harness that has it.
import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { ADAPTERS } from "../../harness/cli-agents/adapters.js";
import { HARNESS_FILE } from "../../harness/config/find-harness.js";
import { componentName } from "../../harness/config/harness-file.js";
import { InputError } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import { listed } from "../../lib/text/wording.js";
import { harnessesFolder } from "../../store/paths.js";
import type { Agent } from "./choose-agent.js";
import type { ExperimentKind } from "./options.js";
import type { Survey } from "./survey.js";

export interface Treatment {
  kind: ExperimentKind;
  /** What is tested, as it reads in "Does ... help?". */
  subject: string;
  /** The keys of harness.json that differ from the control's. */
  keys: object;
  /** Files for the harness's own folder. */
  files?: Record<string, string>;
  note?: string;
}

interface Context extends Survey {
  agent: Agent;
  /** The way from the harness's folder to a file of the repository. Nothing is copied, so later edits count. */
  pathTo(file: string): string;
}

const DRAFT_FILE = "AGENTS.md";
const DRAFT = `# Working in this repository

- Before you edit, read the code that you will change, its callers and its tests.
- Follow the names, style and error handling of the code nearby.
- Make the smallest change that does all that was asked, and keep other behaviour as it is.
- Try the new behaviour yourself, edge cases included. Run the tests before you finish, and fix what you broke.
`;

/** Our own loop reads no instruction file, so it gets the text at the end of its system prompt. */
function asInstructions(agent: Agent, path: string): object {
  return agent === "baseline" ? { memory: path } : { instructions: path };
}

function ownInstructions({ agent, found, filesReadBy, pathTo }: Context): Treatment | null {
  const read = agent === "baseline" ? [] : (filesReadBy.get(agent) ?? []);
  if (read.length > 0) {
    const instructions = Object.fromEntries(read.map((file) => [file, pathTo(file)]));
    return { kind: "instructions", subject: `your ${listed(read, 3)}`, keys: { instructions } };
  }
  const file = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "CONVENTIONS.md"].find((name) =>
    found.instructionFiles.includes(name),
  );
  if (!file) return null;
  const note =
    agent === "baseline"
      ? `baseline, our own agent loop, gets ${file} in its system prompt. Either arm can still open a copy that a task holds.`
      : `${agent} does not read ${file}, so it gets the text as ${ADAPTERS[agent].instructionFile}.`;
  return { kind: "instructions", subject: `your ${file}`, keys: asInstructions(agent, pathTo(file)), note };
}

function ownSkills({ agent, found: { skills }, pathTo }: Context): Treatment | null {
  if (skills.length === 0 || (agent !== "baseline" && ADAPTERS[agent].skillsFolders.length === 0)) return null;
  const names = listed(skills.map(({ name }) => name));
  return {
    kind: "skills",
    subject: skills.length === 1 ? `your skill ${names}` : `your set of skills (${names})`,
    keys: { skills: skills.map(({ path }) => pathTo(`${path}/SKILL.md`)) },
  };
}

function ownMcpServer({ agent, found }: Context): Treatment | null {
  const server = found.mcpServers.find(({ name, npmPackage }) => npmPackage && componentName.safeParse(name).success);
  if (!server?.npmPackage || (agent !== "baseline" && ADAPTERS[agent].mcpTransports.length === 0)) return null;
  const settings = {
    install: `npm install --prefix . --ignore-scripts ${server.npmPackage}`,
    // npx finds the name of the installed program, but does not add its folder to PATH.
    command: `env PATH="$AGENT_DIR/node_modules/.bin:$PATH" npx`,
    args: ["--offline", "--prefix", "$AGENT_DIR", server.npmPackage.replace(/(?<=.)@.*/, "")],
  };
  return {
    kind: "mcp",
    subject: `your MCP server ${server.name}`,
    keys: { mcp: { [server.name]: settings } },
    note: `Tasks from commits have no network. If ${server.name} needs it, choose another --experiment.`,
  };
}

function draftInstructions({ agent, found }: Context): Treatment {
  const unusable = found.mcpServers.filter(({ npmPackage }) => !npmPackage).map(({ name }) => name);
  const note = `MCP settings can hold secrets, so those of ${listed(unusable)} were not copied. To test a server, add it to a harness's "mcp".`;
  return {
    kind: "draft",
    subject: "a short instruction file",
    keys: asInstructions(agent, DRAFT_FILE),
    files: { [DRAFT_FILE]: DRAFT },
    note: unusable.length > 0 ? note : undefined,
  };
}

const TREATMENTS = { instructions: ownInstructions, skills: ownSkills, mcp: ownMcpServer, draft: draftInstructions };

/** The first kind that the repository has something for. Its own files say nothing on tasks that are not its own. */
export function chooseTreatment(
  survey: Survey,
  { agent, store, hasOwnTasks, asked }: { agent: Agent; store: string; hasOwnTasks: boolean; asked?: ExperimentKind },
): Treatment {
  const anyHarness = join(harnessesFolder(realpathSync(store)), "name");
  const context = { ...survey, agent, pathTo: (file: string) => relative(anyHarness, join(survey.found.top, file)) };
  if (!asked) {
    const own = hasOwnTasks ? (ownInstructions(context) ?? ownSkills(context) ?? ownMcpServer(context)) : null;
    return own ?? draftInstructions(context);
  }
  const treatment = TREATMENTS[asked](context);
  if (treatment) return treatment;
  throw new InputError(`--experiment ${asked}: ${survey.found.top} has none that ${agent} can use.`);
}

/** Writes the harness unless it is there. Its name holds a hash, so an earlier one for other files is not mistaken for it. */
export function writeTreatment(
  { kind, keys, files }: Treatment,
  agent: Agent,
  store: string,
): { name: string; path: string; isNew: boolean } {
  const name = `${agent}-with-${kind}-${hashJson(keys).slice(0, 4)}`;
  const path = join(harnessesFolder(store), name);
  if (existsSync(join(path, HARNESS_FILE))) return { name, path, isNew: false };
  const harness = `${JSON.stringify({ extends: agent, ...keys }, null, 2)}\n`;
  mkdirSync(path, { recursive: true });
  for (const [file, text] of Object.entries({ ".gitignore": "*\n", ...files, [HARNESS_FILE]: harness })) {
    if (!existsSync(join(path, file))) writeFileSync(join(path, file), text);
  }
  return { name, path, isNew: true };
}
