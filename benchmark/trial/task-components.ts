import { posix } from "node:path";
import { agentLabel, invocationOf } from "../../harness/cli-agents/agent-config.js";
import { belongsToSkill, type SkillFiles } from "../../harness/cli-agents/skill-files.js";
import type { HarnessContent } from "../../harness/config/harness.js";
import { mcpProblem } from "../../harness/mcp/support.js";
import type { Terminal } from "../../harness/sandboxes/sandbox.js";
import { InfrastructureError } from "../../lib/errors.js";
import { quote } from "../../lib/text/shell-quote.js";
import type { Task } from "../task.js";

/** The task's MCP servers and the harness's. As in Harbor, the agent's own replaces the task's of the same name. */
export function withTaskServers(content: HarnessContent, { mcp }: Task): HarnessContent {
  return mcp ? { ...content, mcp: { ...mcp, ...content.mcp } } : content;
}

/** Why the harness's agent cannot take the task's MCP servers or skills, or null. */
export function taskComponentsProblem(content: HarnessContent, task: Task): string | null {
  const { agent } = content;
  if (task.skillsDir && agent && invocationOf(agent).skillsFolders.length === 0)
    return `skills_dir cannot apply, as ${agentLabel(agent)} has no skills`;
  return mcpProblem(withTaskServers(content, task));
}

/** Reads each folder in `directory` that has a SKILL.md. They lie in the task's image, so only a sandbox shows them. */
async function readSkills(
  terminal: Terminal,
  directory: string,
): Promise<Pick<HarnessContent, "skills" | "skillFiles">> {
  const listing = await terminal.exec(
    `cd -- ${quote(directory)} || exit; find -L . -mindepth 2 -type f -print0; exit 0`,
    {
      maxBytes: 2 ** 24,
    },
  );
  if (listing.exitCode !== 0)
    throw new InfrastructureError("sandbox", `The task's skills_dir, ${directory}, is no folder in its sandbox.`);
  const paths = listing.stdout.split("\0").sort();
  const skills: Record<string, string> = {};
  const skillFiles: Record<string, SkillFiles> = {};
  for (const path of paths) {
    const [, name = "", file = ""] = /^\.\/([^/]+)\/(.+)$/s.exec(path) ?? [];
    if (!paths.includes(`./${name}/SKILL.md`) || !(file === "SKILL.md" || belongsToSkill(file))) continue;
    const bytes = Buffer.from(await terminal.readFile(posix.join(directory, path)));
    if (file === "SKILL.md") skills[name] = bytes.toString().replaceAll("\r\n", "\n");
    else skillFiles[name] = { ...skillFiles[name], [file]: bytes.toString("base64") };
  }
  return { skills, skillFiles };
}

/** The harness, with the MCP servers and skills that the task gives every agent. */
export async function withTaskComponents(own: HarnessContent, task: Task, terminal: Terminal): Promise<HarnessContent> {
  const content = withTaskServers(own, task);
  if (!task.skillsDir) return content;
  const { skills, skillFiles = {} } = await readSkills(terminal, task.skillsDir);
  for (const name of Object.keys(own.skills)) delete skillFiles[name];
  return { ...content, skills: { ...skills, ...own.skills }, skillFiles: { ...skillFiles, ...own.skillFiles } };
}
