import { dirname } from "node:path";
import { z } from "zod";
import { InputError, suggest } from "../../lib/errors.js";
import type { HarnessContent } from "../config/harness.js";
import { MCP_TRANSPORTS } from "../mcp/server-config.js";
import { PROTOCOL_NAMES, type ProtocolName } from "../models/protocols/registry.js";
import { type Blobs, type Program, programKeys } from "../programs/program.js";
import { type DeclaredProgram, readProgram } from "../programs/read-program.js";

import type { Invocation, Launch } from "./adapter.js";
import { ADAPTERS, AGENT_NAMES, type AgentName } from "./adapters.js";
import { mcpFile } from "./mcp-settings.js";

/** The `agent` component, with its defaults filled in. */
export type AgentConfig =
  | { name: AgentName; version: string }
  | { command: string; instructionFile: string; skillsFolder: string; protocol?: ProtocolName; program?: Program };

/** The component while layers are merged, before its files are read. */
export type DeclaredAgent = AgentConfig & DeclaredProgram;

export const workspacePath = z
  .string()
  .refine(
    (path) => !/[\\\p{Cc}]/u.test(path) && path.split("/").every((part) => !["", ".", "..", ".git"].includes(part)),
    "give a path inside the work directory, such as AGENTS.md or src/AGENTS.md",
  );

export const agentSchema = z.union([
  z.string().describe(`One of ${AGENT_NAMES.join(", ")}`),
  z.strictObject({
    name: z.string().optional().describe("A shipped CLI; by default, the parent's"),
    version: z
      .string()
      .regex(/^\d+\.\d+\.\d+(?:[-.]?[a-z][\w.]*)?$/, "give an exact version, such as 1.2.3")
      .optional()
      .describe("An exact version of that CLI; by default, the one that was tested"),
    command: z.string().min(1).optional().describe("Any command line, run by bash in the sandbox"),
    ...programKeys,
    protocol: z.enum(PROTOCOL_NAMES).optional().describe("The API that the command calls, to check before any trial"),
    instructionFile: workspacePath.optional().describe("The file that the command reads; AGENTS.md by default"),
    skillsFolder: workspacePath.optional().describe("Where the command finds skills; .agents/skills by default"),
  }),
]);

export function agentNamed(name: string, place: string): AgentName {
  const known = AGENT_NAMES.find((one) => one === name);
  if (known) return known;
  throw new InputError(`${place}: there is no agent "${name}". ${suggest(name, AGENT_NAMES)}`);
}

/** A name or a command replaces the parent's agent. Settings alone are merged into it. */
export function mergeAgent(
  parent: DeclaredAgent | false,
  given: z.output<typeof agentSchema>,
  file: string,
): DeclaredAgent {
  const place = `${file}, "agent"`;
  const { files: paths, ...settings } = typeof given === "string" ? { name: given, files: undefined } : given;
  const own: Partial<Omit<Exclude<typeof given, string>, "files">> & DeclaredProgram = {
    ...settings,
    ...(paths && { files: { folder: dirname(file), paths } }),
  };
  const all: typeof own = own.name === undefined && own.command === undefined ? { ...parent, ...own } : own;
  const { name, version, command, instructionFile, skillsFolder, protocol, files, install } = all;
  if (command !== undefined && (name ?? version) === undefined) {
    return {
      command,
      instructionFile: instructionFile ?? "AGENTS.md",
      skillsFolder: skillsFolder ?? ".agents/skills",
      ...(protocol && { protocol }),
      ...(files && { files }),
      ...(install !== undefined && { install }),
    };
  }
  if (
    name === undefined ||
    (command ?? instructionFile ?? skillsFolder ?? protocol ?? files ?? install) !== undefined
  ) {
    throw new InputError(
      `${place}: give either a "name" and its "version", or a "command" and its "files", "install", "protocol", "instructionFile" and "skillsFolder".`,
    );
  }
  const known = agentNamed(name, place);
  return { name: known, version: version ?? ADAPTERS[known].version };
}

/** Reads the agent's files into `blobs`. */
export async function resolveAgent(declared: DeclaredAgent, blobs: Blobs, place: string): Promise<AgentConfig> {
  const { files, install, ...agent } = declared;
  const program = await readProgram({ files, install }, blobs, place);
  return program ? { ...agent, program } : agent;
}

function defaultVariables({ url, token, model }: Launch): Record<string, string> {
  return {
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_BASE: `${url}/v1`,
    OPENAI_API_KEY: token,
    OPENAI_MODEL: model,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: token,
    ANTHROPIC_MODEL: model,
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: token,
    GEMINI_MODEL: model,
    MODEL: model,
  };
}

export function invocationOf(agent: AgentConfig): Invocation {
  if ("name" in agent) return ADAPTERS[agent.name];
  const { command, instructionFile, skillsFolder } = agent;
  return {
    command: ({ mcp }) => (Object.keys(mcp).length > 0 ? `export MCP_CONFIG=~/mcp.json\n${command}` : command),
    env: defaultVariables,
    config: ({ mcp }) => mcpFile("mcp.json", "common", mcp),
    instructionFile,
    skillsFolders: [skillsFolder],
    mcpTransports: MCP_TRANSPORTS,
  };
}

/** Whether the harness's trials can share replies with their siblings. */
export function canFork({ agent }: HarnessContent): boolean {
  return !agent || !invocationOf(agent).variesByTrial;
}

export function agentLabel(agent: AgentConfig): string {
  return "name" in agent ? `${agent.name} ${agent.version}` : "The agent's command";
}

const pathsOf = (group: string, table: object = {}): string[] => Object.keys(table).map((key) => `${group}.${key}`);

/** Why these components do not go with this agent, or with having none. Null if they do. */
export function agentProblem(content: HarnessContent): string | null {
  const { agent, instructions, flags, skills } = content;
  if (!agent) {
    const inapplicable = [...pathsOf("instructions", instructions), ...pathsOf("flags", flags)];
    return inapplicable.length > 0
      ? `${inapplicable.join(", ")} can apply only to a CLI, and this harness has no "agent"`
      : null;
  }
  const ours = [
    ...(["prompt", "memory"] as const).filter((key) => content[key]),
    ...(["tools", "middleware", "hooks"] as const).flatMap((group) => pathsOf(group, content[group])),
  ];
  if (ours.length > 0) {
    return `${ours.join(", ")} cannot apply, as a CLI runs its own loop. Do not extend a harness that has them, and put text for the model in "instructions"`;
  }
  if (invocationOf(agent).skillsFolders.length === 0 && Object.keys(skills).length > 0) {
    return `${pathsOf("skills", skills).join(", ")} cannot apply, as ${agentLabel(agent)} has no skills. Put the text in "instructions"`;
  }
  const unused = "command" in agent && !/\$\{?[@*1-9]/.test(agent.command) ? pathsOf("flags", flags) : [];
  return unused.length > 0 ? `${unused.join(", ")} cannot apply, as the command has no "$@" to take them` : null;
}
